"""The data source `format("bigquery")`, over Tarn's tables.

Spark imports this in every application to see what it offers, so Google's clients, which are slow
to load, are imported only when a table is used.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceWriter
from pyspark.sql.types import StructType

if TYPE_CHECKING:
    from pyspark_bigquery.reading import Source


class DefaultSource(DataSource):  # type: ignore[misc]
    @classmethod
    def name(cls) -> str:
        return "bigquery"

    @cached_property
    def source(self) -> "Source":
        """Spark keeps this with the data source, so a query runs once."""
        from pyspark_bigquery.reading import Source

        return Source(self.options)

    def schema(self) -> StructType:
        return self.source.schema

    def reader(self, schema: StructType) -> DataSourceReader:
        from pyspark_bigquery.reading import Reader

        return Reader(self.source, schema)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceWriter:
        from pyspark_bigquery.writing import Writer

        return Writer(self.options, schema, overwrite)
