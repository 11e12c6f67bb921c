"""Dataproc's REST API, in one region of a project."""

import time
import uuid
from pathlib import Path

REGION = "us-central1"
SINGLE_NODE = {"clusterType": "SINGLE_NODE"}


def eventually(condition, seconds=60):
    """What `condition` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.1)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Dataproc:
    def __init__(self, project):
        self.project, self.server = project, project.server
        self.bucket = f"code-{project.id}"
        self.server.call("POST", f"/storage/v1/b?project={project.id}", {"name": self.bucket})

    def call(self, method, path, body=None):
        scope = "locations" if path.startswith("batches") else "regions"
        return self.server.call(
            method, f"/v1/projects/{self.project.id}/{scope}/{REGION}/{path}", body
        )

    def finish(self, operation):
        while not operation.get("done"):
            operation = self.server.call("GET", f"/v1/{operation['name']}")
        return operation

    def create(self, name="c", **config):
        operation = self.call("POST", "clusters", {"clusterName": name, "config": config})
        return self.finish(operation)

    def state(self, path):
        resource = self.call("GET", path)
        return resource.get("status", resource)["state"]

    def await_state(self, path, state, seconds=60):
        eventually(lambda: self.state(path) == state, seconds)
        return self.call("GET", path)

    def upload(self, content, name=None):
        name = name or f"{uuid.uuid4().hex}.py"
        path = f"/upload/storage/v1/b/{self.bucket}/o?uploadType=media&name={name}"
        body = content.encode() if isinstance(content, str) else content
        assert self.server.request("POST", path, body)[0] == 200
        return f"gs://{self.bucket}/{name}"

    def submit(self, text, cluster="c", **program):
        """Gives the job's path."""
        job = {
            "placement": {"clusterName": cluster},
            "pysparkJob": {"mainPythonFileUri": self.upload(text)} | program,
        }
        return "jobs/" + self.call("POST", "jobs:submit", {"job": job})["reference"]["jobId"]

    def parts(self, path):
        """The objects of a job's or a batch's output."""
        resource = self.call("GET", path)
        uri = resource.get("driverOutputResourceUri") or resource["runtimeInfo"]["outputUri"]
        parts = []
        while True:
            status, _, body = self.server.request("GET", f"/{uri[5:]}.{len(parts):09}")
            if status == 404:
                return parts
            parts.append(body.decode())

    def output(self, path):
        return "".join(self.parts(path))

    def workers(self, cluster="c"):
        config = self.call("GET", f"clusters/{cluster}")["config"]
        groups = (config.get(group, {}) for group in ("workerConfig", "secondaryWorkerConfig"))
        return tuple(group.get("numInstances", 0) for group in groups)
