"""tabledata.insertAll."""

import datetime
import decimal

import pytest
from google.api_core import exceptions
from support.project import Project
from support.server import ApiError


def faults(errors):
    return [(e["index"], e["errors"][0]["reason"], e["errors"][0]["location"]) for e in errors]


def test_every_type_round_trips(project, bigquery):
    project.run("""CREATE TABLE t (i INT64, f FLOAT64, n NUMERIC, ok BOOL, s STRING, b BYTES,
        day DATE, clock TIME, local DATETIME, moment TIMESTAMP, j JSON,
        parts ARRAY<STRUCT<name STRING, sizes ARRAY<INT64>>>)""")
    row = {
        "i": 2**63 - 1,
        "f": float("-inf"),
        "n": decimal.Decimal("12345678901234567890.123456789"),
        "ok": True,
        "s": 'å"\n',
        "b": b"\0\xff",
        "day": datetime.date(2031, 2, 3),
        "clock": datetime.time(4, 5, 6, 7),
        "local": datetime.datetime(2031, 2, 3, 4, 5, 6),
        "moment": datetime.datetime(2031, 2, 3, 4, 5, 6, 7, tzinfo=datetime.UTC),
        "j": {"a": [1, None]},
        "parts": [{"name": None, "sizes": [1, 2]}],
    }
    assert bigquery.insert_rows(bigquery.get_table("d.t"), [row]) == []
    assert [dict(stored) for stored in bigquery.query_and_wait("SELECT * FROM d.t")] == [row]


def test_a_bad_row_stops_the_rest_unless_skipped(project, bigquery):
    project.run("CREATE TABLE t (n INT64 NOT NULL, code STRING(2))")
    rows = [{"n": "x"}, {"N": 1}, {"n": 2, "code": "long"}, {"code": "a"}, {"n": 3, "extra": 0}]
    bad = [(0, "invalid", "n"), (2, "invalid", "code"), (3, "invalid", "n")]
    errors = bigquery.insert_rows_json("d.t", rows)
    assert faults(errors) == sorted([*bad, (1, "stopped", ""), (4, "invalid", "extra")])
    assert project.rows("SELECT n FROM t") == []

    lenient = {"skip_invalid_rows": True, "ignore_unknown_values": True}
    assert faults(bigquery.insert_rows_json("d.t", rows, **lenient)) == bad
    assert project.rows("SELECT n FROM t ORDER BY n") == [(1,), (3,)]


def test_insert_ids_drop_repeats_for_a_while(start_server):
    server = start_server("--test-clock")
    project = Project(server)
    project.run("CREATE TABLE t (n INT64)")

    def insert(*pairs):
        rows = [{"insertId": insert_id, "json": {"n": n}} for insert_id, n in pairs]
        project.call("POST", "datasets/d/tables/t/insertAll", {"rows": rows})
        return [n for (n,) in project.rows("SELECT n FROM t ORDER BY n")]

    assert insert(("a", 1), ("b", "bad")) == []
    assert insert(("a", 1), ("a", 2), (None, 3), ("", 3), ("", 3)) == [1, 3, 3, 3]
    assert insert(("a", 4), ("b", 5)) == [1, 3, 3, 3, 5]
    project.run("CREATE OR REPLACE TABLE t (n INT64)")
    assert insert(("a", 6)) == [6]
    server.cli("clock", "advance", "10m")
    assert insert(("a", 7)) == [6, 7]


def test_defaults_fill_only_what_a_row_leaves_out(project, bigquery):
    project.run("""CREATE TABLE t (n INT64, tag STRING DEFAULT 'plain',
        id STRING DEFAULT GENERATE_UUID() NOT NULL)""")
    rows = [{"n": 1}, {"n": 2, "tag": None}, {"n": 3, "tag": "own"}]
    assert bigquery.insert_rows_json("d.t", rows) == []
    assert project.rows("SELECT tag FROM t ORDER BY n") == [("plain",), (None,), ("own",)]
    assert project.rows("SELECT COUNT(DISTINCT id) FROM t") == [(3,)]
    assert faults(bigquery.insert_rows_json("d.t", [{"id": None}])) == [(0, "invalid", "id")]


def test_template_tables(project, bigquery):
    project.run("CREATE TABLE t (n INT64)")
    assert bigquery.insert_rows_json("d.t", [{"n": 1}], template_suffix="_x") == []
    project.run("ALTER TABLE t ADD COLUMN note STRING")
    assert bigquery.insert_rows_json("d.t", [{"n": 2, "note": "new"}], template_suffix="_x") == []
    assert project.rows("SELECT * FROM t_x ORDER BY n") == [(1, None), (2, "new")]
    assert project.rows("SELECT * FROM t") == []
    with pytest.raises(exceptions.BadRequest):
        bigquery.insert_rows_json("d.t", [{"n": 1}], template_suffix="-x")


def test_far_partitions_are_refused_only_when_strict(project, start_server):
    def attempt(where):
        where.run("CREATE TABLE c (day DATE) PARTITION BY day")
        where.run("CREATE TABLE i (day DATE) PARTITION BY _PARTITIONDATE")
        body = {"rows": [{"json": {"day": "1999-01-02"}}]}
        return lambda table: where.call("POST", f"datasets/d/tables/{table}/insertAll", body)

    insert = attempt(project)
    assert "insertErrors" not in insert("c") | insert("i$19990102")
    assert project.rows("SELECT _PARTITIONDATE = day FROM i") == [(True,)]

    insert = attempt(Project(start_server("--strict")))
    assert faults(insert("c")["insertErrors"]) == [(0, "invalid", "day")]
    with pytest.raises(ApiError, match="outside the allowed bounds"):
        insert("i$19990102")


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b'{"rows": []}', b'{"rows": [1]}', b'{"rows": [{"n": 1}]}', b'{"rows": [{}]} x']
    + [b'{"rows": [{"json": {"n": 1}}', b'{"rows": [' + b"{}," * 50_000 + b"{}]}"],
    ids=lambda body: body[:30].decode(),
)
def test_malformed_requests(server, project, body):
    project.run("CREATE TABLE t (n INT64)")
    path = f"/bigquery/v2/projects/{project.id}/datasets/d/tables/t/insertAll"
    assert server.request("POST", path, body)[0] == 400
    assert project.rows("SELECT * FROM t") == []


def test_views_take_no_rows(project, bigquery):
    project.run("CREATE VIEW v AS SELECT 1 AS n")
    with pytest.raises(exceptions.BadRequest, match="VIEW"):
        bigquery.insert_rows_json("d.v", [{"n": 1}])
