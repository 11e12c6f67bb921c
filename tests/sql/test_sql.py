"""Runs the .test files in this folder. README.md gives their format."""

from pathlib import Path

import pytest
from support.server import ApiError

FOLDER = Path(__file__).parent
SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}


def type_name(field):
    name = SQL_NAMES.get(field["type"], field["type"])
    if name == "RECORD":
        name = f"STRUCT<{','.join(map(type_name, field.get('fields', [])))}>"
    if name == "RANGE":
        name = f"RANGE<{field['rangeElementType']['type']}>"
    return f"ARRAY<{name}>" if field.get("mode") == "REPEATED" else name


def show(value):
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.12g}"
        case list():
            return f"[{', '.join(map(show, value))}]"
        case tuple():
            return f"{{{', '.join(map(show, value))}}}"
    return str(value).replace("\n", "\\n") or "''"


def cases(path):
    """Yields the line number, header words, SQL and expected lines of each case."""
    block = []
    for number, line in enumerate([*path.read_text().split("\n"), ""], start=1):
        if line and (block or not line.startswith("#")):
            block.append(line)
        elif block:
            divider = block.index("----") if "----" in block else len(block)
            sql = "\n".join(block[1:divider])
            yield number - len(block), block[0].split(), sql, block[divider + 1 :]
            block = []


def fault(project, header, sql, expected):
    """What is wrong with the case's outcome, or None."""
    kind, *words = header
    assert kind in ("statement", "query", "error"), f"unknown kind of case: {kind}"
    try:
        answer = project.run(sql)
    except ApiError as error:
        wanted = (
            kind == "error" and [error.reason] == words and "\n".join(expected) in error.message
        )
        return None if wanted else str(error)
    if kind != "query":
        return None if kind == "statement" else f"no error, but {answer.rows}"
    rows = [" | ".join(map(show, row)) for row in answer.rows]
    if words[:1] == ["unordered"]:
        words, rows, expected = words[1:], sorted(rows), sorted(expected)
    columns = [f"{field['name']}:{type_name(field)}" for field in answer.fields]
    if len(words) != len(columns) or any(
        word not in (column, column.partition(":")[2])
        for word, column in zip(words, columns, strict=True)
    ):
        return f"columns are {' '.join(columns)}"
    return None if rows == expected else "\n".join(["rows are", *rows, "and not", *expected])


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.test")), ids=lambda path: str(path.relative_to(FOLDER))
)
def test_sql(project, path):
    outcomes = [(line, fault(project, *case)) for line, *case in cases(path)]
    assert outcomes, "the file has no cases"
    if faults := [f"{path.name}:{line}: {why}" for line, why in outcomes if why]:
        pytest.fail("\n".join(faults), pytrace=False)
