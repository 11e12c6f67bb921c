import base64
import json
from pathlib import Path

import pytest
from support.server import ApiError

SECRET = b"juniper-under-snow"


def make_secret(site, name="pw", **settings):
    body = {"replication": {"automatic": {}}} | settings
    path = "/v1/" + site.call("POST", f"/v1/{site.name}/secrets?secretId={name}", body)["name"]
    site.call(
        "POST", f"{path}:addVersion", {"payload": {"data": base64.b64encode(SECRET).decode()}}
    )
    return path


def access(site, version, token=None):
    return base64.b64decode(site.call("GET", f"{version}:access", token=token)["payload"]["data"])


def test_gcloud(site):
    (site.folder / "one").write_bytes(b"first")
    (site.folder / "two").write_bytes(b"second")
    site.gcloud("secrets", "create", "pw", "--data-file=one", "--labels=team=db")
    site.gcloud("secrets", "versions", "add", "pw", "--data-file=two")
    assert (
        site.shell.run("gcloud", "secrets", "versions", "access", "latest", "--secret=pw")
        == "second"
    )
    site.gcloud("secrets", "versions", "destroy", "1", "--secret=pw")
    versions = site.gcloud("secrets", "versions", "list", "pw")
    assert [v["state"] for v in versions] == ["ENABLED", "DESTROYED"]
    make_secret(site, "other")
    listed = site.gcloud("secrets", "list", "--filter=labels.team=db")
    assert [s["name"] for s in listed] == [f"{site.name}/secrets/pw"]


def test_states_and_aliases(site):
    secret = make_secret(site)
    site.call("PATCH", f"{secret}?updateMask=versionAliases", {"versionAliases": {"live": "1"}})
    site.call("POST", f"{secret}/versions/1:disable", {})
    with pytest.raises(ApiError, match="DISABLED"):
        access(site, f"{secret}/versions/live")
    site.call("POST", f"{secret}/versions/1:enable", {})
    assert access(site, f"{secret}/versions/live") == SECRET
    site.call("POST", f"{secret}/versions/1:destroy", {})
    with pytest.raises(ApiError, match="DESTROYED"):
        site.call("POST", f"{secret}/versions/1:enable", {})
    site.call("DELETE", secret)
    assert site.call("GET", f"{make_secret(site)}/versions/latest")["name"].endswith("/1")


def test_only_an_accessor_of_that_secret_reads_it(site):
    secret, other = make_secret(site), make_secret(site, "other")
    ana = site.member("ana", "viewer", "editor")
    with pytest.raises(ApiError, match=r"versions\.access"):
        access(site, f"{secret}/versions/1", ana)
    site.grant("user:ana@example.com", "secretmanager.secretAccessor", secret.removeprefix("/v1/"))
    assert access(site, f"{secret}/versions/latest", ana) == SECRET
    with pytest.raises(ApiError, match=r"versions\.access"):
        access(site, f"{other}/versions/1", ana)


def test_the_bytes_survive_a_crash_and_are_nowhere_to_be_seen(site):
    audit = [{"service": "allServices", "auditLogConfigs": [{"logType": "DATA_READ"}]}]
    site.edit_policy(site.name, lambda policy: policy.update(auditConfigs=audit))
    secret = make_secret(site)
    site.server.crash_and_restart()
    assert access(site, f"{secret}/versions/1") == SECRET
    entries = site.entries('protoPayload.serviceName="secretmanager.googleapis.com"')
    methods = [e["protoPayload"]["methodName"].rsplit(".")[-1] for e in entries]
    assert methods == ["CreateSecret", "AddSecretVersion", "AccessSecretVersion"]
    assets = site.call("GET", f"/v1/{site.name}/assets?contentType=RESOURCE")
    shown = json.dumps([entries, assets, site.call("GET", f"{secret}/versions")]).encode()
    stored = b"".join(p.read_bytes() for p in Path(site.server.data_dir).rglob("*") if p.is_file())
    assert b"SecretVersion" in shown
    assert b"sealed" not in shown
    for form in (SECRET, base64.b64encode(SECRET)):
        assert form not in shown + stored


def test_refusals(site):
    secret = make_secret(site)
    with pytest.raises(ApiError, match="dataCrc32c"):
        site.call("POST", f"{secret}:addVersion", {"payload": {"data": "eA==", "dataCrc32c": "1"}})
    with pytest.raises(ApiError, match="does not implement"):
        make_secret(site, "expiring", ttl="60s")
    assert site.call("GET", f"{secret}/versions")["totalSize"] == 1
