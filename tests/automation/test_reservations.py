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


HEAVY = "SELECT SUM(a * b + RAND()) FROM UNNEST(GENERATE_ARRAY(1, {})) AS a, numbers"


@pytest.fixture
def numbers(project):
    project.run("CREATE TABLE numbers AS SELECT b FROM UNNEST(GENERATE_ARRAY(1, 5000)) AS b")


@pytest.mark.usefixtures("numbers")
@pytest.mark.parametrize(
    ("neighbour", "limit"),
    [
        ({"slotCapacity": 1_000_000}, {"ignoreIdleSlots": True}),
        ({"slotCapacity": 1_000_000}, {"maxSlots": 2, "scalingMode": "ALL_SLOTS"}),
        ({"slotCapacity": 0, "autoscale": {"maxSlots": 1_000_000}}, {"autoscale": {"maxSlots": 1}}),
    ],
)
def test_a_reservation_is_held_to_its_ceiling(admin, project, neighbour, limit):
    """With a millionth of the machine, even a small query cannot end in time."""
    admin.reserve("large", **neighbour)
    admin.reserve("small", slotCapacity=1, **limit)
    admin.assign("small", f"projects/{project.id}")
    query = {"query": HEAVY.format(200), "defaultDataset": {"datasetId": "d"}}
    with pytest.raises(ApiError, match="timeout"):
        project.job({"query": query, "jobTimeoutMs": "300"})
    admin.call("DELETE", "reservations/large")
    project.job({"query": query})


@pytest.mark.usefixtures("numbers")
def test_idle_slots_are_lent(admin, project):
    admin.reserve("large", slotCapacity=1_000_000)
    admin.reserve("small", slotCapacity=1)
    admin.assign("small", f"projects/{project.id}")
    assert project.rows(HEAVY.format(200))[0][0] > 20_100 * 12_502_500


def test_queries_that_never_pause_take_turns_with_others(project, wait_for):
    """One step of each of these fans a few rows out into many millions."""
    project.run("CREATE TABLE t AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 500000)) AS n")
    query = "SELECT SUM(FARM_FINGERPRINT(FORMAT('%d', k)) & 1)"
    query += " FROM d.t, UNNEST(GENERATE_ARRAY(n, n + 1999)) AS k"
    body = {"configuration": {"query": {"query": query}}}
    ids = [project.call("POST", "jobs", body)["jobReference"]["jobId"] for _ in range(5)]

    def jobs():
        return [project.call("GET", f"jobs/{one}") for one in ids]

    try:
        wait_for(
            lambda: all(int(job["statistics"].get("totalSlotMs", 0)) > 50 for job in jobs()),
            "each query to have a turn",
        )
        assert project.rows("SELECT COUNT(DISTINCT FORMAT('%x', n)) FROM t") == [(500_000,)]
        assert {job["status"]["state"] for job in jobs()} == {"RUNNING"}
    finally:
        for one in ids:
            project.call("POST", f"jobs/{one}/cancel")
    wait_for(lambda: all("errorResult" in job["status"] for job in jobs()), "the queries to end")


def test_sql_defines_slots_and_views_show_them(timed):
    project, server = timed.project, timed.server
    home, views = f"{project.id}.region-us", "`region-us`.INFORMATION_SCHEMA"
    project.run(f"""
        CREATE CAPACITY `{home}.base` OPTIONS (slot_count = 400, plan = 'FLEX');
        CREATE RESERVATION `{home}.etl` OPTIONS (slot_capacity = 100, autoscale_max_slots = 50);
        CREATE RESERVATION IF NOT EXISTS `{home}.etl` OPTIONS (slot_capacity = 1);
        CREATE ASSIGNMENT `{home}.etl.own`
          OPTIONS (assignee = 'projects/{project.id}', job_type = 'QUERY')""")
    assert reservation_of(project) == f"{project.id}:US.etl"
    server.cli("clock", "advance", "3m")
    project.run(f"ALTER RESERVATION `{home}.etl` SET OPTIONS (slot_capacity = 200)")
    [(ddl, *row)] = project.rows(
        f"SELECT ddl, reservation_name, slot_capacity, autoscale.max_slots"
        f" FROM {views}.RESERVATIONS"
    )
    assert row == ["etl", 200, 50]
    assert project.rows(
        f"SELECT reservation_name, assignee_id, assignee_type FROM {views}.ASSIGNMENTS_BY_PROJECT"
    ) == [("etl", project.id, "PROJECT")]
    assert project.rows(f"SELECT slot_count FROM {views}.CAPACITY_COMMITMENTS") == [(400,)]
    minutes = project.rows(
        f"SELECT slots_assigned, slots_max_assigned FROM {views}.RESERVATIONS_TIMELINE"
        " ORDER BY period_start"
    )
    assert (minutes[:3], minutes[-1]) == ([(100, 400)] * 3, (200, 400))

    for statement, complaint in [
        (f"DROP RESERVATION `{home}.etl`", "still has assignments"),
        (f"CREATE RESERVATION `{project.id}.etl` OPTIONS ()", "must have the form"),
        (f"CREATE RESERVATION `{home}.b` OPTIONS (slots = 1)", "Unknown option"),
        (f"ALTER RESERVATION `{home}.etl` SET OPTIONS (max_slots = 900)", "needs a scalingMode"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            project.run(statement)
    project.run(f"""
        DROP ASSIGNMENT `{home}.etl.own`; DROP RESERVATION `{home}.etl`;
        DROP CAPACITY `{home}.base`; DROP CAPACITY IF EXISTS `{home}.base`; {ddl}""")
    assert project.rows(
        f"SELECT action, slot_capacity FROM {views}.RESERVATION_CHANGES ORDER BY change_timestamp"
    ) == [("CREATE", 100), ("UPDATE", 200), ("DELETE", 200), ("CREATE", 200)]


def test_defining_and_seeing_slots_take_a_role(project, member):
    token = member("ana", "bigquery.jobUser")
    for statement in [
        "CREATE RESERVATION `region-us.mine` OPTIONS (slot_capacity = 1)",
        "FROM `region-us`.INFORMATION_SCHEMA.RESERVATIONS",
        "FROM `region-us`.INFORMATION_SCHEMA.ASSIGNMENT_CHANGES",
    ]:
        with pytest.raises(ApiError, match="accessDenied"):
            project.run(statement, token=token)


@pytest.mark.usefixtures("numbers")
def test_measured_use_gives_a_timeline_and_advice(admin, project):
    admin.reserve("wide", slotCapacity=100_000)
    admin.assign("wide", f"projects/{project.id}")
    job = project.run(HEAVY.format(2000)).job
    slot_ms = int(job["statistics"]["totalSlotMs"])
    assert slot_ms > 0
    assert project.rows(
        "SELECT SUM(period_slot_ms), MAX_BY(state, period_start), ANY_VALUE(reservation_id)"
        " FROM `region-us`.INFORMATION_SCHEMA.JOBS_TIMELINE"
        f" WHERE job_id = '{job['jobReference']['jobId']}'"
    ) == [(slot_ms, "DONE", f"{project.id}:US.wide")]

    recommender = "recommenders/google.bigquery.capacityCommitments.Recommender"
    advice = admin.call("GET", f"{recommender}/recommendations/reservation-wide")["content"]
    overview = advice["overview"]
    assert overview["totalSlotMs"] >= slot_ms
    assert 0 < overview["p99Slots"] <= overview["baselineSlots"] + overview["autoscaleMaxSlots"]
    changes = {one["path"]: one["value"] for one in advice["operationGroups"][0]["operations"]}
    assert changes["/slotCapacity"] == overview["baselineSlots"] < 100_000
