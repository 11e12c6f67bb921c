"""The upload protocols and the XML API, byte for byte."""

import hashlib
import json
import random
from xml.etree import ElementTree

import pytest
from support.server import SANITIZED

DATA = random.Random(7).randbytes(700_000)
CHUNK = 256 << 10


@pytest.fixture
def session(server, bucket):
    """Sends one request to a fresh resumable upload of the object `n`."""
    start = f"/upload/storage/v1/b/{bucket.name}/o?uploadType=resumable&name=n"
    location = server.request("POST", start, headers={"Host": "localhost:1234"})[1]["Location"]
    assert location.startswith("http://localhost:1234/")

    def send(content_range, body=b"", method="PUT"):
        path = location.removeprefix("http://localhost:1234")
        status, headers, _ = server.request(method, path, body, {"Content-Range": content_range})
        return status, headers["Range"]

    return send


def test_resuming(session, bucket):
    first = (308, f"bytes=0-{CHUNK - 1}")
    assert session("bytes */*") == (308, None)
    assert session(f"bytes 0-{CHUNK - 1}/*", DATA[:CHUNK]) == first
    assert session(f"bytes */{len(DATA)}") == first
    assert not bucket.blob("n").exists()
    assert session(f"bytes 1000-{len(DATA) - 1}/{len(DATA)}", DATA[1000:])[0] == 200
    assert session("bytes */*")[0] == 200
    assert bucket.blob("n").download_as_bytes() == DATA


@pytest.mark.parametrize(
    "content_range",
    ["bytes 5-7/*", "bytes 0-9/*", "bytes 0-2/2", "bytes 2-0/*", "bytes */*", "pages 0-2/3"],
)
def test_a_wrong_range_changes_nothing(session, content_range):
    assert session(content_range, b"abc")[0] == 400
    assert session("bytes */*") == (308, None)


def test_a_stream_of_unknown_length(session, bucket):
    assert session("bytes 0-*/*", iter([DATA[:5], DATA[5:]]))[0] == 200
    assert bucket.blob("n").download_as_bytes() == DATA


def test_cancelling(session, bucket):
    assert session("bytes */*", method="DELETE")[0] == 499
    assert session("bytes 0-0/1", b"x")[0] == 499
    assert not bucket.blob("n").exists()


def multipart(server, bucket, body):
    path = f"/upload/storage/v1/b/{bucket.name}/o?uploadType=multipart"
    return server.request("POST", path, body, {"Content-Type": "multipart/related; boundary='=B='"})


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("data", [b"", b"line\r", b"\n--=B\r\n" * 40_000], ids=len)
def test_multipart_keeps_the_data_exactly(server, bucket, ending, data):
    lines = [b"--=B=", b"", b'{"name": "n"}', b"--=B=", b"Content-Type: a/b", b"", data, b"--=B=--"]
    stored = json.loads(multipart(server, bucket, ending.join(lines))[2])
    assert stored["contentType"] == "a/b"
    assert bucket.blob("n").download_as_bytes() == data


def test_multipart_that_is_cut_short_stores_nothing(server, bucket):
    assert multipart(server, bucket, b'--=B=\n\n{"name": "n"}\n--=B=\n\nhalf of')[0] == 400
    assert not bucket.blob("n").exists()


@pytest.mark.skipif(SANITIZED, reason="the sanitizers hold on to memory")
def test_a_large_upload_streams(start_server):
    server = start_server()
    server.call("POST", "/storage/v1/b?project=p", {"name": "big"})
    pieces = [DATA] * 400
    assert server.request("PUT", "/big/n", iter(pieces))[0] == 200
    assert server.call("GET", "/storage/v1/b/big/o/n")["size"] == str(400 * len(DATA))
    with open(f"/proc/{server.process.pid}/status") as status:
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kib < 200 << 10
    assert server.request("DELETE", "/big/n")[0] == 204


def texts(document, path):
    return [element.text for element in ElementTree.fromstring(document).iterfind(path)]


def test_xml_objects(server, bucket):
    path = f"/{bucket.name}/a/b.txt"
    given = {"Content-Type": "text/plain", "X-Goog-Meta-Origin": "pier"}
    etag = server.request("PUT", path, b"text", given)[1]["ETag"]
    assert etag == f'"{hashlib.md5(b"text").hexdigest()}"'
    assert bucket.get_blob("a/b.txt").metadata == {"origin": "pier"}
    _, headers, body = server.request("HEAD", path)
    assert (headers["Content-Length"], headers["Content-Type"], body) == ("4", "text/plain", b"")
    assert server.request("GET", path, headers={"If-None-Match": etag})[0] == 304
    assert server.request("PUT", path, b"", {"x-goog-if-generation-match": "0"})[0] == 412
    assert server.request("PUT", path + "?acl", b"<AccessControlList/>")[0] == 501

    server.request("PUT", f"/{bucket.name}/copy", headers={"x-goog-copy-source": path})
    assert bucket.blob("copy").download_as_text() == "text"
    assert server.request("DELETE", path)[0] == 204
    assert texts(server.request("GET", path)[2], "Code") == ["NoSuchKey"]


def test_xml_listing(server, bucket):
    for name in ("a<&>", "b/1", "b/2", "c"):
        bucket.blob(name).upload_from_string("")
    found, marker = [], [""]
    while marker:
        query = f"delimiter=/&max-keys=1&marker={marker[0].replace('&', '%26')}"
        page = server.request("GET", f"/{bucket.name}?{query}")[2]
        found += texts(page, "{*}Contents/{*}Key") + texts(page, "{*}CommonPrefixes/{*}Prefix")
        marker = texts(page, "{*}NextMarker")
    assert found == ["a<&>", "b/", "c"]
