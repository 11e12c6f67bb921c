"""The Storage Read API."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from google.api_core import exceptions
from google.cloud.bigquery_storage_v1 import BigQueryReadClient
from support.google_tools import enter_tarn_env

EVERY_TYPE = """
  -7 AS n, 0.5 AS x, TRUE AS ok, 'tjørn' AS s, b'\\xff' AS raw, NUMERIC '-1.28' AS price,
  BIGNUMERIC '1e-38' AS tiny, DATE '2031-05-06' AS day, TIME '07:08:09' AS t,
  DATETIME '2031-05-06 07:08:09' AS local, TIMESTAMP '2031-05-06 07:08:09' AS stamp,
  JSON '{"a":1}' AS j, ST_GEOGPOINT(10, 60) AS place, CAST(NULL AS DATE) AS none,
  [STRUCT(1 AS a, ['x'] AS b)] AS parts"""
MOMENT = dt.datetime(2031, 5, 6, 7, 8, 9)
VALUES = {"n": -7, "x": 0.5, "ok": True, "s": "tjørn", "raw": b"\xff", "price": Decimal("-1.28")}
VALUES |= {"tiny": Decimal("1e-38"), "day": MOMENT.date(), "t": MOMENT.time(), "local": MOMENT}
VALUES |= {"stamp": MOMENT.replace(tzinfo=dt.UTC), "j": '{"a":1}', "place": "POINT(10 60)"}
VALUES |= {"none": None, "parts": [{"a": 1, "b": ["x"]}]}


def open_session(client, project, data_format="ARROW", request=None, **session):
    table = f"projects/{project.id}/datasets/d/tables/t"
    session |= {"table": table, "data_format": data_format}
    return client.create_read_session(
        {"parent": f"projects/{project.id}", "read_session": session} | (request or {})
    )


def read_stream(client, name, offset=0):
    return client.read_rows(name, offset).to_arrow().to_pylist()


def read(client, project, **session):
    streams = open_session(client, project, **session).streams
    return [row for stream in streams for row in read_stream(client, stream.name)]


def numbers(project, count):
    project.run(
        f"CREATE TABLE t AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, {count})) AS n ORDER BY n"
    )


def test_every_type_as_arrow(read_client, project):
    more = "INTERVAL 3 DAY AS span, RANGE<DATE> '[2031-05-06, UNBOUNDED)' AS during"
    project.run(f"CREATE TABLE t AS SELECT {EVERY_TYPE}, {more}")
    extra = {"span": pa.MonthDayNano([0, 3, 0]), "during": {"start": MOMENT.date(), "end": None}}
    assert read(read_client, project) == [VALUES | extra]


def test_every_type_as_avro(read_client, project):
    project.run(f"CREATE TABLE t AS SELECT {EVERY_TYPE}")
    [stream] = open_session(read_client, project, "AVRO").streams
    assert list(read_client.read_rows(stream.name).rows()) == [
        VALUES | {"local": MOMENT.isoformat()}
    ]


def test_ranges_and_any_names_as_avro(read_client, project):
    project.run("""CREATE TABLE t AS SELECT RANGE<DATE> '[2031-05-06, UNBOUNDED)' AS `open from`,
        [RANGE<DATE> '[UNBOUNDED, 2031-05-06)'] AS _field_0, CAST(NULL AS RANGE<DATETIME>) AS none,
        RANGE<TIMESTAMP> '[2031-05-06 07:08:09, UNBOUNDED)' AS since""")
    with pytest.raises(exceptions.InvalidArgument, match="open from"):
        open_session(read_client, project, "AVRO")
    options = {"avro_serialization_options": {"enable_display_name_attribute": True}}
    session = open_session(read_client, project, "AVRO", read_options=options)
    shown = {f["name"]: f["displayName"] for f in json.loads(session.avro_schema.schema)["fields"]}
    [row] = read_client.read_rows(session.streams[0].name).rows()
    assert {shown[name]: value for name, value in row.items()} == {
        "open from": {"start": MOMENT.date(), "end": None},
        "_field_0": [{"start": None, "end": MOMENT.date()}],
        "none": None,
        "since": {"start": VALUES["stamp"], "end": None},
    }


def test_plain_to_dataframe_and_list_rows(project):
    from google.cloud import bigquery

    client = bigquery.Client(project.id)
    frame = client.query(
        "SELECT n FROM UNNEST(GENERATE_ARRAY(1, 3000)) AS n ORDER BY n DESC"
    ).to_dataframe()
    assert list(frame["n"]) == list(range(3000, 0, -1))
    numbers(project, 5)
    assert client.list_rows("d.t").to_arrow(bqstorage_client=BigQueryReadClient()).num_rows == 5
    assert client.query("SELECT * FROM d.t WHERE FALSE").to_dataframe().shape == (0, 1)


def test_streams_divide_the_live_rows(read_client, project):
    numbers(project, 300_000)
    project.run("DELETE t WHERE MOD(n, 1000) = 0")
    session = open_session(read_client, project, request={"preferred_min_stream_count": 3})
    project.run("TRUNCATE TABLE t")
    parts = [
        read_client.read_rows(stream.name).to_arrow()["n"].to_pylist() for stream in session.streams
    ]
    assert [len(part) for part in parts] == [99_900] * 3
    assert sorted(sum(parts, [])) == [n for n in range(1, 300_001) if n % 1000]
    assert not open_session(read_client, project).streams


def test_offsets_and_splits(read_client, project):
    numbers(project, 4)
    [stream] = open_session(read_client, project).streams
    assert read_stream(read_client, stream.name, 3) == [{"n": 4}]
    halves = read_client.split_read_stream({"name": stream.name, "fraction": 0.25})
    assert read_stream(read_client, halves.primary_stream.name) == [{"n": 1}]
    assert len(read_stream(read_client, halves.remainder_stream.name)) == 3
    assert not read_client.split_read_stream(
        {"name": halves.primary_stream.name}
    ).primary_stream.name


def test_selected_fields_and_a_restriction(read_client, project):
    project.run(
        "CREATE TABLE t AS SELECT n, STRUCT(n AS a, -n AS b) AS r, 'x' AS t FROM UNNEST([1, 2]) n"
    )
    options = {"selected_fields": ["t", "R.b"]}
    assert read(read_client, project, read_options=options) == [
        {"r": {"b": -n}, "t": "x"} for n in (1, 2)
    ]
    options["row_restriction"] = "n > 1 AND t = 'x' -- the last"
    assert read(read_client, project, read_options=options) == [{"r": {"b": -2}, "t": "x"}]


@pytest.mark.parametrize(
    "options",
    [
        {"selected_fields": ["missing"]},
        {"selected_fields": ["n.part"]},
        {"row_restriction": "n + 1"},
        {"row_restriction": "TRUE) UNION ALL (SELECT 1"},
        {"row_restriction": "n IN (SELECT n FROM d.t)"},
        {"sample_percentage": 101},
    ],
    ids=str,
)
def test_bad_options(read_client, project, options):
    numbers(project, 1)
    with pytest.raises(exceptions.InvalidArgument):
        read(read_client, project, read_options=options)


def test_what_cannot_be_read(read_client, project):
    with pytest.raises(exceptions.NotFound):
        read(read_client, project)
    project.run("CREATE VIEW t AS SELECT 1 AS n")
    with pytest.raises(exceptions.InvalidArgument, match="VIEW"):
        read(read_client, project)


def test_a_required_partition_filter_holds(read_client, project):
    project.run(
        "CREATE TABLE t PARTITION BY d OPTIONS (require_partition_filter = TRUE) "
        "AS SELECT DATE '2031-05-06' AS d"
    )
    with pytest.raises(exceptions.InvalidArgument, match="without a filter"):
        read(read_client, project)
    assert (
        len(read(read_client, project, read_options={"row_restriction": "d > '2031-01-01'"})) == 1
    )


def test_a_snapshot_time(read_client, project):
    numbers(project, 2)
    [(now,)] = project.rows("SELECT CURRENT_TIMESTAMP()")
    project.run("DELETE t WHERE TRUE")
    then = {"snapshot_time": dt.datetime.fromisoformat(now).replace(tzinfo=dt.UTC)}
    assert len(read(read_client, project, table_modifiers=then)) == 2
    assert read(
        read_client, project, table_modifiers=then, read_options={"row_restriction": "n = 2"}
    ) == [{"n": 2}]


def test_access_and_row_policies_hold(read_client, server, project, monkeypatch):
    member = "user:ana@example.com"
    numbers(project, 3)
    [owners] = open_session(read_client, project).streams
    enter_tarn_env(server, monkeypatch, "--as", member)
    client = BigQueryReadClient()
    with pytest.raises(exceptions.PermissionDenied):
        read(client, project)
    roles = ["roles/bigquery.readSessionUser", "roles/bigquery.dataViewer"]
    policy = {"bindings": [{"role": role, "members": [member]} for role in roles]}
    server.call("POST", f"/v1/projects/{project.id}:setIamPolicy", {"policy": policy})
    project.run(f"CREATE ROW ACCESS POLICY odd ON t GRANT TO ('{member}') FILTER USING (n != 2)")
    assert read(client, project) == [{"n": 1}, {"n": 3}]
    with pytest.raises(exceptions.PermissionDenied):
        read_stream(client, owners.name)
