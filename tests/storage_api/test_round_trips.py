"""Every type, at its edges, out of a table and back in through every format and API."""

import io
import json

import fastavro
import pyarrow as pa
import pytest
from google.cloud.bigquery_storage_v1 import types

SCALARS = {
    "BOOL": ["TRUE", "FALSE"],
    "INT64": ["-9223372036854775808", "9223372036854775807"],
    "FLOAT64": ["CAST('-inf' AS FLOAT64)", "CAST('nan' AS FLOAT64)", "5e-324", "0.1 + 0.2"],
    "NUMERIC": ["'-99999999999999999999999999999.999999999'", "'1e-9'"],
    "BIGNUMERIC": ["'-1e-38'", "'9.9e37'"],
    "STRING": ["''", "' a,\"b\"\\r\\n🏔 and more than twelve bytes '"],
    "BYTES": ["b''", "b'\\x00\\xff'"],
    "DATE": ["'0001-01-01'", "'9999-12-31'"],
    "TIME": ["'00:00:00'", "'23:59:59.999999'"],
    "DATETIME": ["'0001-01-01'", "'9999-12-31 23:59:59.999999'"],
    "TIMESTAMP": ["'0001-01-01'", "'1969-12-31 23:59:59.999999'", "'9999-12-31 23:59:59.999999'"],
    "INTERVAL": ["'-1-2 3 -4:5:6.000007'"],
    "JSON": ["JSON '{\"a\":[1,null]}'", "JSON '\"text\"'"],
    "GEOGRAPHY": ["ST_GEOGFROMTEXT('LINESTRING(1 2, 3 4)')"],
    "RANGE<DATE>": ["'[2031-05-06, UNBOUNDED)'"],
    "RANGE<DATETIME>": ["'[UNBOUNDED, 2031-05-06 07:08:09.5)'"],
    "RANGE<TIMESTAMP>": ["'[1969-01-01, 2031-05-06 07:08:09.5)'"],
}


def fill(project, nested=True, ranges=True):
    """Makes the table `source`, and an empty `copy` of it."""
    columns = ["id"]
    for number, (kind, values) in enumerate(SCALARS.items()):
        if ranges or not kind.startswith("RANGE"):
            cast = ", ".join(f"CAST({value} AS {kind})" for value in values)
            one = f"[{cast}][SAFE_OFFSET(id)]"
            columns.append(f"{one} AS c{number}")
            if nested:
                columns.append(f"[STRUCT({one} AS one, [{cast}] AS several)] AS n{number}")
    project.run(
        f"CREATE TABLE source AS SELECT {', '.join(columns)} FROM UNNEST(GENERATE_ARRAY(0, 4)) id"
    )
    project.run("CREATE TABLE copy LIKE source")


def assert_copied(project):
    copy, source = (
        project.rows(f"SELECT * FROM {name} ORDER BY id") for name in ("copy", "source")
    )
    assert len(source) == 5
    assert [list(map(repr, row)) for row in copy] == [list(map(repr, row)) for row in source]


def load(project, bucket, source_format):
    job = {"sourceUris": [f"gs://{bucket.name}/out"], "sourceFormat": source_format}
    job["schema"] = project.call("GET", "datasets/d/tables/source")["schema"]
    project.job({"load": job | {"destinationTable": project.table("copy")}})


def read_session(client, project, data_format):
    session = {
        "table": f"projects/{project.id}/datasets/d/tables/source",
        "data_format": data_format,
    }
    return client.create_read_session(parent=f"projects/{project.id}", read_session=session)


@pytest.mark.parametrize("file_format", ["CSV", "NEWLINE_DELIMITED_JSON", "PARQUET", "AVRO"])
def test_through_files(project, bucket, file_format):
    fill(project, nested=file_format != "CSV", ranges=file_format != "AVRO")
    job = {"sourceTable": project.table("source"), "destinationFormat": file_format}
    project.job({"extract": job | {"destinationUris": [f"gs://{bucket.name}/out"]}})
    load(project, bucket, file_format)
    assert_copied(project)


def test_through_pyarrow_and_the_write_api(project, read_client, write_client):
    fill(project)
    stream = read_session(read_client, project, "ARROW").streams[0].name
    [batch] = read_client.read_rows(stream).to_arrow().combine_chunks().to_batches()
    batch.validate(full=True)
    assert batch.schema.field("c3").type == pa.decimal128(38, 9)
    rows = {
        "writer_schema": {"serialized_schema": batch.schema.serialize().to_pybytes()},
        "rows": {"serialized_record_batch": batch.serialize().to_pybytes()},
    }
    target = f"projects/{project.id}/datasets/d/tables/copy/_default"
    [answer] = write_client.append_rows(
        iter([types.AppendRowsRequest(write_stream=target, arrow_rows=rows)])
    )
    assert answer.error.message == ""
    assert_copied(project)


def test_through_the_read_api_and_fastavro(project, read_client, bucket):
    fill(project)
    session = read_session(read_client, project, "AVRO")
    file = io.BytesIO()
    rows = read_client.read_rows(session.streams[0].name).rows()
    fastavro.writer(file, json.loads(session.avro_schema.schema), rows)
    bucket.blob("out").upload_from_string(file.getvalue())
    load(project, bucket, "AVRO")
    assert_copied(project)


def test_through_rest_pages_and_insert_all(project):
    fill(project)

    def plain(field, value):
        if field.get("mode") == "REPEATED":
            return [plain(field | {"mode": ""}, item["v"]) for item in value]
        if field["type"] == "RECORD":
            parts = zip(field["fields"], value["f"], strict=True)
            return {part["name"]: plain(part, cell["v"]) for part, cell in parts}
        if field["type"] == "RANGE" and value:
            bounds = [None if text == "UNBOUNDED" else text for text in value[1:-1].split(", ")]
            return {
                key: plain(field["rangeElementType"], text)
                for key, text in zip(("start", "end"), bounds, strict=True)
            }
        return f"{value}e-6" if field["type"] == "TIMESTAMP" and value else value

    record = project.call("GET", "datasets/d/tables/source")["schema"] | {"type": "RECORD"}
    page = project.call("GET", "datasets/d/tables/source/data?formatOptions.useInt64Timestamp=true")
    rows = [{"json": plain(record, row)} for row in page["rows"]]
    assert "insertErrors" not in project.call(
        "POST", "datasets/d/tables/copy/insertAll", {"rows": rows}
    )
    assert_copied(project)
