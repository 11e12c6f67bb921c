"""No row starts Spark: each call that would is refused for its body, or names what is not there."""

from support.route_table import OWNER

VIEWER, EDITOR = "dataproc.viewer", "dataproc.editor"
POLICY = {
    "id": "policy",
    "workerConfig": {"maxInstances": 2},
    "basicAlgorithm": {"yarnConfig": {"scaleUpFactor": 1}},
}


def rows(row):
    row = row.under("", region="us-central1", id="policy")
    region = row.under("/v1/projects/{project}/regions/{region}")
    batches = row.under("/v1/projects/{project}/locations/{region}/batches")
    for collection in (*map(region.under, ["/clusters", "/jobs", "/operations"]), batches):
        collection("GET", "", VIEWER)
        collection("GET", "/{id}", VIEWER, status=404)
        collection("DELETE", "/{id}", EDITOR, status=404)
    for route in ("/clusters/{id}:stop", "/jobs/{id}:cancel", "/operations/{id}:cancel"):
        region("POST", route, EDITOR, {}, status=404)
    for route in ("/clusters/{id}", "/jobs/{id}"):
        region("PATCH", route, EDITOR, {"labels": {}}, "updateMask=labels", status=404)
    region("POST", "/clusters/{id}:start", OWNER, {}, status=404)
    for route in ("/clusters", "/jobs:submit", "/jobs:submitAsOperation"):
        region("POST", route, OWNER, {}, status=400)
    batches("POST", "", OWNER, {}, status=400)

    for scope in ("regions", "locations"):
        policies = row.under(f"/v1/projects/{{project}}/{scope}/{{region}}/autoscalingPolicies")
        policies("POST", "", EDITOR, POLICY)
        policies("GET", "", VIEWER)
        policies("GET", "/{id}", VIEWER)
        policies("PUT", "/{id}", EDITOR, POLICY)
        policies("DELETE", "/{id}", EDITOR)

    row("GET", "/tarn/v1/cluster", OWNER)
    row("PUT", "/tarn/v1/cluster", OWNER, {}, status=400)
    row("DELETE", "/tarn/v1/cluster", OWNER)
