"""Scheduled queries, bucket transfers, reservations and lineage."""

import time
from urllib.parse import quote

from support.route_table import id_of

ADMIN, USER = "bigquery.admin", "bigquery.user"
SLOT_VIEWER, SLOT_ADMIN = "bigquery.resourceViewer", "bigquery.resourceAdmin"
MOVER = "storagetransfer.admin"
SLOT_RECOMMENDER = "google.bigquery.capacityCommitments.Recommender"


def schedules(row):
    row("GET", "/dataSources", USER)
    row("GET", "/dataSources/{source}", USER)
    row("POST", "/dataSources/{source}:checkValidCreds", USER, {})
    body = {
        "displayName": "x",
        "dataSourceId": "scheduled_query",
        "params": {"query": "SELECT 1"},
        "schedule": "every 24 hours",
        "scheduleOptions": {"disableAutoScheduling": True},
    }
    config = id_of(row.server.call("POST", row.path("/transferConfigs"), body))
    row("POST", "/transferConfigs", USER, body)
    row("GET", "/transferConfigs", USER)
    row = row.under("/transferConfigs/{config}", config=config)
    row("GET", "", USER)
    row("PATCH", "", ADMIN, {"displayName": "y"}, "updateMask=displayName")
    days = {"startTime": "2020-02-01T00:00:00Z", "endTime": "2020-02-02T00:00:00Z"}
    row("POST", ":scheduleRuns", ADMIN, days)
    [run] = row("POST", ":startManualRuns", ADMIN, {"requestedRunTime": days["endTime"]})["runs"]
    while "endTime" not in row.server.call("GET", f"/v1/{run['name']}"):
        time.sleep(0.01)
    row("GET", "/runs", USER)
    runs = row.under("/runs/{run}", run=id_of(run))
    runs("GET", "", USER)
    runs("GET", "/transferLogs", USER)
    runs("DELETE", "", ADMIN)
    row("DELETE", "", ADMIN)


def bucket_transfers(row):
    access = {"role": "roles/storage.admin", "members": ["allAuthenticatedUsers"]}
    for name in ("moved-from", "moved-to"):
        row.server.call("POST", f"/storage/v1/b?project={row.project.id}", {"name": name})
        row.server.call("PUT", f"/storage/v1/b/{name}/iam", {"bindings": [access]})
    places = {
        "gcsDataSource": {"bucketName": "moved-from"},
        "gcsDataSink": {"bucketName": "moved-to"},
    }
    project = {"projectId": row.project.id}
    body = project | {"status": "ENABLED", "transferSpec": places}
    job = row.under("/transferJobs/{job}", job=id_of(row("POST", "/transferJobs", MOVER, body)))
    in_project = "filter=" + quote(f'{{"projectId":"{row.project.id}"}}')
    row("GET", "/transferJobs", MOVER, query=in_project)
    job("GET", "", MOVER, query=f"projectId={row.project.id}")
    job("PATCH", "", MOVER, project | {"transferJob": {"description": "x"}})
    operation = id_of(job("POST", ":run", MOVER, project))
    row("GET", "/transferOperations", MOVER, query=in_project)
    row.under("", operation=operation)("GET", "/transferOperations/{operation}", MOVER)
    job("DELETE", "", MOVER, query=f"projectId={row.project.id}")


def reservations(row):
    for collection, body, query in [
        ("/capacityCommitments", {"slotCount": 100, "plan": "FLEX"}, "capacityCommitmentId=one"),
        ("/reservations", {"slotCapacity": 100}, "reservationId=one"),
    ]:
        row("POST", collection, SLOT_ADMIN, body, query)
        row("GET", collection, SLOT_VIEWER)
        row("GET", collection + "/{id}", SLOT_VIEWER)
        row("PATCH", collection + "/{id}", SLOT_ADMIN, {})
    assignments = row.under("/reservations/{id}/assignments")
    body = {"assignee": f"projects/{row.project.id}", "jobType": "QUERY"}
    made = assignments.under("", assignment=id_of(assignments("POST", "", SLOT_ADMIN, body)))
    assignments("GET", "", SLOT_VIEWER)
    row("GET", ":searchAllAssignments", SLOT_VIEWER, query=f"query=assignee={body['assignee']}")
    other = row.server.call("POST", row.path("/reservations?reservationId=two"), {})["name"]
    moved = made("POST", "/{assignment}:move", SLOT_ADMIN, {"destinationId": other})
    assignments.under("", id="two", assignment=id_of(moved))("DELETE", "/{assignment}", SLOT_ADMIN)
    advice = row.under("/recommenders/{recommender}/recommendations", recommender=SLOT_RECOMMENDER)
    advice("GET", "", "recommender.bigQueryCapacityCommitmentsViewer")
    advice("GET", "/{id}", "recommender.bigQueryCapacityCommitmentsViewer", status=404)
    row("DELETE", "/reservations/{id}", SLOT_ADMIN)
    row.server.cli("clock", "advance", "2m")
    row("DELETE", "/capacityCommitments/{id}", SLOT_ADMIN)


def lineage(row):
    viewer = "datalineage.viewer"
    row.project.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS FROM a")
    source = {"source": {"fullyQualifiedName": f"bigquery:{row.project.id}.d.a"}}
    [link] = row("POST", ":searchLinks", viewer, source)["links"]
    [found] = row("POST", ":batchSearchLinkProcesses", viewer, {"links": [link["name"]]})[
        "processLinks"
    ]
    roots = {"entities": {"entities": [source["source"]]}}
    row("POST", ":searchLineageStreaming", viewer, {"direction": "UPSTREAM", "rootCriteria": roots})
    row("POST", ":processOpenLineageRunEvent", viewer, {}, status=400)
    row("POST", "/processes", viewer, {}, status=400)
    row = row.under("", process=found["process"].rpartition("/")[2], run="1", event="1")
    route = ""
    for part in ("processes", "{process}", "runs", "{run}", "lineageEvents", "{event}"):
        route += f"/{part}"
        row("GET", route, viewer)


def rows(row):
    project = row.under("/v1/projects/{project}", source="scheduled_query", id="one")
    place = project.under("/locations/{location}")
    schedules(project)
    schedules(place)
    bucket_transfers(row.under("/v1"))
    reservations(place)
    lineage(place)
