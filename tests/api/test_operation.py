"""What the person who runs a server sees: its log, and its recovery from a failing disk."""

import json
import time

import pytest
from support.project import Project
from support.server import TARN, ApiError


def test_it_recovers_by_itself_from_a_failed_sync(start_server, tmp_path, monkeypatch):
    trigger = tmp_path / "fail"
    monkeypatch.setenv("LD_PRELOAD", str(TARN.with_name("libfailing_sync.so")))
    monkeypatch.setenv("FAIL_NEXT_SYNC", str(trigger))
    project = Project(start_server())
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    trigger.touch()
    with pytest.raises(ApiError, match="may or may not be stored"):
        project.call("POST", "datasets", {"datasetReference": {"datasetId": "unknown"}})

    banner = f"Tarn is listening on {project.server.url}\n"
    assert banner in iter(project.server.process.stdout.readline, "")
    project.run("INSERT t VALUES (2)")
    assert project.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


def test_the_log_is_json_lines_without_secrets(start_server, capfd):
    server = start_server()
    project, hidden = Project(server), "s3same"
    token = server.cli("token").stdout.strip()
    secrets = f"/v1/projects/{project.id}/secrets"
    server.call("POST", f"{secrets}?secretId=s", {"replication": {"automatic": {}}}, token)
    server.call("POST", f"{secrets}/s:addVersion", {"payload": {"data": "czNzYW1l"}}, token)
    server.request("GET", f"/t/{token}/no/such/route")
    server.request("GET", "/v1/projects", None, {"Authorization": f"Bearer {token}x"})
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    tolerated = f"SELECT @p FROM `{project.id}:d.t`"
    value = {"name": "p", "parameterType": {"type": "STRING"}, "parameterValue": {"value": hidden}}
    project.run(tolerated, queryParameters=[value], token=token)
    server.stop()

    log = capfd.readouterr().err
    [entry] = map(json.loads, log.splitlines())
    assert (entry["severity"], entry["time"][:4]) == ("WARNING", time.strftime("%Y", time.gmtime()))
    assert "BigQuery would refuse" in entry["message"]
    assert not [text for text in (hidden, "czNzYW1l", token) if text in log]
