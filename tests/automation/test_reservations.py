import pytest
from support.project import Project
from support.server import ApiError

ENDLESS = "LOOP SELECT COUNT(*) FROM UNNEST(GENERATE_ARRAY(1, 100000)); END LOOP"


class Admin:
    def __init__(self, server, project):
        self.server = server
        self.home = f"projects/{project.id}/locations/US"

    def call(self, method, path, body=None, token=None):
        name = path if path.startswith("projects/") else f"{self.home}/{path}"
        return self.server.call(method, f"/v1/{name}", body, token)

    def reserve(self, name, **settings):
        body = {"slotCapacity": 100} | settings
        return self.call("POST", f"reservations?reservationId={name}", body)

    def assign(self, reservation, assignee, token=None):
        body = {"assignee": assignee, "jobType": "QUERY"}
        return self.call("POST", f"reservations/{reservation}/assignments", body, token)["name"]


@pytest.fixture
def admin(server, project):
    return Admin(server, project)


def reservation_of(project, **options):
    return project.run("SELECT 1", **options).job["statistics"].get("reservation_id")


def test_a_job_takes_the_nearest_assignment(start_server):
    server = start_server()
    project = Project(server)
    admin = Admin(server, project)
    assert reservation_of(project) is None
    admin.reserve("shared")
    admin.reserve("own")
    admin.assign("shared", "organizations/1")
    assert reservation_of(project) == f"{project.id}:US.shared"
    own = admin.assign("own", f"projects/{project.id}")
    server.crash_and_restart()
    assert reservation_of(project) == f"{project.id}:US.own"
    elsewhere = {
        "configuration": {"query": {"query": "SELECT 1"}},
        "jobReference": {"location": "EU"},
    }
    assert "reservation_id" not in project.call("POST", "jobs", elsewhere)["statistics"]
    moved = admin.call("POST", f"{own}:move", {"destinationId": f"{admin.home}/reservations/none"})
    assert reservation_of(project) is None
    admin.call("DELETE", moved["name"])
    assert reservation_of(project) == f"{project.id}:US.shared"


def test_the_rules_of_reservations_and_assignments(admin, server, project, member):
    admin.reserve("main")
    admin.assign("main", f"projects/{project.id}")
    other = f"projects/{Project(server).id}"
    for attempt, complaint in [
        (lambda: admin.reserve("main"), "duplicate"),
        (lambda: admin.reserve("Upper"), "lower-case"),
        (lambda: admin.reserve("less", slotCapacity=-1), "negative"),
        (lambda: admin.reserve("idle", slotCapacity=0, ignoreIdleSlots=True), "slots of its own"),
        (lambda: admin.call("DELETE", "reservations/main"), "still has assignments"),
        (lambda: admin.assign("none", f"projects/{project.id}"), "duplicate"),
        (lambda: admin.assign("absent", other), "notFound"),
        (
            lambda: admin.assign("main", other, member("ana", "bigquery.resourceAdmin")),
            "accessDenied",
        ),
    ]:
        with pytest.raises(ApiError, match=complaint):
            attempt()


def test_a_commitment_cannot_be_deleted_before_it_ends(timed):
    admin = Admin(timed.server, timed.project)
    name = admin.call("POST", "capacityCommitments", {"slot_count": 100, "plan": "FLEX"})["name"]
    with pytest.raises(ApiError, match="before it ends"):
        admin.call("DELETE", name)
    timed.server.cli("clock", "advance", "2m")
    admin.call("DELETE", name)
    assert admin.call("GET", "capacityCommitments") == {}


def test_jobs_past_the_concurrency_wait_their_turn(admin, project, wait_for):
    admin.reserve("narrow", concurrency=1)
    admin.assign("narrow", f"projects/{project.id}")

    def start(sql):
        job = project.call("POST", "jobs", {"configuration": {"query": {"query": sql}}})
        return f"jobs/{job['jobReference']['jobId']}"

    def state(job):
        return project.call("GET", job)["status"]["state"]

    first, second, third = start(ENDLESS), start("SELECT 2"), start("SELECT 3")
    try:
        wait_for(lambda: state(first) == "RUNNING", "the first job to start")
        project.call("POST", f"{third}/cancel")
        wait_for(lambda: state(third) == "DONE", "the cancelled job to end")
        assert state(second) == "PENDING"
    finally:
        project.call("POST", f"{first}/cancel")
    wait_for(lambda: state(second) == "DONE", "the second job to end")
    assert "errorResult" not in project.call("GET", second)["status"]


def test_a_reservation_that_ignores_idle_slots_is_held_to_its_share(admin, project):
    """With a millionth of the machine, even a small query cannot end in time."""
    admin.reserve("large", slotCapacity=1_000_000)
    admin.reserve("small", slotCapacity=1)
    admin.assign("small", f"projects/{project.id}")
    query = {"query": "SELECT SUM(n + RAND()) FROM UNNEST(GENERATE_ARRAY(1, 100000)) AS n"}
    project.job({"query": query})
    admin.call(
        "PATCH", "reservations/small?updateMask=ignore_idle_slots", {"ignore_idle_slots": True}
    )
    with pytest.raises(ApiError, match="timeout"):
        project.job({"query": query, "jobTimeoutMs": "500"})
