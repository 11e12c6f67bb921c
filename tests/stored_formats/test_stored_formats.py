"""Every data directory in this folder, one for each format number, must open whole for ever.

When the format number rises, add the new one and leave the others as they are:
`PYTHONPATH=tests python tests/stored_formats/test_stored_formats.py format-N.tar.xz`
"""

import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from support.server import Server

FOLDER = Path(__file__).parent
ROOT = "/bigquery/v2/projects/kept"
CONTENTS = """
    CREATE SCHEMA d OPTIONS (description = 'from the fixture');
    CREATE TABLE d.small AS SELECT NUMERIC '1.5' AS n, BIGNUMERIC '2.25' AS b, JSON '{"a":[1]}' AS j,
        [STRUCT(DATE '2020-02-29' AS day, b'xy' AS raw)] AS nested, INTERVAL 3 DAY AS span,
        RANGE<DATE> '[2020-01-01, UNBOUNDED)' AS since, ST_GEOGPOINT(5, 60) AS place;
    CREATE TABLE d.large PARTITION BY RANGE_BUCKET(part, GENERATE_ARRAY(0, 2, 1)) CLUSTER BY word AS
        SELECT MOD(n, 2) AS part, REPEAT('w', MOD(n, 40)) AS word, DIV(n, 1000) AS n
        FROM UNNEST(GENERATE_ARRAY(1, 60000)) n;
    CREATE SNAPSHOT TABLE d.before CLONE d.large;
    DELETE d.large WHERE n = 7;
    ALTER TABLE d.large RENAME COLUMN n TO thousands;
    CREATE FUNCTION d.twice(x INT64) AS (2 * x);
    CREATE VIEW d.doubled AS SELECT d.twice(COUNT(*)) AS n FROM d.large;
    CREATE MATERIALIZED VIEW d.sums AS SELECT part, SUM(thousands) AS s FROM d.large GROUP BY 1;
    GRANT `roles/bigquery.dataViewer` ON SCHEMA d TO 'user:ana@example.com'
"""
OBJECTS = {"small": b"hello", "large": bytes(range(256)) * 2000}


def query(server, sql):
    reply = server.call("POST", f"{ROOT}/queries", {"query": sql, "timeoutMs": 100_000})
    return [[cell["v"] for cell in row["f"]] for row in reply.get("rows", [])]


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.tar.xz")), ids=lambda path: path.name)
def test_it_opens_whole(archive, tmp_path):
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    server = Server(tmp_path / "data")
    try:
        assert query(server, "SELECT FORMAT('%t', small) FROM d.small") == [
            [
                '(1.5, 2.25, {"a":[1]}, [(2020-02-29, xy)], 0-0 3 0:0:0, [2020-01-01, UNBOUNDED), POINT(5 60))'
            ]
        ]
        sums = "SELECT (FROM d.doubled), (SELECT SUM(s) FROM d.sums), SUM(n), SUM(LENGTH(word))"
        assert query(server, f"{sums} FROM d.before") == [
            ["118000", "1763060", "1770060", "1170000"]
        ]
        dataset = server.call("GET", f"{ROOT}/datasets/d")
        assert {"role": "READER", "userByEmail": "ana@example.com"} in dataset["access"]
        for name, content in OBJECTS.items():
            assert server.request("GET", f"/kept/{name}")[2] == content
    finally:
        server.stop()
    server.cli("check")


def record(archive):
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        server = Server(data)
        query(server, CONTENTS)
        server.call("POST", "/storage/v1/b?project=kept", {"name": "kept"})
        for name, content in OBJECTS.items():
            server.request("PUT", f"/kept/{name}", content)
        server.stop()
        (data / "signing-key").unlink()
        with tarfile.open(FOLDER / archive, "w:xz") as tar:
            tar.add(data, "data")


if __name__ == "__main__":
    record(sys.argv[1])
