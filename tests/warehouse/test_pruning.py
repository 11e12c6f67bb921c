"""Which partitions a query reads, and what that costs."""

import pytest
from support.project import Project
from support.server import ApiError

MIB = 1 << 20
ROWS_A_DAY = 50
DAYS = 12


@pytest.fixture(scope="module")
def orchard(server):
    """Twelve days of picks: partitioned, partitioned with a required filter, and behind a view."""
    project = Project(server)
    project.run(f"""
        CREATE TABLE picks PARTITION BY DATE(picked) AS
        SELECT TIMESTAMP_ADD(TIMESTAMP '2025-09-01', INTERVAL day * 1440 + n MINUTE) AS picked, n
        FROM UNNEST(GENERATE_ARRAY(0, {DAYS - 1})) day, UNNEST(GENERATE_ARRAY(1, {ROWS_A_DAY})) n;
        CREATE TABLE guarded PARTITION BY DATE(picked) OPTIONS (require_partition_filter = TRUE)
        AS SELECT * FROM picks;
        CREATE VIEW d.daily AS SELECT DATE(picked) AS day, SUM(n) AS total FROM d.guarded GROUP BY 1
    """)
    return project


def days_read(answer):
    return int(answer.statistics["totalPartitionsProcessed"])


@pytest.mark.parametrize(
    ("condition", "days"),
    [
        ("picked >= '2025-09-11'", 2),
        ("'2025-09-03' > picked", 2),
        ("DATE(picked) = '2025-09-04'", 1),
        ("DATE(picked) != '2025-09-04'", 11),
        ("CAST(picked AS DATE) BETWEEN '2025-09-02' AND '2025-09-04'", 3),
        ("DATE(picked) IN ('2025-09-01', '2025-09-12', '2030-01-01')", 2),
        (
            "DATE(picked) IN UNNEST(GENERATE_DATE_ARRAY('2025-09-01', '2025-09-03'))",
            3,
        ),
        ("TIMESTAMP_TRUNC(picked, DAY) = TIMESTAMP_SUB('2025-09-09', INTERVAL 1 DAY)", 1),
        ("FORMAT_TIMESTAMP('%Y%m%d', picked) = '20250905'", 1),
        ("EXTRACT(YEAR FROM picked) = 2024", 0),
        ("NOT picked < '2025-09-12' AND n > 0", 1),
        ("picked < '2025-09-02' OR picked >= '2025-09-12'", 2),
        ("picked IS NULL", 0),
        ("picked IS NULL OR picked IS NOT NULL", DAYS),
    ],
)
def test_a_prunable_filter_reads_only_its_days(orchard, condition, days):
    answer = orchard.run(f"SELECT COUNT(n) FROM guarded WHERE {condition}")
    assert days_read(answer) == days
    assert answer.bytes_processed == days * ROWS_A_DAY * 16
    assert answer.rows == orchard.rows(
        f"SELECT COUNTIF({condition}) FROM picks", useQueryCache=False
    )


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n FROM guarded",
        "SELECT n FROM guarded WHERE picked > '2025-09-05' OR n = 1",
        "SELECT n FROM guarded WHERE EXTRACT(MONTH FROM picked) = 9",
        "SELECT n FROM guarded WHERE picked = (SELECT MAX(picked) FROM picks)",
        "SELECT * FROM (SELECT * FROM guarded LIMIT 5) WHERE picked > '2025-09-05'",
        "SELECT 1 FROM guarded a JOIN guarded b USING (picked) WHERE a.picked > '2025-09-05'",
        "SELECT 1 FROM guarded g LEFT JOIN picks ON g.picked > '2025-09-05'",
        "SELECT * FROM daily WHERE total > 0",
        "WITH g AS (FROM guarded) SELECT n FROM g WHERE picked > '2025-09-05' "
        "UNION ALL SELECT n FROM g",
        "DELETE guarded WHERE n = 0",
    ],
)
def test_a_required_filter_holds(orchard, sql):
    with pytest.raises(ApiError, match="without a filter over column\\(s\\) 'picked'"):
        orchard.run(sql)


@pytest.mark.parametrize(
    ("sql", "days"),
    [
        ("SELECT total FROM daily WHERE day = '2025-09-07'", 1),
        (
            "WITH g AS (FROM guarded) SELECT n FROM g WHERE picked < '2025-09-02' "
            "UNION ALL SELECT n FROM g WHERE picked >= '2025-09-11'",
            3,
        ),
        ("FROM ((FROM guarded) UNION ALL (FROM guarded)) |> WHERE picked < '2025-09-03'", 2),
        ("SELECT 1 FROM (SELECT 1) LEFT JOIN guarded ON picked < '2025-09-03'", 2),
        ("DECLARE d DATE DEFAULT '2025-09-02'; SELECT n FROM guarded WHERE DATE(picked) = d", 1),
        (
            "MERGE guarded t USING (SELECT -1 AS n) s ON t.n = s.n AND t.picked < '2025-09-02' "
            "WHEN MATCHED THEN DELETE",
            1,
        ),
    ],
)
def test_pruning_reaches_through(orchard, sql, days):
    assert days_read(orchard.run(sql)) == days


def test_a_parameter_prunes(orchard):
    day = {
        "name": "day",
        "parameterType": {"type": "DATE"},
        "parameterValue": {"value": "2025-09-02"},
    }
    answer = orchard.run(
        "SELECT COUNT(*) FROM guarded WHERE DATE(picked) = @day", queryParameters=[day]
    )
    assert (answer.rows, days_read(answer)) == ([(ROWS_A_DAY,)], 1)


def test_only_used_columns_count(orchard):
    cells = DAYS * ROWS_A_DAY
    assert (
        orchard.run("SELECT n FROM (SELECT * FROM picks)", dry_run=True).bytes_processed
        == cells * 8
    )
    assert orchard.run("SELECT COUNT(*) FROM picks").bytes_processed == 0
    self_join = orchard.run("SELECT COUNT(*) FROM picks a JOIN picks b USING (picked)")
    assert self_join.bytes_processed == cells * 8
    assert int(self_join.statistics["totalBytesBilled"]) == 10 * MIB


def test_the_byte_cap_fails_the_job_before_it_runs(orchard):
    with pytest.raises(ApiError, match="bytes billed: 1000. 10485760 or higher") as refused:
        orchard.run("SELECT SUM(n) / 0 FROM picks", maximumBytesBilled=1000)
    assert refused.value.reason == "bytesBilledLimitExceeded"


def test_integer_ranges_prune_on_the_bare_column_only(project):
    project.run("""CREATE TABLE bins PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 100, 10))
                   AS SELECT n FROM UNNEST(GENERATE_ARRAY(0, 99)) n""")
    assert project.run("SELECT n FROM bins WHERE n BETWEEN 15 AND 25").bytes_processed == 160
    assert project.run("SELECT n FROM bins WHERE n + 0 = 15").bytes_processed == 800


def test_clustering_lowers_the_real_bytes_and_not_the_estimate(project):
    project.run("""CREATE TABLE tags CLUSTER BY n AS SELECT MOD((a * 1000 + b) * 7919, 800000) AS n
                   FROM UNNEST(GENERATE_ARRAY(0, 799)) a, UNNEST(GENERATE_ARRAY(0, 999)) b""")
    sql = "SELECT n FROM tags WHERE n = 123456"
    assert project.run(sql, dry_run=True).bytes_processed == 800_000 * 8
    answer = project.run(sql)
    assert answer.rows == [(123456,)]
    assert answer.bytes_processed < 800_000 * 8 / 3


def test_a_wildcard_reads_the_tables_that_its_suffix_picks(project):
    project.run("""CREATE TABLE log_a AS SELECT 1 AS n, 'x' AS s;
                   CREATE TABLE log_b AS SELECT 2 AS n;
                   CREATE TABLE log_c AS SELECT 'z' AS s, 3 AS n""")
    answer = project.run("SELECT n, s FROM `log_*` WHERE _TABLE_SUFFIX NOT LIKE 'c%' ORDER BY n")
    assert answer.rows == [(1, "x"), (2, None)]
    assert answer.bytes_processed == 8 + 3 + 8


def test_the_cache_answers_until_anything_read_changes(project):
    project.run("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT n FROM d.t")

    def ask(**options):
        answer = project.run("SELECT SUM(n) FROM v", **options)
        return answer.rows[0][0], answer.statistics["cacheHit"]

    assert [ask(), ask(), ask(useQueryCache=False)] == [(1, False), (1, True), (1, False)]
    project.run("INSERT t VALUES (2)")
    assert [ask(), ask()] == [(3, False), (3, True)]
    project.run("CREATE OR REPLACE VIEW v AS SELECT -n AS n FROM d.t")
    assert ask() == (-3, False)
    for _ in range(2):
        assert not project.run("SELECT n, CURRENT_DATE() FROM t").statistics["cacheHit"]


def test_a_result_is_readable_as_a_table(project):
    job = project.run("SELECT 41 AS n").job
    table = job["configuration"]["query"]["destinationTable"]
    assert project.rows(f"SELECT n + 1 FROM `{table['datasetId']}.{table['tableId']}`") == [(42,)]


@pytest.mark.parametrize(
    ("condition", "cause", "words"),
    [
        ("n > 0", "NO_FILTER", "no filter on the partitioning column picked"),
        ("EXTRACT(MONTH FROM DATE(picked)) + 1 = 10", "FUNCTION", "in EXTRACT"),
        ("CAST(picked AS STRING) > '2025-09-04'", "FUNCTION", "in a cast to STRING"),
        ("picked > (SELECT TIMESTAMP '2025-09-04' FROM UNNEST([1]))", "SUBQUERY", "a subquery"),
        ("picked > TIMESTAMP_SECONDS(n)", "OTHER_COLUMN", "another column"),
        ("picked > '2025-09-04' OR n = 1", "OR", "joined by OR"),
        ("CAST(picked AS STRING) LIKE '2025%'", "OPERATOR", "with LIKE"),
        ("picked > TIMESTAMP_SECONDS(CAST(RAND() AS INT64))", "NOT_CONSTANT", "not known"),
        ("picked > '2020-01-01'", "ALL_MATCH", "every partition"),
    ],
)
def test_a_job_says_why_a_filter_did_not_prune(orchard, condition, cause, words):
    answer = orchard.run(f"SELECT COUNT(n) FROM picks WHERE {condition}", dry_run=True)
    [scan] = answer.statistics["scanPruning"]
    assert (scan["pruned"], scan["cause"]) == (False, cause)
    assert words in scan["explanation"]


def test_a_job_reports_on_partitioning_and_clustering_apart(project):
    project.run("""
        CREATE TABLE sorted PARTITION BY day CLUSTER BY farm, tree AS
        SELECT DATE '2025-09-01' + n AS day, n AS farm, n AS tree FROM UNNEST([0, 1, 2]) n
    """)
    query = "SELECT * FROM sorted WHERE day = '2025-09-02' AND "
    days, blocks = project.run(query + "tree = 1").statistics["scanPruning"]
    assert days == {
        "table": project.table("sorted"),
        "kind": "PARTITIONING",
        "columns": ["day"],
        "pruned": True,
        "partitionsRead": "1",
        "partitionsTotal": "3",
    }
    assert (blocks["kind"], blocks["cause"]) == ("CLUSTERING", "NOT_LEADING_COLUMN")
    assert project.run(query + "farm = 1").statistics["scanPruning"][1]["pruned"]


@pytest.mark.parametrize(
    ("query", "size"),
    [
        ("SELECT tree FROM plots", 8 + 7 + 2 * 8 + 2),
        ("SELECT tree.age FROM plots", 8),
        ("SELECT t.kind FROM (SELECT IF(RAND() < 2, tree, NULL) AS t FROM plots)", 7),
        ("SELECT crop.kilos FROM plots, UNNEST(tree.crops) crop", 2 * 8),
        ("SELECT (SELECT COUNT(*) FROM UNNEST(tree.crops) WHERE ripe) FROM plots", 2),
        ("SELECT tree.crops[0].ripe FROM plots WHERE tree.age > 0", 2 + 8),
        ("WITH w AS (FROM plots) SELECT a.tree.age, b.tree.kind FROM w a, w b", 8 + 7),
        ("SELECT tree.age FROM (FROM plots |> UNION ALL (FROM plots))", 8),
        ("SELECT tree.age FROM (SELECT DISTINCT tree FROM plots)", 8 + 7 + 2 * 8 + 2),
    ],
)
def test_only_the_leaves_that_are_read_are_billed(project, query, size):
    project.run("""
        CREATE TABLE plots AS SELECT STRUCT(9 AS age, 'plums' AS kind,
            [STRUCT(4 AS kilos, TRUE AS ripe), (5, FALSE)] AS crops) AS tree
    """)
    assert project.run(query, dry_run=True).bytes_processed == size
