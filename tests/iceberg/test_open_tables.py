"""The Iceberg REST catalogue, read by hand with fastavro and pyarrow, and by pyiceberg."""

import io
import json
import pickle
import shlex
import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.google_tools import Shell
from support.project import Project
from support.server import ROOT

ANA = "user:ana@example.com"
VIEWER = f'`roles/bigquery.dataViewer` ON TABLE d.t {{}} "{ANA}"'

EVERY_TYPE = """
CREATE TABLE t (
  n INT64 NOT NULL, ok BOOL, f FLOAT64, amount NUMERIC, price NUMERIC(6, 2), wide BIGNUMERIC(30, 4),
  s STRING, b BYTES, day DATE, hour TIME, civil DATETIME, moment TIMESTAMP, doc JSON,
  place GEOGRAPHY, stops ARRAY<STRUCT<name STRING, fares ARRAY<INT64>>>,
  owner STRUCT<id INT64 NOT NULL>);
INSERT t VALUES (1, TRUE, 0.5, -1.25, 9.99, 7.5, 'é', b'ab', '2024-02-29', '01:02:03.000004',
  '2024-02-29 05:00:00', '2024-02-29 05:00:00+02', JSON '{"a": 1}', ST_GEOGPOINT(1, 2),
  [('quay', [3, 4])], STRUCT(8));
INSERT t (n) VALUES (2)"""
FULL_ROW = {
    "n": 1,
    "ok": True,
    "f": 0.5,
    "amount": Decimal("-1.25"),
    "price": Decimal("9.99"),
    "wide": Decimal("7.5"),
    "s": "é",
    "b": b"ab",
    "day": date(2024, 2, 29),
    "hour": time(1, 2, 3, 4),
    "civil": datetime.fromisoformat("2024-02-29 05:00:00"),
    "moment": datetime(2024, 2, 29, 3, tzinfo=UTC),
    "doc": '{"a":1}',
    "place": "POINT(1 2)",
    "stops": [{"name": "quay", "fares": [3, 4]}],
    "owner": {"id": 8},
}
EVERY_ROW = [FULL_ROW, dict.fromkeys(FULL_ROW) | {"n": 2, "stops": []}]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def ask(project, path, method="GET", token=None):
    url = f"/iceberg/v1/{project.id}/{path}"
    status, _, text = project.server.request(method, url, None, bearer(token))
    return status, json.loads(text or "{}")


class Loaded:
    """The table `d.t` as one load gave it."""

    def __init__(self, project, token=None):
        status, reply = ask(project, "namespaces/d/tables/t", token=token)
        assert status == 200, reply
        self.server, self.metadata = project.server, reply["metadata"]
        self.url, self.token = reply["metadata-location"], reply["config"]["gcs.oauth2.token"]

    def fetch(self, url, headers=None):
        path = f"/storage/v1/b/_iceberg/o/{url.removeprefix('gs://_iceberg/')}?alt=media"
        status, _, body = self.server.request("GET", path, None, headers or bearer(self.token))
        return status, body

    def open(self, url):
        status, body = self.fetch(url)
        assert status == 200, body
        return io.BytesIO(body)

    def files(self):
        manifests = fastavro.reader(self.open(self.metadata["snapshots"][0]["manifest-list"]))
        return {
            entry["data_file"]["file_path"]: entry["data_file"]["record_count"]
            for manifest in manifests
            for entry in fastavro.reader(self.open(manifest["manifest_path"]))
        }

    def table(self):
        return pa.concat_tables(pq.read_table(self.open(url)) for url in self.files())


def tuples(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


def fill(project):
    project.run("""CREATE TABLE t PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 30000, 10000)) AS
        SELECT n, FORMAT('row %d', n) AS s FROM UNNEST(GENERATE_ARRAY(0, 29999)) AS n""")


def change(project):
    project.run("UPDATE t SET s = NULL WHERE n < 50; DELETE t WHERE n < 20000 AND MOD(n, 7) = 0")


@pytest.fixture
def ana(project):
    return project.server.cli("token", "--as", ANA).stdout.strip()


@pytest.fixture
def pyiceberg(project, tmp_path):
    """Evaluates Python in pyiceberg's own environment, which can reach only the test's server."""
    setup = f"source {shlex.quote(str(ROOT))}/tools/setup.sh && environment iceberg"
    prefix = subprocess.check_output(["bash", "-c", setup], text=True).strip()
    token = project.server.cli("token").stdout.strip()
    with subprocess.Popen(
        [f"{prefix}/bin/python", Path(__file__).with_name("reader.py")],
        env=Shell(project.server, tmp_path).environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:

        def evaluate(expression):
            pickle.dump(expression, reader.stdin)
            reader.stdin.flush()
            return pickle.load(reader.stdout)

        settings = {"uri": f"{project.server.url}/iceberg", "warehouse": project.id, "token": token}
        evaluate(f"(catalog := RestCatalog('tarn', **{settings!r})).name")
        yield evaluate


def test_pyiceberg_sees_the_rows_that_sql_sees(project, pyiceberg):
    fill(project)
    assert pyiceberg("catalog.list_namespaces()") == [("d",)]
    assert pyiceberg("catalog.list_tables('d')") == [("d", "t")]
    assert pyiceberg("catalog.table_exists('d.t'), catalog.table_exists('d.no')") == (True, False)
    assert pyiceberg("(table := catalog.load_table('d.t')).name()") == ("d", "t")
    change(project)
    assert pyiceberg("table.scan().to_arrow()").num_rows == 30000
    rows = project.rows("SELECT * FROM t ORDER BY n")
    assert tuples(pyiceberg("table.refresh().scan().to_arrow()")) == rows
    assert tuples(pyiceberg("table.scan('n = 51', ('s',)).to_arrow()")) == [("row 51",)]
    project.run("TRUNCATE TABLE t")
    assert pyiceberg("table.refresh().scan().to_arrow()").num_rows == 0


def test_pyiceberg_reads_every_type(project, pyiceberg):
    project.run(EVERY_TYPE)
    table = pyiceberg("catalog.load_table('d.t').scan().to_arrow()")
    assert table.sort_by("n").to_pylist() == EVERY_ROW


def test_files_hold_every_type_under_the_schemas_ids(project):
    project.run(EVERY_TYPE)
    loaded = Loaded(project)
    table = loaded.table()
    assert table.sort_by("n").to_pylist() == EVERY_ROW
    fields = loaded.metadata["schemas"][0]["fields"]
    ids = [int(field.metadata[b"PARQUET:field_id"]) for field in table.schema]
    assert ids == [field["id"] for field in fields]
    element = table.schema.field("stops").type.value_field
    assert int(element.metadata[b"PARQUET:field_id"]) == fields[-2]["type"]["element-id"]
    assert json.load(loaded.open(loaded.url)) == loaded.metadata


def test_only_live_rows_are_exported_and_unchanged_files_are_kept(project):
    fill(project)
    before = Loaded(project)
    assert Loaded(project).url == before.url
    change(project)
    after, rows = Loaded(project), project.rows("SELECT * FROM t ORDER BY n")
    assert tuples(after.table()) == rows
    assert sum(after.files().values()) == len(rows)
    assert len(before.files().keys() & after.files().keys()) == 1
    project.run("ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD COLUMN s INT64")
    assert tuples(Loaded(project).table()) == [(n, None) for n, _ in rows]


def test_a_table_appended_to_itself_has_each_row_twice(project):
    project.run("CREATE TABLE u AS SELECT 1 AS n")
    copy = {"sourceTable": project.table("u"), "destinationTable": project.table("t")}
    for count in (1, 2):
        project.job({"copy": copy | {"writeDisposition": "WRITE_APPEND"}})
        assert tuples(Loaded(project).table()) == [(1,)] * count


def test_ranges(project):
    project.run("CREATE TABLE t (n INT64)")
    loaded = Loaded(project)
    whole = loaded.open(loaded.url).read()
    answers = [
        loaded.fetch(loaded.url, bearer(loaded.token) | {"Range": f"bytes={asked}"})
        for asked in ("2-4", "5-", "-3", "x-y", "99999-")
    ]
    assert answers[:4] == [(206, whole[2:5]), (206, whole[5:]), (206, whole[-3:]), (200, whole)]
    assert answers[4][0] == 416


def test_access_is_checked_at_the_load_and_at_each_read(project, ana):
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    assert ask(project, "namespaces/d/tables/t", token=ana)[0] == 403
    assert not ask(project, "namespaces", token=ana)[1].get("namespaces")
    project.run("GRANT " + VIEWER.format("TO"))
    loaded = Loaded(project, ana)
    assert tuples(loaded.table()) == [(1,)]
    assert loaded.fetch(loaded.url, bearer(ana))[0] == 401
    assert ask(project, "namespaces/d/tables/t", token=loaded.token)[0] == 401
    project.run("REVOKE " + VIEWER.format("FROM"))
    assert loaded.fetch(loaded.url)[0] == 403


def test_a_row_policy_refuses(project, ana):
    project.run("CREATE TABLE t AS SELECT 1 AS n; GRANT " + VIEWER.format("TO"))
    loaded = Loaded(project, ana)
    project.run(f"CREATE ROW ACCESS POLICY few ON t GRANT TO ('{ANA}') FILTER USING (n > 1)")
    status, reply = ask(project, "namespaces/d/tables/t", token=ana)
    assert (status, reply["error"]["type"]) == (403, "ForbiddenException")
    assert loaded.fetch(loaded.url)[0] == 403


def test_a_token_opens_only_its_own_export(project):
    other = Project(project.server)
    for each in (project, other):
        each.run("CREATE TABLE t AS SELECT 1 AS n")
    loaded = Loaded(project)
    assert loaded.fetch(Loaded(other).url)[0] == 404
    project.run("CREATE OR REPLACE TABLE t AS SELECT 2 AS n")
    assert loaded.fetch(loaded.url)[0] == 404


def test_an_export_goes_an_hour_after_its_last_load(start_server):
    project = Project(start_server("--test-clock"))
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    loaded, folder = Loaded(project), Path(project.server.data_dir) / "tmp"
    assert len(list(folder.glob("tarn-export-*"))) == 4
    project.server.call("POST", "/tarn/v1/clock:advance", {"microseconds": 3601 * 10**6})
    assert loaded.fetch(loaded.url)[0] == 401
    assert list(folder.glob("tarn-export-*")) == []
    assert tuples(Loaded(project).table()) == [(1,)]


@pytest.mark.parametrize("kind", ["BIGNUMERIC", "INTERVAL", "RANGE<DATE>"])
def test_a_type_that_iceberg_lacks_is_named(project, kind):
    project.run(f"CREATE TABLE t (trip STRUCT<span {kind}>)")
    status, reply = ask(project, "namespaces/d/tables/t")
    assert status == 400
    assert f"column trip.span, of type {kind}" in reply["error"]["message"]


def test_listing_and_refusals(project):
    project.run("CREATE TABLE t (n INT64); CREATE VIEW v AS SELECT 1 AS n")
    assert ask(project, "namespaces") == (200, {"namespaces": [["d"]]})
    tables = ask(project, "namespaces/d/tables")[1]
    assert tables == {"identifiers": [{"namespace": ["d"], "name": "t"}]}
    heads = [ask(project, f"namespaces/d/tables/{name}", "HEAD")[0] for name in "tvx"]
    assert heads == [204, 404, 404]
    assert ask(project, "namespaces/d/tables/v")[0] == 400
    assert ask(project, "namespaces/d/tables/x")[1]["error"]["type"] == "NoSuchTableException"
    assert ask(project, "namespaces/x")[1]["error"]["type"] == "NoSuchNamespaceException"
    for method in ("POST", "DELETE"):
        status, reply = ask(project, "namespaces/d/tables/t", method)
        assert status == 403
        assert "read-only" in reply["error"]["message"]
