"""A cluster's life, with a stand-in for Spark."""

import json
from pathlib import Path

import pytest
from support.dataproc import REGION, SINGLE_NODE, eventually, is_running
from support.google_tools import Shell
from support.server import ApiError

POLICY = {
    "id": "backlog",
    "workerConfig": {"maxInstances": 2},
    "secondaryWorkerConfig": {"maxInstances": 2},
    "basicAlgorithm": {"yarnConfig": {"scaleUpFactor": 0.5, "scaleDownFactor": 1}},
}


def names(dataproc, query=""):
    return [
        item["clusterName"] for item in dataproc.call("GET", f"clusters{query}").get("clusters", [])
    ]


def advance(dataproc, by):
    dataproc.server.cli("clock", "advance", by)


def test_create_list_stop_start_and_delete(dataproc):
    created = dataproc.create()
    assert "Spark is installed first" in created["metadata"]["warnings"][0]
    assert created["response"]["status"]["state"] == "RUNNING"
    assert dataproc.workers() == (2, 0)
    dataproc.create("solo", **SINGLE_NODE)
    with pytest.raises(ApiError, match="409"):
        dataproc.create("solo")

    dataproc.finish(dataproc.call("POST", "clusters/c:stop"))
    assert names(dataproc) == ["solo", "c"]
    assert names(dataproc, "?filter=status.state%3DINACTIVE") == ["c"]
    token = dataproc.call("GET", "clusters?pageSize=1")["nextPageToken"]
    assert names(dataproc, f"?pageToken={token}") == ["c"]
    with pytest.raises(ApiError, match="takes no jobs while it is STOPPED"):
        dataproc.submit("true")

    dataproc.finish(dataproc.call("POST", "clusters/c:start"))
    dataproc.await_state(dataproc.submit("true"), "DONE")
    for name in ("c", "solo"):
        dataproc.finish(dataproc.call("DELETE", f"clusters/{name}"))
    assert names(dataproc) == []
    assert not list(Path(dataproc.server.data_dir, "dataproc").iterdir())


def test_a_repeated_request_makes_one_cluster(dataproc):
    first, second = (
        dataproc.call("POST", "clusters?requestId=r", {"clusterName": "c"}) for _ in range(2)
    )
    assert first["name"] == second["name"]


def test_a_failure_to_start_is_explained(dataproc):
    failed = dataproc.create(softwareConfig={"properties": {"spark:spark.broken": "1"}})
    assert "no such heap size" in failed["error"]["message"]
    assert dataproc.state("clusters/c") == "ERROR"
    dataproc.finish(dataproc.call("DELETE", "clusters/c"))
    assert names(dataproc) == []


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"initializationActions": [{"executableFile": "gs://a/b"}]}, "initializationActions"),
        ({"gceClusterConfig": {"metadata": {"PIP_PACKAGES": "x"}}}, "metadata"),
        ({"gceClusterConfig": {"serviceAccount": "no@example.com"}}, "does not exist"),
        ({"softwareConfig": {"properties": {"yarn:x": "1"}}}, "yarn:x"),
        ({"softwareConfig": {"properties": {"spark:spark.authenticate": "false"}}}, "authenticate"),
        ({"softwareConfig": {"optionalComponents": ["FLINK"]}}, "FLINK"),
        ({"workerConfig": {"numInstances": 1}}, "at least 2"),
        ({"workerConfig": {"numInstances": 100_000}}, "at most"),
        ({"lifecycleConfig": {"idleDeleteTtl": "5s"}}, "idleDeleteTtl must be from 300s"),
        ({"autoscalingConfig": {"policyUri": "nothing"}}, "no autoscaling policy"),
        ({"configBucket": "missing"}, "404"),
    ],
)
def test_settings_that_are_refused(dataproc, config, message):
    with pytest.raises(ApiError, match=message):
        dataproc.create(**config)
    assert names(dataproc) == []


def test_an_idle_cluster_is_deleted_but_not_a_busy_one(dataproc):
    dataproc.create(lifecycleConfig={"idleDeleteTtl": "600s"}, **SINGLE_NODE)
    job = dataproc.submit("sleep 600")
    advance(dataproc, "1h")
    dataproc.call("POST", f"{job}:cancel")
    dataproc.await_state(job, "CANCELLED")
    advance(dataproc, "8m")
    assert dataproc.state("clusters/c") == "RUNNING"
    advance(dataproc, "2m")
    eventually(lambda: names(dataproc) == [])


def test_an_old_cluster_is_deleted_with_its_jobs(dataproc):
    dataproc.create(lifecycleConfig={"autoDeleteTtl": "3600s", "autoStopTtl": "600s"})
    mask = "config.lifecycle_config.auto_stop_ttl"
    dataproc.finish(dataproc.call("PATCH", f"clusters/c?updateMask={mask}", {}))
    job = dataproc.submit("sleep 600")
    advance(dataproc, "55m")
    assert dataproc.state("clusters/c") == "RUNNING"
    advance(dataproc, "5m")
    assert "was deleted" in dataproc.await_state(job, "ERROR")["status"]["details"]
    eventually(lambda: names(dataproc) == [])


def test_only_some_settings_change(dataproc):
    dataproc.create()
    body = {"config": {"workerConfig": {"numInstances": 3}}}
    mask = "config.worker_config.num_instances"
    dataproc.finish(dataproc.call("PATCH", f"clusters/c?updateMask={mask}", body))
    assert dataproc.workers() == (3, 0)
    with pytest.raises(ApiError, match="notImplemented"):
        dataproc.call("PATCH", "clusters/c?updateMask=config.software_config", {})


def test_a_policy_that_gcloud_exports_can_be_imported(dataproc, tmp_path):
    dataproc.call("POST", "autoscalingPolicies", POLICY)
    shell = Shell(dataproc.server, tmp_path, "--project", dataproc.project.id)
    policies = ["gcloud", "dataproc", "autoscaling-policies"]
    shell.run(*policies, "export", "backlog", f"--region={REGION}", "--destination=policy.yaml")
    shell.run(*policies, "import", "copy", f"--region={REGION}", "--source=policy.yaml")
    copy, original = dataproc.call("GET", "autoscalingPolicies")["policies"]
    assert (copy["id"], copy["workerConfig"]) == ("copy", original["workerConfig"])


def test_workers_follow_the_backlog_within_bounds(dataproc):
    policy = dataproc.call("POST", "autoscalingPolicies", POLICY)["name"]
    uuid = dataproc.create(autoscalingConfig={"policyUri": policy})["response"]["clusterUuid"]
    with pytest.raises(ApiError, match="uses the autoscaling policy"):
        dataproc.call("DELETE", "autoscalingPolicies/backlog")

    def master_says(line):
        with Path(dataproc.server.data_dir, "dataproc", uuid, "says").open("a") as log:
            print("INFO Master:", line, file=log)

    def comes_to(workers):
        eventually(lambda: advance(dataproc, "2m") or dataproc.workers() == workers)

    master_says("Application app-1 requested executors: Map(Profile: id = 0 -> 4).")
    eventually(lambda: dataproc.workers() == (2, 1))
    master_says("Application app-1 requested executors: Map(Profile: id = 0 -> 50).")
    comes_to((2, 2))
    master_says("Removing app app-1")
    comes_to((2, 0))


def test_a_restart_fails_running_jobs_and_keeps_the_rest(dataproc):
    one_at_a_time = {"dataproc:dataproc.scheduler.max-concurrent-jobs": "1"}
    dataproc.create(softwareConfig={"properties": one_at_a_time})
    running = dataproc.submit("sleep 600 & echo $!; wait")
    waiting = dataproc.submit("echo later")
    grandchild = int(eventually(lambda: dataproc.output(running)))
    assert dataproc.state(waiting) == "PENDING"

    dataproc.server.crash_and_restart()
    eventually(lambda: not is_running(grandchild))
    assert "server stopped" in dataproc.await_state(running, "ERROR")["status"]["details"]
    assert dataproc.parts(running) == [f"{grandchild}\n", ""]
    dataproc.await_state(waiting, "DONE")
    dataproc.await_state("clusters/c", "RUNNING")


def test_every_region_at_once(dataproc):
    dataproc.create(**SINGLE_NODE)
    listed = dataproc.server.call("GET", f"/v1/projects/{dataproc.project.id}/regions/-/clusters")
    assert listed["clusters"][0]["config"]["gceClusterConfig"]["zoneUri"].startswith(REGION)


def test_tarn_cluster(dataproc):
    def cluster(*arguments):
        return dataproc.server.cli("cluster", *arguments, check=False)

    def workers(*arguments):
        return [
            worker["pid"] for worker in json.loads(cluster(*arguments, "--json").stdout)["workers"]
        ]

    assert "no such heap size" in cluster("up", "--conf=spark.broken=1").stderr
    assert "from 1 to" in cluster("up", "--workers=0").stderr
    first = workers("up", "--workers=1")
    pids = workers("up", "--workers=2")
    assert (len(pids), pids[0]) == (2, first[0])
    assert "other settings" in cluster("up", "--min-bytes=0").stderr
    assert "sc://localhost:1/;token=" in cluster("status").stdout
    cluster("down")
    assert not any(map(is_running, pids))
    assert cluster("status").stdout == "The cluster is down\n"
