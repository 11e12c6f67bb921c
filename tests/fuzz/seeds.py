"""Writes the inputs that a fuzz target starts from: `seeds.py TARGET FOLDER`."""

import json
import re
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def sql_tests():
    return "\n\n".join(path.read_text() for path in sorted(TESTS.glob("sql/*/*.test")))


def sql():
    for case in sql_tests().split("\n\n"):
        yield re.sub(r"\A(#.*\n)*.*\n|\n----(?s:.*)", "", case).encode()


def value():
    """Each expression of the target, with the literals that the SQL tests give its function."""
    source = (TESTS / "fuzz/value_fuzz.cc").read_text()
    lines = sql_tests().splitlines()
    for index, expression in enumerate(re.findall(r'^    "(.*)",$', source, re.MULTILINE)):
        words = re.findall(r"[A-Z][A-Z_0-9.]{3,}", expression)
        for line in [line for line in lines if words[-1] in line][:40]:
            literals = re.findall(r"'([^']*)'", line)
            yield bytes([index]) + "\0".join(literals[:2]).encode()


def avro():
    def sized(data):
        return bytes([len(data) * 2 & 127 | 128, len(data) >> 6]) + data

    kinds = [
        ["null", "long"],
        {"type": "array", "items": "string"},
        {"type": "map", "values": "int"},
    ]
    fields = [{"name": f"f{i}", "type": kind} for i, kind in enumerate(kinds)]
    schema = json.dumps({"type": "record", "name": "r", "fields": fields}).encode()
    marker, row = b"m" * 16, b"\2\4" + b"\2\2a\0" + b"\2\2k\6\0"
    return (
        b"Obj\1\2"
        + sized(b"avro.schema")
        + sized(schema)
        + b"\0"
        + marker
        + b"\2"
        + sized(row)
        + marker
    )


def file():
    table = (
        b'Title\n\nid;day;price;note\n1;06.05.2031;1.234,5;"a ""b""\nc"\n2;2031-05-07 08:09;3;\n'
    )
    lines = b'{"a": 1, "r": {"t": "2031-05-06 07:08:09", "v": [1.5, 2]}}\n{"a": null}\n'
    for index in range(6):
        yield bytes([index]) + [table, lines, avro()][index % 3]


def request():
    texts = [
        "http://host:1/a%20b?c=d&e",
        "a=b+c&d=%41",
        "--b\r\nContent-Type: text/plain\r\n\r\nGET / HTTP/1.1\r\nA: b\r\n\r\n\r\n--b--\r\n",
        '{"rows": [{"insertId": "a", "json": {"n": 1}}], "skipInvalidRows": true}',
        "a,r.n",
        'severity>=INFO AND (a:* OR -a=~"b+") timestamp<"2032-01-01T00:00:00Z" log_id("x")',
        "every 6 hours from 09:00 to 17:00",
        't_{run_time-1.5h|"%Y%m%d"}_{run_date}',
        "\1\2",
        "2031-05-06T07:08:09.5+01:00",
    ]
    yield from (bytes([index]) + text.encode() for index, text in enumerate(texts))
    yield b"\x061st,third monday of mar,sep 21:45"


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    seeds = {"sql": sql, "value": value, "file": file, "request": request}[target]()
    for number, seed in enumerate(seeds):
        Path(folder, f"seed{number}").write_bytes(seed)
