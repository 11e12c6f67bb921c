"""Cloud Storage's JSON API, through Google's Python client."""

import base64
import gzip
import hashlib
import io
import random
from pathlib import Path

import pytest
from google.api_core import exceptions
from support.server import ApiError


def fill(bucket, *names):
    for name in names:
        bucket.blob(name).upload_from_string(name)


def names(blobs):
    return [blob.name for blob in blobs]


def test_buckets(bucket):
    client = bucket.client
    with pytest.raises(exceptions.Conflict):
        client.create_bucket(bucket.name)
    with pytest.raises(exceptions.BadRequest, match="bucket name"):
        client.create_bucket("Upper-Case")
    other = client.create_bucket(f"{bucket.name}-eu", location="europe-west4")
    assert (bucket.location, other.location) == ("US", "EUROPE-WEST4")
    assert names(client.list_buckets(page_size=1)) == [bucket.name, other.name]

    other.labels = {"team": "maps"}
    other.patch(if_metageneration_match=1)
    assert (other.labels, other.metageneration) == ({"team": "maps"}, 2)
    with pytest.raises(exceptions.PreconditionFailed):
        other.patch(if_metageneration_match=1)

    fill(other, "kept")
    with pytest.raises(exceptions.Conflict):
        other.delete()
    other.delete(force=True)
    assert not other.exists()


def test_settings_that_would_be_ignored_are_refused(bucket):
    bucket.retention_period = 60
    with pytest.raises(exceptions.BadRequest, match="does not implement.*retentionPolicy"):
        bucket.patch()
    with pytest.raises(exceptions.BadRequest, match="does not implement"):
        bucket.blob("a").upload_from_string("", predefined_acl="publicRead")
    with pytest.raises(exceptions.BadRequest, match="does not implement"):
        bucket.blob("a", encryption_key=b"k" * 32).upload_from_string("")


@pytest.mark.parametrize("size", [0, 1, 32 << 10, (32 << 10) + 1, 700_000])
@pytest.mark.parametrize("resumable", [False, True])
def test_bytes_round_trip(bucket, size, resumable):
    data = random.Random(size).randbytes(size)
    blob = bucket.blob("data", chunk_size=256 << 10)
    blob.upload_from_file(io.BytesIO(data), size=None if resumable else size, checksum="crc32c")
    stored = bucket.get_blob("data")
    assert stored.size == size
    assert base64.b64decode(stored.md5_hash) == hashlib.md5(data).digest()
    assert stored.download_as_bytes(checksum="crc32c") == data
    assert blob.download_as_bytes() == data


@pytest.mark.parametrize(
    "name", ["a b+c%20d?e#f&g", "../../up", "dir/", "/lead", "x//y", "blåbær/汉", "n/compose"]
)
def test_any_name_is_only_a_name(bucket, name):
    fill(bucket, name)
    assert names(bucket.list_blobs()) == [name]
    assert bucket.get_blob(name).download_as_text() == name
    bucket.delete_blob(name)
    assert bucket.get_blob(name) is None


def test_listing(bucket):
    everything = ["a", "a.txt", "a/", "a/1.csv", "a/b/2.csv", "a0", "c/3.csv", "d"]
    fill(bucket, *reversed(everything))

    def listed(**options):
        blobs = bucket.list_blobs(**options)
        return names(blobs), sorted(blobs.prefixes)

    for page_size in (1, 3, None):
        assert listed(page_size=page_size) == (everything, [])
        assert listed(delimiter="/", page_size=page_size) == (
            ["a", "a.txt", "a0", "d"],
            ["a/", "c/"],
        )
    assert listed(prefix="a/", delimiter="/") == (["a/", "a/1.csv"], ["a/b/"])
    assert "a/" in listed(delimiter="/", include_trailing_delimiter=True)[0]
    assert listed(start_offset="a0", end_offset="d")[0] == ["a0", "c/3.csv"]
    assert listed(match_glob="*/?.csv")[0] == ["a/1.csv", "c/3.csv"]
    assert listed(match_glob="a/**/*.csv")[0] == ["a/1.csv", "a/b/2.csv"]
    assert listed(match_glob="{d,a[0-9]}")[0] == ["a0", "d"]


def test_ranges(server, bucket):
    bucket.blob("n").upload_from_string("0123456789")

    def get(wanted):
        status, headers, body = server.request(
            "GET", f"/{bucket.name}/n", headers={"Range": wanted}
        )
        return status, headers["Content-Range"], body

    assert get("bytes=2-4") == (206, "bytes 2-4/10", b"234")
    assert get("bytes=8-99") == get("bytes=8-") == get("bytes=-2") == (206, "bytes 8-9/10", b"89")
    assert get("bytes=10-")[:2] == (416, "bytes */10")
    assert get("bytes=5-1") == (200, None, b"0123456789")


def test_preconditions_and_metadata(bucket):
    blob = bucket.blob("n")
    blob.upload_from_string("one", if_generation_match=0)
    first = blob.generation
    with pytest.raises(exceptions.PreconditionFailed):
        blob.upload_from_string("two", if_generation_match=0)
    blob.metadata = {"kept": "1", "dropped": "2"}
    blob.patch()
    blob.metadata = {"dropped": None}
    blob.patch()
    assert (blob.generation, blob.metageneration, blob.metadata) == (first, 3, {"kept": "1"})
    with pytest.raises(exceptions.NotModified):
        blob.reload(if_generation_not_match=first)

    bucket.blob("n").upload_from_string("two", if_generation_match=first)
    assert bucket.get_blob("n").metageneration == 1
    assert bucket.get_blob("n", generation=first) is None
    with pytest.raises(exceptions.PreconditionFailed):
        bucket.delete_blob("n", if_generation_match=first)


@pytest.mark.parametrize("member", ["md5_hash", "crc32c"])
def test_a_wrong_checksum_stores_nothing(server, bucket, member):
    blob = bucket.blob("n")
    setattr(blob, member, "AAAAAA==")
    with pytest.raises(exceptions.BadRequest, match="doesn't match"):
        blob.upload_from_string("x" * 400_000, checksum=None)
    assert not blob.exists()
    assert list(Path(server.data_dir, "tmp").glob("object-*")) == []


def test_gzip_objects_are_decompressed_for_those_who_need_it(server, bucket):
    text = b"ripple " * 50_000
    blob = bucket.blob("n")
    blob.content_encoding = "gzip"
    blob.upload_from_string(gzip.compress(text), content_type="text/html")
    _, headers, body = server.request("GET", f"/storage/v1/b/{bucket.name}/o/n?alt=media")
    assert body == blob.download_as_bytes() == text
    assert gzip.decompress(blob.download_as_bytes(raw_download=True)) == text
    assert headers["Content-Security-Policy"] == "sandbox"
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_metadata_cannot_add_a_header(server, bucket):
    blob = bucket.blob("n")
    blob.metadata = {"note": "a\r\nX-Added: 1", "plain": "b"}
    blob.upload_from_string("")
    headers = server.request("GET", f"/{bucket.name}/n")[1]
    assert (headers["X-Added"], headers["x-goog-meta-plain"]) == (None, "b")


def test_compose_copy_rewrite_and_move(bucket):
    fill(bucket, "a", "b")
    whole = bucket.blob("whole")
    whole.content_type = "text/csv"
    whole.compose([bucket.blob("a"), bucket.blob("b"), bucket.blob("a")])
    assert (whole.download_as_text(), whole.component_count, whole.md5_hash) == ("aba", 3, None)

    other = bucket.client.create_bucket(f"{bucket.name}-2")
    copy = bucket.copy_blob(whole, other, "deep/copy")
    assert (copy.content_type, copy.crc32c) == ("text/csv", whole.crc32c)
    assert other.blob("again").rewrite(copy) == (None, 3, 3)
    with pytest.raises(exceptions.PreconditionFailed):
        other.blob("again").rewrite(copy, if_source_generation_match=1)
    other.move_blob(copy, "moved")
    assert names(other.list_blobs()) == ["again", "moved"]


def test_batches(bucket):
    fill(bucket, "a", "b", "c")
    with bucket.client.batch():
        bucket.delete_blob("a")
        patched = bucket.blob("b")
        patched.content_language = "nb"
        patched.patch()
    assert (patched.size, bucket.get_blob("b").content_language) == (1, "nb")
    with pytest.raises(exceptions.NotFound), bucket.client.batch():
        bucket.delete_blob("a")
        bucket.delete_blob("c")
    assert names(bucket.list_blobs()) == ["b"]


def test_versioning(bucket):
    bucket.versioning_enabled = True
    bucket.patch()
    for text in ("one", "two"):
        bucket.blob("n").upload_from_string(text)
    bucket.delete_blob("n")
    assert names(bucket.list_blobs()) == []
    versions = list(bucket.list_blobs(versions=True))
    assert [version.download_as_text() for version in versions] == ["one", "two"]
    assert all(version.time_deleted for version in versions)
    versions[0].delete()
    assert [blob.generation for blob in bucket.list_blobs(versions=True)] == [
        versions[1].generation
    ]


def test_lifecycle_rules_delete(start_server):
    server = start_server("--test-clock")
    conditions = [{"age": 3, "matchesPrefix": ["logs/"]}, {"numNewerVersions": 2}]
    rules = [{"action": {"type": "Delete"}, "condition": condition} for condition in conditions]
    settings = {"name": "aging", "versioning": {"enabled": True}, "lifecycle": {"rule": rules}}
    server.call("POST", "/storage/v1/b?project=p", settings)
    for name in ("doc", "doc", "doc", "logs/1"):
        server.request("PUT", f"/aging/{name}", b"x")

    def after(wait):
        server.cli("clock", "advance", wait)
        items = server.call("GET", "/storage/v1/b/aging/o?versions=true")["items"]
        return [(item["name"], "timeDeleted" not in item) for item in items]

    assert after("2d") == [("doc", False), ("doc", True), ("logs/1", True)]
    assert after("1d") == [("doc", False), ("doc", True), ("logs/1", False)]

    rules[0]["condition"] = {"matchesPrefix": []}
    with pytest.raises(ApiError, match="must have a condition"):
        server.call("PATCH", "/storage/v1/b/aging", settings)


def test_a_missing_bucket_is_missing_to_any_member(server, bucket):
    token = server.cli("token", "--as", "user:nobody@example.com").stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}
    for rest in ("", "/o", "/o/name"):
        paths = [f"/storage/v1/b/{name}{rest}" for name in ("never-made", bucket.name)]
        assert [server.request("GET", path, None, headers)[0] for path in paths] == [404, 403]
