import pytest


class Member:
    """Someone other than the owner, who may run jobs in the project and nothing else yet."""

    def __init__(self, project, name, kind="user"):
        self.project, self.id = project, f"{kind}:{name}"
        self.token = project.server.cli("token", "--as", self.id).stdout.strip()

    def grant(self, role, on=None):
        """`on` is the path of a resource with the standard IAM methods; by default the project."""
        self.change(on, lambda bindings: [*bindings, {"role": role, "members": [self.id]}])
        return self

    def change(self, on, edit):
        server, path = self.project.server, on or f"/v1/projects/{self.project.id}"
        policy = server.call("POST", f"{path}:getIamPolicy", {})
        policy["bindings"] = edit(policy.get("bindings", []))
        server.call("POST", f"{path}:setIamPolicy", {"policy": policy})

    def run(self, sql, **options):
        return self.project.run(sql, token=self.token, **options)

    def rows(self, sql, **options):
        return sorted(self.run(sql, **options).rows)

    def call(self, method, path, body=None):
        return self.project.call(method, path, body, self.token)

    def job(self, configuration):
        return self.project.job(configuration, self.token)


@pytest.fixture
def member(project):
    return lambda name, kind="user": Member(project, name, kind).grant("roles/bigquery.jobUser")


@pytest.fixture
def ana(member):
    return member("ana@example.com")


@pytest.fixture
def guests(project):
    project.run("""
        CREATE TABLE guests AS FROM UNNEST([
            STRUCT('north' AS wing, 'ida@example.org' AS email, 3 AS nights),
            ('south', 'kit@example.org', 0), ('north', 'odd', 5)])""")
