"""BigQuery's REST API: resources, jobs, paging and the wire encodings."""

import datetime
import io
import json
import uuid

import pytest
from google.api_core import exceptions
from google.cloud import bigquery as bq
from support.server import ApiError

NUMBERS = "SELECT n FROM UNNEST(GENERATE_ARRAY(1, {})) AS n ORDER BY n"


def query(project, sql, **members):
    return project.call("POST", "queries", {"query": sql} | members)


def first_cells(page):
    return [row["f"][0]["v"] for row in page.get("rows", [])]


@pytest.mark.parametrize(
    ("expression", "cell"),
    [
        ("-9223372036854775807 - 1", "-9223372036854775808"),
        ("3.0", "3.0"),
        ("1200.0", "1200.0"),
        ("-0.00125", "-0.00125"),
        ("0.000125", "1.25E-4"),
        ("1e7", "1.0E7"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("CAST('-inf' AS FLOAT64)", "-Infinity"),
        ("CAST('nan' AS FLOAT64)", "NaN"),
        ("NUMERIC '1.50'", "1.5"),
        ("BIGNUMERIC '-1e30'", "-1" + "0" * 30),
        ("FALSE", "false"),
        (r"'a\"\n\x00é'", 'a"\n\0é'),
        (r"b'\xff\x00'", "/wA="),
        ("DATE '0001-02-03'", "0001-02-03"),
        ("TIME '04:05:06.7'", "04:05:06.700000"),
        ("DATETIME '2031-02-03 04:05:06'", "2031-02-03T04:05:06"),
        ("TIMESTAMP '2001-09-09 01:46:40.5'", "1.0000000005E9"),
        ("TIMESTAMP '9999-12-31 23:59:59.999999'", "2.53402300799999999E11"),
        ("TIMESTAMP '1969-12-31 23:59:58.5'", "-1.5"),
        ("TIMESTAMP '1970-01-01'", "0.0"),
        ("INTERVAL 26 HOUR", "0-0 0 26:0:0"),
        ('JSON \'{"b": [1], "a": null}\'', '{"a":null,"b":[1]}'),
        ("ST_GEOGPOINT(1.5, 2)", "POINT(1.5 2)"),
        ("RANGE<DATETIME> '[2031-02-03, UNBOUNDED)'", "[2031-02-03T00:00:00, UNBOUNDED)"),
        ("CAST(NULL AS ARRAY<INT64>)", []),
        ("CAST(NULL AS STRUCT<a INT64>)", None),
        ("[STRUCT([7] AS a, NULL AS b)]", [{"v": {"f": [{"v": [{"v": "7"}]}, {"v": None}]}}]),
    ],
)
def test_wire_encoding(project, expression, cell):
    assert first_cells(query(project, f"SELECT {expression}")) == [cell]


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"useInt64Timestamp": True}, "1500000"),
        ({"timestampOutputFormat": "ISO8601_STRING"}, "1970-01-01T00:00:01.500000Z"),
    ],
)
def test_timestamp_formats_hold_at_every_depth(project, options, text):
    sql = "SELECT STRUCT([t], RANGE(t, NULL)) FROM (SELECT TIMESTAMP_MILLIS(1500) AS t)"
    expected = {"f": [{"v": [{"v": text}]}, {"v": f"[{text}, UNBOUNDED)"}]}
    assert first_cells(query(project, sql, formatOptions=options)) == [expected]


def test_result_pages(project):
    first = query(project, NUMBERS.format(5), maxResults=2)
    results = f"queries/{first['jobReference']['jobId']}"
    assert (first_cells(first), first["totalRows"]) == (["1", "2"], "5")
    rest = project.call("GET", f"{results}?pageToken={first['pageToken']}")
    assert first_cells(rest) == ["3", "4", "5"]
    assert "pageToken" not in rest
    assert first_cells(project.call("GET", f"{results}?startIndex=3&maxResults=1")) == ["4"]
    assert first_cells(project.call("GET", f"{results}?startIndex=9")) == []
    assert first_cells(project.call("GET", f"{results}?maxResults=0")) == []
    for bad in ("pageToken=x", "startIndex=-1", "maxResults=many"):
        with pytest.raises(ApiError, match="400 invalid"):
            project.call("GET", f"{results}?{bad}")


def test_a_page_is_bounded_in_bytes(project, bigquery):
    sql = f"SELECT n, REPEAT('x', 100000) FROM ({NUMBERS.format(150)}) ORDER BY n"
    assert len(query(project, sql)["rows"]) < 150
    assert [row.n for row in bigquery.query_and_wait(sql)] == list(range(1, 151))


def test_table_pages_show_the_table_as_it_was(project):
    project.run(f"CREATE TABLE t AS {NUMBERS.format(4)}")
    first = project.call("GET", "datasets/d/tables/t/data?maxResults=2")
    project.run("DELETE t WHERE TRUE")
    rest = project.call("GET", f"datasets/d/tables/t/data?pageToken={first['pageToken']}")
    assert sorted(first_cells(first) + first_cells(rest)) == ["1", "2", "3", "4"]


def test_selected_fields(project):
    project.run("CREATE TABLE t AS SELECT 1 AS a, [STRUCT(2 AS x, 3 AS y)] AS r, 4 AS z")
    page = project.call("GET", "datasets/d/tables/t/data?selectedFields=z,R.y")
    assert page["rows"] == [{"f": [{"v": [{"v": {"f": [{"v": "3"}]}}]}, {"v": "4"}]}]
    fields = project.call("GET", "datasets/d/tables/t?selectedFields=r.y")["schema"]["fields"]
    assert [(f["name"], [part["name"] for part in f["fields"]]) for f in fields] == [("r", ["y"])]
    with pytest.raises(ApiError, match="non-existent field: a.b"):
        project.call("GET", "datasets/d/tables/t/data?selectedFields=a.b")


def test_a_repeated_request_id_changes_data_once(project):
    project.run("CREATE TABLE t (n INT64)")
    counts = []
    for _ in range(2):
        counts += first_cells(query(project, "SELECT COUNT(*) FROM d.t", requestId="count"))
        assert query(project, "INSERT d.t VALUES (1)", requestId="add")["numDmlAffectedRows"] == "1"
    assert counts == ["0", "1"]
    assert project.rows("SELECT COUNT(*) FROM t") == [(1,)]


def test_datasets(bigquery):
    dataset = bq.Dataset(f"{bigquery.project}.birds")
    dataset.location, dataset.labels = "EU", {"wing": "left", "gone": "soon"}
    created = bigquery.create_dataset(dataset)
    with pytest.raises(exceptions.Conflict):
        bigquery.create_dataset(dataset)
    created.labels = {"gone": None}
    assert bigquery.update_dataset(created, ["labels"]).labels == {"wing": "left"}
    with pytest.raises(exceptions.PreconditionFailed):
        bigquery.update_dataset(created, ["labels"])
    assert [d.dataset_id for d in bigquery.list_datasets(page_size=1)] == ["birds", "d"]
    assert [d.dataset_id for d in bigquery.list_datasets(filter="labels.wing:left")] == ["birds"]
    assert bigquery.project in [listed.project_id for listed in bigquery.list_projects()]

    bigquery.create_table("birds.t")
    with pytest.raises(exceptions.BadRequest, match="still in use"):
        bigquery.delete_dataset("birds")
    bigquery.delete_dataset("birds", delete_contents=True)
    with pytest.raises(exceptions.NotFound):
        bigquery.get_dataset("birds")


def test_table_updates(project, bigquery):
    project.run("CREATE TABLE t OPTIONS (description = 'old') AS SELECT 1 AS a")
    table = bigquery.get_table("d.t")
    table.schema = [*table.schema, bq.SchemaField("b", "STRING")]
    table = bigquery.update_table(table, ["schema"])
    assert (table.description, table.num_rows) == ("old", 1)
    assert [tuple(row) for row in bigquery.list_rows(table)] == [(1, None)]
    table.schema = table.schema[1:]
    with pytest.raises(exceptions.BadRequest, match="missing in new schema"):
        bigquery.update_table(table, ["schema"])
    replaced = project.call("PUT", "datasets/d/tables/t", {"friendlyName": "T"})
    assert "description" not in replaced
    assert len(replaced["schema"]["fields"]) == 2


def test_partitions_by_decorator(project, bigquery):
    days = "UNNEST([DATE '2031-01-01', '2031-01-02']) AS day"
    project.run(f"CREATE TABLE t PARTITION BY day AS SELECT day FROM {days}")
    assert bigquery.get_table("d.t$20310102").num_rows == 1
    bigquery.delete_table("d.t$20310101")
    assert [row.day for row in bigquery.list_rows("d.t")] == [datetime.date(2031, 1, 2)]


def test_views_follow_their_query(project, bigquery):
    view = bq.Table(f"{project.id}.d.v")
    view.view_query = "SELECT 1 AS a"
    view = bigquery.create_table(view)
    view.view_query = "SELECT 'x' AS b"
    assert [field.name for field in bigquery.update_table(view, ["view_query"]).schema] == ["b"]
    assert [(t.table_id, t.table_type) for t in bigquery.list_tables("d")] == [("v", "VIEW")]
    with pytest.raises(ApiError, match="404"):
        project.call("PATCH", "datasets/d/tables/v", {"view": {"query": "SELECT * FROM d.none"}})
    assert project.rows("SELECT * FROM v") == [("x",)]


def test_routines(project, bigquery):
    argument = bq.RoutineArgument(
        name="n", data_type=bq.StandardSqlDataType(bq.StandardSqlTypeNames.INT64)
    )
    routine = bq.Routine(f"{project.id}.d.f", type_="SCALAR_FUNCTION", arguments=[argument])
    routine.body = "n + 1"
    routine = bigquery.create_routine(routine)
    routine.body = "n + 2"
    bigquery.update_routine(routine, ["body", "type_", "arguments"])
    assert project.rows("SELECT d.f(1)") == [(3,)]
    assert [listed.routine_id for listed in bigquery.list_routines("d")] == ["f"]
    bigquery.delete_routine(routine)
    with pytest.raises(exceptions.NotFound):
        bigquery.get_routine(routine)


def test_jobs(bigquery):
    good = bigquery.query("SELECT 1", job_id="good", job_retry=None)
    good.result()
    with pytest.raises(exceptions.BadRequest, match="division by zero"):
        bigquery.query("SELECT 1 / 0", job_id="bad", job_retry=None).result()
    listed = list(bigquery.list_jobs(page_size=1, state_filter="done"))
    assert [(job.job_id, bool(job.error_result)) for job in listed] == [
        ("bad", True),
        ("good", False),
    ]
    assert [tuple(row) for row in bigquery.list_rows(good.destination)] == [(1,)]
    with pytest.raises(exceptions.NotFound):
        bigquery.get_job("good", location="EU")
    bigquery.delete_job_metadata(good)
    with pytest.raises(exceptions.NotFound):
        bigquery.get_job("good")


def test_a_dry_run_gives_bytes_and_a_schema(project):
    project.run(f"CREATE TABLE t AS {NUMBERS.format(3)}")
    answer = query(project, "SELECT n FROM d.t", dryRun=True)
    assert (answer["totalBytesProcessed"], answer["schema"]["fields"][0]["name"]) == ("24", "n")
    assert "rows" not in answer


@pytest.mark.parametrize("resumable", [False, True])
def test_loading_an_upload(project, bigquery, resumable):
    data = b"id,name\n1,wren\n2,tern\n"
    job = bigquery.load_table_from_file(
        io.BytesIO(data),
        "d.t",
        size=None if resumable else len(data),
        job_config=bq.LoadJobConfig(autodetect=True),
    )
    assert job.result().output_rows == 2
    assert project.rows("SELECT * FROM t ORDER BY id") == [(1, "wren"), (2, "tern")]


def test_paths_without_their_prefix(server, project, bucket):
    assert server.call("GET", f"/projects/{project.id}/datasets/d")["id"] == f"{project.id}:d"
    assert server.call("GET", f"/b/{bucket.name}")["name"] == bucket.name


def test_discovery_documents_point_at_the_server(server):
    own = server.call("GET", "/$discovery/rest?version=v2")
    assert (own["rootUrl"], own["servicePath"]) == (server.url + "/", "bigquery/v2/")
    others = server.call("GET", "/$discovery/rest?version=v1")
    located = others["resources"]["projects"]["resources"]["locations"]["resources"]
    assert {"connections", "reservations", "transferConfigs"} <= located.keys()


def test_all_that_was_acknowledged_survives_a_kill(start_server):
    server = start_server()
    root, job_id = "/bigquery/v2/projects/p", uuid.uuid4().hex
    script = "CREATE SCHEMA d; CREATE TABLE d.t AS SELECT 1 AS n; INSERT d.t VALUES (2)"
    server.call("POST", f"{root}/queries", {"query": script})
    server.call("POST", f"{root}/datasets/d/tables/t/insertAll", {"rows": [{"json": {"n": 3}}]})
    job = {"jobReference": {"jobId": job_id}, "configuration": {"query": {"query": "SELECT 1"}}}
    server.call("POST", f"{root}/jobs", job)
    server.call("GET", f"{root}/queries/{job_id}")
    server.call("POST", "/storage/v1/b?project=p", {"name": "kept"})
    objects = {"small": b"s", "large": json.dumps(list(range(100_000))).encode()}
    for name, data in objects.items():
        server.request("PUT", f"/kept/{name}", data)

    server.crash_and_restart()
    assert sorted(first_cells(server.call("GET", f"{root}/datasets/d/tables/t/data"))) == list(
        "123"
    )
    assert server.call("GET", f"{root}/jobs/{job_id}")["status"] == {"state": "DONE"}
    assert {name: server.request("GET", f"/kept/{name}")[2] for name in objects} == objects
