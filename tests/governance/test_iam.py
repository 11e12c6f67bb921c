import pytest
from support.project import Project
from support.server import ApiError

pytestmark = pytest.mark.usefixtures("guests")
COUNT = "SELECT COUNT(*) FROM guests"


def denied():
    return pytest.raises(ApiError, match="accessDenied")


def table_path(project, table="guests"):
    return f"/bigquery/v2/projects/{project.id}/datasets/d/tables/{table}"


def authorize(project, entry):
    access = project.call("GET", "datasets/d")["access"]
    project.call("PATCH", "datasets/d", {"access": [*access, entry]})


def test_a_grant_and_its_revocation_hold_from_the_next_request(project, ana):
    with denied():
        ana.run(COUNT)
    project.run(f"GRANT `roles/bigquery.dataViewer` ON SCHEMA d TO '{ana.id}'")
    assert {"role": "READER", "userByEmail": "ana@example.com"} in project.call(
        "GET", "datasets/d"
    )["access"]
    assert ana.rows(COUNT) == [(3,)]
    assert ana.run(COUNT).statistics["cacheHit"]
    for change in ["DELETE guests WHERE TRUE", "DROP TABLE guests", "CREATE TABLE t (n INT64)"]:
        with denied():
            ana.run(change)
    project.run(f"REVOKE `roles/bigquery.dataViewer` ON SCHEMA d FROM '{ana.id}'")
    with denied():
        ana.run(COUNT)


def test_no_data_role_can_run_a_job(project, ana):
    ana.change(None, lambda _: [{"role": "roles/bigquery.dataOwner", "members": [ana.id]}])
    assert ana.call("GET", "datasets/d/tables/guests/data")["totalRows"] == "3"
    with denied():
        ana.run("SELECT 1")


def test_roles_are_inherited_from_folders(server, project, ana):
    outer = server.call("POST", "/v2/folders?parent=organizations/1", {"displayName": "outer"})[
        "response"
    ]["name"]
    inner = server.call("POST", f"/v2/folders?parent={outer}", {"displayName": "inner"})[
        "response"
    ]["name"]
    ana.grant("roles/bigquery.dataViewer", f"/v2/{outer}")
    with denied():
        ana.run(COUNT)
    parent = {"type": "folder", "id": inner.removeprefix("folders/")}
    server.call("PUT", f"/v1/projects/{project.id}", {"parent": parent})
    assert ana.rows(COUNT) == [(3,)]
    with pytest.raises(ApiError, match="own ancestor"):
        server.call("POST", f"/v2/{outer}:move", {"destinationParent": inner})


def test_nested_groups_and_custom_roles(server, project, ana):
    inner, outer = (f"{name}-{project.id}@example.com" for name in ["desk", "staff"])
    for group, member in [(inner, "ana@example.com"), (outer, inner)]:
        server.call("POST", "/v1/groups", {"groupKey": {"id": group}})
        server.call(
            "POST", f"/v1/groups/{group}/memberships", {"preferredMemberKey": {"id": member}}
        )
    role = {"roleId": "peek", "role": {"includedPermissions": ["bigquery.tables.getData"]}}
    name = server.call("POST", f"/v1/projects/{project.id}/roles", role)["name"]
    ana.change(table_path(project), lambda _: [{"role": name, "members": [f"group:{outer}"]}])
    asked = {"permissions": ["bigquery.tables.getData", "bigquery.tables.get"]}
    held = server.call("POST", table_path(project) + ":testIamPermissions", asked, ana.token)
    assert held == {"permissions": ["bigquery.tables.getData"]}
    assert ana.rows(COUNT) == [(3,)]
    server.call("DELETE", f"/v1/groups/{inner}/memberships/ana@example.com")
    with denied():
        ana.run(COUNT)


def test_impersonating_a_service_account(server, project, ana):
    account = server.call(
        "POST", f"/v1/projects/{project.id}/serviceAccounts", {"accountId": "robot"}
    )
    project.run(
        f"GRANT `roles/bigquery.dataViewer` ON TABLE guests TO 'serviceAccount:{account['email']}'"
    )
    mint = f"/v1/projects/-/serviceAccounts/{account['email']}:generateAccessToken"
    with denied():
        server.call("POST", mint, {}, ana.token)
    ana.grant("roles/iam.serviceAccountTokenCreator", f"/v1/{account['name']}")
    token = server.call("POST", mint, {}, ana.token)["accessToken"]
    assert project.call("GET", "datasets/d/tables/guests", token=token)["numRows"] == "3"
    server.call("DELETE", f"/v1/{account['name']}")
    with denied():
        project.call("GET", "datasets/d/tables/guests", token=token)


@pytest.mark.parametrize("kind", ["view", "dataset", "routine"])
def test_what_a_dataset_authorizes_can_read_it(project, ana, kind):
    project.run(f"""CREATE SCHEMA shared;
                    CREATE VIEW shared.wings AS SELECT DISTINCT wing FROM d.guests;
                    CREATE TABLE FUNCTION shared.list() AS SELECT DISTINCT wing FROM d.guests;
                    GRANT `roles/bigquery.dataViewer` ON SCHEMA shared TO '{ana.id}'""")
    sql = "FROM shared.list()" if kind == "routine" else "FROM shared.wings"
    with denied():
        ana.run(sql)
    home = {"projectId": project.id, "datasetId": "shared"}
    entries = {
        "view": home | {"tableId": "wings"},
        "routine": home | {"routineId": "list"},
        "dataset": {"dataset": home, "targetTypes": ["VIEWS"]},
    }
    authorize(project, {kind: entries[kind]})
    assert ana.rows(sql) == [("north",), ("south",)]
    with denied():
        ana.run(f"SELECT email FROM ({sql}), d.guests")


def test_editing_an_authorized_view_needs_access_to_what_it_reads(project, ana):
    project.run(f"""CREATE SCHEMA shared; CREATE VIEW shared.wings AS SELECT wing FROM d.guests;
                    GRANT `roles/bigquery.dataEditor` ON SCHEMA shared TO '{ana.id}'""")
    authorize(project, {"view": project.table("wings", "shared")})
    with denied():
        ana.run("CREATE OR REPLACE VIEW shared.wings AS SELECT email FROM d.guests")
    with denied():
        ana.call(
            "PATCH",
            "datasets/shared/tables/wings",
            {"view": {"query": "SELECT email FROM d.guests"}},
        )


def test_a_replaced_routine_is_no_longer_authorized(project, ana):
    project.run(f"""CREATE SCHEMA shared; CREATE FUNCTION shared.peek(x ANY TYPE) AS (x);
                    GRANT `roles/bigquery.dataEditor` ON SCHEMA shared TO '{ana.id}'""")
    authorize(
        project, {"routine": {"projectId": project.id, "datasetId": "shared", "routineId": "peek"}}
    )
    ana.run(
        "CREATE OR REPLACE FUNCTION shared.peek(x ANY TYPE) AS ((SELECT MAX(email) FROM d.guests))"
    )
    with denied():
        ana.run("SELECT shared.peek(1)")


def test_other_members_jobs_and_results_are_closed(project, ana):
    job = project.run("FROM guests").job
    table = job["configuration"]["query"]["destinationTable"]
    with denied():
        ana.call("GET", f"jobs/{job['jobReference']['jobId']}")
    ana.grant("roles/bigquery.resourceViewer")
    for path in [
        f"queries/{job['jobReference']['jobId']}",
        "datasets/{datasetId}/tables/{tableId}/data".format(**table),
    ]:
        with denied():
            ana.call("GET", path)


def test_a_biglake_table_reads_as_its_connection(server, project, bucket, ana):
    bucket.blob("a.csv").upload_from_string("1\n2\n")
    connection = server.call(
        "POST",
        f"/v1/projects/{project.id}/locations/US/connections?connectionId=lake",
        {"cloudResource": {}},
    )
    options = f"OPTIONS (format = 'CSV', uris = ['gs://{bucket.name}/*.csv'])"
    project.run(f"""CREATE EXTERNAL TABLE plain (n INT64) {options};
                    CREATE EXTERNAL TABLE lake (n INT64) WITH CONNECTION `us.lake` {options};
                    GRANT `roles/bigquery.dataViewer` ON SCHEMA d TO '{ana.id}'""")
    with denied():
        project.run("FROM lake")
    policy = bucket.get_iam_policy()
    account = "serviceAccount:" + connection["cloudResource"]["serviceAccountId"]
    policy.bindings.append({"role": "roles/storage.objectViewer", "members": {account}})
    bucket.set_iam_policy(policy)
    assert ana.rows("FROM lake") == [(1,), (2,)]
    with denied():
        ana.run("FROM plain")


def test_a_perimeter_stops_callers_and_data_at_its_edge(start_server):
    server = start_server()
    inside, outside = Project(server), Project(server)
    inside.run("CREATE TABLE t AS SELECT 1 AS n")
    server.call("POST", "/v1/accessPolicies", {"title": "all", "parent": "organizations/1"})
    level = "accessPolicies/1/accessLevels/office"

    def office(subnet):
        return {"name": level, "basic": {"conditions": [{"ipSubnetworks": [subnet]}]}}

    server.call("POST", "/v1/accessPolicies/1/accessLevels", office("192.0.2.0/24"))
    number = server.call("GET", f"/v1/projects/{inside.id}")["projectNumber"]
    status = {
        "resources": [f"projects/{number}"],
        "restrictedServices": ["bigquery.googleapis.com"],
        "accessLevels": [level],
    }
    server.call(
        "POST", "/v1/accessPolicies/1/servicePerimeters", {"name": "vault", "status": status}
    )
    with pytest.raises(ApiError, match="no access level"):
        inside.run("FROM t")
    server.call("PATCH", f"/v1/{level}?updateMask=basic", office("127.0.0.0/8"))
    assert inside.rows("FROM t") == [(1,)]
    server.call("POST", f"/storage/v1/b?project={outside.id}", {"name": "beyond"})
    for leak in [
        lambda: outside.run(f"FROM {inside.id}.d.t"),
        lambda: inside.run(f"CREATE TABLE {outside.id}.d.t AS FROM t"),
        lambda: inside.job(
            {"copy": {"sourceTable": inside.table("t"), "destinationTable": outside.table("t")}}
        ),
        lambda: inside.job(
            {
                "extract": {
                    "sourceTable": inside.table("t"),
                    "destinationUris": ["gs://beyond/t.csv"],
                }
            }
        ),
    ]:
        with pytest.raises(ApiError, match="perimeter separates"):
            leak()


def test_daily_quotas(server, project, ana):
    ana.grant("roles/bigquery.dataViewer")

    def limit(quota, mebibytes):
        body = {
            "service": "bigquery.googleapis.com",
            "quotaId": quota,
            "quotaConfig": {"preferredValue": mebibytes},
        }
        server.call("POST", f"/v1/projects/{project.id}/locations/global/quotaPreferences", body)

    def spend(who):  # 10 MiB
        who.run("SELECT wing FROM guests", useQueryCache=False)

    spend(ana)
    limit("QueryUsagePerUserPerDay", 25)
    limit("QueryUsagePerDay", 35)
    with pytest.raises(ApiError, match="division by zero"):
        ana.run("SELECT 1 / nights FROM guests")
    spend(ana)
    with pytest.raises(ApiError, match="quotaExceeded.*PerUserPerDay"):
        spend(ana)
    spend(project)
    with pytest.raises(ApiError, match="quotaExceeded.*QueryUsagePerDay"):
        spend(project)
    assert ana.rows(COUNT) == [(3,)]
