"""Calls every overload in the manual's table on awkward values, and checks that each way of running
it agrees: folded constants against columns, and an aggregate against its other forms."""

import os
import random
import re
from pathlib import Path

import pytest
from support.server import ApiError

MANUAL = Path(__file__).parents[2] / "docs" / "functions.md"
# More finds more: TARN_SAMPLES=40 takes a few minutes.
SAMPLES = int(os.environ.get("TARN_SAMPLES", "1"))
VOLATILE = re.compile(r"RAND$|UUID|CURRENT_|ENCRYPT|KEYS\.|^ERROR$")

TEXTS = {
    "BOOL": ["true", "false"],
    "INT64": ["0", "1", "-1", "2", "7", "64", "9223372036854775807", "-9223372036854775808"],
    "FLOAT64": ["0", "-0.0", "0.5", "-2.5", "3", "1e308", "5e-324", "nan", "inf", "-inf"],
    "NUMERIC": ["0", "0.5", "-2.5", "3", "1e-9", "99999999999999999999999999999.999999999"],
    "BIGNUMERIC": ["0", "0.5", "-2.5", "3", "1e-38", "5.7e38", "-5.7e38"],
    "STRING": ["", "a", " Ab ", "aéß😀", "%Y", "$.a", "a.b", "UTC", "12", "2031-01-31", "(a)|\\\\"],
    "BYTES": ["", "a", "aé", " Ab ", "abcd"],
    "DATE": ["0001-01-01", "1969-12-31", "2032-02-29", "9999-12-31"],
    "TIME": ["00:00:00", "12:34:56.789", "23:59:59.999999"],
    "DATETIME": ["0001-01-01", "1969-12-31 23:59:59.5", "9999-12-31 23:59:59.999999"],
    "TIMESTAMP": ["0001-01-01", "1969-12-31 23:59:59.5", "9999-12-31 23:59:59.999999"],
    "INTERVAL": ["0-0 0 0:0:0", "0-1 0 0:0:0", "0-0 30 0:0:0", "0-0 0 -1:0:0.5", "10000-0 0 0:0:0"],
    "RANGE<DATE>": ["[2031-01-01, 2031-02-01)", "[2031-01-15, UNBOUNDED)"],
    "RANGE<DATETIME>": ["[2031-01-01, 2031-02-01)", "[UNBOUNDED, 2031-01-15)"],
    "RANGE<TIMESTAMP>": ["[2031-01-01, 2031-02-01)", "[UNBOUNDED, UNBOUNDED)"],
}
LITERALS = {
    "JSON": ["JSON 'null'", "JSON '1.5'", """JSON '"a"'""", """JSON '{"a":[1,{"b":null}]}'"""],
    "GEOGRAPHY": [
        f"ST_GEOGFROMTEXT('{text}')"
        for text in (
            "POINT EMPTY",
            "POINT(180 90)",
            "POINT(1 1)",
            "LINESTRING(0 0, 2 2)",
            "POLYGON((0 0, 3 0, 3 3, 0 0))",
            "GEOMETRYCOLLECTION(POINT(5 5), LINESTRING(179 0, -179 0))",
        )
    ],
}
WORDS = {"PART": ["DAY", "MONTH", "WEEK", "YEAR", "HOUR", "MICROSECOND"], "WORD": ["NFKC", "NFD"]}
ANY_TYPES = [*TEXTS, *LITERALS, "STRUCT<INT64, FLOAT64>", "ARRAY<STRING>"]


def split(text):
    """The parts between the commas that are outside quotes and angle brackets."""
    parts, depth = [""], 0
    for token in re.findall(r"'[^']*'|=>|.", text):
        depth += {"<": 1, ">": -1}.get(token, 0)
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part]


def value(rng, type_name):
    if rng.random() < 0.1:
        return f"CAST(NULL AS {type_name})"
    if type_name in TEXTS:
        return f"CAST('{rng.choice(TEXTS[type_name])}' AS {type_name})"
    if type_name in LITERALS:
        return rng.choice(LITERALS[type_name])
    inner = type_name[type_name.index("<") + 1 : -1]
    if type_name.startswith("ARRAY"):
        return f"{type_name}[{', '.join(value(rng, inner) for _ in range(rng.randrange(4)))}]"
    fields = [re.sub(r"^[a-z_]+ ", "", field) for field in split(inner)]
    return f"{type_name}({', '.join(value(rng, field) for field in fields)})"


def overloads():
    """The manual's rows by section: each a name and its parameters."""
    sections = {}
    for line in MANUAL.read_text().split("is generated")[1].splitlines():
        if line.startswith("## "):
            title = line[3:]
        elif row := re.match(r"\| `([\w.]+)`", line):
            for parameters in re.findall(r"`\((.*?)\) ->", line):
                sections.setdefault(title, []).append((row[1], split(parameters)))
    return sections


def make_call(rng, name, parameters):
    """A call with {0}, {1}... for the arguments that may vary by row, and their types."""
    bound = {letter: rng.choice(ANY_TYPES) for letter in ("T", "U", "ANY")}
    arguments, types = [], []
    for parameter in parameters:
        shape = re.fullmatch(r"(?:(\w+)(:| =>) )?(const )?(.+?)(\.\.\.)?( = .*)?", parameter)
        label, by, constant, pattern, _, default = shape.groups()
        if default and rng.random() < 0.4:
            break
        pattern = pattern.replace("RANGE<T>", "RANGE<DATE>")
        type_name = re.sub(r"\b(T|U|ANY)\b", lambda letter: bound[letter[0]], pattern)
        if pattern in WORDS:
            argument = rng.choice(WORDS[pattern])
            if len(arguments) > 1 and types[-1] == "INT64":
                argument = f"INTERVAL {arguments.pop()} {argument}"
        elif constant:
            argument = value(rng, type_name).replace("{", "{{").replace("}", "}}")
        else:
            argument = f"{{{len(types)}}}"
            types.append(type_name)
        arguments.append(f"{label} => {argument}" if by == " =>" else argument)
    return f"{name}({', '.join(arguments)})", types


def outcome(project, sql):
    """The first column, or None if the query is refused or fails on its data. A fraction is cut to
    ten digits, as the last ones of a statistic depend on the order of its rows."""
    try:
        return [re.sub(r"(\.\d{10})\d+", r"\1", row[0]) for row in project.rows(sql)]
    except ApiError as error:
        assert error.reason in ("invalidQuery", "resourcesExceeded", "notImplemented"), sql
        return None


def shown(call):
    return f"FORMAT('%T', {call})"


def scalar_forms(call, columns, rows):
    table = f"UNNEST([{', '.join(rows)}]) WITH OFFSET"
    constants = [call.format(*(f"{row}.{column}" for column in columns)) for row in rows]
    on_columns = shown(call.format(*columns))
    return [
        f"SELECT x FROM UNNEST([{', '.join(map(shown, constants))}]) x WITH OFFSET ORDER BY offset",
        f"SELECT {on_columns} FROM {table} ORDER BY offset",
    ]


def aggregate_forms(call, columns, rows):
    array = f"[{', '.join(rows)}]"
    result = shown(call.format(*columns))
    return [
        f"SELECT {result} FROM UNNEST({array})",
        f"SELECT {result} FROM UNNEST({array}) GROUP BY ROLLUP (pad) HAVING pad IS NULL",
        f"SELECT (SELECT {result} FROM UNNEST(a)) FROM UNNEST([STRUCT({array} AS a)])",
        f"SELECT (SELECT {result} FROM UNNEST({array}) JOIN UNNEST([k]) j ON j = pad)"
        " FROM UNNEST([1]) k",
    ]


SECTIONS = overloads()


@pytest.mark.parametrize("section", sorted(set(SECTIONS) - {"Window functions"}))
def test_forms_agree(project, section):
    rng = random.Random(section)
    faults = []
    for name, parameters in SECTIONS[section] * SAMPLES:
        call, types = make_call(rng, name, parameters)
        aggregates = section == "Aggregates"
        columns = [f"c{i}" for i in range(len(types))]
        rows = [
            "STRUCT(1 AS pad"
            + "".join(f", {value(rng, t)} AS {c}" for t, c in zip(types, columns, strict=True))
            + ")"
            for _ in range(3 if aggregates else 2)
        ]
        forms = (aggregate_forms if aggregates else scalar_forms)(call, columns, rows)
        first, *others = [outcome(project, sql) for sql in forms]
        # A bad constant may be refused even where a NULL beside it would hide it in a column.
        if not VOLATILE.search(name) and (aggregates or first is not None):
            faults += [
                f"{sql}\n  gives {other}, not {first}"
                for sql, other in zip(forms[1:], others, strict=True)
                if other != first
            ]
    assert not faults, "\n".join(faults)
