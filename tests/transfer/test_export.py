"""Extract jobs and EXPORT DATA, read back by pyarrow, fastavro and a load."""

import datetime as dt
import gzip
import io
import json
from decimal import Decimal

import fastavro
import pyarrow.parquet as pq
import pytest
from support.server import ApiError

SCALARS = """
  -7 AS n, 0.1 AS x, TRUE AS ok, 'a,"b"\\nå' AS s, '' AS empty, b'\\xff' AS raw,
  NUMERIC '-1.28' AS price, BIGNUMERIC '1e-38' AS tiny, DATE '2031-05-06' AS day,
  TIME '07:08:09.5' AS t, DATETIME '2031-05-06 07:08:09' AS local,
  TIMESTAMP '2031-05-06 07:08:09.123456' AS stamp, JSON '{"a":[1]}' AS j,
  INTERVAL 3 DAY AS span, ST_GEOGPOINT(10, 60) AS place, CAST(NULL AS INT64) AS none"""
NESTED = "[STRUCT(1 AS a, ['x'] AS b)] AS parts"
STAMP = dt.datetime(2031, 5, 6, 7, 8, 9, 123456)


@pytest.fixture
def extract(project, bucket):
    def run(select, destination_format, **settings):
        project.run(f"CREATE OR REPLACE TABLE source AS SELECT {select}")
        job = {"sourceTable": project.table("source"), "destinationFormat": destination_format}
        project.job({"extract": job | {"destinationUris": [f"gs://{bucket.name}/out"]} | settings})
        return bucket.blob("out").download_as_bytes()

    return run


@pytest.mark.parametrize(
    ("file_format", "compression"),
    [("CSV", "GZIP"), ("NEWLINE_DELIMITED_JSON", "NONE"), ("PARQUET", "ZSTD"), ("AVRO", "SNAPPY")],
)
def test_every_type_loads_back(project, load, extract, file_format, compression):
    select = SCALARS + ("" if file_format == "CSV" else f", {NESTED}")
    if file_format != "AVRO":
        select += ", RANGE<DATE> '[2031-01-01, UNBOUNDED)' AS during"
    data = extract(select, file_format, compression=compression)
    schema = project.call("GET", "datasets/d/tables/source")["schema"]["fields"]
    assert load(data, schema, sourceFormat=file_format) == project.rows("SELECT * FROM source")


def test_csv_text(extract):
    select = "1 AS n, 'a|b' AS s, '' AS e, CAST(NULL AS DATE) AS d, TIMESTAMP '2031-05-06' AS stamp"
    assert (
        extract(select, "CSV", fieldDelimiter="|")
        == b'n|s|e|d|stamp\n1|"a|b"|""||2031-05-06 00:00:00 UTC\n'
    )
    assert (
        gzip.decompress(extract("1 AS n", "CSV", printHeader=False, compression="GZIP")) == b"1\n"
    )


def test_json_text(extract):
    data = extract(
        f"1 AS n, 0.5 AS x, CAST(NULL AS BOOL) AS none, {NESTED}", "NEWLINE_DELIMITED_JSON"
    )
    assert json.loads(data) == {"n": "1", "x": 0.5, "parts": [{"a": "1", "b": ["x"]}]}


def test_pyarrow_reads_the_parquet(extract):
    table = pq.read_table(io.BytesIO(extract(f"{SCALARS}, {NESTED}", "PARQUET")))
    expected = {"n": -7, "raw": b"\xff", "price": Decimal("-1.28"), "tiny": Decimal("1e-38")}
    expected |= {"stamp": STAMP, "j": '{"a":[1]}', "none": None, "parts": [{"a": 1, "b": ["x"]}]}
    assert table.select(list(expected)).to_pylist() == [expected]


@pytest.mark.parametrize(("logical", "day"), [(False, "2031-05-06"), (True, STAMP.date())])
def test_fastavro_reads_the_avro(extract, logical, day):
    data = extract(
        f"{SCALARS}, {NESTED}", "AVRO", compression="DEFLATE", useAvroLogicalTypes=logical
    )
    [row] = fastavro.reader(io.BytesIO(data))
    expected = {"n": -7, "x": 0.1, "price": Decimal("-1.28"), "tiny": Decimal("1e-38"), "day": day}
    expected |= {
        "stamp": STAMP.replace(tzinfo=dt.UTC),
        "none": None,
        "parts": [{"a": 1, "b": ["x"]}],
    }
    assert {name: row[name] for name in expected} == expected


def test_decimals_keep_their_declared_scale(project, bucket):
    project.run(
        "CREATE TABLE p (a NUMERIC(5, 2), b BIGNUMERIC(45, 11)); INSERT p VALUES (-1.25, -2.5)"
    )
    readers = {
        "AVRO": lambda data: list(fastavro.reader(data)),
        "PARQUET": lambda data: pq.read_table(data).to_pylist(),
    }
    for name, read in readers.items():
        job = {"sourceTable": project.table("p"), "destinationFormat": name}
        project.job({"extract": job | {"destinationUri": f"gs://{bucket.name}/p"}})
        [row] = read(io.BytesIO(bucket.blob("p").download_as_bytes()))
        assert [str(value) for value in row.values()] == ["-1.25", "-2.50000000000"]


def test_export_data(project, bucket):
    def export(options, query="SELECT n FROM UNNEST([2, 1]) AS n ORDER BY n"):
        return project.run(
            f"EXPORT DATA OPTIONS (uri = 'gs://{bucket.name}/e-*', {options}) AS {query}"
        )

    assert export("format = 'csv'").statistics["exportDataStatistics"] == {
        "fileCount": "1",
        "rowCount": "2",
    }
    with pytest.raises(ApiError, match="not empty"):
        export("format = 'CSV'")
    with pytest.raises(ApiError, match="nested schema"):
        export("format = 'CSV', overwrite = true", "SELECT [1] AS a")
    with pytest.raises(ApiError, match="division by zero"):
        export("format = 'CSV', overwrite = true", "SELECT 1 / n AS x FROM UNNEST([1, 0]) AS n")
    with pytest.raises(ApiError, match="compression"):
        export("format = 'AVRO', compression = 'GZIP'")
    assert [(b.name, b.download_as_text()) for b in bucket.list_blobs()] == [
        ("e-000000000000", "1\n2\n")
    ]
