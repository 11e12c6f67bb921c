import json
import textwrap
import time
import uuid
from urllib.parse import quote

import pytest
from support.project import Project


class Site:
    """A server of a test's own, with a project and a bucket, to deploy functions on."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.project = Project(server)
        self.collection = f"/v2/projects/{self.project.id}/locations/us-central1/functions"
        server.call("POST", f"/storage/v1/b?project={self.project.id}", {"name": "inbox"})

    def source(self, files):
        folder = self.folder / uuid.uuid4().hex
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text))
        return folder

    def deploy(self, files, *flags, runtime="python312", check=True):
        """Deploys the function `main`. `files` may be just the text of main.py."""
        source = self.source({"main.py": files} if isinstance(files, str) else files)
        command = ["functions", "deploy", "main", "--project", self.project.id, "--source", source]
        done = self.server.cli(*command, "--runtime", runtime, *flags, check=False)
        assert not check or done.returncode == 0, done.stderr
        return done

    def invoke(self, method="GET", rest="", body=None, headers=None):
        path = f"/_functions/run/{self.project.id}/us-central1/main{rest}"
        return self.server.request(method, path, body, headers)

    def upload(self, name, content=b"x"):
        path = f"/upload/storage/v1/b/inbox/o?uploadType=media&name={quote(name)}"
        status, _, text = self.server.request("POST", path, content)
        assert status == 200, text
        return json.loads(text)

    def log(self):
        query = {
            "resourceNames": [f"projects/{self.project.id}"],
            "filter": 'resource.type="cloud_run_revision"',
            "pageSize": 1000,
        }
        return self.server.call("POST", "/v2/entries:list", query).get("entries", [])

    def lines(self):
        return [entry["textPayload"] for entry in self.log() if "textPayload" in entry]

    def wait_until(self, test):
        deadline = time.monotonic() + 60
        while not (result := test()):
            assert time.monotonic() < deadline, self.lines()
            time.sleep(0.02)
        return result

    def wait_for_line(self, text, count=1):
        self.wait_until(lambda: sum(text in line for line in self.lines()) >= count)


@pytest.fixture
def make_site(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("SERVER_SECRET", "not for functions")
    return lambda *flags: Site(start_server(*flags), tmp_path)


@pytest.fixture
def site(make_site):
    return make_site("--test-clock")
