"""Remote functions in SQL, which call HTTP functions."""

import json

import pytest
from support.server import ApiError

# What it does is chosen by the routine's user_defined_context.
CODE = """
    import time

    tries = 0

    def main(request):
        global tries
        body = request.get_json()
        calls, mode = body["calls"], body.get("userDefinedContext", {}).get("mode")
        tries += 1
        if mode == "flaky" and tries % 3:
            return "later", 503
        if mode == "refuse":
            return {"errorMessage": "no such port"}, 400
        if mode == "hang":
            print("hanging")
            time.sleep(300)
        if mode == "short":
            calls = calls[1:]
        if mode == "size":
            return {"replies": [len(calls)] * len(calls)}
        if mode == "request":
            return {"replies": [body] * len(calls)}
        return {"replies": [call[0] for call in calls]}
"""


class Remote:
    def __init__(self, site):
        self.site, self.project = site, site.project
        site.deploy(CODE, "--max-instances", "1")
        self.url = site.server.call("GET", f"{site.collection}/main")["url"]
        path = f"/v1/projects/{self.project.id}/locations/us/connections?connectionId=out"
        connection = site.server.call("POST", path, {"cloudResource": {}})
        self.account = "serviceAccount:" + connection["cloudResource"]["serviceAccountId"]

    def grant(self, role, member):
        self.project.run(f"GRANT `roles/{role}` ON PROJECT `{self.project.id}` TO '{member}'")

    def definition(self, signature="(n INT64) RETURNS INT64", mode="echo", more="", url=None):
        return (
            f"FUNCTION d.f{signature} REMOTE WITH CONNECTION us.out OPTIONS ("
            f"endpoint = '{url or self.url}', user_defined_context = [('mode', '{mode}')]{more})"
        )

    def define(self, *arguments, **options):
        self.project.run("CREATE OR REPLACE " + self.definition(*arguments, **options))


@pytest.fixture
def remote(site):
    made = Remote(site)
    made.grant("run.invoker", made.account)
    return made


def test_values_of_each_type_go_and_come_back(remote):
    for kind, literal in [
        ("BOOL", "TRUE"),
        ("INT64", "9007199254740993"),
        ("FLOAT64", "0.1"),
        ("FLOAT64", "CAST('-inf' AS FLOAT64)"),
        ("NUMERIC", "NUMERIC '12345678901234567890.123456789'"),
        ("STRING", r"'tjørn \"\n'"),
        ("BYTES", r"b'\xff\x00'"),
        ("DATE", "DATE '2031-04-05'"),
        ("TIME", "TIME '01:02:03.000004'"),
        ("DATETIME", "DATETIME '2031-04-05 01:02:03'"),
        ("TIMESTAMP", "TIMESTAMP '2031-04-05 01:02:03.000004+02'"),
        ("JSON", """JSON '{"a":[1,null]}'"""),
    ]:
        remote.define(f"(x {kind}) RETURNS {kind}")
        assert remote.project.rows(
            f"SELECT FORMAT('%T', d.f({literal})) = FORMAT('%T', {literal}), d.f(NULL) IS NULL"
        ) == [(True, True)], literal


def test_a_request_has_bigquerys_format(remote):
    project = remote.project
    url = f"https://us-central1-{project.id}.cloudfunctions.net/main"
    remote.define("(n INT64, s STRING) RETURNS JSON", "request", url=url)
    answer = project.run("SELECT d.f(7, NULL)")
    request = json.loads(answer.rows[0][0])
    assert request.pop("requestId")
    assert request == {
        "caller": f"//bigquery.googleapis.com/projects/{project.id}/jobs/{answer.job['id']}",
        "sessionUser": answer.job["user_email"],
        "userDefinedContext": {"mode": "request"},
        "calls": [[7, None]],
    }
    assert not project.run("SELECT d.f(7, NULL)").statistics["cacheHit"]


def test_rows_go_in_batches_and_keep_their_places(remote):
    rows = "FROM UNNEST(GENERATE_ARRAY(1, 5000)) AS n"
    remote.define(mode="size")
    assert remote.project.rows(f"SELECT MAX(d.f(n)) > 1000 {rows}") == [(True,)]
    remote.define(mode="size", more=", max_batching_rows = 300")
    assert remote.project.rows(f"SELECT MAX(d.f(n)) {rows}") == [(300,)]
    remote.define(mode="flaky", more=", max_batching_rows = 700")
    assert remote.project.rows(f"SELECT COUNTIF(d.f(n) = n) {rows}") == [(5000,)]


def test_failures_say_what_went_wrong(remote):
    for options, complaint in [
        ({"mode": "refuse"}, "response code 400 .*no such port"),
        ({"mode": "short"}, "gave 0 replies to 1 calls"),
        ({"signature": "(n INT64) RETURNS DATE"}, "replied 1, which is no DATE"),
        ({"url": remote.url + "-absent"}, "Not found: Function"),
        ({"url": remote.site.server.url + "/healthz"}, "notImplemented"),
    ]:
        remote.define(**options)
        remote.project.run("SELECT d.f(1)", dry_run=True)
        with pytest.raises(ApiError, match=complaint):
            remote.project.run("SELECT d.f(1)")
    for options, complaint in [
        ({"signature": "(n ARRAY<INT64>) RETURNS INT64"}, "cannot take or return type ARRAY"),
        ({"signature": "(n INT64)"}, "needs a RETURNS type"),
        ({"url": "main"}, "HTTP URL"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            remote.define(**options)


def test_its_ddl_makes_it_again_and_it_may_be_temporary(remote):
    project = remote.project
    remote.define(more=", max_batching_rows = 9")
    [(ddl, connection)] = project.rows("SELECT ddl, connection FROM INFORMATION_SCHEMA.ROUTINES")
    assert connection == f"{project.id}.us.out"
    assert project.rows(f"DROP FUNCTION d.f; {ddl} SELECT d.f(4)") == [(4,)]
    assert project.call("GET", "datasets/d/routines/f")["remoteFunctionOptions"] == {
        "connection": f"projects/{project.id}/locations/us/connections/out",
        "endpoint": remote.url,
        "userDefinedContext": {"mode": "echo"},
        "maxBatchingRows": "9",
    }
    temporary = remote.definition().replace("d.f", "g")
    assert project.rows(f"CREATE TEMP {temporary}; SELECT g(5)") == [(5,)]


def test_the_account_the_definer_and_the_user_each_need_a_role(site):
    remote, member = Remote(site), "user:ana@example.com"
    token = site.server.cli("token", "--as", member).stdout.strip()
    remote.define()
    with pytest.raises(ApiError, match=r"accessDenied.*roles/run\.invoker"):
        site.project.run("SELECT d.f(1)")
    remote.grant("run.invoker", remote.account)
    remote.grant("bigquery.jobUser", member)
    remote.grant("bigquery.dataEditor", member)
    with pytest.raises(ApiError, match=r"connections\.use"):
        site.project.run("SELECT d.f(1)", token=token)
    remote.grant("bigquery.connectionUser", member)
    assert site.project.rows("SELECT d.f(1)", token=token) == [(1,)]
    with pytest.raises(ApiError, match=r"connections\.delegate"):
        site.project.run("CREATE OR REPLACE " + remote.definition(), token=token)


def test_a_function_that_hangs_holds_no_worker_and_can_be_cancelled(remote):
    project = remote.project
    project.run("CREATE TABLE t AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 500000)) AS n")
    remote.define(mode="hang")
    query = {"query": "SELECT SUM(d.f(n)) FROM d.t"}
    jobs = [project.call("POST", "jobs", {"configuration": {"query": query}}) for _ in range(3)]
    remote.site.wait_for_line("hanging")
    assert project.rows("SELECT COUNT(DISTINCT FORMAT('%x', n)) FROM t") == [(500_000,)]
    for job in jobs:
        path = f"jobs/{job['jobReference']['jobId']}"
        project.call("POST", f"{path}/cancel")
        error = remote.site.wait_until(
            lambda path=path: project.call("GET", path)["status"].get("errorResult")
        )
        assert error["reason"] == "stopped"
