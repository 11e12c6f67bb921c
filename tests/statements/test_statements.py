"""What jobs report of DDL and scripts, and how SQL and REST share one catalogue."""

import pytest
from support.project import Project
from support.server import ApiError

DEFINITIONS = [
    """CREATE TABLE d.a (
         `order` INT64 NOT NULL, name STRING(9) COLLATE 'und:ci' DEFAULT 'n',
         seen TIMESTAMP OPTIONS (description = 'a "b"'), r ARRAY<STRUCT<x NUMERIC(5, 2) NOT NULL>>,
         PRIMARY KEY (`order`) NOT ENFORCED)
       PARTITION BY TIMESTAMP_TRUNC(seen, HOUR) CLUSTER BY `order`
       OPTIONS (labels = [('k', 'v')], expiration_timestamp = '2099-01-01 00:00:00+00',
                require_partition_filter = TRUE, partition_expiration_days = 0.5)""",
    "CREATE TABLE d.a (n INT64) PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(-5, 50, 5))",
    "CREATE TABLE d.a (n INT64) DEFAULT COLLATE 'und:ci' PARTITION BY _PARTITIONDATE",
    "CREATE VIEW d.a (n OPTIONS (description = 'one')) OPTIONS (friendly_name = 'A') AS SELECT 1",
]
VARYING = ("etag", "creationTime", "lastModifiedTime")


def resource(project, path):
    return {key: value for key, value in project.call("GET", path).items() if key not in VARYING}


def children(project, answer):
    listed = project.call("GET", f"jobs?projection=full&parentJobId={job_id(answer)}")
    return sorted(listed["jobs"], key=lambda job: int(job["id"].rpartition("_")[2]))


def job_id(answer):
    return answer.job["jobReference"]["jobId"]


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_the_ddl_column_makes_the_same_table(project, definition):
    project.run(definition)
    before = resource(project, "datasets/d/tables/a")
    [(ddl,)] = project.rows("SELECT ddl FROM d.INFORMATION_SCHEMA.TABLES")
    project.call("DELETE", "datasets/d/tables/a")
    project.run(ddl)
    assert resource(project, "datasets/d/tables/a") == before


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE FUNCTION d.f(a ANY TYPE, b ARRAY<DATE>) AS (a) OPTIONS (description = 'x')",
        "CREATE AGGREGATE FUNCTION d.f(a INT64, b INT64 NOT AGGREGATE) AS (SUM(a) + b)",
        "CREATE FUNCTION d.f() RETURNS STRING NOT DETERMINISTIC LANGUAGE js AS '''return \"\"'''",
        "CREATE TABLE FUNCTION d.f(t TABLE<n INT64>) RETURNS TABLE<n INT64> AS SELECT n FROM t",
        "CREATE PROCEDURE d.f(a INT64, INOUT b INT64) BEGIN SET b = a; END",
    ],
)
def test_the_ddl_column_makes_the_same_routine(project, definition):
    project.run(definition)
    before = resource(project, "datasets/d/routines/f")
    [(ddl,)] = project.rows("SELECT ddl FROM d.INFORMATION_SCHEMA.ROUTINES")
    project.call("DELETE", "datasets/d/routines/f")
    project.run(ddl)
    assert resource(project, "datasets/d/routines/f") == before


def test_ddl_reports_its_target_and_what_it_did(project):
    for sql, kind, operation in [
        ("CREATE TABLE t AS SELECT 1 AS n", "CREATE_TABLE_AS_SELECT", "CREATE"),
        ("CREATE TABLE IF NOT EXISTS t (n INT64)", "CREATE_TABLE", "SKIP"),
        ("CREATE OR REPLACE TABLE t (n INT64)", "CREATE_TABLE", "REPLACE"),
        ("ALTER TABLE t ADD COLUMN m INT64", "ALTER_TABLE", "ALTER"),
        ("DROP TABLE t", "DROP_TABLE", "DROP"),
        ("DROP VIEW IF EXISTS t", "DROP_VIEW", "SKIP"),
    ]:
        answer = project.run(sql)
        assert answer.rows == []
        assert answer.statistics["statementType"] == kind
        assert answer.statistics["ddlOperationPerformed"] == operation
        assert answer.statistics["ddlTargetTable"] == project.table("t")
        assert answer.job["configuration"]["query"]["destinationTable"] == project.table("t")


def test_a_dry_run_changes_nothing(project):
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    before = project.call("GET", "datasets/d/tables/t")
    for sql in [
        "CREATE SCHEMA other",
        "CREATE OR REPLACE TABLE t AS SELECT 'x' AS s",
        "CREATE TABLE u CLONE t",
        "CREATE FUNCTION d.f() AS (1)",
        "ALTER TABLE t RENAME TO u",
        "ALTER TABLE t ADD COLUMN m INT64",
        "DROP SCHEMA d CASCADE",
        "DELETE t WHERE TRUE; DROP TABLE t; SELECT never_checked",
        "LOOP SELECT never_checked; END LOOP",
    ]:
        project.run(sql, dry_run=True)
    assert project.call("GET", "datasets/d/tables/t") == before
    assert project.rows("SELECT table_name FROM region-us.INFORMATION_SCHEMA.TABLES") == [("t",)]
    assert project.rows("SELECT schema_name FROM INFORMATION_SCHEMA.SCHEMATA") == [("d",)]
    assert project.rows("SELECT 1 FROM d.INFORMATION_SCHEMA.ROUTINES") == []


def test_statements_and_expressions_that_read_tables_are_child_jobs(project):
    answer = project.run(
        "DECLARE n DEFAULT 1;\n"
        "CREATE TEMP TABLE t AS SELECT n AS m;\n"
        "SET n = (SELECT MAX(m) + 1 FROM t);\n"
        "SELECT n"
    )
    assert (answer.rows, answer.statistics["statementType"]) == ([(2,)], "SCRIPT")
    steps = [job["statistics"]["scriptStatistics"] for job in children(project, answer)]
    assert [(step["evaluationKind"], step["stackFrames"][0]["startLine"]) for step in steps] == [
        ("STATEMENT", 2),
        ("EXPRESSION", 3),
        ("STATEMENT", 4),
    ]


def test_only_a_plain_query_takes_a_destination(project):
    into = {"destinationTable": project.table("out")}
    answer = project.run("CREATE TEMP FUNCTION one() AS (1); SELECT one() AS n", **into)
    assert answer.statistics["statementType"] == "SELECT"
    assert project.rows("SELECT n FROM out") == [(1,)]
    for sql in ["SELECT 1; SELECT 2", "CREATE TABLE t (n INT64)"]:
        with pytest.raises(ApiError, match="destination"):
            project.run(sql, **into)


def test_a_session_keeps_its_state_until_it_is_aborted(project):
    first = project.run("DECLARE n DEFAULT 4", createSession=True)
    session = first.job["statistics"]["sessionInfo"]["sessionId"]
    within = {"connectionProperties": [{"key": "session_id", "value": session}]}
    project.run("CREATE TEMP FUNCTION twice(x INT64) AS (x * 2)", **within)
    project.run("CREATE TEMP TABLE t AS SELECT twice(n) AS m", **within)
    assert project.rows("SELECT m FROM t", **within) == [(8,)]
    with pytest.raises(ApiError, match="division"):
        project.run("BEGIN TRANSACTION; DELETE t WHERE TRUE; SELECT 1 / 0", **within)
    assert project.rows("SELECT m FROM t", **within) == [(8,)]
    project.run("CALL BQ.ABORT_SESSION()", **within)
    with pytest.raises(ApiError, match="ession"):
        project.run("SELECT 1", **within)


def test_an_endless_script_times_out_whatever_it_catches(project):
    sql = "LOOP BEGIN LOOP END LOOP; EXCEPTION WHEN ERROR THEN END; END LOOP"
    with pytest.raises(ApiError) as failure:
        project.job({"query": {"query": sql}, "jobTimeoutMs": "100"})
    assert failure.value.reason == "timeout"


def test_files_by_load_data_and_as_an_external_table(project, bucket):
    bucket.blob("in/year=2031/a.csv").upload_from_string("day;n\n2031-01-02;1\n2031-01-03;2\n")
    files = (
        f"format = 'CSV', uris = ['gs://{bucket.name}/in/*'], field_delimiter = ';', "
        "skip_leading_rows = 1"
    )
    project.run(
        f"LOAD DATA INTO t PARTITION BY day OPTIONS (description = 'x') FROM FILES ({files})"
    )
    project.run(f"LOAD DATA INTO t FROM FILES ({files})")
    table = project.call("GET", "datasets/d/tables/t")
    assert (table["numRows"], table["description"]) == ("4", "x")
    assert table["timePartitioning"] == {"field": "day", "type": "DAY"}
    bucket.blob("day.json").upload_from_string('{"day": "2031-01-02", "n": 10}')
    one_day = f"FROM FILES (format = 'JSON', uris = ['gs://{bucket.name}/day.json'])"
    project.run(f"LOAD DATA INTO t OVERWRITE PARTITIONS (day = DATE '2031-01-02') {one_day}")
    project.run(f"LOAD DATA INTO t PARTITIONS (day = '20310102') {one_day}")
    assert project.rows("SELECT SUM(n) FROM t") == [(24,)]
    project.run(f"LOAD DATA OVERWRITE t FROM FILES ({files})")
    assert project.rows("SELECT SUM(n) FROM t") == [(3,)]

    project.run(
        "CREATE EXTERNAL TABLE e WITH PARTITION COLUMNS (year INT64) "
        f"OPTIONS ({files}, hive_partition_uri_prefix = 'gs://{bucket.name}/in')"
    )
    [(ddl,)] = project.rows("SELECT ddl FROM d.INFORMATION_SCHEMA.TABLES WHERE table_name = 'e'")
    project.run(f"DROP EXTERNAL TABLE e; {ddl}")
    assert project.rows("SELECT year, SUM(n) FROM e GROUP BY year") == [(2031, 3)]


def test_a_javascript_function_reads_its_library_from_a_bucket(project, bucket):
    bucket.blob("lib.js").upload_from_string("function triple(n) { return 3 * n; }")
    project.run(
        "CREATE FUNCTION d.f(n FLOAT64) RETURNS FLOAT64 LANGUAGE js "
        f"OPTIONS (library = 'gs://{bucket.name}/lib.js') AS 'return triple(n)'"
    )
    assert project.rows("SELECT d.f(2)") == [(6.0,)]


def test_an_incremental_model_as_dbt_writes_it(project):
    target, staged = (f"`{project.id}`.`d`.`{name}`" for name in ("m", "m__dbt_tmp"))
    project.run(
        f"""/* {{"app": "dbt"}} */ create or replace table {target} partition by day
        OPTIONS(description=\"\"\"\"\"\", require_partition_filter=True)
        as (select date '2031-01-01' as day, 1 as n union all select '2031-01-02', 2);"""
    )
    project.run(
        f"""declare days array<date>;
        create or replace table {staged} partition by day
        OPTIONS(expiration_timestamp=TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 12 hour))
        as (select date '2031-01-02' as day, 20 as n);
        set (days) = (select as struct array_agg(distinct date(day) IGNORE NULLS) from {staged});
        merge into {target} as dest using (select * from {staged}) as source on FALSE
        when not matched by source and date(dest.day) in unnest(days) then delete
        when not matched then insert (`day`, `n`) values (`day`, `n`);
        drop table if exists {staged}"""
    )
    assert project.rows("SELECT SUM(n) FROM m WHERE day IS NULL OR day IS NOT NULL") == [(21,)]
    assert project.rows(f"select table_id, row_count from `{project.id}`.`d`.__TABLES__") == [
        ("m", 2)
    ]


def test_a_routine_with_a_deep_type_survives_a_restart_or_is_refused(start_server):
    server = start_server()
    project = Project(server)
    made = []
    for depth in (10, 15, 16, 40, 90, 400):
        deep = "STRUCT<a ARRAY<" * depth + "INT64" + ">>" * depth
        try:
            project.run(f"CREATE FUNCTION d.f{depth}(x {deep}) AS (1)")
            made.append((f"f{depth}",))
        except ApiError as refusal:
            assert "deep" in refusal.message
    server.crash_and_restart()
    assert made
    assert sorted(project.rows("SELECT routine_name FROM d.INFORMATION_SCHEMA.ROUTINES")) == made


def test_metadata_views_need_the_right_to_describe(server, project):
    member = "user:ana@example.com"
    token = server.cli("token", "--as", member).stdout.strip()
    project.run("CREATE TABLE t (secret INT64)")
    project.run(f"GRANT `roles/bigquery.user` ON PROJECT `{project.id}` TO '{member}'")
    for view in ("COLUMNS", "ROUTINES", "JOBS", "JOBS_BY_ORGANIZATION"):
        with pytest.raises(ApiError, match="accessDenied"):
            project.run(f"SELECT 1 FROM region-us.INFORMATION_SCHEMA.{view}", token=token)
    own = "SELECT DISTINCT user_email FROM region-us.INFORMATION_SCHEMA.JOBS_BY_USER"
    assert project.rows(own, token=token) == [("ana@example.com",)]
    project.run(f"GRANT `roles/bigquery.metadataViewer` ON SCHEMA d TO '{member}'")
    columns = "SELECT column_name FROM d.INFORMATION_SCHEMA.COLUMNS"
    assert project.rows(columns, token=token) == [("secret",)]


def test_jobs_by_organization_spans_projects(start_server):
    server = start_server()
    first, second = Project(server), Project(server)
    second.run("CREATE TABLE t (n INT64)")
    sql = "SELECT project_id FROM region-us.INFORMATION_SCHEMA.{} WHERE statement_type LIKE 'CR%'"
    assert first.rows(sql.format("JOBS_BY_ORGANIZATION")) == [(second.id,)]
    assert first.rows(sql.format("JOBS_BY_PROJECT")) == []


@pytest.mark.parametrize("strict", [False, True])
def test_loose_spellings_are_taken_unless_the_server_is_strict(start_server, strict):
    server = start_server(*["--strict"] * strict)
    project = Project(server)
    server.call("POST", f"/storage/v1/b?project={project.id}", {"name": "lake"})
    server.request("POST", "/upload/storage/v1/b/lake/o?uploadType=media&name=k%3D7/a", b"n\n1\n")
    for sql, rows in [
        (f"CREATE TABLE `{project.id}:d.t` AS SELECT 1 AS n; SELECT n FROM t", [(1,)]),
        (
            "CREATE EXTERNAL TABLE e OPTIONS (format = 'CSV', uris = ['gs://lake/*'], "
            "hive_partition_uri_prefix = 'gs://lake'); SELECT k, n FROM e",
            [(7, 1)],
        ),
    ]:
        if strict:
            with pytest.raises(ApiError, match="invalidQuery"):
                project.run(sql)
        else:
            assert project.rows(sql) == rows


def test_a_javascript_aggregate(project):
    code = """
        export function initialState() { return {n: 0}; }
        export function aggregate(state, x) { state.n += x; }
        export function merge(state, other) { state.n += other.n; }
        export function finalize(state) { return state.n; }"""
    project.run(
        f"CREATE AGGREGATE FUNCTION d.total(x FLOAT64) RETURNS FLOAT64 LANGUAGE js AS '''{code}'''"
    )
    assert project.rows("SELECT d.total(x) FROM UNNEST([1.5, 2]) AS x") == [(3.5,)]


def test_a_session_is_listed_and_can_be_aborted_from_outside(project):
    session = project.run("SELECT 1", createSession=True).job["statistics"]["sessionInfo"]
    listed = "SELECT session_id, is_active FROM `region-us`.INFORMATION_SCHEMA.SESSIONS_BY_USER"
    assert project.rows(listed) == [(session["sessionId"], True)]
    project.run(f"CALL BQ.ABORT_SESSION('{session['sessionId']}')")
    assert project.rows(listed) == [(session["sessionId"], False)]


SPIN = "CREATE TEMP FUNCTION spin(x FLOAT64) RETURNS FLOAT64 LANGUAGE js AS 'for (;;);';"


@pytest.mark.parametrize("query", ["SELECT spin(1)", "SELECT spin(x) FROM UNNEST([1, 2]) x"])
def test_a_javascript_call_stops_with_its_job(project, query):
    with pytest.raises(ApiError, match="Job timed out"):
        project.job({"query": {"query": SPIN + query}, "jobTimeoutMs": "100"})


def test_a_script_limits_each_of_its_statements(project):
    with pytest.raises(ApiError, match="Statement timed out"):
        project.run(SPIN + "SELECT 1; SELECT spin(1)", scriptOptions={"statementTimeoutMs": "100"})
    script = "CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT n FROM t; SELECT n FROM t"
    assert project.rows(script, scriptOptions={"statementByteBudget": 10 << 20}) == [(1,)]
    with pytest.raises(ApiError, match="bytesBilledLimitExceeded"):
        project.run(script, scriptOptions={"statementByteBudget": 1000})


def test_a_procedure_cancels_a_job(project):
    endless = {"configuration": {"query": {"query": "LOOP END LOOP"}}}
    job = project.call("POST", "jobs", endless)["jobReference"]["jobId"]
    project.run(f"CALL BQ.JOBS.CANCEL('{project.id}.{job}')")
    with pytest.raises(ApiError, match="stopped"):
        project.call("GET", f"queries/{job}")
