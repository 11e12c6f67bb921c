import time

import pytest
from support.project import Project


def eventually(probe, what):
    """The first true value of `probe`."""
    deadline = time.monotonic() + 60
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Transfers:
    """The Data Transfer API, in one project."""

    def __init__(self, server):
        self.server = server
        self.project = Project(server)

    def call(self, method, name, body=None, token=None):
        return self.server.call(method, f"/v1/{name}", body, token)

    def create(self, source, params, token=None, **settings):
        body = {"displayName": "test", "dataSourceId": source, "params": params} | settings
        return self.call("POST", f"projects/{self.project.id}/transferConfigs", body, token)["name"]

    def runs(self, config):
        """Its runs, the oldest first, once all have ended."""

        def ended():
            runs = self.call("GET", f"{config}/runs").get("transferRuns", [])
            return all("endTime" in run for run in runs) and {"runs": runs[::-1]}

        return eventually(ended, "the runs to end")["runs"]

    def run_now(self, config, run_time="2020-01-01T00:00:00Z"):
        self.call("POST", f"{config}:startManualRuns", {"requestedRunTime": run_time})
        return self.runs(config)[-1]


@pytest.fixture
def transfers(server, project):
    api = Transfers(server)
    api.project = project
    return api


@pytest.fixture
def timed(start_server):
    """Transfers on a server whose clock can be moved."""
    return Transfers(start_server("--test-clock"))


@pytest.fixture
def wait_for():
    return eventually


@pytest.fixture
def member(server, project):
    """Gives a member roles on the project, and returns its token."""

    def make(name, *roles):
        principal = f"user:{name}@example.com"
        for role in roles:
            project.run(f"GRANT `roles/{role}` ON PROJECT `{project.id}` TO '{principal}'")
        return server.cli("token", "--as", principal).stdout.strip()

    return make
