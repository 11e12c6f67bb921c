"""The console's own routes."""

import pytest
from support.server import ApiError


def test_the_page_runs_only_its_own_script(server):
    status, headers, page = server.request("GET", "/console/")
    policy = headers["Content-Security-Policy"]
    assert status == 200
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    assert policy.split("'nonce-")[1].split("'")[0].encode() in page


def test_versions_are_for_those_who_can_read_the_table(server, project):
    queries = f"/bigquery/v2/projects/{project.id}/queries"
    script = "CREATE TABLE d.t AS SELECT 1 AS n; INSERT d.t VALUES (2), (3)"
    server.call("POST", queries, {"query": script, "useLegacySql": False})
    path = f"/tarn/v1/projects/{project.id}/datasets/d/tables/t/versions"
    assert [version["numRows"] for version in server.call("GET", path)["versions"]] == ["3", "1"]

    token = server.cli("token", "--as", "user:ana@example.com").stdout.strip()
    assert server.call("GET", "/tarn/v1/caller", token=token) == {"member": "user:ana@example.com"}
    with pytest.raises(ApiError, match="403"):
        server.call("GET", path, token=token)
