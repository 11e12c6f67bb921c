"""Each limit in the manual: an input within it works, and one past it is refused.

The server runs under a cap on CPU time, and its peak memory is checked after each case.
"""

import gzip
import json
import os
import re
import resource
import uuid
from pathlib import Path

import pytest
from support.project import Project
from support.server import SANITIZED, TARN, ApiError, Server

CPU_SECONDS = 30 if TARN.parent.name == "release" else 600
PEAK_MEGABYTES = 2000
MIB = 1 << 20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    capped = Server(tmp_path_factory.mktemp("limits") / "data", "--memory-limit=1GB")
    yield capped
    capped.stop()


@pytest.fixture(autouse=True)
def caps(server):
    process = Path(f"/proc/{server.process.pid}")
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    seconds = ticks // os.sysconf("SC_CLK_TCK") + CPU_SECONDS
    resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    yield
    peak = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) // 1024
    assert SANITIZED or peak < PEAK_MEGABYTES


def listed(template, count, separator=", "):
    return separator.join(template.format(i=i) for i in range(count))


def nested(template, count, core):
    before, after = template.split("{}")
    return before * count + core + after * count


def chain(first, link, count, last):
    """A script in which each of `count` things is made from the one before."""
    name = f"x{uuid.uuid4().hex[:6]}_"
    links = [link.format(new=f"{name}{i}", old=f"{name}{i - 1}") for i in range(1, count)]
    return ";".join([first.format(new=f"{name}0"), *links, last.format(old=f"{name}{count - 1}")])


def padded(text, length):
    return text + " " * (length - len(text))


def megabytes(n):
    return f"REPEAT(REPEAT('x', 1000), {n * 1000})"


# What is limited: the SQL of a given size, a size within the limit, and one past it.
SQL = {
    "text": (lambda n: padded("SELECT 1", n), MIB, MIB + 1),
    "parentheses": (lambda n: "SELECT " + nested("({})", n, "1"), 990, 1001),
    "operators": (lambda n: f"SELECT {listed('x', n, '+')} FROM UNNEST([1]) x", 990, 1001),
    "subqueries": (lambda n: nested("SELECT * FROM ({})", n, "SELECT 1 AS x"), 300, 1001),
    "pipes": (lambda n: "FROM UNNEST([1]) x" + " |> WHERE x > 0" * n, 990, 1001),
    "columns": (lambda n: f"SELECT {listed('1 AS c{i}', n)}", 10_000, 10_001),
    "aggregations": (
        lambda n: nested("SELECT SUM(x) AS x FROM ({}) AS t GROUP BY t.x", n, "SELECT 1 AS x"),
        18,
        19,
    ),
    "array subqueries": (
        lambda n: (
            "SELECT " + nested("(SELECT {} FROM UNNEST([x]) x)", n, "x") + " FROM UNNEST([1]) x"
        ),
        20,
        22,
    ),
    "type nesting": (lambda n: f"SELECT {nested('STRUCT({})', n, '1')} IS NULL", 99, 101),
    "views": (
        lambda n: chain(
            "CREATE VIEW d.{new} AS SELECT 1 AS n",
            "CREATE VIEW d.{new} AS FROM d.{old}",
            n,
            "FROM d.{old}",
        ),
        15,
        17,
    ),
    "functions": (
        lambda n: chain(
            "CREATE TEMP FUNCTION {new}() AS (1)",
            "CREATE TEMP FUNCTION {new}() AS ({old}())",
            n,
            "SELECT {old}()",
        ),
        64,
        66,
    ),
    "expansion": (
        lambda n: chain(
            "CREATE TEMP FUNCTION {new}() AS (1)",
            "CREATE TEMP FUNCTION {new}() AS ({old}() + {old}())",
            n,
            "SELECT {old}()",
        ),
        12,
        40,
    ),
    "grouping sets": (
        lambda n: (
            f"SELECT COUNT(*) FROM (SELECT {listed('1 AS c{i}', n)}) "
            f"GROUP BY CUBE({listed('c{i}', n)})"
        ),
        8,
        13,
    ),
    "recursion": (
        lambda n: (
            "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL "
            f"SELECT n + 1 FROM r WHERE n < {n}) SELECT MAX(n) FROM r"
        ),
        500,
        502,
    ),
    "quantifier": (
        lambda n: (
            "SELECT * FROM (SELECT 1 AS x) MATCH_RECOGNIZE (ORDER BY x "
            f"MEASURES COUNT(*) AS n PATTERN (a{{1,{n}}}) DEFINE a AS TRUE)"
        ),
        10_000,
        10_001,
    ),
    "blocks": (lambda n: nested("BEGIN {} END;", n, "SELECT 1;"), 50, 51),
    "procedure calls": (
        lambda n: (
            "CREATE OR REPLACE PROCEDURE d.p(n INT64) BEGIN IF n > 1 THEN CALL d.p(n - 1); "
            f"END IF; END; CALL d.p({n})"
        ),
        50,
        51,
    ),
    "a variable": (lambda n: f"DECLARE v DEFAULT REPEAT('x', {n})", MIB - 100, MIB + 1),
    "all variables": (
        lambda n: listed("DECLARE v{i} DEFAULT REPEAT('x', 1000000)", n, ";"),
        10,
        11,
    ),
    "a signature's type": (
        lambda n: f"CREATE OR REPLACE FUNCTION d.f(x {nested('STRUCT<a {}>', n, 'INT64')}) AS (1)",
        31,
        33,
    ),
    "a value": (lambda n: f"SELECT LENGTH({megabytes(n)})", 100, 105),
    "GENERATE_ARRAY": (lambda n: f"SELECT ARRAY_LENGTH(GENERATE_ARRAY(1, {n}))", MIB, MIB + 1),
    "JSON nesting": (lambda n: f"SELECT PARSE_JSON('{nested('[{}]', n, '1')}')", 500, 501),
    "JSONPath": (lambda n: f"SELECT JSON_SET(JSON '{{}}', '${'.a' * n}', 1)", 499, 501),
    "JSON padding": (
        lambda n: f"SELECT JSON_SET(JSON '[]', '$[{n}]', 1) IS NULL",
        999_999,
        1_000_001,
    ),
    "FORMAT width": (lambda n: f"SELECT LENGTH(FORMAT('%{n}d', 1))", 16 * MIB, 16 * MIB + 1),
    "EDIT_DISTANCE": (
        lambda n: f"SELECT EDIT_DISTANCE(REPEAT('a', {n}), REPEAT('b', {n}))",
        10_000,
        50_000,
    ),
    "SEARCH": (lambda n: f"SELECT SEARCH('a', '{nested('({})', n, 'a')}')", 100, 102),
    "table columns": (
        lambda n: f"CREATE OR REPLACE TABLE wide ({listed('c{i} INT64', n)})",
        10_000,
        10_001,
    ),
    "table nesting": (
        lambda n: f"CREATE OR REPLACE TABLE deep (a {nested('STRUCT<a {}>', n - 1, 'INT64')})",
        15,
        17,
    ),
    "tables in a statement": (
        lambda n: (
            listed("CREATE TABLE IF NOT EXISTS t{i} (n INT64);", n, "")
            + listed("SELECT n FROM t{i}", n, " UNION ALL ")
        ),
        1000,
        1001,
    ),
    "a view's text": (
        lambda n: f"CREATE OR REPLACE VIEW v AS SELECT '{'x' * n}' AS s",
        256 * 1024 - 20,
        256 * 1024,
    ),
    "row policies": (
        lambda n: (
            "CREATE OR REPLACE TABLE guarded (n INT64);"
            + listed("CREATE ROW ACCESS POLICY p{i} ON guarded FILTER USING (n = {i})", n, ";")
        ),
        400,
        401,
    ),
}


def send(project, method, path, body, headers=None):
    status, _, text = project.server.request(method, path, body, headers)
    if status >= 300:
        raise ApiError(status, "refused", text[:300])


def bigquery(project, path):
    return f"/bigquery/v2/projects/{project.id}/{path}"


def json_body(project, n):
    body = gzip.compress(padded('{"query": "SELECT 1"}', n).encode())
    send(project, "POST", bigquery(project, "queries"), body, {"Content-Encoding": "gzip"})


def parameters(project, n):
    one = {"parameterType": {"type": "INT64"}, "parameterValue": {"value": "1"}}
    project.run(f"SELECT [{listed('?', n)}]", queryParameters=[one] * n)


def insert(project, rows):
    project.run("CREATE TABLE IF NOT EXISTS t (s STRING, j JSON)")
    reply = project.call("POST", "datasets/d/tables/t/insertAll", {"rows": rows})
    if "insertErrors" in reply:
        raise ApiError(400, "invalid", reply["insertErrors"])


def bucket_of(project):
    project.server.request("POST", f"/storage/v1/b?project={project.id}", named(project.id))
    return project.id


def named(name, **more):
    return json.dumps({"name": name} | more).encode()


def put(project, name, content=b"x", headers=None):
    send(project, "PUT", f"/{bucket_of(project)}/{name}", content, headers)


def compose(project, n):
    put(project, "part")
    path = f"/storage/v1/b/{project.id}/o/whole/compose"
    project.server.call("POST", path, {"sourceObjects": [{"name": "part"}] * n})


def batch(project, n):
    part = "--b\r\nContent-Type: application/http\r\n\r\nGET /storage/v1/b/x HTTP/1.1\r\n\r\n\r\n"
    mixed = {"Content-Type": "multipart/mixed; boundary=b"}
    send(project, "POST", "/batch/storage/v1", f"{part * n}--b--\r\n".encode(), mixed)


def load(project, names, **options):
    settings = {
        "sourceUris": [f"gs://{project.id}/{name}" for name in names],
        "destinationTable": project.table("loaded"),
        "schema": {"fields": [{"name": "s", "type": "STRING"}]},
    }
    project.job({"load": settings | options})


def long_row(project, n):
    put(project, "row.csv.gz", gzip.compress(b"x" * n, 1))
    load(project, ["row.csv.gz"])


def source_uris(project, n):
    put(project, "one.csv")
    load(project, ["one.csv"] * n)


def hive_keys(project, n):
    name = f"{n}/{listed('k{i}=1', n, '/')}/one.csv"
    put(project, name)
    hive = {"mode": "AUTO", "sourceUriPrefix": f"gs://{project.id}/{n}/"}
    load(project, [name], hivePartitioningOptions=hive, writeDisposition="WRITE_TRUNCATE")


def policy_members(project, n):
    binding = {"role": "roles/viewer", "members": [f"user:u{i}@x.test" for i in range(n)]}
    path = f"/v1/projects/{project.id}:setIamPolicy"
    project.server.call("POST", path, {"policy": {"bindings": [binding]}})


def secret(project, n):
    path = f"/v1/projects/{project.id}/secrets"
    project.server.call("POST", f"{path}?secretId=s{n}", {"replication": {"automatic": {}}})
    project.server.call("POST", f"{path}/s{n}:addVersion", {"payload": {"data": "eHh4" * (n // 3)}})


def read_log(project, condition):
    query = {"resourceNames": [f"projects/{project.id}"], "filter": condition}
    project.server.call("POST", "/v2/entries:list", query)


def log_entry(project, n):
    entry = {"logName": f"projects/{project.id}/logs/a", "resource": {"type": "global"}}
    project.server.call(
        "POST", "/v2/entries:write", {"entries": [entry | {"textPayload": "x" * n}]}
    )


# The same for what is not SQL: a call with an input of a given size.
CALLS = {
    "headers": (lambda p, n: send(p, "GET", "/healthz", None, {"X": "x" * n}), 65_000, 65_537),
    "URL parameters": (
        lambda p, n: send(p, "GET", "/healthz?" + listed("a{i}=1", n, "&"), None),
        1000,
        1001,
    ),
    "a JSON body": (json_body, 16 * MIB, 16 * MIB + 1),
    "query parameters": (parameters, 10_000, 10_001),
    "insertAll rows": (lambda p, n: insert(p, [{"json": {}}] * n), 50_000, 50_001),
    "insertAll bytes": (lambda p, n: insert(p, [{"json": {"s": "x" * MIB}}] * n), 9, 10),
    "an insertId": (lambda p, n: insert(p, [{"insertId": "x" * n, "json": {}}]), 128, 129),
    "an object's name": (lambda p, n: put(p, "x" * n), 1024, 1025),
    "custom metadata": (lambda p, n: put(p, "o", b"", {"x-goog-meta-k": "x" * n}), 8191, 8193),
    "compose": (compose, 32, 33),
    "batch": (batch, 100, 101),
    "a file's row": (long_row, 99_000_000, 150_000_000),
    "source URIs": (source_uris, 10_000, 10_001),
    "hive keys": (hive_keys, 10, 11),
    "policy members": (policy_members, 1500, 1501),
    "a secret": (secret, 65_535, 65_538),
    "a log filter": (lambda p, n: read_log(p, padded("severity=INFO", n)), 20_000, 20_001),
    "its expressions": (lambda p, n: read_log(p, listed('trace=~"{i}"', n, " OR ")), 100, 101),
    "a log entry": (log_entry, 255 * 1024, 256 * 1024),
}


def check(attempt, within, past):
    attempt(within)
    with pytest.raises(ApiError) as refusal:
        attempt(past)
    assert (refusal.value.status or 400) < 500
    assert refusal.value.reason != "internalError"


@pytest.mark.parametrize("limit", SQL)
def test_sql(server, limit):
    sql, within, past = SQL[limit]
    project = Project(server)
    check(lambda n: project.run(sql(n)), within, past)


@pytest.mark.parametrize("limit", CALLS)
def test_calls(server, limit):
    call, within, past = CALLS[limit]
    project = Project(server)
    check(lambda n: call(project, n), within, past)
