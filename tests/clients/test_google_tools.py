"""Real `gcloud`, `bq` and the Python libraries, set up by nothing but `tarn env`."""

import json
import random
import sys

import pytest
from support.google_tools import Shell
from support.server import ApiError

LIBRARIES = """
from google.api_core.exceptions import Forbidden
from google.cloud import bigquery, storage

for call in (lambda: bigquery.Client().query_and_wait("SELECT 1"), storage.Client().list_buckets):
    try:
        print(len(list(call())))
    except Forbidden:
        print("forbidden")
"""


def test_gcloud_projects_and_services(shell, server):
    shell.run("gcloud", "config", "set", "project", "chosen-here")
    shell.run("gcloud", "services", "enable", "bigquery.googleapis.com", "storage.googleapis.com")
    shell.run("bq", "mk", "--dataset", "made")
    assert server.call("GET", "/bigquery/v2/projects/chosen-here/datasets/made")


def test_gcloud_storage(shell, project, server, tmp_path):
    def storage(*arguments):
        return shell.run("gcloud", "storage", *arguments)

    url = f"gs://{project.id}"
    files = {"top.txt": b"ends in\r", "deep/er/big.bin": random.Random(1).randbytes(9 << 20)}
    for name, data in files.items():
        (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / name).write_bytes(data)
    storage("buckets", "create", url, "--location=europe-north1", "--uniform-bucket-level-access")
    storage("rsync", "--recursive", "out", f"{url}/in")
    shell.environment["CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_THRESHOLD"] = "1M"
    shell.environment["CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_COMPONENT_SIZE"] = "3M"
    storage("cp", "out/deep/er/big.bin", f"{url}/parts")
    assert server.call("GET", f"/storage/v1/b/{project.id}/o/parts")["componentCount"] > 1
    storage("mv", f"{url}/in/top.txt", f"{url}/in/moved.txt")
    assert storage("ls", f"{url}/in/").split() == [f"{url}/in/moved.txt", f"{url}/in/deep/"]
    storage("cp", "--recursive", f"{url}/in", ".")
    assert (tmp_path / "in/moved.txt").read_bytes() == files["top.txt"]
    assert (tmp_path / "in/deep/er/big.bin").read_bytes() == files["deep/er/big.bin"]
    storage("rm", "--recursive", url)
    assert server.request("GET", f"/storage/v1/b/{project.id}")[0] == 404


def test_bq(shell, project, tmp_path):
    (tmp_path / "tides.json").write_text('{"seen": "2031-05-06 07:08:09", "levels": [1.5, 2]}\n')
    shell.run(
        "bq", "load", "--source_format=NEWLINE_DELIMITED_JSON", "--autodetect", "d.t", "tides.json"
    )
    shell.run("bq", "update", "--description=Tides", "--set_label=sea:north", "d.t")
    table = project.call("GET", "datasets/d/tables/t")
    assert (table["description"], table["labels"]) == ("Tides", {"sea": "north"})
    rows = [{"seen": "2031-05-06 07:08:09", "levels": ["1.5", "2.0"]}]
    assert json.loads(shell.run("bq", "--format=json", "query", "SELECT * FROM d.t")) == rows
    assert json.loads(shell.run("bq", "--format=json", "head", "d.t")) == rows
    failed = shell.attempt("bq", "query", "--use_legacy_sql=false", "SELECT missing FROM d.t")
    assert failed.returncode != 0
    assert "Unrecognized name: missing" in " ".join(failed.stdout.split())


def test_libraries_act_as_the_member_of_their_environment(shell, server, tmp_path):
    assert shell.run(sys.executable, "-c", LIBRARIES).split() == ["1", "0"]
    anas = Shell(server, tmp_path, "--as", "user:ana@example.com")
    assert anas.run(sys.executable, "-c", LIBRARIES).split() == ["forbidden", "forbidden"]


def test_a_members_anonymous_dataset_is_theirs_alone(server, project):
    binding = {
        "role": "roles/bigquery.user",
        "members": ["user:ana@example.com", "user:bo@example.com"],
    }
    server.call(
        "POST", f"/v1/projects/{project.id}:setIamPolicy", {"policy": {"bindings": [binding]}}
    )
    ana, bo = (server.cli("token", "--as", member).stdout.strip() for member in binding["members"])
    job = project.run("SELECT 1", token=ana).job
    dataset = job["configuration"]["query"]["destinationTable"]["datasetId"]
    with pytest.raises(ApiError, match="reserved"):
        project.call("POST", "datasets", {"datasetReference": {"datasetId": dataset}}, bo)
    project.run(f"CREATE TABLE {dataset}.scratch AS SELECT 7 AS n", token=ana)
    assert project.rows(f"SELECT n FROM {dataset}.scratch", token=ana) == [(7,)]
    assert "expirationTime" in project.call("GET", f"datasets/{dataset}/tables/scratch", token=ana)
    with pytest.raises(ApiError, match="Access Denied"):
        project.run(f"SELECT n FROM {dataset}.scratch", token=bo)


def test_gsutil(shell, project, server, tmp_path):
    (tmp_path / "tide.txt").write_text("high")
    url = f"gs://{project.id}"
    shell.run("gsutil", "mb", url)
    shell.run("gsutil", "cp", "tide.txt", url)
    assert shell.run("gsutil", "cat", f"{url}/tide.txt") == "high"
    shell.run("gsutil", "rm", "-r", url)
    assert server.request("GET", f"/storage/v1/b/{project.id}")[0] == 404


def test_gcloud_makes_key_files(shell, project, server, tmp_path):
    server.call("POST", f"/v1/projects/{project.id}/serviceAccounts", {"accountId": "loader"})
    email = server.call("GET", f"/v1/projects/{project.id}/serviceAccounts")["accounts"][0]["email"]
    shell.run(
        "gcloud", "iam", "service-accounts", "keys", "create", "k.json", "--iam-account", email
    )
    key = json.loads((tmp_path / "k.json").read_text())
    assert (key["client_email"], key["token_uri"]) == (email, f"{server.url}/token")


def test_an_api_that_tarn_lacks_ends_at_tarn(shell):
    assert "Tarn serves no GET /sql/" in shell.attempt("gcloud", "sql", "instances", "list").stderr
