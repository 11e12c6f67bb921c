"""Service accounts' keys, and the JWT grant that turns one into a token."""

import base64
import json
import time

import pytest
from google.auth import crypt, jwt

GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"


class Account:
    def __init__(self, project, name):
        self.server = project.server
        accounts = f"/v1/projects/{project.id}/serviceAccounts"
        self.email = self.server.call("POST", accounts, {"accountId": name})["email"]
        self.path = f"{accounts}/{self.email}"
        self.key = self.server.call("POST", f"{self.path}/keys", {})
        self.file = json.loads(base64.b64decode(self.key["privateKeyData"]))

    def sign_in(self, lifetime=3600, **claims):
        now = int(time.time())
        claims = {"iss": self.email, "iat": now, "exp": now + lifetime} | claims
        signed = jwt.encode(crypt.RSASigner.from_service_account_info(self.file), claims).decode()
        form = f"grant_type={GRANT}&assertion={signed}"
        return json.loads(self.server.request("POST", "/token", form.encode())[2])


@pytest.fixture
def account(project):
    return Account(project, "loader")


def test_a_key_signs_in_as_its_account(project, account):
    member = f"serviceAccount:{account.email}"
    policy = {"bindings": [{"role": "roles/bigquery.jobUser", "members": [member]}]}
    project.server.call("POST", f"/v1/projects/{project.id}:setIamPolicy", {"policy": policy})
    token = account.sign_in()["access_token"]
    assert project.rows("SELECT SESSION_USER()", token=token) == [(account.email,)]
    assert "privateKeyData" not in project.server.call("GET", f"{account.path}/keys")["keys"][0]


def test_assertions_that_are_refused(project, account):
    other = Account(project, "other")
    for claims in ({"lifetime": -1}, {"lifetime": 86_400}, {"iss": other.email}, {"iss": "a/b"}):
        assert account.sign_in(**claims)["error"] == "invalid_grant"
    assert "access_token" not in account.sign_in(sub="owner@tarn.localhost")


@pytest.mark.parametrize("ending", ["key deleted", "account disabled", "account made again"])
def test_a_key_stops_working(project, account, ending):
    if ending == "key deleted":
        project.server.call("DELETE", f"{account.path}/keys/{account.file['private_key_id']}")
    elif ending == "account disabled":
        project.server.call("POST", f"{account.path}:disable", {})
    else:
        project.server.call("DELETE", account.path)
        Account(project, "loader")
    assert account.sign_in()["error"] == "invalid_grant"
