from support.route_table import ANY_MEMBER, PUBLIC

READER, LISTER = "storage.legacyObjectReader", "storage.objectViewer"
CREATOR, USER = "storage.objectCreator", "storage.objectUser"
DESCRIBER, BUCKET_OWNER = "storage.bucketViewer", "storage.legacyBucketOwner"
ADMIN = "storage.admin"


def objects(row):
    row.server.request("PUT", row.path("").rpartition("/b")[2] + "/n", b"x")
    row("GET", "/o", LISTER)
    item = row.under("/o/{object}", object="n", to_bucket=row.names["bucket"], to_object="copy")
    item("GET", "", READER)
    item("PATCH", "", "storage.legacyObjectOwner", {"contentType": "text/plain"})
    item("PUT", "", "storage.legacyObjectOwner", {"contentType": "text/plain"})
    item("GET", "/acl", ANY_MEMBER, status=400)
    item("POST", "/acl", ANY_MEMBER, {}, status=400)
    item("POST", "/compose", USER, {"sourceObjects": [{"name": "n"}]})
    item("POST", "/copyTo/b/{to_bucket}/o/{to_object}", USER, {})
    item("POST", "/rewriteTo/b/{to_bucket}/o/{to_object}", USER, {})
    item("POST", "/moveTo/o/{to_object}", USER, {})
    item.under("", object="copy")("DELETE", "", USER)


def buckets(row, name):
    in_project = f"project={row.project.id}"
    row("POST", "/b", ADMIN, {"name": name}, in_project)
    row("GET", "/b", DESCRIBER, query=in_project)
    bucket = row.under("/b/{bucket}", bucket=name, feature="defaultObjectAcl")
    bucket("GET", "", DESCRIBER)
    bucket("PATCH", "", BUCKET_OWNER, {"labels": {"a": "b"}})
    bucket("PUT", "", BUCKET_OWNER, {"name": name})
    bucket("GET", "/iam", BUCKET_OWNER)
    bucket("PUT", "/iam", BUCKET_OWNER, {"bindings": []})
    bucket("GET", "/iam/testPermissions", ANY_MEMBER)
    bucket("GET", "/storageLayout", DESCRIBER)
    for absent in ("managedFolders", "folders", "anywhereCaches", "notificationConfigs"):
        bucket("GET", f"/{absent}", DESCRIBER)
    for method in ("GET", "POST", "PUT"):
        bucket(method, "/{feature}", DESCRIBER, status=400)
    objects(bucket)
    bucket("DELETE", "", ADMIN)


def xml_and_media(row):
    project = {"x-goog-project-id": row.project.id}
    row("PUT", "/{bucket}", ADMIN, headers=project)
    row("PUT", "/{bucket}/{object}", CREATOR, b"x")
    row("GET", "/{bucket}", LISTER)
    row("OPTIONS", "/{bucket}", PUBLIC)
    row("OPTIONS", "/{bucket}/{object}", PUBLIC)
    row("POST", "/{bucket}/{object}", USER, query="uploads")
    row("GET", "/{bucket}", LISTER, query="uploads")
    for method in ("GET", "PUT", "POST", "DELETE"):
        row(method, "/{bucket}/{object}", CREATOR, query="uploadId=none", status=404)
    row("GET", "/{bucket}/{object}", READER)
    row("GET", "/download/storage/v1/b/{bucket}/o/{object}", READER, query="alt=media")
    row("DELETE", "/{bucket}/{object}", USER)
    row("POST", "/{bucket}/{object}", CREATOR, headers={"x-goog-resumable": "start"})
    upload = "/upload/storage/v1/b/{bucket}/o"
    row("POST", "/resumable" + upload, CREATOR, {"name": "n"}, "uploadType=resumable")
    row("POST", upload, CREATOR, b"x", "uploadType=media&name=n")
    row.server.request("DELETE", row.path("/{bucket}/n"))
    row("DELETE", "/{bucket}", ADMIN)


def hmac_keys(row, account):
    accounts = f"/v1/projects/{row.project.id}/serviceAccounts"
    email = row.server.call("POST", accounts, {"accountId": account})["email"]
    keys, admin = row.under("/projects/{project}/hmacKeys"), "storage.hmacKeyAdmin"
    made = keys("POST", "", admin, query=f"serviceAccountEmail={email}")
    keys("GET", "", admin)
    key = keys.under("/{id}", id=made["metadata"]["accessId"])
    key("GET", "", admin)
    key("PUT", "", admin, {"state": "INACTIVE"})
    key("DELETE", "", admin)


def batch(row):
    """Each call inside is checked as its own route is."""
    part = "--b\r\nContent-Type: application/http\r\n\r\nGET /storage/v1/b/x HTTP/1.1\r\n\r\n\r\n"
    mixed = {"Content-Type": "multipart/mixed; boundary=b"}
    row("POST", "/batch/storage/v1", ANY_MEMBER, f"{part}--b--\r\n".encode(), headers=mixed)


def rows(row):
    buckets(row.under("/storage/v1"), "prefixed")
    buckets(row, "plain")  # Node's client leaves the prefix out
    xml_and_media(row.under("", bucket="xml", object="n"))
    hmac_keys(row.under("/storage/v1"), "prefixed")
    hmac_keys(row, "unprefixed")
    batch(row)
