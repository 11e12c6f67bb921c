"""Copies d.source by each of Beam's ways to read and to write. The argument is a bucket."""

import json
import os
import sys

import apache_beam as beam
from apache_beam.io import ReadFromBigQuery, WriteToBigQuery, fileio
from apache_beam.options.pipeline_options import PipelineOptions

BUCKET = sys.argv[1]
SCHEMA = "way:STRING,n:INTEGER,word:STRING,price:NUMERIC,seen:TIMESTAMP,day:DATE"
TABLE = os.environ["GOOGLE_CLOUD_PROJECT"] + ":d.source"
QUERY = "SELECT * FROM d.source WHERE n > 1"
DIRECT = ReadFromBigQuery.Method.DIRECT_READ
READS = {
    "avro": ReadFromBigQuery(table=TABLE),
    "json": ReadFromBigQuery(table=TABLE, use_json_exports=True),
    "query": ReadFromBigQuery(query=QUERY, use_standard_sql=True),
    "direct": ReadFromBigQuery(table=TABLE, method=DIRECT, row_restriction="n > 1"),
    "arrow": ReadFromBigQuery(table=TABLE, method=DIRECT, use_native_datetime=True),
    "direct query": ReadFromBigQuery(query=QUERY, use_standard_sql=True, method=DIRECT),
}


def as_text(row, way):
    beam.metrics.Metrics.counter("copies", "rows").inc()
    return {"way": way} | {name: None if cell is None else str(cell) for name, cell in row.items()}


with beam.Pipeline(options=PipelineOptions()) as pipeline:
    rows = [
        pipeline | f"Read {way}" >> read | f"Tag {way}" >> beam.Map(as_text, way)
        for way, read in READS.items()
    ] | beam.Flatten()
    rows | "Load" >> WriteToBigQuery("d.loaded", schema=SCHEMA)
    rows | "Load in parts" >> WriteToBigQuery(
        "d.copied",
        schema=SCHEMA,
        write_disposition="WRITE_TRUNCATE",
        max_file_size=300,
        max_partition_size=600,
    )
    rows | "Insert" >> WriteToBigQuery("d.inserted", schema=SCHEMA, method="STREAMING_INSERTS")
    rows | beam.Map(json.dumps) | beam.io.WriteToText(f"gs://{BUCKET}/rows", ".json.gz")

with beam.Pipeline(options=PipelineOptions()) as pipeline:
    (
        pipeline
        | beam.io.ReadFromText(f"gs://{BUCKET}/rows*")
        | "Way" >> beam.Map(lambda line: json.loads(line)["way"])
        | beam.combiners.Count.PerElement()
        | "Format" >> beam.MapTuple(lambda way, count: f"{way}={count}")
        | fileio.WriteToFiles(f"gs://{BUCKET}/counts/")
    )
    (
        pipeline
        | beam.Create([{"n": 1, "tags": ["a", "b"]}])
        | WriteToBigQuery(
            "d.from_avro",
            schema={
                "fields": [
                    {"name": "n", "type": "INTEGER"},
                    {"name": "tags", "type": "STRING", "mode": "REPEATED"},
                ]
            },
            temp_file_format="AVRO",
        )
    )
