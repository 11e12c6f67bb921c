"""Types and deduplicates the Bronze crossings, and sets aside the rows that make no sense."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import apache_beam as beam
from apache_beam.io import BigQueryDisposition, ReadFromBigQuery, WriteToBigQuery
from apache_beam.options.pipeline_options import PipelineOptions


def parse_time(text: str) -> str:
    for layout in ("%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"):
        with suppress(ValueError):
            return datetime.strptime(text, layout).isoformat()
    raise ValueError(f"not a time: {text}")


def clean(row: dict[str, str]) -> Iterator[Any]:
    try:
        yield {
            "id": int(row["id"]),
            "route": row["route"].strip().lower(),
            "sailed": parse_time(row["sailed"]),
            "passengers": int(row["passengers"]) if row["passengers"] else None,
        }
    except ValueError as error:
        beam.metrics.Metrics.counter("crossings", "rejected").inc()
        yield beam.pvalue.TaggedOutput("rejected", {"raw": json.dumps(row), "why": str(error)})


def replace(table: str, schema: str) -> WriteToBigQuery:
    return WriteToBigQuery(
        table, schema=schema, write_disposition=BigQueryDisposition.WRITE_TRUNCATE
    )


with beam.Pipeline(options=PipelineOptions(save_main_session=True)) as pipeline:
    rows = (
        pipeline
        | "Read Bronze" >> ReadFromBigQuery(table="ferry_bronze.crossings")
        | "Clean" >> beam.FlatMap(clean).with_outputs("rejected", main="good")
    )
    (
        rows.good
        | "By id" >> beam.GroupBy(lambda row: row["id"])
        | "One of each" >> beam.MapTuple(lambda _, copies: next(iter(copies)))
        | "Write Silver"
        >> replace(
            "ferry_silver.crossings", "id:INTEGER,route:STRING,sailed:DATETIME,passengers:INTEGER"
        )
    )
    rows.rejected | "Write rejects" >> replace("ferry_silver.rejects", "raw:STRING,why:STRING")
