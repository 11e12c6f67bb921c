"""Saved queries, through the Dataform API."""

import base64

import pytest
from support.project import Project
from support.server import ApiError


def commit(sql, after=None):
    contents = base64.b64encode(sql.encode()).decode()
    return {
        "commitMetadata": {"author": {"name": "Ana", "emailAddress": "ana@x.test"}},
        "fileOperations": {"content.sql": {"writeFile": {"contents": contents}}},
        "requiredHeadCommitSha": after,
    }


def read(server, path, version="", token=None):
    reply = server.call("GET", f"{path}:readFile?path=content.sql&commitSha={version}", token=token)
    return base64.b64decode(reply["contents"]).decode()


def test_versions_outlast_a_crash_and_go_with_their_query(start_server):
    server = start_server()
    project = Project(server)
    collection = f"/v1/projects/{project.id}/locations/europe-west1/repositories"
    path = f"{collection}/q"
    server.call("POST", f"{collection}?repositoryId=q", {"displayName": "Tides"})
    first = server.call("POST", f"{path}:commit", commit("SELECT 'ebb'"))["commitSha"]
    second = server.call("POST", f"{path}:commit", commit("SELECT 'fløð'", first))["commitSha"]
    with pytest.raises(ApiError, match="412"):
        server.call("POST", f"{path}:commit", commit("SELECT 'late'", first))
    server.crash_and_restart()

    assert (read(server, path), read(server, path, first)) == ("SELECT 'fløð'", "SELECT 'ebb'")
    page = server.call("GET", f"{path}:fetchHistory?pageSize=1")
    rest = server.call("GET", f"{path}:fetchHistory?pageToken={page['nextPageToken']}")
    assert [entry["commitSha"] for entry in page["commits"] + rest["commits"]] == [second, first]
    everywhere = server.call("GET", f"/v1/projects/{project.id}/locations/-/repositories")
    assert [query["displayName"] for query in everywhere["repositories"]] == ["Tides"]

    server.call("DELETE", path)
    server.call("POST", f"{collection}?repositoryId=q", {})
    assert server.call("GET", f"{path}:fetchHistory") == {}
    with pytest.raises(ApiError, match="404"):
        read(server, path, first)


def test_a_query_is_its_makers_until_it_is_shared(server, project):
    members = ["user:ana@x.test", "user:ben@x.test"]
    policy = {"bindings": [{"role": "roles/bigquery.jobUser", "members": members}]}
    server.call("POST", f"/v1/projects/{project.id}:setIamPolicy", {"policy": policy})
    ana, ben = (server.cli("token", "--as", member).stdout.strip() for member in members)
    collection = f"/v1/projects/{project.id}/locations/us-central1/repositories"
    path = f"{collection}/q"
    server.call("POST", f"{collection}?repositoryId=q", {"setAuthenticatedUserAdmin": True}, ana)
    server.call("POST", f"{path}:commit", commit("SELECT 1"), ana)
    with pytest.raises(ApiError, match="403"):
        read(server, path, token=ben)

    policy = server.call("GET", f"{path}:getIamPolicy", token=ana)
    policy["bindings"].append({"role": "roles/dataform.codeViewer", "members": members[1:]})
    server.call("POST", f"{path}:setIamPolicy", {"policy": policy}, ana)
    assert read(server, path, token=ben) == "SELECT 1"
    with pytest.raises(ApiError, match="403"):
        server.call("POST", f"{path}:commit", commit("SELECT 2"), ben)
