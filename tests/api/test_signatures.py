"""Signed URLs and HMAC keys, made by real clients."""

import hashlib
import json
import subprocess
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

HOUR = timedelta(hours=1)
NO_ONE = {"X-Forwarded-For": "127.0.0.1"}


@pytest.fixture
def account(server, project, bucket):
    """The path of a service account that may use the objects of `bucket`."""
    made = server.call(
        "POST", f"/v1/projects/{project.id}/serviceAccounts", {"accountId": "signer"}
    )
    binding = {"role": "roles/storage.objectUser", "members": [f"serviceAccount:{made['email']}"]}
    server.call("PUT", f"/storage/v1/b/{bucket.name}/iam", {"bindings": [binding]})
    return f"/v1/{made['name']}"


@pytest.fixture(params=["v2", "v4"])
def sign(request, server, bucket, account):
    """Signs with the key alone: these credentials never make a call."""
    from google.oauth2.service_account import Credentials

    key = json.loads(b64decode(server.call("POST", f"{account}/keys", {})["privateKeyData"]))
    given = {"credentials": Credentials.from_service_account_info(key), "version": request.param}

    def path(name, expiration=HOUR, **options):
        url = bucket.blob(name).generate_signed_url(expiration, **given, **options)
        return url.removeprefix(server.url)

    return path


def code(answer):
    return ElementTree.fromstring(answer[2]).findtext("Code")


def test_signed_urls_write_and_read(server, sign):
    name, text = "tide tables/å+1.txt", {"Content-Type": "text/plain"}
    put = sign(name, method="PUT", content_type="text/plain")
    assert server.request("PUT", put, b"high", NO_ONE | text)[0] == 200
    _, headers, body = server.request(
        "GET", sign(name, response_disposition="attachment"), None, NO_ONE
    )
    assert (body, headers["Content-Disposition"]) == (b"high", "attachment")
    start = NO_ONE | {"x-goog-resumable": "start"}
    assert server.request("POST", sign("big", method="RESUMABLE"), None, start)[0] == 201


def test_a_signed_url_allows_only_what_was_signed(server, bucket, account, sign):
    for name in ("open", "secret"):
        bucket.blob(name).upload_from_string(name)
    url = sign("open")
    assert code(server.request("GET", url.replace("/open", "/secret"))) == "SignatureDoesNotMatch"
    assert code(server.request("DELETE", url)) == "SignatureDoesNotMatch"
    copy = {"x-goog-copy-source": f"/{bucket.name}/secret"}
    assert server.request("PUT", sign("open", method="PUT"), b"", copy)[0] in (400, 403)
    assert server.request("GET", url)[2] == b"open"
    server.call("PUT", f"/storage/v1/b/{bucket.name}/iam", {"bindings": []})
    assert code(server.request("GET", url)) == "AccessDenied"
    server.call("POST", f"{account}:disable", {})
    assert code(server.request("GET", url)) == "SignatureDoesNotMatch"


def test_a_signed_url_expires(server, sign, monkeypatch):
    past = datetime.now(UTC) - 2 * HOUR
    stamps = (f"{past:%Y%m%dT%H%M%SZ}", f"{past:%Y%m%d}")
    monkeypatch.setattr("google.cloud.storage._signing.get_v4_now_dtstamps", lambda: stamps)
    monkeypatch.setattr("google.cloud.storage._signing.get_expiration_seconds_v2", lambda _: 1)
    assert code(server.request("GET", sign("n"))) == "ExpiredToken"


def test_a_client_made_for_s3_uses_an_hmac_key(server, bucket, account, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    from pyarrow.fs import FileSelector, S3FileSystem

    key, secret = bucket.client.create_hmac_key(account.rpartition("/")[2])

    def connect(secret):
        return S3FileSystem(
            access_key=key.access_id, secret_key=secret, region="auto", endpoint_override=server.url
        )

    s3, path, data = connect(secret), f"{bucket.name}/tide tables/n", bytes(range(256)) * 50_000
    with s3.open_output_stream(path) as out:
        out.write(data)
    assert s3.open_input_file(path).read() == data
    assert [file.path for file in s3.get_file_info(FileSelector(f"{bucket.name}/tide tables"))] == [
        path
    ]
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        connect("x" * 40).open_input_file(path)

    assert [listed.access_id for listed in bucket.client.list_hmac_keys()] == [key.access_id]
    assert server.request("DELETE", f"/storage/v1{key.path}")[0] == 400
    key.state = "INACTIVE"
    key.update()
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        s3.open_input_file(path)
    key.delete()
    assert not key.exists()


def test_an_hmac_key_signs_bodies_and_opens_only_the_xml_api(server, bucket, account):
    key, secret = bucket.client.create_hmac_key(account.rpartition("/")[2])

    def curl(path, *options):
        signing = ["--aws-sigv4", "aws:amz:auto:s3", "--user", f"{key.access_id}:{secret}"]
        command = [
            "curl",
            "--disable",
            "--silent",
            "--noproxy",
            "*",
            *signing,
            *options,
            server.url + path,
        ]
        return subprocess.check_output(command, text=True)

    def put(text):
        digest = "x-amz-content-sha256: " + hashlib.sha256(b"high").hexdigest()
        return curl(f"/{bucket.name}/n", "--request", "PUT", "--data", text, "--header", digest)

    assert "BadDigest" in put("altered")
    assert not bucket.blob("n").exists()
    assert put("high") == ""
    assert bucket.blob("n").download_as_text() == "high"
    assert json.loads(curl(f"/storage/v1/b/{bucket.name}/o/n"))["error"]["code"] == 401
