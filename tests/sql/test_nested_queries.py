"""Random queries that nest correlated subqueries, arrays, joins and SQL functions, each checked
against the same computation in Python. A piece of a query is its SQL and a function of the names
in scope."""

import os
import random

from support.server import ApiError

QUERIES = int(os.environ.get("TARN_QUERIES", "120"))
ROWS = [(1, [2, 1, 2]), (2, []), (None, [3]), (2, [0, 1])]
# The engine cannot decorrelate these in its usual way.
HARD_SEEDS = [1064, 2838, 5930, 5957]
SETUP = f"""
CREATE TABLE t AS SELECT * FROM UNNEST(ARRAY<STRUCT<n INT64, a ARRAY<INT64>>>{ROWS});
CREATE FUNCTION d.twice(x INT64) AS (x + x);
CREATE FUNCTION d.below(x INT64) AS ((SELECT COUNT(*) FROM d.t WHERE n < x));
CREATE FUNCTION d.among(x INT64, xs ANY TYPE) AS (
  (WITH e AS (SELECT * FROM UNNEST(xs) v) SELECT COUNTIF(v = x) FROM e));
""".replace("None", "NULL")


def strict(function):
    return lambda *values: None if None in values else function(*values)


def order(value):
    return (value is not None, value)


def present(values):
    return [value for value in values if value is not None]


def is_in(value, values):
    if not values or (value is not None and value in values):
        return bool(values)
    return None if value is None or None in values else False


AGGREGATES = {
    "COUNT(": lambda values: len(present(values)),
    "COUNT(DISTINCT ": lambda values: len(set(present(values))),
    "SUM(": lambda values: sum(present(values)) if present(values) else None,
    "MAX(": lambda values: max(present(values), default=None),
}


def apply(template, function, *parts):
    sql = template.format(*(part[0] for part in parts))
    return f"({sql})", lambda env: function(*(part[1](env) for part in parts))


class Generator:
    """`scope` lists the names in reach: those of numbers start with n, and of arrays with a."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = 0

    def name(self, kind):
        self.names += 1
        return f"{kind}{self.names}"

    def pick(self, depth, leaf, *nested):
        return (self.rng.choice([leaf, *nested]) if depth > 0 else leaf)()

    def named(self, scope, kind, constant):
        names = [name for name in scope if name[0] == kind]
        if not names or self.rng.random() < 0.15:
            return str(constant), lambda _: constant
        name = self.rng.choice(names[-3:] if self.rng.random() < 0.6 else names)
        return name, lambda env: env[name]

    def number(self, scope, depth):
        def n():
            return self.number(scope, depth - 1)

        def a():
            return self.array(scope, depth - 1)

        def aggregate():
            call, function = self.rng.choice(list(AGGREGATES.items()))
            values = self.query(scope, depth - 1, f"SELECT {call}{{}}) FROM {{}}")
            return apply("{}", function, values)

        def guarded():
            """A division that fails unless the conditional keeps its zero away."""
            x = self.named(scope, "n", 1)
            values = self.query(
                scope, depth - 1, f"SELECT MAX(DIV({{}} * {x[0]}, {x[0]})) FROM {{}}"
            )
            return apply(
                "IF({} = 0, 9, ({}))",
                lambda x, xs: 9 if x == 0 else x and AGGREGATES["MAX("](xs),
                x,
                values,
            )

        def among(x, xs):
            return sum(x is not None and x == v for v in xs)

        def below(x):
            return sum(None not in (x, row[0]) and row[0] < x for row in ROWS)

        return self.pick(
            depth,
            lambda: self.named(scope, "n", self.rng.randrange(3)),
            lambda: apply("{} + {}", strict(int.__add__), n(), n()),
            lambda: apply(
                "IF({}, {}, {})",
                lambda c, x, y: x if c else y,
                self.test(scope, depth - 1),
                n(),
                n(),
            ),
            lambda: apply("IFNULL({}, {})", lambda x, y: y if x is None else x, n(), n()),
            lambda: apply(
                "CASE {} WHEN 1 THEN 5 WHEN 2 THEN {} END",
                lambda x, y: {1: 5, 2: y}.get(x),
                n(),
                n(),
            ),
            lambda: apply("{}[SAFE_OFFSET(1)]", lambda xs: xs[1] if len(xs) > 1 else None, a()),
            lambda: apply("d.twice({})", strict(lambda x: 2 * x), n()),
            lambda: apply("d.below({})", below, n()),
            lambda: apply("d.among({}, {})", among, n(), a()),
            lambda: apply(
                "{}",
                lambda values: min(values, key=order, default=None),
                self.query(scope, depth - 1, "SELECT {} AS v FROM {} ORDER BY v LIMIT 1"),
            ),
            aggregate,
            aggregate,
            guarded,
        )

    def test(self, scope, depth):
        def n():
            return self.number(scope, depth - 1)

        def either(x, y):
            return x or y or (None if None in (x, y) else False)

        return self.pick(
            depth,
            lambda: apply("{} = {}", strict(int.__eq__), n(), n()),
            lambda: apply("{} < {}", strict(int.__lt__), n(), n()),
            lambda: apply("NOT {}", strict(lambda x: not x), self.test(scope, depth - 1)),
            lambda: apply(
                "{} OR {}", either, self.test(scope, depth - 1), self.test(scope, depth - 1)
            ),
            lambda: apply("EXISTS({})", bool, self.query(scope, depth - 1)),
            lambda: apply("{} IN ({})", is_in, n(), self.query(scope, depth - 1)),
            lambda: apply("{} IN UNNEST({})", is_in, n(), self.array(scope, depth - 1)),
        )

    def array(self, scope, depth):
        return self.pick(
            depth,
            lambda: self.named(scope, "a", [1, 2]),
            lambda: apply(
                "IFNULL(({}), [])",
                lambda values: sorted(set(present(values)), reverse=True)[:2],
                self.query(
                    scope,
                    depth - 1,
                    "SELECT ARRAY_AGG(DISTINCT v IGNORE NULLS ORDER BY v DESC LIMIT 2)"
                    " FROM (SELECT {} AS v FROM {})",
                ),
            ),
            lambda: apply("[{}, 1]", lambda x: [x, 1], self.number(scope, depth - 1)),
            lambda: apply(
                "ARRAY({})",
                lambda values: sorted(values, key=order),
                self.query(scope, depth - 1, "SELECT {} AS v FROM {} ORDER BY v"),
            ),
        )

    def query(self, scope, depth, template="SELECT {} AS v FROM {}"):
        """A query of one column; its function gives the values of the template's first slot."""
        source, names, rows = self.source(scope, depth)
        value, value_of = self.number(scope + names, depth - 1)
        test, holds = ("", lambda _: True)
        if self.rng.random() < 0.6:
            test, holds = self.test(scope + names, depth - 1)
        sql = template.format(value, source + (test and f" WHERE {test}"))
        return sql, lambda env: [value_of(row) for row in rows(env) if holds(row)]

    def source(self, scope, depth):
        """A FROM clause, its names, and a function that gives the names in scope for each row."""
        left, names, left_rows = self.item(scope, depth)
        if depth <= 0 or self.rng.random() < 0.5:
            return left, names, left_rows
        kind = self.rng.choice(["INNER", "LEFT", "LEFT", "FULL", "RIGHT"])
        lateral = kind in ("INNER", "LEFT") and self.rng.random() < 0.6
        right, more, right_rows = (
            self.unnest(scope + names, depth) if lateral else self.item(scope, depth)
        )
        on, holds = self.test(scope + names + more, depth - 1)

        def rows(env):
            joined, matched = [], set()
            for row in left_rows(env):
                pairs = [row | other for other in right_rows(row if lateral else env)]
                hits = [i for i, pair in enumerate(pairs) if holds(pair)]
                matched.update(hits)
                joined += [pairs[i] for i in hits]
                if not hits and kind in ("LEFT", "FULL"):
                    joined.append(row | dict.fromkeys(more))
            if kind in ("RIGHT", "FULL"):
                unmatched = [row for i, row in enumerate(right_rows(env)) if i not in matched]
                joined += [row | dict.fromkeys(names) for row in unmatched]
            return joined

        # An array that an outer join may make NULL is not used again.
        kept = [name for name in names + more if kind == "INNER" or name[0] == "n"]
        return f"{left} {kind} JOIN {right} ON {on}", kept, rows

    def unnest(self, scope, depth):
        array, array_of = self.array(scope, depth - 1)
        n, offset = self.name("n"), self.name("n")
        return (
            f"UNNEST({array}) {n} WITH OFFSET {offset}",
            [offset, n],
            lambda env: [env | {n: x, offset: i} for i, x in enumerate(array_of(env))],
        )

    def item(self, scope, depth):
        n, a = self.name("n"), self.name("a")

        def table():
            sql = f"(SELECT n AS {n}, a AS {a} FROM t)"
            return sql, [a, n], lambda env: [env | {n: x, a: xs} for x, xs in ROWS]

        def derived(template, function, inputs=1):
            queries = [self.query(scope, depth - 1) for _ in range(inputs)]
            sql, values = apply(f"SELECT v AS {n} FROM ({template})", function, *queries)
            return sql, [n], lambda env: [env | {n: x} for x in values(env)]

        def ranks(values):
            return [1 + sum(order(other) < order(x) for other in values) for x in values]

        return self.pick(
            depth,
            self.rng.choice([table, lambda: self.unnest(scope, depth)]),
            table,
            lambda: self.unnest(scope, depth),
            lambda: derived("SELECT DISTINCT v FROM ({})", set),
            lambda: derived(
                "SELECT COUNT(*) AS v FROM ({}) s GROUP BY s.v", lambda xs: map(xs.count, set(xs))
            ),
            lambda: derived("SELECT RANK() OVER (ORDER BY v) AS v FROM ({})", ranks),
            lambda: derived(
                "{} ORDER BY v LIMIT 2 OFFSET 1", lambda xs: sorted(xs, key=order)[1:3]
            ),
            lambda: derived("{} UNION ALL {}", list.__add__, 2),
            lambda: derived("{} INTERSECT DISTINCT {}", lambda xs, ys: set(xs) & set(ys), 2),
            lambda: derived("SELECT v FROM ({}) GROUP BY ROLLUP (v)", lambda xs: [*set(xs), None]),
            lambda: derived(
                "SELECT v FROM ({}) QUALIFY ROW_NUMBER() OVER (PARTITION BY v) = 1", set
            ),
            lambda: derived(
                "SELECT v FROM (SELECT v AS p, v AS q FROM ({})) UNPIVOT (v FOR k IN (p, q))",
                lambda xs: present(xs) * 2,
            ),
            lambda: derived("{} EXCEPT DISTINCT {}", lambda xs, ys: set(xs) - set(ys), 2),
        )


def test_nested_queries_agree_with_python(project):
    project.run(SETUP)
    faults = []
    for seed in [*range(QUERIES), *HARD_SEEDS]:
        value, value_of = Generator(seed).number(["n", "a"], 2 + seed % 3)
        sql = f"SELECT {value} FROM t"
        expected = sorted((value_of({"n": n, "a": a}) for n, a in ROWS), key=order)
        try:
            got = sorted((row[0] for row in project.rows(sql)), key=order)
        except ApiError as error:
            got = error
        if got != expected:
            faults.append(f"{sql}\n  gives {got}, not {expected}")
    assert not faults, f"{len(faults)} differ:\n" + "\n".join(sorted(faults, key=len)[:25])
