"""Sends every route that the server lists as no one, and as a member who has no role."""

import json
import re
from fnmatch import fnmatch

import pytest
from support.project import Project

# The only routes that need no caller. Each has nothing to hide, or a secret of its own.
PUBLIC = [
    "GET /",
    "GET /console*",
    "GET /healthz",
    "POST /token",
    "GET /$discovery/rest",
    "GET /discovery/v1/apis/bigquery/v2/rest",
    "* /upload/session",
    "PUT /_functions/uploads/*",
    "GET */b/_iceberg/o/*",
]

# These identify their caller themselves, since a function can be opened to everyone.
SELF_GUARDED = ["* /_functions/run/*"]

# The only routes that answer any member. They show just what that member may see.
FOR_ANY_MEMBER = [
    "GET */projects",
    "GET */projects/{project}/datasets",
    "*estIamPermissions",
    "GET */iam/testPermissions",
    "GET /tarn/v1/caller",
    "GET /tarn/v1/functions",
    "GET /iceberg/v1/{project}/namespaces",
    "GET /v1/roles*",
    "POST /v1/organizations:search",
    "GET /v1/operations/*",
    "GET /v1/projects/{project}/locations",
    "GET /v1/projects/{project}/locations/{location}/functions",
    "GET */locations/{location}/runtimes",
    "GET */locations/{location}/defaultServiceAccount",
]

# What a caller must hold, as one role on the project, for the calls that move data.
LEAST_ROLES = [
    ("bigquery.metadataViewer", "GET", "{root}/datasets/d/tables/t", None),
    ("bigquery.dataViewer", "GET", "{root}/datasets/d/tables/t/data", None),
    ("bigquery.dataEditor", "POST", "{root}/datasets/d/tables/t/insertAll", {"rows": [{}]}),
    ("bigquery.dataEditor", "PATCH", "{root}/datasets/d/tables/t", {"description": "x"}),
    ("bigquery.dataOwner", "PATCH", "{root}/datasets/d", {"description": "x"}),
    ("bigquery.jobUser", "POST", "{root}/queries", {"query": "SELECT 1"}),
    ("storage.objectViewer", "GET", "/download/storage/v1/b/kept/o/n", None),
    ("storage.objectViewer", "GET", "/storage/v1/b/kept/o", None),
    ("storage.objectCreator", "PUT", "/kept/new", {}),
    ("storage.objectUser", "PUT", "/kept/n", {}),
    ("storage.admin", "POST", "/storage/v1/b?project={project}", {"name": "other"}),
]


@pytest.fixture
def furnished(start_server):
    """A project with something at the end of the usual paths."""
    project = Project(start_server())
    project.run("CREATE TABLE t AS SELECT 1 AS n; CREATE FUNCTION d.t() AS (1)")
    job = {"jobReference": {"jobId": "j"}, "configuration": {"query": {"query": "SELECT 1"}}}
    project.call("POST", "jobs", job)
    project.server.call("POST", f"/storage/v1/b?project={project.id}", {"name": "kept"})
    project.server.request("PUT", "/kept/n", b"x")
    return project


def listed(route, patterns):
    return any(fnmatch(f"{route['method']} {route['path']}", pattern) for pattern in patterns)


def status_of(project, route, headers):
    names = {"project": project.id, "dataset": "d", "table": "t", "job": "j", "bucket": "kept"}
    names |= {"to_bucket": "kept", "object": "n", "collection": "tables", "location": "us"}
    path = re.sub(r"\{(\w+)\}", lambda found: names.get(found[1], "x"), route["path"])
    if route["path"].endswith("/b"):
        path += f"?project={project.id}"
    body = None if route["method"] in ("GET", "HEAD", "DELETE") else b"{}"
    return project.server.request(route["method"], path, body, headers)[0]


def bearer(project, member):
    return {"Authorization": "Bearer " + project.server.cli("token", "--as", member).stdout.strip()}


def test_no_one_is_let_in(furnished):
    routes = furnished.server.call("GET", "/tarn/v1/routes")["routes"]
    assert [
        route for route in routes if route["public"] != listed(route, PUBLIC + SELF_GUARDED)
    ] == []
    no_one = {"X-Forwarded-For": "127.0.0.1"}
    guarded = [route for route in routes if not listed(route, PUBLIC)]
    assert len(guarded) > 200
    assert [route for route in guarded if status_of(furnished, route, no_one) != 401] == []


def test_a_member_with_no_role_can_do_nothing(furnished):
    headers = bearer(furnished, "user:ana@example.com")
    answered = [
        f"{route['method']} {route['path']}: {status}"
        for route in furnished.server.call("GET", "/tarn/v1/routes")["routes"]
        if not listed(route, PUBLIC + FOR_ANY_MEMBER)
        if (status := status_of(furnished, route, headers)) not in (400, 403, 404, 501)
    ]
    assert not answered, "\n".join(answered)
    assert furnished.rows("SELECT n + d.t() FROM t") == [(2,)]
    assert furnished.server.request("GET", "/kept/n")[2] == b"x"


def test_the_least_role_is_needed_and_suffices(furnished):
    server, roles = furnished.server, list(dict.fromkeys(role for role, *_ in LEAST_ROLES))
    bindings = [{"role": f"roles/{role}", "members": [f"user:{role}@x.test"]} for role in roles]
    server.call(
        "POST", f"/v1/projects/{furnished.id}:setIamPolicy", {"policy": {"bindings": bindings}}
    )
    headers = {role: bearer(furnished, f"user:{role}@x.test") for role in roles}
    for role, method, template, body in LEAST_ROLES:
        path = template.format(root=f"/bigquery/v2/projects/{furnished.id}", project=furnished.id)
        lesser = roles[: roles.index(role)]
        data = None if body is None else json.dumps(body).encode()
        statuses = [
            server.request(method, path, data, headers[held])[0] for held in [*lesser, role]
        ]
        assert statuses == [403] * len(lesser) + [200], f"{method} {path}"
