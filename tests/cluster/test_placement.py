"""Which queries go to a cluster, and what the job says. Nothing here needs Spark."""

import socket
import subprocess

import pytest
from support.cluster import placed, placement
from support.project import Project
from support.server import TARN, ApiError, Server

UNREACHED = "the cluster could not be reached"


@pytest.fixture(scope="module")
def stranded(tmp_path_factory):
    """A project with a table `t`, on a server whose cluster is down."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        flags = f"--cluster=sc://127.0.0.1:{closed.getsockname()[1]}", "--cluster-min-bytes=1000"
        server = Server(tmp_path_factory.mktemp("stranded") / "data", *flags)
        project = Project(server)
        project.run("""CREATE TABLE t PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 200, 100)) AS
            SELECT n, 'x' AS s FROM UNNEST(GENERATE_ARRAY(0, 199)) AS n""")
        yield project
        server.stop()


def check_local(answer, why):
    assert placement(answer) == ("LOCAL", f"The query ran locally because {why}.")


def test_size_counts_after_pruning(stranded):
    whole = stranded.run("SELECT SUM(n) FROM t")
    assert whole.rows == [(19900,)]
    check_local(whole, UNREACHED)
    half = "SELECT SUM(n) FROM t WHERE n < 100"
    check_local(stranded.run(half), "it reads fewer than 1000 bytes")
    check_local(stranded.run(half, **placed("cluster")), UNREACHED)
    check_local(stranded.run("SELECT SUM(n) FROM t", **placed("local")), "the job asked for that")


@pytest.mark.parametrize(
    ("sql", "what"),
    [
        ("SELECT FORMAT('%d', n) FROM t", "the function FORMAT(STRING, INT64)"),
        ("SELECT RAND(), n FROM t", "the function RAND()"),
        ("SELECT SAFE.SQRT(n) FROM t", "the function SAFE.SQRT(FLOAT64)"),
        ("SELECT INTERVAL n DAY FROM t", "the type INTERVAL"),
        ("SELECT COLLATE(s, 'und:ci') FROM t", "a collation"),
        ("SELECT CAST(n / 3 AS STRING) FROM t", "a CAST from FLOAT64 to STRING"),
        (
            "SELECT REGEXP_CONTAINS(s, '(x+)+y') FROM t",
            "the function REGEXP_CONTAINS(STRING, STRING)",
        ),
        (
            "SELECT TIMESTAMP(DATE_FROM_UNIX_DATE(n), 'Asia/Tokyo') FROM t",
            "the function TIMESTAMP(DATE, STRING)",
        ),
        ("SELECT APPROX_COUNT_DISTINCT(n) FROM t", "the function APPROX_COUNT_DISTINCT(INT64)"),
        ("SELECT n FROM t LIMIT 20000000", "a LIMIT and OFFSET that reach past 10000000 rows"),
        ("DELETE t WHERE MOD(n, 2) = 2", "UPDATE, DELETE or MERGE"),
        (
            "WITH RECURSIVE r AS (SELECT n FROM t UNION ALL SELECT n FROM r WHERE n < 0) "
            "SELECT * FROM r",
            "WITH RECURSIVE",
        ),
    ],
)
def test_the_job_names_what_is_not_on_the_allow_list(stranded, sql, what):
    check_local(stranded.run(sql, **placed("cluster")), f"it uses {what}")


def test_any_function_of_constants_qualifies(stranded):
    sql = "SELECT CONCAT(s, FORMAT('%05d', 7)) FROM t"
    check_local(stranded.run(sql, **placed("cluster")), UNREACHED)


def test_a_chain_that_doubles_its_text_stays_local(stranded):
    steps = ", ".join(f"a{i + 1} AS a{i} - a{i}" for i in range(24))
    answer = stranded.run(f"SELECT MAX(WITH(a0 AS n, {steps}, a24)) FROM t")
    check_local(answer, "it uses more than a megabyte of Spark SQL")


def test_without_a_cluster(project):
    sql = "SELECT SUM(n) FROM UNNEST([1, 2]) AS n"
    assert "placement" not in project.run(sql).statistics
    check_local(project.run(sql, **placed("cluster")), "there is no cluster")
    with pytest.raises(ApiError, match="placement is local or cluster"):
        project.run(sql, **placed("moon"))


@pytest.mark.parametrize(
    "flag",
    [
        "--cluster=spark://127.0.0.1:1",
        "--cluster=sc://",
        "--cluster=sc://127.0.0.1:0",
        "--cluster=sc://127.0.0.1:1/;tokn=hush",
        "--cluster-data=relative",
    ],
)
def test_bad_flags_stop_the_server(flag, tmp_path):
    command = [TARN, "serve", "--data-dir", tmp_path, "--port=0", "--grpc-port=0", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert done.returncode != 0
    assert "cluster" in done.stderr
    assert "hush" not in done.stderr
