from support.route_table import ANY_MEMBER, OWNER, id_of

FOLDER_VIEWER, FOLDER_ADMIN = "resourcemanager.folderViewer", "resourcemanager.folderAdmin"
ACCOUNT_ADMIN, ACCOUNT_USER = "iam.serviceAccountAdmin", "iam.serviceAccountUser"
CONTEXT_ADMIN = "accesscontextmanager.policyAdmin"
TAXONOMIST = "datacatalog.categoryAdmin"
PROJECT_VIEWER = "dataform.codeCreator"  # one of many that may get a project


def hierarchy(row):
    row("POST", "/v1/organizations:search", ANY_MEMBER, {})
    top = row.under("/v1/organizations/{id}", id="1")
    top("GET", "", "resourcemanager.organizationViewer")
    top("POST", ":getIamPolicy", "iam.securityReviewer")
    top(
        "POST", ":setIamPolicy", "resourcemanager.organizationAdmin", {"policy": row.members.policy}
    )
    top("POST", ":testIamPermissions", ANY_MEMBER, {})

    body = {"displayName": "f", "parent": "organizations/1"}
    made = row("POST", "/v2/folders", "resourcemanager.folderCreator", body)
    row("GET", "/v1/operations/done", ANY_MEMBER)
    row.under("", subject=f"folders~{id_of(made)}")(
        "GET", "/v1/operations/{subject}.done", FOLDER_VIEWER
    )
    folders = row.under("/v2/folders", id=id_of(made))
    folders("GET", "", FOLDER_VIEWER)
    folders("GET", "/{id}", FOLDER_VIEWER)
    folders("PATCH", "/{id}", FOLDER_ADMIN, {"displayName": "g"})
    folders("POST", "/{id}:move", FOLDER_ADMIN, {"destinationParent": "organizations/1"})
    folders.policy("resourcemanager.folderIamAdmin", "resourcemanager.folderIamAdmin")
    folders("DELETE", "/{id}", FOLDER_ADMIN)

    projects = row.under("/v1/projects", id=row.project.id, service="bigquery.googleapis.com")
    projects("POST", "", "resourcemanager.projectCreator", {"projectId": "another-one"})
    projects("GET", "", ANY_MEMBER)
    projects("GET", "/{project}", PROJECT_VIEWER)
    projects("PUT", "/{id}", "owner", {"name": "renamed"})
    projects("DELETE", "/{id}", ANY_MEMBER, status=400)
    projects("POST", "/{id}:getAncestry", PROJECT_VIEWER)
    projects.policy("resourcemanager.projectIamAdmin", "resourcemanager.projectIamAdmin", ["POST"])
    projects("GET", "/{project}/billingInfo", PROJECT_VIEWER)
    services = projects.under("/{project}/services")
    services("GET", "", PROJECT_VIEWER)
    services("GET", "/{service}", PROJECT_VIEWER)
    services("POST", ":batchEnable", "editor", {})
    services("POST", "/{service}:enable", "editor", {})
    services("POST", "/{service}:disable", ANY_MEMBER, {}, status=400)


def accounts(row):
    made = row("POST", "", ACCOUNT_ADMIN, {"accountId": "robot"})
    row = row.under("", id=id_of(made), account=id_of(made))
    row("GET", "", ACCOUNT_USER)
    row("GET", "/{id}", ACCOUNT_USER)
    row("PATCH", "/{id}", ACCOUNT_ADMIN, {})
    row.policy(ACCOUNT_ADMIN, ACCOUNT_ADMIN)
    row("POST", "/{id}:generateAccessToken", "iam.serviceAccountTokenCreator", {})
    keys = row.under("/{account}/keys")
    keys = keys.under("", id=id_of(keys("POST", "", "iam.serviceAccountKeyAdmin", {})))
    for method, route in [("GET", ""), ("GET", "/{id}"), ("DELETE", "/{id}")]:
        keys(method, route, "iam.serviceAccountKeyAdmin")
    row("POST", "/{id}:disable", ACCOUNT_ADMIN)
    row("POST", "/{id}:enable", ACCOUNT_ADMIN)
    row("DELETE", "/{id}", ACCOUNT_ADMIN)


def roles_and_groups(row):
    row("GET", "/roles", ANY_MEMBER)
    row.under("", id="viewer")("GET", "/roles/{id}", ANY_MEMBER)
    row("POST", "/permissions:queryTestablePermissions", ANY_MEMBER, {})
    for home in ("/projects/{project}", "/organizations/{organization}"):
        row.under(f"{home}/roles", organization="1").resource(
            {"roleId": "custom", "role": {}}, "iam.roleAdmin", "iam.roleAdmin"
        )
    row.under("/groups").resource({"groupKey": {"id": "gone@x.test"}}, OWNER, OWNER)
    row.server.call("POST", "/v1/groups", {"groupKey": {"id": "team@x.test"}})
    assert "team@x.test" in map(id_of, row("GET", "/groups:search", OWNER)["groups"])
    row("GET", "/groups:lookup", OWNER, query="groupKey.id=team@x.test")
    members = row.under("/groups/{group}/memberships", group="team@x.test")
    members.resource({"preferredMemberKey": {"id": "gone@x.test"}}, OWNER, OWNER)
    row.server.call("POST", members.path(), {"preferredMemberKey": {"id": "ana@x.test"}})
    members("GET", ":lookup", OWNER, query="memberKey.id=ana@x.test")
    for name, belongs in [("ana", True), ("bo", False)]:
        query = f"query=member_key_id=='{name}@x.test'"
        reply = members("GET", ":checkTransitiveMembership", OWNER, query=query)
        assert reply == {"hasMembership": belongs}


def columns_and_connections(row):
    named = {"displayName": "x"}
    taxonomies = row.under("/taxonomies")
    taxonomies.resource(named, TAXONOMIST, TAXONOMIST)
    taxonomy = id_of(row.server.call("POST", taxonomies.path(), named))
    tags = taxonomies.under("/{taxonomy}/policyTags", taxonomy=taxonomy)
    tags.resource(named, TAXONOMIST, TAXONOMIST)
    mask = {
        "dataPolicyId": "blank",
        "dataPolicyType": "DATA_MASKING_POLICY",
        "policyTag": row.server.call("POST", tags.path(), named)["name"],
        "dataMaskingPolicy": {"predefinedExpression": "ALWAYS_NULL"},
    }
    masker = "bigquerydatapolicy.admin"
    row.under("/dataPolicies").resource(mask, masker, masker)
    user, admin = "bigquery.connectionUser", "bigquery.connectionAdmin"
    row.under("/connections").resource({"cloudResource": {}}, user, admin, (user, admin))


def perimeters(row):
    row("POST", "", CONTEXT_ADMIN, {"title": "all", "parent": "organizations/1"})
    row("GET", "", CONTEXT_ADMIN)
    row("GET", "/{id}", CONTEXT_ADMIN)
    level = {"name": "office", "basic": {"conditions": [{"ipSubnetworks": ["192.0.2.0/24"]}]}}
    row.under("/{policy}/accessLevels").resource(level, CONTEXT_ADMIN, CONTEXT_ADMIN)
    perimeter = {"name": "vault", "status": {}}
    row.under("/{policy}/servicePerimeters").resource(perimeter, CONTEXT_ADMIN, CONTEXT_ADMIN)
    row("DELETE", "/{id}", CONTEXT_ADMIN)


def rows(row):
    hierarchy(row)
    accounts(row.under("/v1/projects/{project}/serviceAccounts"))
    roles_and_groups(row.under("/v1"))
    columns_and_connections(row.under("/v1/projects/{project}/locations/{location}"))
    perimeters(row.under("/v1/accessPolicies", id="1", policy="1"))
    quota = {
        "service": "bigquery.googleapis.com",
        "quotaId": "QueryUsagePerDay",
        "quotaConfig": {"preferredValue": -1},
    }
    row.under("/v1/projects/{project}/locations/global/quotaPreferences").resource(
        quota, "cloudquotas.admin", "cloudquotas.admin"
    )
    question = {"member": "user:ana@x.test", "resource": f"projects/{row.project.id}"}
    row("POST", "/tarn/v1/access:explain", "resourcemanager.projectIamAdmin", question)
