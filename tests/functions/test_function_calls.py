"""HTTP functions, who may call them, and what a function can do to the server."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

MIRROR = """
    import functions_framework

    @functions_framework.http
    def main(request):
        seen = [request.method, request.path, request.args.get("q"), request.get_json(silent=True),
                request.headers.get("x-colour"), request.headers.get("Authorization")]
        return {"seen": seen}, 201, {"X-Reply": "yes", "Set-Cookie": "a=b"}
"""
NODE_MIRROR = """
    const functions = require('@google-cloud/functions-framework');
    functions.http('main', (req, res) => {
      const seen = [req.method, req.path, req.query.q, req.body, req.get('X-Colour'),
                    req.get('Authorization') ?? null];
      res.status(201).set({'X-Reply': 'yes', 'Set-Cookie': 'a=b'}).json({seen});
    });
"""


def bearer(site, *flags):
    return {"Authorization": "Bearer " + site.server.cli("token", *flags).stdout.strip()}


@pytest.mark.parametrize(
    ("files", "runtime"),
    [(MIRROR, "python312"), ({"index.js": NODE_MIRROR}, "nodejs22")],
    ids=["python", "node"],
)
def test_a_request_and_its_response_pass_through_without_credentials(site, files, runtime):
    site.deploy(files, runtime=runtime)
    headers = bearer(site) | {"Content-Type": "application/json", "X-Colour": "teal"}
    large = {"n": "7" * 1_000_000}
    status, reply, text = site.invoke("PUT", "/a/b?q=x%26y", json.dumps(large), headers)
    assert (status, reply["X-Reply"], reply["Set-Cookie"]) == (201, "yes", None)
    assert reply["Content-Security-Policy"].startswith("sandbox")
    assert json.loads(text)["seen"] == ["PUT", "/a/b", "x&y", large, "teal", None]


def test_a_node_module_takes_events(site):
    manifest = {"type": "module", "dependencies": {"@google-cloud/functions-framework": "^3"}}
    code = """
        import {cloudEvent} from '@google-cloud/functions-framework';
        cloudEvent('main', async (event) => console.log('got', event.subject, event.data.size));
    """
    files = {"index.js": code, "package.json": json.dumps(manifest)}
    site.deploy(files, "--trigger-bucket", "inbox", runtime="nodejs22")
    site.upload("a", b"123")
    site.wait_for_line("got objects/a 3")


def test_calling_needs_the_invoker_role(make_site):
    site = make_site("--anonymous")
    site.deploy("def main(request): return 'hello'")
    ana, stranger = bearer(site, "--as", "user:ana@example.com"), {"X-Forwarded-For": "192.0.2.1"}

    def statuses(member):
        policy = {"bindings": [{"role": "roles/run.invoker", "members": [member]}]}
        site.server.call("POST", f"{site.collection}/main:setIamPolicy", {"policy": policy})
        return [site.invoke(headers=headers)[0] for headers in ({}, ana, stranger)]

    assert statuses("user:bo@example.com") == [200, 403, 401]
    assert statuses("allAuthenticatedUsers") == [200, 200, 401]
    assert statuses("allUsers") == [200, 200, 200]


def test_a_function_that_hangs_dies_or_swells_harms_nothing_else(site):
    code = """
        import os, time

        def main(request):
            if request.path == "/hang": time.sleep(300)
            if request.path == "/die": os._exit(3)
            if request.path == "/swell":
                held = b"x" * 300_000_000
                time.sleep(300)
            return str(1 // len(request.path[1:]))
    """
    site.deploy(code, "--timeout", "3", "--memory", "128Mi")
    outcomes = {"/hang": 504, "/die": 503, "/swell": 503, "/": 500, "/a": 200}
    assert {path: site.invoke(rest=path)[0] for path in outcomes} == outcomes
    assert [entry["textPayload"] for entry in site.log() if entry.get("severity") == "ERROR"] == [
        "The timeout of 3 s was reached",
        "The process ended with status 3",
        "The memory limit of 128 MiB was exceeded",
    ]


def test_instances_are_reused_and_capped(site):
    code = "import os, time\ndef main(request):\n  time.sleep(0.1)\n  return str(os.getpid())"
    site.deploy(code, "--max-instances", "2")
    assert len({site.invoke()[2] for _ in range(3)}) == 1
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda _: site.invoke(), range(12)))
    assert {status for status, _, _ in replies} == {200}
    assert len({pid for _, _, pid in replies}) <= 2


def test_a_function_acts_as_its_account_with_its_own_environment(site):
    project = f"/v1/projects/{site.project.id}"
    call = site.server.call
    email = call("POST", f"{project}/serviceAccounts", {"accountId": "teller"})["email"]
    call("POST", f"{project}/secrets?secretId=pin", {"replication": {"automatic": {}}})
    payload = {"data": base64.b64encode(b"4711").decode()}
    call("POST", f"{project}/secrets/pin:addVersion", {"payload": payload})
    code = """
        import os
        from google.cloud import storage

        def main(request):
            try:
                listed = len(list(storage.Client().list_blobs("inbox")))
            except Exception as error:
                listed = error.code
            return [listed, *map(os.environ.get, ["PIN", "MODE", "SERVER_SECRET"])]
    """
    flags = ["--service-account", email, "--secret", "PIN=pin:latest", "--env", "MODE=a=b"]
    assert "secretmanager.versions.access" in site.deploy(code, *flags, check=False).stderr

    def binding(role):
        return {"bindings": [{"role": role, "members": [f"serviceAccount:{email}"]}]}

    accessor = binding("roles/secretmanager.secretAccessor")
    call("POST", f"{project}/secrets/pin:setIamPolicy", {"policy": accessor})
    site.deploy(code, *flags)
    assert json.loads(site.invoke()[2]) == [403, "4711", "a=b", None]
    call("PUT", "/storage/v1/b/inbox/iam", binding("roles/storage.objectViewer"))
    assert json.loads(site.invoke()[2])[0] == 0


def test_a_line_of_json_is_a_structured_entry(site):
    site.deploy("""def main(request): print('{"severity": "warning", "order": 7}'); return ''""")
    site.invoke()
    [entry] = site.log()
    assert (entry["severity"], entry["jsonPayload"]) == ("WARNING", {"order": 7})
    assert entry["labels"]["execution_id"]
