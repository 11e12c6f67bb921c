from datetime import UTC, datetime

import pytest
from support.server import ApiError


@pytest.fixture
def sink(bucket):
    return bucket.client.create_bucket(bucket.name + "-sink")


def contents(bucket):
    return {blob.name: blob.download_as_text() for blob in bucket.list_blobs()}


def fill(bucket, objects):
    for name, text in objects.items():
        bucket.blob(name).upload_from_string(text)


def job_body(project, source, sink, **spec):
    places = {"gcsDataSource": {"bucketName": source}, "gcsDataSink": {"bucketName": sink}}
    return {"projectId": project.id, "status": "ENABLED", "transferSpec": places | spec}


@pytest.fixture
def transfer(server, project, bucket, sink, wait_for):
    """Runs one transfer from `bucket` to `sink`, and returns its counters."""

    def run(**spec):
        body = job_body(project, bucket.name, sink.name, **spec)
        job = server.call("POST", "/v1/transferJobs", body)["name"]
        name = server.call("POST", f"/v1/{job}:run", {"projectId": project.id})["name"]
        wait_for(lambda: server.call("GET", f"/v1/{name}")["done"], "the transfer")
        metadata = server.call("GET", f"/v1/{name}")["metadata"]
        assert metadata["status"] == "SUCCESS"
        return metadata["counters"]

    return run


def test_only_what_differs_is_copied(transfer, bucket, sink):
    fill(bucket, {"same": "1", "changed": "new", "tmp/skipped": "3"})
    fill(sink, {"same": "1", "changed": "old", "extra": "4", "tmp/kept": "5"})
    counters = transfer(
        objectConditions={"excludePrefixes": ["tmp/"]},
        transferOptions={"deleteObjectsUniqueInSink": True},
    )
    assert contents(sink) == {"same": "1", "changed": "new", "tmp/kept": "5"}
    assert (counters["objectsCopiedToSink"], counters["bytesCopiedToSink"]) == ("1", "3")


def test_the_source_goes_only_if_the_sink_has_its_bytes(transfer, bucket, sink):
    fill(bucket, {"moved": "1", "clash": "mine"})
    fill(sink, {"clash": "theirs"})
    transfer(
        transferOptions={"deleteObjectsFromSourceAfterTransfer": True, "overwriteWhen": "NEVER"}
    )
    assert (contents(bucket), contents(sink)) == (
        {"clash": "mine"},
        {"moved": "1", "clash": "theirs"},
    )


def test_bad_jobs_are_refused(server, project, bucket, sink, member):
    with pytest.raises(ApiError, match="overlap"):
        server.call("POST", "/v1/transferJobs", job_body(project, bucket.name, bucket.name))
    body = job_body(project, bucket.name, sink.name)
    with pytest.raises(ApiError, match="storage.buckets.get"):
        server.call("POST", "/v1/transferJobs", body, member("ana", "storagetransfer.admin"))


def test_a_job_repeats_until_it_is_deleted(timed):
    server, project = timed.server, timed.project
    for name in ("from", "into"):
        server.call("POST", f"/storage/v1/b?project={project.id}", {"name": name})
    today = datetime.now(UTC)
    date = {"year": today.year, "month": today.month, "day": today.day}
    body = job_body(project, "from", "into") | {"schedule": {"scheduleStartDate": date}}
    job = server.call("POST", "/v1/transferJobs", body)["name"]

    def count():
        query = f'filter={{"projectId":"{project.id}"}}'.replace('"', "%22")
        return len(server.call("GET", f"/v1/transferOperations?{query}")["operations"])

    assert count() == 1
    server.cli("clock", "advance", "24h")
    assert count() == 2
    server.call("DELETE", f"/v1/{job}?projectId={project.id}")
    server.cli("clock", "advance", "24h")
    assert count() == 2
