import pytest
from support.project import Project
from support.server import ApiError

TABLES = """
CREATE TABLE a (k INT64, x INT64, y INT64, s STRUCT<p INT64, q STRING>,
                r ARRAY<STRUCT<m INT64, n INT64>>);
CREATE TABLE b (k INT64, z INT64);
"""


def post(project, verb, body, token=None):
    return project.server.call(
        "POST", f"/v1/projects/{project.id}/locations/us:{verb}", body, token
    )


def entity(project, table, *field):
    return {"fullyQualifiedName": f"bigquery:{project.id}.d.{table}", "field": list(field)}


def search(project, side, reference, token=None):
    return post(project, "searchLinks", {side: reference}, token).get("links", [])


def short(reference):
    """A table's own name or a file's path, and the field's path."""
    name = reference["fullyQualifiedName"].split(".", 2 if "bigquery:" in str(reference) else 1)[-1]
    return ".".join([name.strip("`"), *reference.get("field", [])])


def spelled(links):
    """Each link as `source=target` for an exact copy, `source~target` for a value that is worked
    out, and `source>target` between whole entities."""
    signs = {"EXACT_COPY": "=", "OTHER": "~", None: ">"}
    return {
        short(link["source"]) + signs[info.get("dependencyType")] + short(link["target"])
        for link in links
        for info in link.get("dependencyInfo", [{}])
    }


def into(project, table, *field):
    return spelled(search(project, "target", entity(project, table, *field)))


def out_of(project, table, *field):
    return spelled(search(project, "source", entity(project, table, *field)))


@pytest.mark.parametrize(
    ("query", "links"),
    [
        ("SELECT x AS v, x + y AS w, 1 AS c FROM a WHERE k > 0", "a.x=t.v a.x~t.w a.y~t.w"),
        ("SELECT x, z FROM a JOIN b USING (k)", "a.x=t.x b.z=t.z"),
        ("SELECT k, SUM(x) AS v, COUNT(*) AS c FROM a GROUP BY k", "a.k=t.k a.x~t.v"),
        ("SELECT IF(k > 0, x, y) AS v FROM a", "a.k~t.v a.x=t.v a.y=t.v"),
        ("SELECT CAST(x AS STRING) AS v FROM a", "a.x~t.v"),
        ("SELECT x AS v FROM a UNION ALL SELECT z FROM b", "a.x=t.v b.z=t.v"),
        ("SELECT x AS v FROM a EXCEPT DISTINCT SELECT z FROM b", "a.x=t.v"),
        ("SELECT s, s.q AS v FROM a", "a.s.p=t.s.p a.s.q=t.s.q a.s.q=t.v"),
        ("SELECT STRUCT(x AS i, s.p + 1 AS j) AS v FROM a", "a.x=t.v.i a.s.p~t.v.j"),
        ("SELECT e.n FROM a, a.r AS e", "a.r.n=t.n"),
        ("SELECT ARRAY_AGG(STRUCT(x, y)) AS v FROM a", "a.x=t.v.x a.y=t.v.y"),
        ("SELECT (SELECT MAX(z) FROM b WHERE b.k = a.k) AS v FROM a", "b.z~t.v"),
        ("SELECT RANK() OVER (PARTITION BY k ORDER BY x) AS v FROM a", "a.k~t.v a.x~t.v"),
        ("WITH c AS (SELECT x AS i, y AS j FROM a) SELECT j AS v FROM c", "a.y=t.v"),
        (
            "WITH RECURSIVE c AS (SELECT x AS i, y AS j, 0 AS n FROM a"
            " UNION ALL SELECT j, i, n + 1 FROM c WHERE n < 1) SELECT i FROM c",
            "a.x=t.i a.y=t.i",
        ),
    ],
)
def test_columns_are_traced_through_a_query(project, query, links):
    project.run(f"{TABLES} CREATE TABLE t AS {query}")
    assert into(project, "t", "*") == set(links.split())


@pytest.mark.parametrize(
    ("statement", "tables", "columns"),
    [
        ("INSERT b (z) SELECT x FROM a", "a>b", "a.x=b.z"),
        ("UPDATE b SET z = k * 2 WHERE TRUE", "", "b.k~b.z"),
        ("UPDATE b SET z = y FROM a WHERE a.k = b.k", "a>b", "a.y=b.z"),
        ("DELETE b WHERE k IN (SELECT k FROM a)", "a>b", ""),
        (
            "MERGE b USING a ON a.k = b.k WHEN MATCHED AND y > 0 THEN UPDATE SET z = z + x"
            " WHEN NOT MATCHED THEN INSERT VALUES (k, x)",
            "a>b",
            "a.k=b.k a.x=b.z a.x~b.z",
        ),
        ("BEGIN TRANSACTION; INSERT b (z) SELECT x FROM a; COMMIT", "a>b", "a.x=b.z"),
        ("BEGIN TRANSACTION; INSERT b (z) SELECT x FROM a; ROLLBACK", "", ""),
        (
            "CREATE TEMP TABLE u AS SELECT k AS v FROM a;"
            "CREATE OR REPLACE TEMP TABLE u AS SELECT x AS v, y + 1 AS w FROM a;"
            "INSERT b SELECT v, w FROM u",
            "a>b",
            "a.x=b.k a.y~b.z",
        ),
    ],
)
def test_columns_are_traced_through_dml(project, statement, tables, columns):
    project.run(TABLES + statement)
    assert into(project, "b") == set(tables.split())
    assert into(project, "b", "*") == set(columns.split())


def test_loads_copies_views_and_exports_make_links(project, bucket):
    bucket.blob("in/a.csv").upload_from_string("n\n1\n")
    uri = f"gs://{bucket.name}/"
    load = {"sourceUris": [uri + "in/a.csv"], "autodetect": True}
    project.job({"load": load | {"destinationTable": project.table("raw")}})
    project.run(f"LOAD DATA INTO raw FROM FILES (format = 'CSV', uris = ['{uri}in/*'], "
                "skip_leading_rows = 1)")  # fmt: skip
    project.run(f"CREATE EXTERNAL TABLE lake OPTIONS (format = 'CSV', uris = ['{uri}in/a.csv'])")
    project.run("CREATE TABLE copied COPY raw")
    project.run("CREATE VIEW doubled AS SELECT n * 2 AS m FROM d.raw")
    project.run("SELECT m FROM doubled", destinationTable=project.table("kept"))
    project.run(f"EXPORT DATA OPTIONS (format = 'CSV', uri = '{uri}e*') AS SELECT n AS v FROM raw")
    project.job({"extract": {"sourceTable": project.table("raw"), "destinationUris": [uri + "x"]}})
    project.run("SELECT * FROM raw")
    project.run("CREATE TABLE tried AS SELECT * FROM raw", dry_run=True)
    with pytest.raises(ApiError):
        project.run("CREATE TABLE failed AS SELECT 1 / (n - 1) AS x FROM raw")

    assert into(project, "raw", "n") == {"in/a.csv.n=raw.n", "in/*.n=raw.n"}
    assert into(project, "lake") == {"in/a.csv>lake"}
    assert out_of(project, "raw") == {"raw>copied", "raw>doubled", "raw>kept", "raw>e*", "raw>x"}
    assert out_of(project, "raw", "N") == {
        *("raw.n=copied.n", "raw.n~doubled.m", "raw.n~kept.m", "raw.n=e*.v", "raw.n=x.n")
    }


def test_a_search_follows_links_to_a_depth(project):
    project.run(
        "CREATE TABLE a AS SELECT 1 AS n, 2 AS o; CREATE TABLE b AS SELECT n + 1 AS m, o FROM a;"
        "CREATE TABLE c AS SELECT m FROM b; INSERT a (n) SELECT m FROM c"
    )

    def walk(root, **more):
        body = {"direction": "UPSTREAM", "rootCriteria": {"entities": {"entities": [root]}}}
        [reply] = post(project, "searchLineageStreaming", body | more)
        return [(link["depth"], *spelled([link])) for link in reply["links"]]

    assert walk(entity(project, "c")) == [(1, "b>c"), (2, "a>b"), (3, "c>a")]
    column = entity(project, "c", "m")
    assert walk(column, limits={"maxDepth": 2}) == [(1, "b.m=c.m"), (2, "a.n~b.m")]
    assert walk(column, filters={"dependencyTypes": ["EXACT_COPY"]}) == [(1, "b.m=c.m")]


def pages(project, verb, body, key):
    reply = {"nextPageToken": ""}
    while "nextPageToken" in reply:
        reply = post(project, verb, body | {"pageSize": 2, "pageToken": reply["nextPageToken"]})
        yield from reply[key]


def test_a_link_names_its_jobs(server, project):
    project.run(TABLES)
    jobs = [
        project.run(f"INSERT b (z) SELECT {column} FROM a").job["jobReference"]["jobId"]
        for column in "xyxx"
    ]

    def jobs_of(*field):
        [link] = search(project, "source", entity(project, "a", *field))
        found = pages(
            project, "batchSearchLinkProcesses", {"links": [link["name"]]}, "processLinks"
        )
        processes = [server.call("GET", f"/v1/{one['process']}") for one in found]
        return [process["attributes"]["bigquery_job_id"] for process in processes]

    assert jobs_of() == jobs[::-1]
    assert jobs_of("y") == [jobs[1]]
    newest = server.call("GET", f"/v1/projects/{project.id}/locations/us/processes")["processes"][0]
    [run] = server.call("GET", f"/v1/{newest['name']}/runs")["runs"]
    [event] = server.call("GET", f"/v1/{run['name']}/lineageEvents")["lineageEvents"]
    assert [short(link["source"]) for link in event["links"]] == ["a", "a.x"]


def test_links_come_in_pages(project):
    project.run(TABLES + "CREATE TABLE t COPY a; CREATE TABLE u COPY a")
    wanted = {
        "entities": [entity(project, "a", "s"), entity(project, "a", "k"), entity(project, "a")]
    }
    links = list(pages(project, "searchLinks", {"sources": wanted}, "links"))
    assert len(links) == len(spelled(links)) == 8


def test_links_outlive_a_crash_and_end_after_30_days(timed):
    project, server = timed.project, timed.server
    project.run(TABLES + "CREATE TABLE once AS SELECT x FROM a; INSERT b (z) SELECT x FROM a")
    server.crash_and_restart()
    server.cli("clock", "advance", "480h")
    project.run("INSERT b (z) SELECT x FROM a")
    assert out_of(project, "a") == {"a>once", "a>b"}
    server.cli("clock", "advance", "480h")
    assert out_of(project, "a") == {"a>b"}
    server.cli("clock", "advance", "480h")
    assert out_of(project, "a") == set()
    assert server.call("GET", f"/v1/projects/{project.id}/locations/us/processes") == {}


def test_links_are_seen_only_with_the_role_in_the_project_of_the_job(server, project, member):
    source = entity(project, "a")
    project.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT n FROM a")
    Project(server).run(f"CREATE TABLE c AS SELECT n FROM {project.id}.d.a")
    assert len(search(project, "source", source)) == 2
    assert len(search(project, "source", source, member("ana", "datalineage.viewer"))) == 1
    with pytest.raises(ApiError, match="accessDenied"):
        search(project, "source", source, member("ben", "bigquery.admin"))
