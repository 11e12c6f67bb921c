"""Queries on a real cluster of two workers, which these tests share. The last kills one."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.cluster import check_same, on_cluster, placed, placement
from support.project import Project
from support.server import ApiError

ANA = "user:ana@example.com"
SALES = """CREATE TABLE sales PARTITION BY day AS
    SELECT n, DATE '2025-01-01' + MOD(n, 3) AS day, FORMAT('shop %d', MOD(n, 4)) AS shop,
      CAST(n AS NUMERIC) / 7 AS price
    FROM UNNEST(GENERATE_ARRAY(1, 3000)) AS n"""
NUMBERS = "CREATE TABLE t AS SELECT n, -n AS secret FROM UNNEST(GENERATE_ARRAY(1, 1000000)) AS n"
PAIRS = "SELECT SUM(a.n ^ b.n) FROM t a, t b WHERE a.n <= {} AND b.n <= {}"


def task_ticks(executor):
    """The CPU time of the threads that run its tasks."""
    total = 0
    for thread in Path(f"/proc/{executor}/task").glob("*/stat"):
        with contextlib.suppress(OSError):  # it has ended
            name, _, fields = thread.read_text().rpartition(")")
            total += int(fields.split()[11]) * ("Executor task" in name)
    return total


def executors(cluster):
    """The worker of each executor, by process id."""
    workers, found = {worker["pid"] for worker in cluster["workers"]}, {}
    for process in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parent = int(process.read_text().rpartition(")")[2].split()[1])
            if parent in workers:
                found[int(process.parent.name)] = parent
    return found


def busy_executor(cluster):
    """One that works on a task during the next second, if any does."""
    before = {pid: task_ticks(pid) for pid in executors(cluster)}
    time.sleep(1)
    return next((pid for pid, ticks in before.items() if task_ticks(pid) > ticks + 15), None)


def eventually(probe):
    deadline = time.monotonic() + 300
    while not (found := probe()):
        assert time.monotonic() < deadline
    return found


def start(project, sql, token=None):
    query = {"query": sql, "defaultDataset": {"datasetId": "d"}} | placed("cluster")
    job = project.call("POST", "jobs", {"configuration": {"query": query}}, token)
    return job["jobReference"]["jobId"]


def finish(project, job_id):
    while (job := project.call("GET", f"jobs/{job_id}"))["status"]["state"] != "DONE":
        time.sleep(0.2)
    return job


def admit_ana(project):
    bindings = [
        {"role": f"roles/bigquery.{role}", "members": [ANA]} for role in ("jobUser", "dataViewer")
    ]
    path = f"/v1/projects/{project.id}:setIamPolicy"
    project.server.call("POST", path, {"policy": {"bindings": bindings}})
    return project.server.cli("token", "--as", ANA).stdout.strip()


def test_workers_read_exactly_the_pinned_version(remote):
    remote.run(SALES)
    sql = """SELECT shop, COUNT(*), AVG(price), MAX(day) FROM sales {}
        WHERE day > '2025-01-01' GROUP BY shop ORDER BY shop"""
    before = check_same(remote, sql.format(""))
    [(moment,)] = remote.rows("SELECT CURRENT_TIMESTAMP()")
    remote.run("UPDATE sales SET shop = NULL WHERE n < 99; DELETE sales WHERE MOD(n, 5) = 0")
    assert check_same(remote, sql.format("")) != before
    assert (
        on_cluster(remote, sql.format(f"FOR SYSTEM_TIME AS OF TIMESTAMP '{moment}+00'")).rows
        == before
    )


def test_create_as_select_carries_every_type_and_any_text(remote):
    remote.run(r"""CREATE TABLE t AS SELECT n, n > 1 AS ok, n / 3 AS f, NUMERIC '-1.5' AS amount,
        BIGNUMERIC '1e-38' AS tiny, "é'\\${a}" AS s, b'\xff' AS b, DATE '0001-01-01' AS day,
        TIME '01:02:03.000004' AS hour, DATETIME '1500-03-01' AS civil, JSON '{"a": 1}' AS doc,
        TIMESTAMP '9999-12-31' AS moment, ST_GEOGPOINT(1, 2) AS place,
        [STRUCT('quay' AS name, [3, n] AS fares)] AS stops FROM UNNEST([1, 2]) AS n;
        INSERT t (n) VALUES (3)""")
    on_cluster(remote, r"""CREATE TABLE u AS FROM t |> WHERE IFNULL(s = "é'\\${a}", TRUE)""")
    assert remote.rows("FROM u |> ORDER BY n") == remote.rows("FROM t |> ORDER BY n")


def test_errors_are_bigquerys(remote):
    remote.run(SALES)
    with pytest.raises(ApiError) as failure:
        remote.run("SELECT SUM(6 / (n - 9)) FROM sales", **placed("cluster"))
    assert (failure.value.reason, failure.value.message) == (
        "invalidQuery",
        "division by zero: 6 / 0",
    )


def test_a_masked_column_stays_here(remote):
    remote.run(SALES)
    server, home = remote.server, f"/v1/projects/{remote.id}/locations/us"
    body = {"displayName": "private", "activatedPolicyTypes": ["FINE_GRAINED_ACCESS_CONTROL"]}
    taxonomy = server.call("POST", f"{home}/taxonomies", body)["name"]
    tag = server.call("POST", f"/v1/{taxonomy}/policyTags", {"displayName": "shop"})["name"]
    schema = remote.call("GET", "datasets/d/tables/sales")["schema"]
    schema["fields"][2]["policyTags"] = {"names": [tag]}
    remote.call("PATCH", "datasets/d/tables/sales", {"schema": schema})
    token = admit_ana(remote)
    with pytest.raises(ApiError, match="accessDenied"):
        remote.run("SELECT MAX(shop) FROM sales", token=token, **placed("cluster"))
    body = {"dataPolicyId": "blank", "dataPolicyType": "DATA_MASKING_POLICY", "policyTag": tag}
    body["dataMaskingPolicy"] = {"predefinedExpression": "LAST_FOUR_CHARACTERS"}
    policy = server.call("POST", f"{home}/dataPolicies", body)["name"]
    bindings = [{"role": "roles/bigquerydatapolicy.maskedReader", "members": [ANA]}]
    server.call("POST", f"/v1/{policy}:setIamPolicy", {"policy": {"bindings": bindings}})
    answer = remote.run("SELECT MAX(shop) FROM sales", token=token, **placed("cluster"))
    assert answer.rows == [("XXXXXop 3",)]
    assert placement(answer) == ("LOCAL", "The query ran locally because it reads a masked column.")
    assert on_cluster(remote, "SELECT MAX(n) FROM sales", token=token).rows == [(3000,)]


def test_a_wrong_token_runs_locally(cluster, start_server):
    project = Project(start_server(f"--cluster={cluster['url']}x", "--cluster-min-bytes=0"))
    answer = project.run("SELECT SUM(n) FROM UNNEST([1, 2]) AS n")
    assert answer.rows == [(3,)]
    assert "refused Tarn's token" in placement(answer)[1]


def test_a_shared_folder_holds_only_visible_rows_until_a_cancel(cluster, start_server, tmp_path):
    folder = tmp_path / "mount"
    flags = f"--cluster={cluster['url']}", "--cluster-min-bytes=1MB", f"--cluster-data={folder}"
    project = Project(start_server(*flags))
    project.run(NUMBERS)
    project.run(
        f"CREATE ROW ACCESS POLICY odd ON t GRANT TO ('{ANA}') FILTER USING (MOD(n, 2) = 1)"
    )
    token = admit_ana(project)
    answer = project.run("SELECT COUNT(*), MAX(n) FROM t", token=token)
    assert (answer.rows, placement(answer)[0]) == ([(500000, 999999)], "CLUSTER")

    job_id = start(project, PAIRS.format(1000000, 100000), token)
    eventually(lambda: busy_executor(cluster))
    lent = [pq.read_table(file) for file in folder.iterdir()]
    project.call("POST", f"jobs/{job_id}/cancel")
    assert {tuple(table.column_names) for table in lent} == {("c0",)}
    assert {n % 2 for table in lent for n in table["c0"].to_pylist()} == {1}
    assert finish(project, job_id)["status"]["errorResult"]["reason"] == "stopped"
    assert list(folder.iterdir()) == []
    eventually(lambda: not busy_executor(cluster))


def test_the_tasks_of_a_killed_worker_run_again(cluster, remote):
    remote.run(NUMBERS)
    job_id = start(remote, PAIRS.format(30000, 10000))
    executor = eventually(lambda: busy_executor(cluster))
    for pid in (executors(cluster)[executor], executor):
        os.kill(pid, signal.SIGKILL)
    assert remote.call("GET", f"jobs/{job_id}")["status"]["state"] == "RUNNING"
    job = finish(remote, job_id)
    assert job["statistics"]["query"]["placement"]["ranOn"] == "CLUSTER"
    [row] = remote.call("GET", f"queries/{job_id}")["rows"]
    # Bit by bit, the pairs that differ in it.
    ones = [
        [sum(n >> bit & 1 for n in range(1, last + 1)) for bit in range(15)]
        for last in (30000, 10000)
    ]
    total = sum(
        (a * (10000 - b) + (30000 - a) * b) << bit
        for bit, (a, b) in enumerate(zip(*ones, strict=True))
    )
    assert int(row["f"][0]["v"]) == total
