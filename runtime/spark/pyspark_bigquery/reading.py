"""Reads a table, a view or a query's result through the Storage Read API, a stream to a task."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import grpc
import pyarrow
from google.cloud import bigquery_storage_v1 as storage
from google.cloud.bigquery_storage_v1.services.big_query_read import transports
from pyspark.sql.datasource import DataSourceReader, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from pyspark_bigquery.options import Options
from pyspark_bigquery.schemas import spark_schema


def read_client() -> storage.BigQueryReadClient:
    settings = [("grpc.max_receive_message_length", -1)]
    channel = grpc.insecure_channel(os.environ["TARN_GRPC_ENDPOINT"], settings)
    return storage.BigQueryReadClient(
        transport=transports.BigQueryReadGrpcTransport(channel=channel)
    )


def credentials() -> list[tuple[str, str]]:
    token = Path(os.environ["CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"]).read_text()
    return [("authorization", f"Bearer {token}")]


class Source:
    """The table that holds the rows. For a query, a view or an external table it is a result."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.options = Options(given, "query filter maxParallelism preferredMinParallelism")
        client = self.options.client()
        query = self.options.get("query")
        if not query and any(character.isspace() for character in self.options.target()):
            query = self.options.target()
        if not query:
            table = client.get_table(self.options.table_id())
            if table.table_type not in ("TABLE", "SNAPSHOT"):
                query = f"SELECT * FROM `{table.reference}`"
        if query:
            job = client.query(query)
            job.result(max_results=0)
            if job.destination is None:
                raise ValueError("The query must be one SELECT statement")
            table = client.get_table(job.destination)
        self.path: str = table.reference.to_bqstorage()
        self.schema = spark_schema(table.schema)


class Reader(DataSourceReader):  # type: ignore[misc]
    """It takes no filters from Spark, which would keep them for the DataFrame's later actions."""

    def __init__(self, source: Source, schema: StructType) -> None:
        self.source = source
        self.schema = to_arrow_schema(schema)

    def partitions(self) -> list[InputPartition]:
        options = self.source.options
        wanted = storage.types.ReadSession(
            table=self.source.path,
            data_format=storage.types.DataFormat.ARROW,
            read_options={
                "selected_fields": self.schema.names,
                "row_restriction": options.get("filter"),
            },
        )
        request = storage.types.CreateReadSessionRequest(
            parent=f"projects/{options.billing_project}",
            read_session=wanted,
            max_stream_count=int(options.get("maxParallelism") or 0),
            preferred_min_stream_count=int(options.get("preferredMinParallelism") or 0),
        )
        session = read_client().create_read_session(request, metadata=credentials())
        return [InputPartition(stream.name) for stream in session.streams]

    def read(self, partition: InputPartition | None) -> Iterator[pyarrow.RecordBatch]:
        if partition is None:  # there are no streams
            return
        for page in read_client().read_rows(partition.value, metadata=credentials()).rows().pages:
            batch = page.to_arrow()
            columns = {name.lower(): batch[name] for name in batch.schema.names}
            cast = [columns[field.name.lower()].cast(field.type) for field in self.schema]
            yield pyarrow.RecordBatch.from_arrays(cast, schema=self.schema)
