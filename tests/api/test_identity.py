"""Who is calling: tokens, bound endpoints, the loopback rule and --anonymous."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from support.google_tools import tarn_env

ANA = "user:ana@example.com"
BUCKETS = "/storage/v1/b?project=p"  # which only the owner may list


def token(server, *flags):
    return server.cli("token", *flags).stdout.strip()


def status(server, bearer=None, prefix="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if bearer:
        headers["Authorization"] = f"Bearer {bearer}"
    return server.request("GET", prefix + BUCKETS, headers=headers)[0]


def test_a_token_names_its_member(server):
    assert status(server, token(server), Host="warehouse.test") == 200
    assert status(server, token(server, "--as", ANA)) == 403


def test_unknown_altered_and_expired_tokens(server, start_server):
    owners, anas = token(server).split("."), token(server, "--as", ANA).split(".")
    altered = ".".join([*owners[:3], anas[3]])
    for bad in ("other", altered, token(start_server()), token(server, "--lifetime", "0s")):
        code, _, body = server.request("GET", BUCKETS, headers={"Authorization": f"Bearer {bad}"})
        assert code == 401
        assert "tarn env" in json.loads(body)["error"]["message"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "warehouse.test"},
        {"Host": "127.0.0.1.warehouse.test"},
        {"X_Forwarded_For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
        {"Via": "1.1 gateway"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"X_Tarn_Outgoing": "1"},
        {"Authorization": "Basic eDp5"},
    ],
    ids=str,
)
def test_requests_that_are_not_plainly_the_owners_need_a_token(server, headers):
    assert status(server, **headers) == 401


def test_a_plain_local_request_is_the_owners(server):
    assert status(server) == 200
    assert status(server, Origin=server.url, Sec_Fetch_Site="same-origin") == 200


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_local_user_is_not_the_owner(server):
    program = (
        "import encodings.idna, http.client, os\n"
        "os.setuid(65534)\n"
        f"link = http.client.HTTPConnection('127.0.0.1', {server.port})\n"
        f"link.request('GET', '{BUCKETS}')\n"
        "print(link.getresponse().status)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "401\n"


def test_a_bound_endpoint_never_falls_back_to_the_owner(server):
    prefix = urlsplit(tarn_env(server, "--as", ANA)["STORAGE_EMULATOR_HOST"]).path
    assert status(server, prefix=prefix) == 403
    assert status(server, prefix=prefix[:-2]) == 401
    assert status(server, prefix="/t/") == 401


def test_links_keep_the_bound_endpoint(server, bucket):
    prefix = f"/t/{token(server)}"
    upload = f"{prefix}/upload/storage/v1/b/{bucket.name}/o?uploadType=media&name=n"
    assert server.call("POST", upload, {})["mediaLink"].startswith(f"{server.url}{prefix}/")


def test_the_token_endpoint(server):
    def refresh(given):
        form = f"grant_type=refresh_token&refresh_token={given}"
        code, _, body = server.request("POST", "/token", form.encode())
        return code, json.loads(body)

    code, granted = refresh(token(server, "--as", ANA, "--lifetime", "10m"))
    assert code == 200
    assert 0 < granted["expires_in"] <= 600
    assert status(server, granted["access_token"]) == 403
    assert refresh("other")[1]["error"] == "invalid_grant"


def test_anonymous_admits_all_but_tarns_own_bad_tokens(start_server):
    server = start_server("--anonymous")
    ana = token(server, "--as", ANA)
    assert status(server, Host="warehouse.test") == 200
    assert status(server, "some-other-token") == 200
    assert status(server, ana) == 403
    assert status(server, "some-other-token", prefix=f"/t/{ana}") == 403
    assert status(server, ana[:-2]) == 401


def test_tokens_outlive_a_restart_and_the_test_clock(start_server):
    server = start_server("--test-clock")
    issued = token(server)
    server.cli("clock", "advance", "30d")
    server.crash_and_restart()
    assert status(server, issued) == 200
