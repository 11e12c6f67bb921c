"""Random queries over integers, which must give what SQLite gives."""

import itertools
import random
import sqlite3
from collections import Counter

ROWS = {
    "t": [(1, 1), (1, 2), (2, None), (3, 0), (None, 2), (3, 0), (None, None)],
    "u": [(0, 3), (1, None), (2, 2), (2, 1)],
}


class Writer:
    """Every relation has the columns a and b. `seen` lists the columns that are in scope."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aliases = (f"r{n}" for n in itertools.count())

    def one_of(self, depth, leaves, *others):
        return self.random.choice(leaves + list(others) * (depth > 0))()

    def word(self, words):
        return self.random.choice(words.split(","))

    def value(self, seen, depth):
        def value():
            return self.value(seen, depth - 1)

        return self.one_of(
            depth,
            [lambda: self.random.choice(seen)] * 3 + [lambda: f"({self.word('0,1,2,NULL')} + 0)"],
            lambda: f"({value()} {self.word('+,-,*')} {value()})",
            lambda: f"{self.word('COALESCE,NULLIF')}({value()}, {value()})",
            lambda: f"CASE WHEN {self.test(seen, depth - 1)} THEN {value()} ELSE {value()} END",
            lambda: f"(SELECT {self.aggregate('a')} FROM ({self.query(seen, depth - 1)}))",
            lambda: f"(SELECT a FROM ({self.query(seen, depth - 1)}) ORDER BY a DESC LIMIT 1)",
        )

    def test(self, seen, depth):
        def value():
            return self.value(seen, depth - 1)

        def test():
            return self.test(seen, depth - 1)

        return self.one_of(
            depth,
            [lambda: f"({value()} {self.word('=,=,<,>=,<>,IS DISTINCT FROM')} {value()})"] * 2,
            lambda: f"({test()} {self.word('AND,OR')} {test()})",
            lambda: f"({test()} {self.word('IS NULL,IS NOT TRUE,IS FALSE')})",
            lambda: f"({value()} {self.word('IN,NOT IN')} ({value()}, 1))",
            lambda: (
                f"({value()} {self.word('IN,NOT IN')} "
                f"(SELECT a FROM ({self.query(seen, depth - 1)})))"
            ),
            lambda: f"({self.word('EXISTS,NOT EXISTS')} ({self.query(seen, depth - 1)}))",
        )

    def aggregate(self, argument):
        return f"{self.word('COUNT,SUM,MIN,MAX')}({self.word(',DISTINCT')} {argument})"

    def source(self, outer, depth):
        alias = next(self.aliases)
        rows = self.one_of(
            depth, [lambda: self.word("t,u")], lambda: f"({self.query(outer, depth - 1)})"
        )
        return f"{rows} {alias}", [f"{alias}.a", f"{alias}.b"]

    def query(self, outer, depth):
        rows, own = self.source(outer, depth)
        if self.random.random() < 0.3:
            right, columns = self.source(outer, depth)
            own += columns
            rows += f" {self.word('INNER,LEFT,RIGHT,FULL')} JOIN {right}"
            rows += f" ON {self.test(own + outer, depth - 1)}"
        seen = own + outer
        if self.random.random() < 0.5:
            rows += f" WHERE {self.test(seen, depth)}"
        key, other = self.random.choice(own), self.random.choice(own)

        def plain():
            pair = f"{self.value(seen, depth)} AS a, {self.value(seen, 0)} AS b"
            return f"SELECT {self.word(',DISTINCT')} {pair} FROM {rows}"

        def nested():
            return f"SELECT * FROM ({self.query(outer, depth - 1)})"

        return self.one_of(
            depth,
            [
                plain,
                lambda: f"SELECT {self.aggregate(other)} AS a, COUNT(*) AS b FROM {rows}",
                lambda: f"SELECT {self.aggregate(other)} AS a, {key} AS b FROM {rows} GROUP BY 2",
                lambda: f"SELECT SUM({other}) OVER (ORDER BY {key}) AS a, {key} AS b FROM {rows}",
            ],
            lambda: f"{plain()} {self.word('UNION ALL,UNION  ,INTERSECT  ,EXCEPT  ')} {nested()}",
            lambda: f"SELECT * FROM ({plain()}) ORDER BY a, b DESC LIMIT 3 OFFSET 1",
        )


def spelled_out(sql):
    """GoogleSQL wants the DISTINCT that SQLite refuses."""
    for operator in ("UNION", "INTERSECT", "EXCEPT"):
        sql = sql.replace(f"{operator}  ", f"{operator} DISTINCT")
    return sql


def disagreements(project, seeds):
    reference = sqlite3.connect(":memory:")
    for name, rows in ROWS.items():
        values = str(rows)[1:-1].replace("None", "NULL")
        for statement in (
            f"CREATE TABLE {name} (a INT, b INT)",
            f"INSERT INTO {name} VALUES {values}",
        ):
            reference.execute(statement)
            project.run(statement)
    for seed in seeds:
        sql = Writer(seed).query([], 2 + seed % 2)
        expected = Counter(reference.execute(sql))
        if Counter(map(tuple, project.run(spelled_out(sql)).rows)) != expected:
            yield sql


def test_random_queries_agree_with_sqlite(project):
    assert list(disagreements(project, range(120))) == []
