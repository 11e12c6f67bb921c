import json
from urllib.parse import quote

import pytest
from support.server import ApiError

TABLE = "bigquery.googleapis.com/Table"


def ids(results, key="name"):
    return [result[key].rsplit("/")[-1] for result in results]


def search(site, query, token=None, scope=None):
    path = f"/v1/{scope or site.name}:searchAllResources?query={quote(query)}"
    return ids(site.call("GET", path, token=token).get("results", []))


def test_gcloud(site):
    site.run("CREATE TABLE lifts (n INT64) OPTIONS (labels = [('season', 'winter')])")
    site.grant("user:ana@example.com", "bigquery.dataViewer")
    site.make_bucket("dump")
    [found] = site.gcloud("asset", "search-all-resources", "--query=labels.season:winter")
    assert (found["name"], found["assetType"]) == (
        f"//bigquery.googleapis.com/{site.name}/datasets/d/tables/lifts",
        TABLE,
    )
    query = "--query=policy:ana@ policy.role.permissions:bigquery.tables.getData"
    [policy] = site.gcloud("asset", "search-all-iam-policies", query)
    assert [b["role"] for b in policy["policy"]["bindings"]] == ["roles/bigquery.dataViewer"]
    scope = f"--project={site.id}"
    [state] = site.gcloud(
        "asset",
        "get-history",
        scope,
        f"--asset-names={found['name']}",
        "--content-type=resource",
        "--start-time=-P1D",
    )
    assert state["asset"]["resource"]["data"]["schema"]["fields"][0]["name"] == "n"
    done = site.shell.attempt(
        "gcloud",
        "asset",
        "export",
        scope,
        "--content-type=resource",
        "--output-path=gs://dump/all",
        f"--asset-types={TABLE}",
    )
    operation = done.stderr.split("describe ")[1].split("]")[0]
    assert site.gcloud("asset", "operations", "describe", operation)["done"]
    assert [(a["name"], a["asset_type"]) for a in site.lines_in("dump")["all"]] == [
        (found["name"], TABLE)
    ]


def test_the_past(site):
    site.run("CREATE TABLE gone (n INT64); ALTER SCHEMA d SET OPTIONS (description = 'then')")
    then = site.now()
    site.run(
        "DROP TABLE gone; CREATE TABLE fresh (n INT64);"
        "ALTER SCHEMA d SET OPTIONS (description = 'now')"
    )
    path = f"/v1/{site.name}/assets?contentType=RESOURCE&assetTypes=bigquery.*"
    for time, table, description in ((f"&readTime={then}", "gone", "then"), ("", "fresh", "now")):
        assets = site.call("GET", path + time)["assets"]
        assert ids(assets) == ["d", table]
        assert assets[0]["resource"]["data"]["description"] == description
    name = quote(f"//bigquery.googleapis.com/{site.name}/datasets/d/tables/gone", safe="")
    history = (
        f"/v1/{site.name}:batchGetAssetsHistory?assetNames={name}&readTimeWindow.startTime={then}"
    )
    assert [state.get("deleted", False) for state in site.call("GET", history)["assets"]] == [
        False,
        True,
    ]
    # What has not changed since is still known once its log entry has gone.
    site.advance("401d")
    later = site.call("GET", "/v1/organizations/1/assets?assetTypes=.*Table")["assets"]
    site.make_bucket("marker")
    now = site.call("GET", f"/v1/{site.name}/assets?assetTypes=.*Bucket")["assets"][0]["updateTime"]
    assert ids(site.call("GET", f"{path}&readTime={now}")["assets"]) == ["d", *ids(later)]


def test_scopes_and_access(site):
    site.run("CREATE TABLE lifts (n INT64)")
    ana = site.member("ana", "cloudasset.viewer")
    assert search(site, "name:*lift* NOT location:EU", ana) == ["lifts"]
    assert search(site, "displayName=lifts", scope="organizations/1") == ["lifts"]
    for token, scope in ((ana, "organizations/1"), (site.member("bo", "bigquery.admin"), None)):
        with pytest.raises(ApiError, match="searchAllResources"):
            search(site, "", token, scope)
    with pytest.raises(ApiError, match="kmsKey"):
        search(site, "kmsKey:x")


def test_export_to_a_table(site):
    site.grant("user:ana@example.com", "viewer")
    target = {"dataset": f"{site.name}/datasets/d", "table": "assets"}

    def export(content, token=None, **more):
        body = {"contentType": content, "outputConfig": {"bigqueryDestination": target | more}}
        site.call("POST", f"/v1/{site.name}:exportAssets", body, token)

    export("IAM_POLICY")
    assert site.rows("""SELECT b.role FROM assets, UNNEST(iam_policy.bindings) AS b
                        WHERE 'user:ana@example.com' IN UNNEST(b.members)""") == [("roles/viewer",)]
    with pytest.raises(ApiError, match="Already Exists"):
        export("RESOURCE")
    with pytest.raises(ApiError, match="Access Denied"):
        export("RESOURCE", site.member("bo", "cloudasset.viewer"), force=True)
    export("RESOURCE", force=True)
    [(data,)] = site.rows("SELECT resource.data FROM assets WHERE asset_type LIKE '%/Dataset'")
    assert json.loads(data)["datasetReference"]["datasetId"] == "d"
