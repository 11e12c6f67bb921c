"""Real Airflow. It is slow to start, so the tests share the environment that the example makes."""

import base64
import http.client
import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.project import Project
from support.server import ROOT, Server

pytestmark = pytest.mark.engines


class Airflow:
    def __init__(self, project):
        self.project, self.server = project, project.server
        self.up()

    def up(self, *flags):
        done = self.server.cli("composer", "up", "hives", "--project", self.project.id, *flags)
        self.facts = dict(line.replace(":", "", 1).split() for line in done.stdout.splitlines())

    def request(self, method, path, body=None, source="127.0.0.1", **headers):
        port = urlsplit(self.facts["Airflow"]).port
        connection = http.client.HTTPConnection("127.0.0.1", port, 60, (source, 0))
        try:
            headers["Content-Type"] = "application/json"
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def log_in(self, password, **options):
        body = {"username": self.facts["User"], "password": password}
        return self.request("POST", "/auth/token", body, **options)

    def call(self, method, path, body=None, **options):
        token = json.loads(self.log_in(self.facts["Password"], **options)[1])["access_token"]
        options["Authorization"] = f"Bearer {token}"
        return json.loads(self.request(method, f"/api/v2{path}", body, **options)[1])

    def dags(self):
        return sorted(dag["dag_id"] for dag in self.call("GET", "/dags")["dags"])

    def runs(self, dag, **options):
        found = self.call("GET", f"/dags/{dag}/dagRuns", **options)
        return [run["state"] for run in found["dag_runs"]]

    def add_secret(self, name, text, readable):
        secrets = f"/v1/projects/{self.project.id}/secrets"
        self.server.call("POST", f"{secrets}?secretId={name}", {"replication": {"automatic": {}}})
        payload = {"data": base64.b64encode(text.encode()).decode()}
        self.server.call("POST", f"{secrets}/{name}:addVersion", {"payload": payload})
        members = [f"serviceAccount:{self.facts['Account']}"]
        bindings = [{"role": "roles/secretmanager.secretAccessor", "members": members}] * readable
        self.server.call(
            "POST", f"{secrets}/{name}:setIamPolicy", {"policy": {"bindings": bindings}}
        )


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, engine_shell):
    folder = tmp_path_factory.mktemp("airflow")
    project = Project(Server(folder / "data"))
    try:
        shell = engine_shell(project, folder, "airflow")
        shell.run(ROOT / "examples/airflow-silver/run.sh")
        started = Airflow(project)
        started.shell = shell
        yield started
    finally:
        project.server.stop()


def test_the_example(airflow, eventually):
    assert airflow.project.rows("SELECT * FROM hives_silver.weighings ORDER BY hive, day") == [
        ("clover", "2031-06-01", "38"),
        ("linden", "2031-06-01", "41.5"),
        ("linden", "2031-06-02", "42.25"),
    ]
    eventually(lambda: airflow.runs("clean_weighings"), ["success"])
    query = {
        "resourceNames": [f"projects/{airflow.project.id}"],
        "filter": "jsonPayload.component=scheduler",
    }
    assert airflow.server.call("POST", "/v2/entries:list", query)["entries"]


def test_a_dag_comes_and_goes_with_its_file_and_reads_secrets(airflow, eventually):
    airflow.add_secret("airflow-connections-shop", "postgres://etl:sesame@db.invalid/shop", True)
    airflow.add_secret("airflow-variables-hidden", "seen", False)
    path = airflow.facts["DAGs"].removeprefix("gs:/") + "/secrets_dag.py"
    airflow.server.request(
        "PUT", path, (Path(__file__).parent / "programs/secrets_dag.py").read_bytes()
    )
    eventually(airflow.dags, ["clean_weighings", "secrets"])
    run = ["gcloud", "composer", "environments", "run", "hives", "--location=us-central1"]
    airflow.shell.run(*run, "dags", "trigger", "--", "secrets")
    eventually(lambda: airflow.runs("secrets"), ["success"])
    assert airflow.project.rows("SELECT * FROM seen") == [
        ("sesame", "unset", airflow.facts["Account"])
    ]
    airflow.server.request("DELETE", path)
    eventually(airflow.dags, ["clean_weighings"])


def test_the_web_interface_needs_the_password(airflow):
    assert airflow.request("GET", "/")[0] == 200
    assert airflow.request("GET", "/api/v2/dags")[0] == 401
    assert airflow.log_in("wrong")[0] == 401
    assert airflow.request("GET", "/execution/health")[0] == 403


def test_only_listed_addresses_are_answered(airflow):
    address = airflow.facts["Airflow"]
    airflow.up("--allow", "127.0.0.2/31")
    assert airflow.facts["Airflow"] == address
    assert airflow.runs("clean_weighings", source="127.0.0.3") == ["success"]
    assert airflow.log_in(airflow.facts["Password"])[0] == 403
    assert airflow.request("GET", "/", **{"X-Forwarded-For": "127.0.0.2"})[0] == 403
