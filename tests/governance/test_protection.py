"""Protected rows and columns stay protected, whichever way they are asked for."""

import pytest
from support.server import ApiError

NOW = "FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP()"


@pytest.fixture
def editor(project, guests, ana):
    project.run("""CREATE VIEW v AS FROM d.guests; CREATE TABLE FUNCTION f() AS FROM d.guests;
                   CREATE MATERIALIZED VIEW d.m AS
                   SELECT email, SUM(nights) AS nights FROM d.guests GROUP BY 1""")
    return ana.grant("roles/bigquery.dataEditor").grant("roles/storage.admin")


@pytest.fixture
def north_only(project, editor):
    project.run(
        f"CREATE ROW ACCESS POLICY north ON guests GRANT TO ('{editor.id}') "
        "FILTER USING (wing = 'north')"
    )
    return editor


@pytest.fixture
def tag(server, project, editor):
    """The policy tag on guests.email."""
    body = {"displayName": "private", "activatedPolicyTypes": ["FINE_GRAINED_ACCESS_CONTROL"]}
    taxonomy = server.call("POST", f"/v1/projects/{project.id}/locations/us/taxonomies", body)[
        "name"
    ]
    name = server.call("POST", f"/v1/{taxonomy}/policyTags", {"displayName": "contact"})["name"]
    schema = project.call("GET", "datasets/d/tables/guests")["schema"]
    schema["fields"][1]["policyTags"] = {"names": [name]}
    project.call("PATCH", "datasets/d/tables/guests", {"schema": schema})
    return name


def raw_reads(project, who, bucket):
    source = {"sourceTable": project.table("guests")}
    return [
        lambda: who.call("GET", "datasets/d/tables/guests/data"),
        lambda: who.call("GET", "datasets/d/tables/guests@0/data"),
        lambda: who.job({"copy": source | {"destinationTable": project.table("leak")}}),
        lambda: who.job(
            {
                "copy": {
                    "sourceTable": project.table("guests@0"),
                    "destinationTable": project.table("leak"),
                }
            }
        ),
        lambda: who.job(
            {"extract": source | {"destinationUris": [f"gs://{bucket.name}/leak.csv"]}}
        ),
        lambda: who.run("CREATE TABLE leak CLONE guests"),
        lambda: who.run("CREATE SNAPSHOT TABLE leak CLONE guests"),
        lambda: who.run("SELECT email FROM `guest*`"),
        lambda: who.run("UPDATE guests SET wing = email WHERE TRUE"),
        lambda: who.run("DELETE guests WHERE email LIKE 'k%'"),
    ]


def assert_denied(reads):
    for read in reads:
        with pytest.raises(ApiError, match="accessDenied"):
            read()


def test_a_row_policy_filters_every_query(project, north_only):
    for source in ["guests", "v", "f()", "m", "(SELECT email FROM guests GROUP BY 1)"]:
        assert north_only.rows(f"SELECT email FROM {source}") == [("ida@example.org",), ("odd",)]
    assert north_only.rows("SELECT COUNT(*), MIN(nights) FROM guests") == [(2, 3)]
    assert project.rows("FROM guests") == []  # the owner is no grantee


def test_a_hidden_row_raises_no_error(north_only):
    for condition in ["1 / nights > 0", "IF(wing = 'south', ERROR(email), TRUE)"]:
        answer = north_only.run(f"SELECT COUNT(*) FROM guests WHERE {condition}")
        assert answer.rows == [(2,)]
        assert "queryPlan" not in answer.statistics


def test_a_session_cannot_bend_a_policy(project, editor):
    project.run(f"""CREATE ROW ACCESS POLICY dated ON guests GRANT TO ('{editor.id}')
                    FILTER USING (EXTRACT(HOUR FROM TIMESTAMP_SECONDS(0)) = nights)""")
    assert editor.rows("SET @@time_zone = '+03'; SELECT wing FROM guests") == [("south",)]


def test_filtered_rows_have_no_other_way_out(project, north_only, bucket):
    others = [
        lambda: north_only.run(f"FROM guests {NOW}"),
        lambda: north_only.run("FROM APPENDS(TABLE guests)"),
        lambda: north_only.run("TRUNCATE TABLE guests"),
        lambda: north_only.run("DROP ALL ROW ACCESS POLICIES ON guests"),
    ]
    assert_denied(raw_reads(project, north_only, bucket) + others)
    north_only.run("ALTER TABLE guests RENAME TO renamed")
    assert north_only.rows("SELECT COUNT(*) FROM renamed") == [(2,)]
    assert_denied([lambda: north_only.call("GET", "datasets/d/tables/guests@0/data")])


def test_a_cached_result_outlives_no_change_of_policy(project, editor):
    wings = "SELECT DISTINCT wing FROM guests"
    assert [editor.run(wings).statistics["cacheHit"] for _ in range(2)] == [False, True]
    project.run(f"""CREATE ROW ACCESS POLICY north ON guests GRANT TO ('{editor.id}')
                    FILTER USING (wing = 'north')""")
    assert editor.rows(wings) == [("north",)]
    assert project.rows(wings) == []


def test_a_cached_result_outlives_no_grant_on_a_tag(editor, tag):
    editor.grant("roles/datacatalog.categoryFineGrainedReader", f"/v1/{tag}")
    assert editor.rows("SELECT MAX(email) FROM guests") == [("odd",)]
    editor.change(f"/v1/{tag}", lambda bindings: [])
    assert_denied([lambda: editor.run("SELECT MAX(email) FROM guests")])


BY_EMAIL = "SELECT email, SUM(nights) AS nights FROM guests GROUP BY 1"


def test_a_stored_view_does_not_answer_for_hidden_rows(project, editor):
    project.run("CALL BQ.REFRESH_MATERIALIZED_VIEW('d.m')")
    [use] = editor.run(BY_EMAIL).statistics["materializedViewStatistics"]["materializedView"]
    assert use["chosen"]
    project.run(f"""CREATE ROW ACCESS POLICY north ON guests GRANT TO ('{editor.id}')
                    FILTER USING (wing = 'north')""")
    assert editor.rows(BY_EMAIL) == [("ida@example.org", 3), ("odd", 5)]
    for read in ("datasets/d/tables/m/data", "datasets/d/tables/m@0/data"):
        with pytest.raises(ApiError):
            editor.call("GET", read)


def test_a_stored_view_does_not_answer_for_a_tagged_column(project, editor, tag):
    assert_denied([lambda: editor.run(BY_EMAIL)])


def test_metadata_shows_no_protected_value(project, editor, tag, member):
    reader = member("bo@example.com").grant("roles/bigquery.dataViewer")
    reader.grant("roles/datacatalog.categoryFineGrainedReader", f"/v1/{tag}")
    found = {"name": "p", "parameterType": {"type": "STRING"}, "parameterValue": {"value": "kit@"}}
    job = reader.run("FROM guests |> WHERE STARTS_WITH(email, @p)", queryParameters=[found]).job
    editor.grant("roles/bigquery.user")
    views = ["TABLES", "COLUMNS", "COLUMN_FIELD_PATHS", "PARTITIONS", "TABLE_OPTIONS", "VIEWS"]
    views = [f"d.INFORMATION_SCHEMA.{view}" for view in views]
    for view in [*views, "d.__TABLES__", "`region-us`.INFORMATION_SCHEMA.JOBS_BY_USER"]:
        assert "kit@" not in str(editor.run(f"FROM {view}").rows)
    result = job["configuration"]["query"]["destinationTable"]
    assert_denied(
        [
            lambda: editor.run("FROM `region-us`.INFORMATION_SCHEMA.JOBS"),
            lambda: editor.run("FROM `{datasetId}.{tableId}`".format(**result)),
        ]
    )


def test_a_copy_keeps_the_policies(project, north_only):
    project.run("""CREATE ROW ACCESS POLICY whole ON guests GRANT TO ('user:owner@tarn.localhost')
                   FILTER USING (TRUE); CREATE TABLE twin CLONE guests""")
    assert north_only.rows("SELECT COUNT(*) FROM twin") == [(2,)]
    project.run("DROP ROW ACCESS POLICY whole ON twin")
    with pytest.raises(ApiError, match="last row access policy"):
        project.run("DROP ROW ACCESS POLICY north ON twin")


def test_a_tagged_column_is_closed_even_to_the_owner(project, editor, tag, bucket):
    queries = [
        "FROM guests",
        "SELECT email FROM v",
        "SELECT email FROM f()",
        "SELECT email FROM m",
        f"SELECT email FROM guests {NOW}",
        "SELECT email FROM APPENDS(TABLE guests)",
        "SELECT 1 FROM guests WHERE email = 'odd'",
    ]
    for who in [project, editor]:
        assert_denied([lambda sql=sql, who=who: who.run(sql) for sql in queries])
        assert_denied(raw_reads(project, who, bucket))
        assert who.rows("SELECT SUM(nights) FROM v") == [(8,)]
    editor.grant("roles/datacatalog.categoryFineGrainedReader", f"/v1/{tag}")
    assert editor.rows("SELECT MAX(email) FROM v") == [("odd",)]


def test_an_editor_cannot_lift_a_tag(project, editor, tag):
    schema = project.call("GET", "datasets/d/tables/guests")["schema"]
    schema["fields"][1]["policyTags"] = {"names": []}
    assert_denied([lambda: editor.call("PATCH", "datasets/d/tables/guests", {"schema": schema})])
    editor.run("ALTER TABLE guests RENAME COLUMN email TO address")
    assert_denied([lambda: editor.run("SELECT address FROM guests")])
    editor.run("ALTER TABLE guests DROP COLUMN address; DROP TABLE guests")
    assert_denied([lambda: editor.call("GET", "datasets/d/tables/guests@0/data")])


@pytest.mark.parametrize(
    ("rule", "masked"),
    [
        ("EMAIL_MASK", "XXXXX@example.org"),
        ("FIRST_FOUR_CHARACTERS", "ida@XXXXX"),
        ("LAST_FOUR_CHARACTERS", "XXXXX.org"),
        ("DEFAULT_MASKING_VALUE", ""),
        ("ALWAYS_NULL", None),
    ],
)
def test_a_mask_comes_before_filters(server, project, editor, tag, bucket, rule, masked):
    body = {
        "dataPolicyId": "blur",
        "dataPolicyType": "DATA_MASKING_POLICY",
        "policyTag": tag,
        "dataMaskingPolicy": {"predefinedExpression": rule},
    }
    policy = server.call("POST", f"/v1/projects/{project.id}/locations/us/dataPolicies", body)[
        "name"
    ]
    editor.grant("roles/bigquerydatapolicy.maskedReader", f"/v1/{policy}")
    assert editor.rows("SELECT email FROM guests WHERE nights = 3") == [(masked,)]
    assert editor.rows("SELECT nights FROM m WHERE email = 'ida@example.org'") == []
    assert_denied(raw_reads(project, editor, bucket))
