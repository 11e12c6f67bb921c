import json
from datetime import UTC, datetime

import pytest
from support.google_tools import Shell
from support.project import Project


class Site:
    """A server of the test's own, whose clock can be moved, and a project on it."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.project = Project(server)
        self.id, self.name = self.project.id, f"projects/{self.project.id}"
        self.call, self.run, self.rows = server.call, self.project.run, self.project.rows
        self.shell = Shell(server, folder, "--project", self.id)

    def gcloud(self, *arguments):
        """The JSON that a command prints, if any."""
        return json.loads(self.shell.run("gcloud", *arguments, "--quiet", "--format=json") or "0")

    def edit_policy(self, resource, edit):
        path = f"/{'v2' if resource.startswith('folders/') else 'v1'}/{resource}"
        method = "GET" if "/secrets/" in resource else "POST"
        policy = self.call(method, f"{path}:getIamPolicy", None if method == "GET" else {})
        edit(policy)
        self.call("POST", f"{path}:setIamPolicy", {"policy": policy})

    def grant(self, member, role, resource=None):
        binding = {"role": f"roles/{role}", "members": [member]}
        self.edit_policy(
            resource or self.name, lambda policy: policy.setdefault("bindings", []).append(binding)
        )

    def member(self, name, *roles):
        """The token of a user who holds `roles` on the project."""
        for role in roles:
            self.grant(f"user:{name}@example.com", role)
        return self.server.cli("token", "--as", f"user:{name}@example.com").stdout.strip()

    def write(self, *entries, log="app"):
        body = {"logName": f"{self.name}/logs/{log}", "resource": {"type": "global"}}
        self.call("POST", "/v2/entries:write", body | {"entries": list(entries)})

    def entries(self, condition="", token=None, of=None, **options):
        body = {"resourceNames": [of or self.name], "filter": condition} | options
        found = []
        while True:
            page = self.call("POST", "/v2/entries:list", body, token)
            found += page.get("entries", [])
            if "nextPageToken" not in page:
                return found
            body["pageToken"] = page["nextPageToken"]

    def make_bucket(self, name):
        self.call("POST", f"/storage/v1/b?project={self.id}", {"name": name})

    def lines_in(self, bucket):
        """Each object's name, and its lines as JSON."""
        items = self.call("GET", f"/storage/v1/b/{bucket}/o").get("items", [])
        texts = {i["name"]: self.server.request("GET", f"/{bucket}/{i['name']}")[2] for i in items}
        return {name: [json.loads(x) for x in text.splitlines()] for name, text in texts.items()}

    def advance(self, by="1m"):
        """Moving the clock also runs the sinks and retention."""
        self.server.cli("clock", "advance", by)

    @staticmethod
    def now():
        return datetime.now(UTC).isoformat().replace("+00:00", "Z")


@pytest.fixture
def site(start_server, tmp_path):
    return Site(start_server("--test-clock"), tmp_path)
