import pytest
from support.project import Project
from support.server import ApiError


def search(project, side, name, token=None):
    path = f"/v1/projects/{project.id}/locations/us:searchLinks"
    reply = project.server.call("POST", path, {side: {"fullyQualifiedName": name}}, token)
    return reply.get("links", [])


def names(links, side):
    return sorted(link[side]["fullyQualifiedName"] for link in links)


def test_loads_queries_copies_and_extracts_make_links(project, bucket):
    table = f"bigquery:{project.id}.d."
    bucket.blob("in/a.csv").upload_from_string("n\n1\n")
    load = {"sourceUris": [f"gs://{bucket.name}/in/a.csv"], "autodetect": True}
    project.job({"load": load | {"destinationTable": project.table("raw")}})
    project.run("CREATE TABLE copied COPY raw")
    project.run(
        "CREATE TEMP TABLE step AS SELECT n FROM raw; CREATE TABLE clean AS SELECT * FROM step"
    )
    project.run("UPDATE clean SET n = (SELECT MAX(n) FROM copied) WHERE TRUE")
    project.run("SELECT * FROM raw")
    with pytest.raises(ApiError):
        project.run("CREATE TABLE failed AS SELECT 1 / (n - 1) AS x FROM raw")
    uri = f"gs://{bucket.name}/out"
    project.job({"extract": {"sourceTable": project.table("clean"), "destinationUris": [uri]}})

    assert names(search(project, "target", table + "raw"), "source") == [
        f"gcs:{bucket.name}.`in/a.csv`"
    ]
    assert names(search(project, "source", table + "raw"), "target") == [
        table + "clean",
        table + "copied",
    ]
    assert names(search(project, "target", table + "clean"), "source") == [
        table + "copied",
        table + "raw",
    ]
    assert names(search(project, "source", table + "clean"), "target") == [f"gcs:{bucket.name}.out"]


def test_a_link_names_its_job(server, project):
    project.run("CREATE TABLE a AS SELECT 1 AS n")
    job = project.run("CREATE TABLE b AS SELECT n FROM a").job["jobReference"]["jobId"]
    [link] = search(project, "target", f"bigquery:{project.id}.d.b")
    path = f"/v1/projects/{project.id}/locations/us:batchSearchLinkProcesses"
    [found] = server.call("POST", path, {"links": [link["name"]]})["processLinks"]
    assert server.call("GET", f"/v1/{found['process']}")["attributes"] == {"bigquery_job_id": job}


def test_links_are_seen_only_with_the_role_in_the_project_of_the_job(server, project, member):
    source = f"bigquery:{project.id}.d.a"
    project.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT n FROM a")
    Project(server).run(f"CREATE TABLE c AS SELECT n FROM {project.id}.d.a")
    assert len(search(project, "source", source)) == 2
    assert len(search(project, "source", source, member("ana", "datalineage.viewer"))) == 1
    with pytest.raises(ApiError, match="accessDenied"):
        search(project, "source", source, member("ben", "bigquery.admin"))
