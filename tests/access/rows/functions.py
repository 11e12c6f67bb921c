import io
import zipfile
from urllib.parse import urlsplit

from support.route_table import ANY_MEMBER, OWNER, PUBLIC, id_of

VIEWER, ADMIN = "cloudfunctions.viewer", "cloudfunctions.admin"


def source():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("index.js", "exports.main = (request, response) => response.end();")
    return archive.getvalue()


def rows(row):
    row = row.under("", location="us-central1", id="main")
    place = row.under("/v2/projects/{project}/locations/{location}")
    place("GET", "/runtimes", ANY_MEMBER)
    upload = place("POST", "/functions:generateUploadUrl", OWNER, {})
    name = urlsplit(upload["uploadUrl"]).path.rpartition("/")[2]
    row.under("", name=name)("PUT", "/_functions/uploads/{name}", PUBLIC, source())
    build = {
        "runtime": "nodejs22",
        "entryPoint": "main",
        "source": {"storageSource": upload["storageSource"]},
    }
    operation = place("POST", "/functions", OWNER, {"buildConfig": build}, "functionId=main")
    while not operation["done"]:
        operation = row.server.call("GET", f"/v2/{operation['name']}")
    place.under("", id=id_of({"name": operation["name"]}))("GET", "/operations/{id}", VIEWER)
    place("GET", "/functions", VIEWER)
    place("GET", "/functions/{id}", VIEWER)
    place("POST", "/functions/{id}:generateDownloadUrl", ADMIN, {})
    place("GET", "/functions/{id}:download", ADMIN)
    place("PATCH", "/functions/{id}", OWNER, {"description": "x"}, "updateMask=description")
    place.under("/functions").policy(ADMIN, ADMIN, ["GET"])

    neighbours = row.under("/v1/projects/{project}/locations")
    neighbours.under("/{location}/services").policy(ADMIN, ADMIN, ["GET"])
    for route in ("", "/{location}/functions", "/{location}/defaultServiceAccount"):
        neighbours("GET", route, ANY_MEMBER)
    for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        for rest in ("", "/{rest}"):
            row.under("/_functions/run/{project}/{location}/{id}", rest="a")(
                method, rest, "cloudfunctions.invoker"
            )
    place("DELETE", "/functions/{id}", ADMIN)
