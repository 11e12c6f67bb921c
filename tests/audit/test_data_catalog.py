import pytest
from support.server import ApiError

FIELDS = {
    "score": {"type": {"primitiveType": "DOUBLE"}, "isRequired": True},
    "tier": {"type": {"enumType": {"allowedValues": [{"displayName": "gold"}]}}},
}


@pytest.fixture
def entry(site):
    """The path of the entry of the table `guests`."""
    site.run("""CREATE TABLE guests (name STRING, home STRUCT<postcode STRING>)
                OPTIONS (description = 'Who stayed', labels = [('team', 'desk')]);
                CREATE VIEW d.names AS SELECT name FROM d.guests""")
    return (
        "/v1/"
        + site.call("GET", f"/v1/entries:lookup?sqlResource=bigquery.table.{site.id}.d.guests")[
            "name"
        ]
    )


@pytest.fixture
def template(site):
    path = f"/v1/{site.name}/locations/us/tagTemplates?tagTemplateId=quality"
    return site.call("POST", path, {"fields": FIELDS})["name"]


def search(site, query, token=None):
    body = {"scope": {"includeOrgIds": ["1"]}, "query": query}
    results = site.call("POST", "/v1/catalog:search", body, token).get("results", [])
    return " ".join(result["linkedResource"].rsplit("/")[-1] for result in results)


def tag(site, entry, template, token=None, score=4, **more):
    body = {"template": template, "fields": {"score": {"doubleValue": score}}} | more
    return site.call("POST", f"{entry}/tags", body, token)


def test_gcloud(site, entry):
    def catalog(*arguments):
        return site.gcloud("data-catalog", *arguments)

    catalog(
        "tag-templates",
        "create",
        "care",
        "--location=us",
        "--field=id=keeper,type=string,required=TRUE",
        "--field=id=level,type=enum(low|high)",
    )
    found = catalog(
        "entries", "lookup", f"//bigquery.googleapis.com/{site.name}/datasets/d/tables/guests"
    )
    assert found["schema"]["columns"][1]["subcolumns"][0]["column"] == "postcode"
    (site.folder / "tag.json").write_text('{"keeper": "Ida", "level": "high"}')
    where = [f"--entry={found['name']}", "--tag-template=care", "--tag-template-location=us"]
    catalog("tags", "create", *where, "--tag-file=tag.json", "--scope=name")
    [made] = catalog("tags", "list", where[0])
    assert (made["column"], made["fields"]["keeper"]["stringValue"]) == ("name", "Ida")
    [result] = catalog("search", "tag:care.level=high", f"--include-project-ids={site.id}")
    assert f"/v1/{result['relativeResourceName']}" == entry
    catalog("tag-templates", "delete", "care", "--location=us", "--force")
    assert site.call("GET", f"{entry}/tags") == {}


def test_search(site, entry, template):
    site.make_bucket("guest-photos")
    tag(site, entry, template)
    for query, expected in {
        "guest": "guest-photos guests",
        "type=table": "guests names",
        "type=view | type=bucket": "guest-photos names",
        "column:postcode": "guests",
        "column=name -description:stayed": "names",
        "label:team:desk": "guests",
        "label:other": "",
        "tag:quality": "guests",
        f"tag:{site.id}.quality.score>3": "guests",
        "tag:quality.score>4": "",
        "type=dataset createtime>2020-01-01": "d",
    }.items():
        assert search(site, query) == expected, query


def test_callers_see_only_what_they_may_get(site, entry, template):
    tag(site, entry, template)
    ana = site.member("ana")
    assert search(site, "", ana) == ""
    with pytest.raises(ApiError, match="Access Denied"):
        site.call("GET", entry, token=ana)
    site.run("GRANT `roles/bigquery.metadataViewer` ON TABLE d.guests TO 'user:ana@example.com'")
    assert (search(site, "", ana), search(site, "tag:quality", ana)) == ("guests", "")
    assert site.call("GET", f"{entry}/tags", token=ana) == {}
    site.grant("user:ana@example.com", "datacatalog.tagTemplateUser", template)
    assert search(site, "tag:quality", ana) == "guests"
    with pytest.raises(ApiError, match="updateTag"):
        tag(site, entry, template, ana, column="name")


def test_tags_follow_their_template_and_their_table(site, entry, template):
    made = tag(site, entry, template)
    gold = {"tier": {"enumValue": {"displayName": "gold"}}}
    for fault, more in {
        "Already Exists": {},
        "no column": {"column": "age"},
        "valid doubleValue": {"score": "high"},
        "required": {"fields": gold},
        "no field": {"fields": {"size": {"boolValue": True}}},
    }.items():
        with pytest.raises(ApiError, match=fault):
            tag(site, entry, template, **more)
    site.call("PATCH", f"/v1/{made['name']}", {"fields": made["fields"] | gold})
    assert search(site, "tag:quality.tier=gold") == "guests"
    with pytest.raises(ApiError, match="cannot be changed"):
        site.call("PATCH", f"/v1/{template}/fields/score", {"type": {"primitiveType": "BOOL"}})
    site.call("DELETE", f"/v1/{template}/fields/tier?force=true")
    assert list(site.call("GET", f"{entry}/tags")["tags"][0]["fields"]) == ["score"]
    site.run("DROP TABLE guests; CREATE TABLE guests (n INT64)")
    assert site.call("GET", f"{entry}/tags") == {}
