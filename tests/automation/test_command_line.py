"""The same features through bq and gcloud."""

import json
import re

import pytest
from support.google_tools import Shell


@pytest.fixture
def shell(server, project, tmp_path):
    return Shell(server, tmp_path, "--project", project.id)


def test_bq_schedules_a_query(shell, project, transfers):
    made = shell.run(
        *("bq", "query", "--use_legacy_sql=false", "--display_name=daily", "--replace"),
        *("--schedule=every day 03:00", "--destination_table=d.out", "SELECT @run_date AS day"),
    )
    config = re.search(r"projects/[\w/-]+", made)[0]
    shell.run("bq", "update", "--transfer_config", "--schedule=every mon 04:00", config)
    shell.run("bq", "mk", "--transfer_run", "--run_time=2024-05-06T04:00:00Z", config)
    transfers.runs(config)
    assert project.rows("SELECT day FROM out") == [("2024-05-06",)]
    listed = shell.run("bq", "ls", "--transfer_run", "--transfer_location=us", config)
    assert "SUCCEEDED" in listed
    assert "every mon 04:00" in listed


def test_bq_makes_and_assigns_a_reservation(shell, project):
    bq = ("bq", "--location=US")
    shell.run(*bq, "mk", "--reservation", "--slots=100", "--autoscale_max_slots=50", "etl")
    shell.run(
        *(*bq, "mk", "--reservation_assignment", "--reservation_id=etl", "--job_type=QUERY"),
        *("--assignee_type=PROJECT", f"--assignee_id={project.id}"),
    )
    [shown] = json.loads(shell.run(*bq, "--format=json", "ls", "--reservation"))
    assert (shown["slotCapacity"], shown["autoscale"]["maxSlots"]) == ("100", "50")
    assert project.run("SELECT 1").job["statistics"]["reservation_id"].endswith(":US.etl")


def test_gcloud_moves_a_bucket(shell, bucket):
    sink = bucket.client.create_bucket(bucket.name + "-sink")
    bucket.blob("a").upload_from_string("1")
    shell.run(
        *("gcloud", "transfer", "jobs", "create", f"gs://{bucket.name}", f"gs://{sink.name}"),
        *("--delete-from=source-after-transfer", "--no-async"),
    )
    assert ([*bucket.list_blobs()], sink.blob("a").download_as_text()) == ([], "1")


def test_gcloud_reads_lineage_and_advice_on_slots(shell, project):
    project.run("CREATE TABLE a AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 500000)) AS n")
    job = project.run("CREATE TABLE b AS FROM a").job["jobReference"]["jobId"]
    assert job in shell.run("gcloud", "datalineage", "processes", "list", "--location=us")
    advice = shell.run(
        *("gcloud", "recommender", "recommendations", "list", "--location=us", "--format=json"),
        "--recommender=google.bigquery.capacityCommitments.Recommender",
        f"--project={project.id}",
    )
    assert [one["recommenderSubtype"] for one in json.loads(advice)] == ["CREATE_RESERVATION"]
