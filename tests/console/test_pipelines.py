"""Pipelines through their REST API, with no console."""

import pytest
from support.project import Project
from support.server import ApiError

TABLES = """
CREATE TABLE walks AS
SELECT * FROM UNNEST([
  STRUCT(1 AS id, 7 AS route, ' Done' AS state, 10 AS km, 1 AS seen),
  (1, 7, 'DONE ', 12, 2), (2, 7, 'done', 3, 1), (3, 8, 'done', 5, 1), (4, 8, 'planned', 9, 1),
  (5, NULL, 'done', 4, 1)]);
CREATE TABLE routes AS
SELECT 7 AS id, 'Ridge' AS title, 'open' AS state UNION ALL SELECT 8, 'Shore', 'shut'
"""


class Pipelines:
    def __init__(self, project: Project):
        self.project, self.root = project, f"/tarn/v1/projects/{project.id}/pipelines"

    def post(self, path, body=None, token=None):
        return self.project.server.call("POST", self.root + path, body or {}, token)

    def finish(self, job):
        path = f"jobs/{job['jobReference']['jobId']}"
        while job["status"]["state"] != "DONE":
            job = self.project.call("GET", path)
        if error := job["status"].get("errorResult"):
            raise ApiError(None, error["reason"], error["message"])
        return job

    def run(self, *nodes):
        name = self.post("", {"nodes": nodes})["name"].rpartition("/")[2]
        return self.finish(self.post(f"/{name}:run"))

    def errors(self, *nodes):
        compiled = self.post(":compile", {"nodes": nodes})["nodes"]
        return {node["name"]: node["error"] for node in compiled if "error" in node}


@pytest.fixture
def pipelines(project):
    project.run(TABLES)
    return Pipelines(project)


def source(name, **settings):
    return {"name": name, "source": settings or {"table": f"d.{name}"}}


def node(name, kind, *inputs, **settings):
    return {"name": name, "inputs": inputs, kind: settings}


def steps(name, source_name, *items):
    return node(name, "transform", source_name, steps=items)


def test_every_kind_of_node_runs_and_leaves_lineage(pipelines, project):
    measures = [{"name": "walks"}, {"name": "km", "function": "sum", "column": "km"}]
    pipelines.run(
        node("out", "sink", "totals", table="d.totals"),
        source("walks"),
        source("routes"),
        steps(
            "km",
            "walks",
            {"op": "deduplicate", "columns": ["id"], "column": "seen"},
            {"op": "set", "column": "state", "expression": "LOWER(TRIM(state)) -- tidy"},
            {"op": "filter", "expression": "state = 'done' AND km > 0"},
            {"op": "drop", "columns": ["seen"]},
        ),
        node("both", "join", "km", "routes", type="left", on=[{"left": "route", "right": "id"}]),
        node("totals", "aggregate", "both", groupBy=["title", "routes_state"], measures=measures),
    )
    assert project.rows("SELECT * FROM totals ORDER BY title") == [
        (None, None, 1, 4),
        ("Ridge", "open", 2, 15),
        ("Shore", "shut", 1, 5),
    ]
    target = {"target": {"fullyQualifiedName": f"bigquery:{project.id}.d.totals"}}
    links = project.server.call(
        "POST", f"/v1/projects/{project.id}/locations/us:searchLinks", target
    )
    sources = {link["source"]["fullyQualifiedName"].rpartition(".")[2] for link in links["links"]}
    assert sources == {"walks", "routes"}


def test_sinks_append_by_name_and_merge_by_key(pipelines, project):
    project.run("CREATE TABLE log (b INT64, extra STRING, a INT64)")
    for value in (1, 2):
        pipelines.run(
            source("rows", query=f"SELECT a, {value} AS b FROM UNNEST([NULL, {value}]) AS a;"),
            node("add", "sink", "rows", table="d.log", mode="append"),
            node("upsert", "sink", "rows", table="d.latest", mode="merge", keys=["a"]),
        )
    assert project.rows("SELECT a, b FROM log ORDER BY b, a") == [
        (None, 1),
        (1, 1),
        (None, 2),
        (2, 2),
    ]
    assert project.rows("SELECT a, b FROM latest ORDER BY a") == [(None, 2), (1, 1), (2, 2)]


def test_a_sink_lays_out_its_table_and_a_source_can_filter_it(pipelines, project):
    pipelines.run(
        source("walks"),
        steps("dated", "walks", {"op": "set", "column": "day", "expression": "@run_date"}),
        node("out", "sink", "dated", table="d.days", partitionBy="day", clusterBy=["id"]),
    )
    table = project.call("PATCH", "datasets/d/tables/days", {"requirePartitionFilter": True})
    assert (table["timePartitioning"]["field"], table["clustering"]["fields"]) == ("day", ["id"])
    assert "partition elimination" in pipelines.errors(source("days"))["days"]
    assert pipelines.errors(source("days", table="d.days", filter="day = @run_date")) == {}


def test_names_stay_names(pipelines, project):
    odd = 'x` AS (SELECT 1); -- "\\\n'
    pipelines.run(
        source(odd, table="d.routes"),
        steps(
            "select",
            odd,
            {"op": "rename", "column": "title", "to": "from the-map"},
            {"op": "keep", "columns": ["from the-map"]},
        ),
        node(odd + "2", "sink", "select", table="d.group by"),
    )
    assert project.rows("SELECT `from the-map` FROM `group by` ORDER BY 1") == [
        ("Ridge",),
        ("Shore",),
    ]


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (steps("n", "walks", {"op": "filter", "expression": "kms > 1"}), "Unrecognized name: kms"),
        (steps("n", "walks", {"op": "filter", "expression": "1) |> LIMIT (1"}), "Step 1: Syntax"),
        (steps("n", "walks", {"op": "drop", "columns": ["stat"]}), "Did you mean state?"),
        (steps("n", "walks", {"op": "rename", "column": "km", "to": "ID"}), "already a column"),
        (steps("n", "walks", {"op": "keep", "columns": ["km"], "to": "x"}), "takes only"),
        (node("n", "join", "walks"), "Connect two inputs"),
        (node("n", "aggregate", "walks", measures=[{"function": "median"}]), "must be one of"),
        (node("n", "sink", "walks", table="d.out", mode="merge"), "columns to merge on"),
        (node("n", "sink", "walks", table="d.routes", mode="append"), "route"),
        (node("n", "sink", "walks", table="nowhere.out"), "Not found: Dataset"),
        (source("n", table="walks"), "DATASET.TABLE"),
        (source("n", query="SELECT 1; DROP TABLE d.walks"), "Syntax error"),
    ],
)
def test_a_mistake_is_laid_at_its_node_and_nothing_runs(pipelines, project, faulty, message):
    nodes = [source("walks"), node("first", "sink", "walks", table="d.copy"), faulty]
    errors = pipelines.errors(*nodes)
    assert list(errors) == ["n"]
    assert message in errors["n"]
    with pytest.raises(ApiError, match='Node "n": '):
        pipelines.run(*nodes)
    assert len(project.call("GET", "datasets/d/tables")["tables"]) == 2


def test_a_failure_while_running_names_the_sink(pipelines):
    broken = steps("n", "walks", {"op": "set", "column": "x", "expression": "DIV(km, seen - 1)"})
    with pytest.raises(ApiError, match=r'Node "out": .*division by zero'):
        pipelines.run(source("walks"), broken, node("out", "sink", "n", table="d.out"))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([steps("a", "b"), steps("b", "a")], "flow back"),
        ([steps("a", "b")], 'no node "b"'),
        ([source("a"), source("A")], "Another node"),
        ([source("a.b")], "no dot"),
        ([source("a", tabel="d.t")], 'Unknown setting "tabel"'),
        ([source("a") | {"sink": {}}], "one kind"),
        ([node("a", "sink"), steps("b", "a")], "is a sink"),
        ([node("a", "transform", steps=[1])], "list of objects"),
        ([source(f"n{n}") for n in range(101)], "at most 100"),
    ],
)
def test_a_malformed_document_is_not_stored(project, nodes, message):
    pipelines = Pipelines(project)
    with pytest.raises(ApiError, match=f"400 .*{message}"):
        pipelines.post("?pipelineId=p", {"nodes": nodes})
    assert project.server.call("GET", pipelines.root) == {}


def test_a_preview_writes_nothing_and_reads_as_its_caller(pipelines, project):
    document = {"nodes": [source("routes"), node("out", "sink", "routes", table="d.out")]}
    job = pipelines.finish(pipelines.post(":preview?node=out", document))
    assert project.call("GET", f"queries/{job['jobReference']['jobId']}")["totalRows"] == "2"
    assert len(project.call("GET", "datasets/d/tables")["tables"]) == 2

    policy = {"bindings": [{"role": "roles/bigquery.jobUser", "members": ["user:ana@x.test"]}]}
    project.server.call("POST", f"/v1/projects/{project.id}:setIamPolicy", {"policy": policy})
    token = project.server.cli("token", "--as", "user:ana@x.test").stdout.strip()
    with pytest.raises(ApiError, match='403 .*Node "routes": Access Denied'):
        pipelines.post(":preview?node=routes", document, token)
