"""Seeded random work, checked against a plain model and against the same query unoptimised."""

import random

import pytest
from support.project import Project

LIFETIME = 4  # days
DAY = "DATE_DIFF(day, DATE '1970-01-01', DAY)"


class Model:
    """A day-partitioned table of (day, key, amount), with the states that it has been in."""

    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        self.rows, self.past, self.next_key = [], [], 0
        project.run(f"""CREATE TABLE t (day DATE, key INT64, amount INT64) PARTITION BY day
                        CLUSTER BY key OPTIONS (partition_expiration_days = {LIFETIME})""")
        # To about noon, so that the date does not change unless the test moves it.
        [(minutes,)] = project.rows("SELECT DIV(MOD(UNIX_SECONDS(CURRENT_TIMESTAMP()), 86400), 60)")
        project.server.cli("clock", "advance", f"{36 * 60 - minutes}m")
        [(self.today,)] = project.rows("SELECT UNIX_DATE(CURRENT_DATE())")

    def insert(self):
        count, day = self.chance.choice([1, 3, 40]), self.today - self.chance.randint(0, 5)
        keys = range(self.next_key, self.next_key + count)
        self.next_key += count
        values = ", ".join(f"(DATE_FROM_UNIX_DATE({day}), {key}, 0)" for key in keys)
        self.rows += [(day, key, 0) for key in keys]
        return f"INSERT t VALUES {values}", count

    def picked(self):
        divisor = self.chance.randint(2, 7)
        return f"MOD(key, {divisor}) = 1", [row for row in self.rows if row[1] % divisor == 1]

    def update(self):
        (condition, chosen), shift = self.picked(), self.chance.randint(0, 1)
        self.rows = [(r[0] + shift, r[1], r[2] + 1) if r in chosen else r for r in self.rows]
        return f"UPDATE t SET amount = amount + 1, day = day + {shift} WHERE {condition}", len(
            chosen
        )

    def delete(self):
        condition, chosen = self.picked()
        self.rows = [row for row in self.rows if row not in chosen]
        return f"DELETE t WHERE {condition}", len(chosen)

    def merge(self):
        keys = self.chance.sample(range(self.next_key + 1), min(5, self.next_key + 1))
        self.next_key += 1
        present = {row[1] for row in self.rows}
        self.rows = [(day, key, -1 if key in keys else amount) for day, key, amount in self.rows]
        self.rows += [(self.today, key, 5) for key in keys if key not in present]
        sql = f"""MERGE t USING (SELECT key FROM UNNEST({keys}) key) s ON t.key = s.key
                  WHEN MATCHED THEN UPDATE SET amount = -1
                  WHEN NOT MATCHED THEN INSERT VALUES (CURRENT_DATE(), key, 5)"""
        return sql, len(keys)

    def step(self):
        roll = self.chance.random()
        if roll < 0.06:
            self.project.server.crash_and_restart()
        elif roll < 0.2:  # also compacts, expires and collects
            self.project.server.cli("clock", "advance", "24h")
            self.today += 1
        else:
            change = self.chance.choice(
                [self.insert, self.insert, self.update, self.delete, self.merge]
            )
            sql, affected = change()
            assert int(self.project.run(sql).statistics["numDmlAffectedRows"]) == affected
        self.rows = [row for row in self.rows if row[0] + LIFETIME >= self.today]

    def check(self):
        select = f"SELECT {DAY}, key, amount FROM t"
        assert sorted(self.project.rows(select)) == sorted(self.rows)
        [(now,)] = self.project.rows("SELECT UNIX_MICROS(CURRENT_TIMESTAMP())")
        self.past = [state for state in self.past if state[0] > self.today - 7]
        self.past.append((self.today, now, sorted(self.rows)))
        _, then, rows = self.chance.choice(self.past)
        assert (
            sorted(self.project.rows(f"{select} FOR SYSTEM_TIME AS OF TIMESTAMP_MICROS({then})"))
            == rows
        )


@pytest.mark.parametrize("seed", range(2))
def test_dml_compaction_expiry_restarts_and_time_travel(start_server, seed):
    model = Model(Project(start_server("--test-clock")), seed)
    for _ in range(90):
        model.step()
        model.check()


def random_condition(chance, depth=0):
    day = f"'2025-03-{chance.randint(1, 9):02}'"
    compare = chance.choice(["<", "<=", "=", "!=", ">=", ">"])
    if depth < 2 and chance.random() < 0.5:
        left, right = (random_condition(chance, depth + 1) for _ in range(2))
        return chance.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    return chance.choice([
        f"seen {compare} {day}",
        f"DATE(seen) {compare} {day}",
        f"DATE(seen, 'Asia/Tokyo') {compare} {day}",
        f"DATE(seen) IN ({day}, {chance.choice(['NULL', day])})",
        f"DATE(seen) BETWEEN {day} AND '2025-03-06'",
        f"kind {compare} {chance.randint(0, 4)}",
        "seen IS NULL",
        "kind IS NOT NULL",
    ])  # fmt: skip


def test_pruning_the_cache_and_views_never_change_an_answer(project):
    project.run("""
        CREATE TABLE plain AS
        SELECT IF(n < 9, NULL, TIMESTAMP_ADD(TIMESTAMP '2025-03-02', INTERVAL n * 30 MINUTE)) seen,
               NULLIF(MOD(n, 5), 4) AS kind, n FROM UNNEST(GENERATE_ARRAY(0, 300)) n;
        CREATE TABLE tuned PARTITION BY DATE(seen) CLUSTER BY kind AS FROM plain;
        CREATE MATERIALIZED VIEW d.by_day AS
        SELECT DATE(seen) AS day, kind, COUNT(*) AS c, SUM(n) AS s FROM d.tuned GROUP BY 1, 2""")
    shapes = [
        "SELECT kind, COUNT(*), SUM(n) FROM {t} WHERE {c} GROUP BY 1",
        "SELECT k, n FROM UNNEST([0, 1, 9]) k LEFT JOIN {t} ON k = kind AND n < 60 WHERE {c}",
        "SELECT k, n FROM UNNEST([0, 1, 9]) k LEFT JOIN {t} ON k = kind AND {c}",
        "FROM (SELECT *, SUM(n) OVER (PARTITION BY kind) AS s FROM {t}) |> WHERE {c}",
        "WITH w AS (FROM {t}) SELECT n, (SELECT MAX(n) FROM w WHERE seen < '2025-03-04') "
        "FROM w WHERE {c}",
    ]
    chance = random.Random(1)
    for round_number in range(150):
        if round_number % 40 == 39:
            project.run(
                ";".join(f"DELETE {t} WHERE n = {round_number}" for t in ["plain", "tuned"])
            )
        shape, condition = chance.choice(shapes), random_condition(chance)
        blind = shape.format(t="(FROM plain |> LIMIT 999)", c=condition)
        expected = sorted(project.rows(blind, useQueryCache=False), key=repr)
        for _ in range(2):
            assert (
                sorted(project.rows(shape.format(t="tuned", c=condition)), key=repr) == expected
            ), blind
