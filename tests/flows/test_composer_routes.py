"""The life of an environment and its bucket, with a stand-in for Airflow."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.google_tools import Shell
from support.server import ApiError


class Environment:
    def __init__(self, project, *flags):
        self.project, self.server = project, project.server
        self.path = f"/v1/projects/{project.id}/locations/us-central1/environments/airflow"
        self.printed = self.server.cli("composer", "up", "--project", project.id, *flags).stdout
        self.bucket = self.get()["storageConfig"]["bucket"]
        self.folder = Path(self.server.data_dir, "composer", self.get()["uuid"])

    def get(self):
        return self.server.call("GET", self.path)

    def put(self, name, text, token=None):
        path = f"/upload/storage/v1/b/{self.bucket}/o?uploadType=media&name={name}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.server.request("POST", path, text.encode(), headers)[0]

    def code(self):
        files = [file for file in (self.folder / "gcs").glob("*/**/*") if file.is_file()]
        return {str(file.relative_to(self.folder / "gcs")): file.read_text() for file in files}

    def pid(self):
        return int((self.folder / "pid").read_text() or 0)


def test_gcloud_manages_an_environment(light, tmp_path):
    shell = Shell(light.server, tmp_path, "--project", light.id)

    def gcloud(*arguments):
        return shell.run("gcloud", "composer", "environments", *arguments, "--location=us-east1")

    gcloud("create", "etl", "--image-version=composer-3-airflow-3", "--labels=cost_centre=7")
    gcloud("update", "etl", "--update-airflow-configs=core-max_active_runs_per_dag=2")
    described = json.loads(gcloud("describe", "etl", "--format=json"))
    assert (described["state"], described["labels"]) == ("RUNNING", {"cost_centre": "7"})
    config = described["config"]
    assert config["airflowUri"] == "http://127.0.0.1:8123"
    assert "webServerNetworkAccessControl" not in config
    overrides = config["softwareConfig"]["airflowConfigOverrides"]
    assert overrides == {"core-max_active_runs_per_dag": "2"}
    assert gcloud("run", "etl", "dags", "list").strip() == "dags list"
    gcloud("delete", "etl", "--quiet")
    assert shell.run("gcloud", "composer", "environments", "list", "--locations=us-east1") == ""
    assert list(Path(light.server.data_dir, "composer").iterdir()) == []


def test_the_folder_follows_the_bucket(light, eventually):
    airflow = Environment(light)
    for name in ["dags/a.py", "dags/b/c.py", "plugins/p.py", "data/d.csv", "dags/../out.py"]:
        assert airflow.put(name, "1") == 200
    eventually(airflow.code, {"dags/a.py": "1", "dags/b/c.py": "1", "plugins/p.py": "1"})
    airflow.put("dags/a.py", "2")
    light.server.call("DELETE", f"/storage/v1/b/{airflow.bucket}/o/dags%2Fb%2Fc.py")
    airflow.put("dags/b", "3")
    eventually(airflow.code, {"dags/a.py": "2", "dags/b": "3", "plugins/p.py": "1"})
    assert not (airflow.folder / "gcs/out.py").exists()


def test_only_the_owner_writes_code(light):
    airflow, server = Environment(light), light.server
    binding = {"role": "roles/storage.admin", "members": ["user:ana@example.com"]}
    server.call(
        "POST", f"/v1/projects/{light.id}:setIamPolicy", {"policy": {"bindings": [binding]}}
    )
    token = server.cli("token", "--as", "user:ana@example.com").stdout.strip()
    assert [airflow.put(name, "1", token) for name in ("data/a", "dags/a", "plugins/a")] == [
        200,
        403,
        403,
    ]
    objects = f"/storage/v1/b/{airflow.bucket}/o"
    for path, body in [
        (f"data%2Fa/rewriteTo/b/{airflow.bucket}/o/dags%2Fa", {}),
        ("dags%2Fa/compose", {"sourceObjects": [{"name": "data/a"}]}),
    ]:
        with pytest.raises(ApiError, match="Only the server's owner"):
            server.call("POST", f"{objects}/{path}", body, token)
    target = f"gs://{airflow.bucket}/dags/*.py"
    with pytest.raises(ApiError, match="Only the server's owner"):
        light.run(f"EXPORT DATA OPTIONS (uri = '{target}', format = 'CSV') AS SELECT 1")
    server.cli("composer", "delete", "--project", light.id)
    assert airflow.put("dags/a", "1", token) == 200


def test_a_bucket_that_is_made_again_is_not_deployed(light, eventually):
    airflow, server = Environment(light), light.server
    server.call("DELETE", f"/storage/v1/b/{airflow.bucket}")
    server.call("POST", f"/storage/v1/b?project={light.id}", {"name": airflow.bucket})
    airflow.put("dags/a.py", "1")
    query = {"resourceNames": [f"projects/{light.id}"], "filter": '"has been deleted"'}
    eventually(lambda: "entries" in server.call("POST", "/v2/entries:list", query))
    server.cli("composer", "up", "--project", light.id, "--env", "RESTART=1")
    assert airflow.code() == {}


def test_airflow_is_started_again_and_keeps_its_login(light, eventually):
    airflow = Environment(light)
    first = airflow.pid()
    os.kill(first, signal.SIGKILL)
    eventually(lambda: airflow.pid() != first and airflow.get()["state"], "RUNNING")
    light.server.crash_and_restart()
    eventually(lambda: airflow.get()["state"], "RUNNING")
    assert Environment(light).printed == airflow.printed
    password = light.server.call("POST", airflow.path + ":getLogin")["password"]
    assert password in airflow.printed
    assert password not in json.dumps(airflow.get())


def test_a_failure_to_start_is_explained(light):
    done = light.server.cli("composer", "up", "--env", "BROKEN=1", check=False)
    assert (done.returncode, "it cannot start" in done.stderr) == (1, True)
    listed = light.server.call("GET", "/v1/projects/tarn/locations/-/environments")
    assert [environment["state"] for environment in listed["environments"]] == ["ERROR"]


def software(**settings):
    return {"config": {"softwareConfig": settings}}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"name": "Upper"}, "Invalid environment name"),
        ({"config": 3}, "config"),
        ({"config": {"encryptionConfig": {"kmsKeyName": "k"}}}, "does not implement"),
        ({"config": {"nodeConfig": {"serviceAccount": "no@one.test"}}}, "does not exist"),
        (
            {"config": {"webServerNetworkAccessControl": {"allowedIpRanges": [{"value": "a"}]}}},
            "CIDR",
        ),
        ({"storageConfig": {"bucket": "missing"}}, "404"),
        (software(imageVersion="composer-2-airflow-2"), "its one image"),
        (software(pypiPackages={"left-pad": ""}), "does not implement"),
        (software(envVariables={"AIRFLOW__API__HOST": "a"}), "reserved"),
        (software(envVariables={"GOOGLE_APPLICATION_CREDENTIALS": "a"}), "reserved"),
        (
            software(airflowConfigOverrides={"core-simple_auth_manager_all_admins": "1"}),
            "cannot be",
        ),
        (software(airflowConfigOverrides={"CORE-AUTH_MANAGER": "a"}), "lower case"),
        (software(airflowConfigOverrides={"core-parallelism": 3}), "must be text"),
    ],
)
def test_a_bad_environment_leaves_nothing(light, change, why):
    environments = f"/v1/projects/{light.id}/locations/us-east1/environments"
    with pytest.raises(ApiError, match=why):
        light.server.call("POST", environments, {"name": "e"} | change)
    assert "environments" not in light.server.call("GET", environments)
    assert "items" not in light.server.call("GET", f"/storage/v1/b?project={light.id}")


def test_a_given_bucket_serves_one_environment(light, eventually):
    light.server.call("POST", f"/storage/v1/b?project={light.id}", {"name": "mine"})
    light.server.request("PUT", "/mine/dags/a.py", b"1")
    Environment(light, "--bucket", "gs://mine")
    eventually(Environment(light, "--bucket", "gs://mine").code, {"dags/a.py": "1"})
    second = light.server.cli("composer", "up", "second", "--bucket", "mine", check=False)
    assert "another environment's" in second.stderr
