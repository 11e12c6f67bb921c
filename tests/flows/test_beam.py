"""Real Beam, through `tarn beam run`."""

import re
from collections import Counter
from pathlib import Path

import pytest
from support.server import ROOT, ApiError

pytestmark = pytest.mark.engines
PROGRAMS = Path(__file__).parent / "programs"
HEAD = "import apache_beam as beam\nfrom apache_beam.options.pipeline_options import *\n"


def run(project, *arguments, check=True):
    done = project.server.cli("beam", "run", "--project", project.id, *arguments, check=False)
    assert done.returncode == 0 or not check, done.stderr
    done.path = f"/v1b3/projects/{project.id}/jobs/{done.stdout.strip()}"
    return done


def bucket_of(project):
    project.server.call("POST", f"/storage/v1/b?project={project.id}", {"name": project.id})
    return project.id


def rows_or_none(project, sql):
    try:
        return project.rows(sql)
    except ApiError:
        return None


def test_each_connector_in_batch(project):
    project.run(
        "CREATE TABLE source AS SELECT n, 'é' || n AS word,"
        " IF(n = 2, NULL, NUMERIC '1.25') AS price,"
        " TIMESTAMP '2031-04-05 06:07:08.5' AS seen, DATE '2031-04-05' AS day"
        " FROM UNNEST([1, 2, 3]) AS n"
    )
    server, bucket = project.server, bucket_of(project)
    job = run(project, PROGRAMS / "connectors.py", bucket, "--runner=DataflowRunner")
    source = project.rows("SELECT * FROM source ORDER BY n")
    ways = dict.fromkeys(["avro", "json", "arrow"], source)
    ways |= dict.fromkeys(["query", "direct", "direct query"], source[1:])
    expected = Counter((way, *row) for way, rows in ways.items() for row in rows)
    for table in ("loaded", "copied", "inserted"):
        assert Counter(project.rows(f"SELECT * FROM {table}")) == expected
    assert project.rows("SELECT * FROM from_avro") == [(1, ["a", "b"])]
    counts = server.request("GET", f"/{bucket}/counts/output-00000-of-00001")[2].decode()
    assert sorted(counts.splitlines()) == sorted(f"{way}={len(ways[way])}" for way in ways)
    assert [dataset["id"] for dataset in project.call("GET", "datasets")["datasets"]] == [
        f"{project.id}:d"
    ]
    jobs = project.call("GET", "jobs?allUsers=true&projection=full")["jobs"]
    started = [j for j in jobs if j["configuration"].get("labels", {}).get("beam_job_id")]
    assert {j["configuration"]["jobType"] for j in started} == {"QUERY", "EXTRACT", "LOAD", "COPY"}
    assert {j["user_email"].partition("@")[0] for j in started} == {"default-compute"}
    assert server.call("GET", job.path)["currentState"] == "JOB_STATE_DONE"


def test_a_stream_is_written_as_it_runs_and_then_drained(project, eventually):
    server, bucket = project.server, bucket_of(project)
    job = run(project, "--detach", PROGRAMS / "stream.py", bucket)
    lines = []
    for line in "ab":
        server.request("PUT", f"/{bucket}/in/{line}", line.encode())
        lines.append((line + "!",))
        for table in ("inserted", "loaded"):
            sql = f"SELECT * FROM {table} ORDER BY 1"
            eventually(lambda sql=sql: rows_or_none(project, sql), lines)
    longest = "SELECT MAX(seconds), MAX(n) FROM windows"
    eventually(lambda: rows_or_none(project, longest), [(3, 3)])
    assert server.call("GET", job.path)["type"] == "JOB_TYPE_STREAMING"
    server.call("PUT", job.path, {"requestedState": "JOB_STATE_DRAINED"})
    eventually(lambda: server.call("GET", job.path)["currentState"], "JOB_STATE_DRAINED")
    short, long = project.rows("SELECT SUM(n) FROM windows GROUP BY seconds ORDER BY seconds")
    assert short == long


def test_workers_that_are_processes_act_as_the_account(project, tmp_path):
    project.run("CREATE TABLE source AS SELECT 1 AS n")
    accounts = f"/v1/projects/{project.id}/serviceAccounts"
    email = project.server.call("POST", accounts, {"accountId": "no-roles"})["email"]
    (tmp_path / "p.py").write_text(
        HEAD + "from apache_beam.io.gcp.bigquery_tools import BigQueryWrapper\n"
        "def look(_):\n"
        f"    BigQueryWrapper().client.tables.Get(REQUEST('{project.id}'))\n"
        "def REQUEST(project):\n"
        "    from apache_beam.io.gcp.internal.clients.bigquery import BigqueryTablesGetRequest\n"
        "    return BigqueryTablesGetRequest(projectId=project, datasetId='d', tableId='source')\n"
        "with beam.Pipeline(options=PipelineOptions()) as p:\n"
        "    p | beam.Create([1]) | beam.Map(look)\n"
    )
    options = ["--direct_running_mode=multi_processing", "--save_main_session"]
    done = run(project, tmp_path / "p.py", *options, "--service_account_email", email, check=False)
    assert done.returncode == 1
    assert f"{email} does not have permission bigquery.tables.get" in done.stderr
    assert not re.search(r"/t/tarn\.\w+\.\d+\.", done.stderr), "the log shows the job's token"


@pytest.mark.parametrize(
    ("steps", "option", "why"),
    [
        ("beam.Create([0]) | beam.Map(lambda n: 1 / n)", "--num_workers=3", "ZeroDivisionError"),
        ("beam.Create([0])", "--template_location=gs://a/b", "option --template_location"),
        ("beam.io.ReadFromPubSub('projects/shop-a/topics/t')", "--streaming", "implement Pub/Sub"),
    ],
)
def test_a_failure_is_the_jobs_last_message(project, tmp_path, steps, option, why):
    program = f"with beam.Pipeline(options=PipelineOptions()) as p:\n    p | {steps}\n"
    (tmp_path / "p.py").write_text(HEAD + program)
    job = run(project, tmp_path / "p.py", option, check=False)
    assert project.server.call("GET", job.path)["currentState"] == "JOB_STATE_FAILED"
    assert (
        why in project.server.call("GET", job.path + "/messages")["jobMessages"][-1]["messageText"]
    )


def test_the_example(project, tmp_path, engine_shell):
    shell = engine_shell(project, tmp_path, "beam")
    printed = shell.run(ROOT / "examples/beam-silver/run.sh")
    assert "clean-crossings" in printed
    assert "The job is done" in printed
    assert project.rows("SELECT * FROM ferry_silver.crossings ORDER BY id") == [
        (1, "north", "2031-04-05T07:30:00", 112),
        (2, "north", "2031-04-05T09:30:00", 87),
        (3, "island", "2031-04-05T10:15:00", None),
    ]
    jobs = f"/v1b3/projects/{project.id}/jobs"
    path = f"{jobs}/{project.server.call('GET', jobs)['jobs'][0]['id']}"
    whole = project.server.call("GET", path + "?view=JOB_VIEW_ALL")
    steps = whole["pipelineDescription"]["originalPipelineTransform"]
    assert {step["name"]: step["inputCollectionName"] for step in steps} == {
        "Read Bronze": [],
        "Clean": ["Read Bronze.out"],
        "By id": ["Clean.out"],
        "One of each": ["By id.out"],
        "Write Silver": ["One of each.out"],
        "Write rejects": ["Clean.rejected"],
    }
    metrics = project.server.call("GET", path + "/metrics")["metrics"]
    assert [m["scalar"] for m in metrics if m["name"]["name"] == "rejected"] == [2]
