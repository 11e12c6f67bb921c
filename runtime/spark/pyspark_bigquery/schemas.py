"""BigQuery's types as Spark's, and back."""

from collections.abc import Iterable

from google.cloud.bigquery import SchemaField
from pyspark.sql import types

# Where several are read as one type of Spark's, the first is the one that it is written as.
PLAIN = {
    "INTEGER": types.LongType(),
    "FLOAT": types.DoubleType(),
    "BOOLEAN": types.BooleanType(),
    "STRING": types.StringType(),
    "BYTES": types.BinaryType(),
    "DATE": types.DateType(),
    "TIMESTAMP": types.TimestampType(),
    "DATETIME": types.TimestampNTZType(),
    "TIME": types.LongType(),
    "JSON": types.StringType(),
    "GEOGRAPHY": types.StringType(),
}
WRITTEN_AS = {type(spark): name for name, spark in reversed(PLAIN.items())} | {
    types.ByteType: "INTEGER",
    types.ShortType: "INTEGER",
    types.IntegerType: "INTEGER",
    types.FloatType: "FLOAT",
    types.NullType: "INTEGER",
}
MOST_DIGITS = 38
NUMERIC_SCALE = 9


def spark_schema(fields: Iterable[SchemaField]) -> types.StructType:
    return types.StructType([types.StructField(field.name, spark_type(field)) for field in fields])


def spark_type(field: SchemaField) -> types.DataType:
    element = element_type(field)
    return types.ArrayType(element) if field.mode == "REPEATED" else element


def element_type(field: SchemaField) -> types.DataType:
    kind = field.field_type
    if kind == "RECORD":
        return spark_schema(field.fields)
    if kind == "RANGE":
        bound = PLAIN[field.range_element_type.element_type]
        return types.StructType().add("start", bound).add("end", bound)
    if kind in ("NUMERIC", "BIGNUMERIC"):
        if field.precision and field.precision <= MOST_DIGITS:
            return types.DecimalType(field.precision, field.scale or 0)
        fits = kind == "NUMERIC"
        return types.DecimalType(MOST_DIGITS, NUMERIC_SCALE) if fits else types.StringType()
    if kind not in PLAIN:
        raise ValueError(
            f"Spark has no type for the {kind} column {field.name}; cast it in a query"
        )
    return PLAIN[kind]


def bigquery_field(name: str, kind: types.DataType, mode: str = "NULLABLE") -> SchemaField:
    if isinstance(kind, types.MapType):
        entry = types.StructType().add("key", kind.keyType).add("value", kind.valueType)
        kind = types.ArrayType(entry)
    if isinstance(kind, types.ArrayType) and mode != "REPEATED":
        return bigquery_field(name, kind.elementType, "REPEATED")
    if isinstance(kind, types.StructType):
        fields = [bigquery_field(field.name, field.dataType) for field in kind]
        return SchemaField(name, "RECORD", mode, fields=fields)
    if isinstance(kind, types.DecimalType):
        whole_digits = kind.precision - kind.scale
        if kind.scale <= NUMERIC_SCALE and whole_digits <= MOST_DIGITS - NUMERIC_SCALE:
            return SchemaField(name, "NUMERIC", mode)
        return SchemaField(name, "BIGNUMERIC", mode, precision=kind.precision, scale=kind.scale)
    if type(kind) not in WRITTEN_AS:
        raise ValueError(f"BigQuery has no type for {kind.simpleString()} in the column {name}")
    return SchemaField(name, WRITTEN_AS[type(kind)], mode)
