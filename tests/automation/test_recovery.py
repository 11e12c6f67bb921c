"""Getting a warehouse back after its location, or its whole server, is lost."""

import itertools
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest

VOYAGES = """
CREATE TABLE voyages (id INT64, day DATE, cargo ARRAY<STRUCT<kind STRING, tons NUMERIC>>)
PARTITION BY day AS SELECT n, DATE '2031-04-01' + MOD(n, 3), [('salt', NUMERIC '0.25' * n)]
FROM UNNEST(GENERATE_ARRAY(1, 500)) AS n;
"""


@pytest.fixture
def project(timed):
    """It has the table d.voyages in the US, and an empty dataset `standby` in the EU."""
    timed.project.run(VOYAGES)
    timed.project.run("CREATE SCHEMA standby OPTIONS (location = 'EU')")
    return timed.project


def lose_the_primary(project):
    rows = project.rows("FROM voyages |> ORDER BY id")
    project.run("DROP SCHEMA d CASCADE")
    return rows


def test_a_dataset_is_copied_to_a_standby_location_twice_a_day(timed, project):
    params = {"source_dataset_id": "d", "overwrite_destination_table": "true"}
    config = timed.create(
        "cross_region_copy", params, destinationDatasetId="standby", schedule="every 12 hours"
    )
    timed.runs(config)
    project.run("DELETE voyages WHERE id > 400")
    assert project.rows("SELECT COUNT(*) FROM standby.voyages") == [(500,)]
    timed.server.cli("clock", "advance", "12h")
    assert [run["state"] for run in timed.runs(config)] == ["SUCCEEDED"] * 2
    assert lose_the_primary(project) == project.rows("FROM standby.voyages |> ORDER BY id")


def test_exports_are_moved_to_a_standby_bucket_and_loaded_there(timed, project, wait_for):
    server = timed.server
    for name, location in [("near", "US"), ("far", "EU")]:
        bucket = {"name": name, "location": location}
        server.call("POST", f"/storage/v1/b?project={project.id}", bucket)
    export = "EXPORT DATA OPTIONS (format = 'AVRO', uri = 'gs://near/voyages/*') AS FROM d.voyages"
    [run] = timed.runs(timed.create("scheduled_query", {"query": export}))
    assert run["state"] == "SUCCEEDED"

    today = datetime.now(UTC)
    spec = {"gcsDataSource": {"bucketName": "near"}, "gcsDataSink": {"bucketName": "far"}}
    move = {
        "projectId": project.id,
        "status": "ENABLED",
        "schedule": {"scheduleStartDate": {"year": today.year, "month": 1, "day": 1}},
        "transferSpec": spec | {"transferOptions": {"deleteObjectsFromSourceAfterTransfer": True}},
    }
    server.call("POST", "/v1/transferJobs", move)
    wait_for(lambda: "items" not in server.call("GET", "/storage/v1/b/near/o"), "the transfer")

    lost = lose_the_primary(project)
    project.run(
        "LOAD DATA INTO standby.voyages FROM FILES"
        " (format = 'AVRO', uris = ['gs://far/voyages/*'], enable_logical_types = TRUE)"
    )
    assert project.rows("FROM standby.voyages |> ORDER BY id") == lost


class Writer(threading.Thread):
    """Calls `write` with 1, 2, 3... until it is stopped. `done` is the last that was answered."""

    def __init__(self, write):
        super().__init__()
        self.write, self.done, self.stopping = write, 0, False
        self.start()

    def run(self):
        for number in itertools.takewhile(lambda _: not self.stopping, itertools.count(1)):
            self.write(number)
            self.done = number


def test_a_backup_taken_under_writes_restores_one_instant(timed, project, wait_for, tmp_path):
    server = timed.server
    server.call("POST", f"/storage/v1/b?project={project.id}", {"name": "notes"})
    project.run("""
        CREATE TABLE ledger (step INT64, n INT64); CREATE TABLE total AS SELECT 0 AS rows_held;
        CREATE TABLE churn (n INT64, text STRING)""")
    writers = [
        Writer(
            lambda step: project.run(f"""
                BEGIN TRANSACTION;
                INSERT ledger SELECT {step}, n FROM UNNEST(GENERATE_ARRAY(1, 100)) AS n;
                UPDATE total SET rows_held = rows_held + 100 WHERE TRUE;
                COMMIT""")
        ),
        Writer(lambda step: server.request("PUT", f"/notes/{step:06}", b"%d" % step * 20_000)),
        Writer(
            lambda _: project.run("""
                CREATE OR REPLACE TABLE churn AS
                SELECT n, GENERATE_UUID() AS text FROM UNNEST(GENERATE_ARRAY(1, 20000)) AS n""")
        ),
    ]
    try:
        acknowledged = [0] * len(writers)
        for _ in range(3):  # each after the first adds to the same backup
            wait_for(
                lambda before=acknowledged: all(
                    writer.done > done + 1 for writer, done in zip(writers, before, strict=True)
                ),
                "more writes",
            )
            acknowledged = [writer.done for writer in writers]
            server.cli("backup", tmp_path / "backup")
    finally:
        for writer in writers:
            writer.stopping = True
            writer.join()
    server.kill()
    Path(server.data_dir).rename(tmp_path / "lost")
    server.data_dir = str(tmp_path / "elsewhere")
    server.cli("restore", tmp_path / "backup")
    server.start()

    [(steps, count, total)] = project.rows(
        "SELECT MAX(step), COUNT(*), (SELECT rows_held FROM total) FROM ledger"
    )
    assert steps >= acknowledged[0]
    assert count == total == steps * 100
    assert project.rows("SELECT COUNT(DISTINCT text) FROM churn") == [(20_000,)]
    names = [item["name"] for item in server.call("GET", "/storage/v1/b/notes/o")["items"]]
    assert len(names) >= min(acknowledged[1], 1000)
    for step, name in enumerate(names, 1):
        assert server.request("GET", f"/notes/{name}")[2] == b"%d" % step * 20_000
