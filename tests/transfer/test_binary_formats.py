"""Parquet, ORC and Avro, written by pyarrow and fastavro."""

import datetime as dt
import io
from decimal import Decimal

import fastavro
import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

PARQUET, AVRO = {"sourceFormat": "PARQUET"}, {"sourceFormat": "AVRO"}
MOMENT = dt.datetime(2031, 5, 6, 7, 8, 9, 123000)
STAMP = "2031-05-06 07:08:09.123000"


def parquet(columns, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def avro(fields, rows, codec="null"):
    out = io.BytesIO()
    members = [{"name": name, "type": kind} for name, kind in fields.items()]
    fastavro.writer(out, {"type": "record", "name": "Row", "fields": members}, rows, codec=codec)
    return out.getvalue()


@pytest.mark.parametrize(
    ("arrow_type", "given", "kind", "value"),
    [
        (pa.int8(), -3, "INTEGER", -3),
        (pa.uint32(), 2**32 - 1, "INTEGER", 2**32 - 1),
        (pa.uint64(), 2**63 - 1, "INTEGER", 2**63 - 1),
        (pa.float32(), 0.5, "FLOAT", 0.5),
        (pa.bool_(), True, "BOOLEAN", True),
        (pa.large_string(), "more than twelve bytes", "STRING", "more than twelve bytes"),
        (pa.string_view(), "more than twelve bytes", "STRING", "more than twelve bytes"),
        (pa.dictionary(pa.int8(), pa.string()), "é", "STRING", "é"),
        (pa.binary(2), b"\xff\x00", "BYTES", "/wA="),
        (pa.decimal128(7, 2), Decimal("-12.50"), "NUMERIC", "-12.5"),
        (pa.date32(), MOMENT.date(), "DATE", "2031-05-06"),
        (pa.time32("ms"), MOMENT.time(), "TIME", "07:08:09.123000"),
        (pa.timestamp("ms"), MOMENT, "TIMESTAMP", STAMP),
        (pa.timestamp("ns", "UTC"), MOMENT, "TIMESTAMP", STAMP),
        (pa.null(), None, "INTEGER", None),
        (pa.struct({"a": pa.int16()}), {"a": 1}, "(a:INTEGER)", (1,)),
        (pa.list_(pa.int32()), [1, None], "(list:[(element:INTEGER)])", ([(1,), (None,)],)),
        (
            pa.map_(pa.string(), pa.int8()),
            [("k", 1)],
            "(key_value:[(key:STRING!,value:INTEGER)])",
            ([("k", 1)],),
        ),
    ],
    ids=str,
)
def test_parquet_types(load, arrow_type, given, kind, value):
    assert load(parquet({"v": pa.array([given, None], arrow_type)}), **PARQUET) == [
        (value,),
        (None,),
    ]
    assert load.columns() == f"v:{kind}"


def test_parquet_lists_and_maps_as_arrays(load):
    pairs = pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8()))
    data = parquet({"l": [[1, 2], None], "ll": [[[1], []], []], "m": pairs})
    options = {"enableListInference": True, "mapTargetType": "ARRAY_OF_STRUCT"}
    rows = load(data, parquetOptions=options, **PARQUET)
    assert rows == [([1, 2], [([(1,)],), ([],)], [("k", 1)]), ([], [], [])]


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "lz4", "brotli"])
def test_parquet_codecs_and_int96(load, codec):
    data = parquet({"at": [MOMENT]}, compression=codec, use_deprecated_int96_timestamps=True)
    assert load(data, **PARQUET) == [(STAMP,)]


@pytest.mark.parametrize(
    ("targets", "kind", "value"),
    [
        ([], "NUMERIC", "0.123456789"),
        (["BIGNUMERIC", "NUMERIC"], "BIGNUMERIC", "0.123456789012"),
        (["NUMERIC", "STRING"], "STRING", "0.123456789012"),
    ],
)
def test_decimal_target_types(load, targets, kind, value):
    data = parquet({"v": pa.array([Decimal("0.123456789012")], pa.decimal128(20, 12))})
    assert load(data, decimalTargetTypes=targets, **PARQUET) == [(value,)]
    assert load.columns() == f"v:{kind}"


def test_a_schema_retypes_parquet(load):
    data = parquet({"at": [MOMENT], "n": [1], "j": ['{"a": 1}'], "dropped": [1]})
    schema = "n:FLOAT,at:DATETIME,j:JSON,absent:DATE"
    assert "dropped" in load.failure(data, schema, **PARQUET)
    rows = load(data, schema, ignoreUnknownValues=True, **PARQUET)
    assert rows == [(1.0, "2031-05-06T07:08:09.123000", '{"a":1}', None)]


@pytest.mark.parametrize(
    ("data", "schema", "message"),
    [
        (b"id\n1\n", None, "not in Parquet format"),
        (parquet({"v": pa.array([2**63], pa.uint64())}), None, "out of range for INT64"),
        (parquet({"v": pa.array([4_000_000], pa.date32())}), None, "out of range for DATE"),
        (parquet({"v": [1.5]}), "v:INTEGER", "Field v: The values are FLOAT64"),
        (parquet({"v": [b"\xff"]}), "v:STRING", "UTF-8"),
    ],
    ids=range(5),
)
def test_bad_parquet(load, data, schema, message):
    assert message in load.failure(data, schema, **PARQUET)


def test_dataframes(bigquery, project):
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", None], "at": [MOMENT] * 2, "l": [[1], []]})
    for _ in range(2):
        bigquery.load_table_from_dataframe(frame, "d.t").result()
    moment = MOMENT.isoformat()
    assert project.rows("SELECT * FROM t") == [(1, "a", moment, [1]), (2, None, moment, [])] * 2


def test_orc(load):
    out = io.BytesIO()
    columns = {"n": [1, None], "at": [MOMENT] * 2, "l": [["a"], []], "d": [Decimal("1.5")] * 2}
    pyarrow.orc.write_table(pa.table(columns), out, compression="zlib")
    rows = load(out.getvalue(), sourceFormat="ORC")
    assert rows == [(1, STAMP, ["a"], "1.5"), (None, STAMP, [], "1.5")]
    assert "not in ORC format" in load.failure(out.getvalue()[:-5], sourceFormat="ORC")


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_types(load, codec):
    pair = {
        "type": "record",
        "name": "Pair",
        "namespace": "x",
        "fields": [{"name": "a", "type": "float"}],
    }
    fields = {
        "n": "int",
        "s": ["string", "null"],
        "e": {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]},
        "f": {"type": "fixed", "name": "Two", "size": 2},
        "d": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        "p": pair,
        "ps": {"type": "array", "items": "x.Pair"},
        "m": {"type": "map", "values": "boolean"},
        "u": ["null", "long", "string"],
        "nothing": "null",
    }
    row = {"n": -1, "s": None, "e": "BLUE", "f": b"ab", "d": Decimal("-1.28"), "p": {"a": 0.5}}
    row |= {"ps": [{"a": 1.0}], "m": {"k": True}, "u": "x", "nothing": None}
    assert load(avro(fields, [row], codec), **AVRO) == [
        (-1, None, "BLUE", "YWI=", "-1.28", (0.5,), [(1.0,)], [("k", True)], (None, "x"))
    ]
    assert load.columns() == (
        "n:INTEGER!,s:STRING,e:STRING!,f:BYTES!,d:NUMERIC!,p:(a:FLOAT!)!,ps:[(a:FLOAT!)],"
        "m:[(key:STRING!,value:BOOLEAN!)],u:(long_value:INTEGER,string_value:STRING)"
    )


def test_avro_logical_types_need_their_flag(load):
    fields = {
        "day": {"type": "int", "logicalType": "date"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "local": {"type": "long", "logicalType": "local-timestamp-micros"},
    }
    data = avro(fields, [{"day": 1, "at": 1500, "local": 1}])
    assert load(data, **AVRO) == [(1, 1500, 1)]
    assert load(data, useAvroLogicalTypes=True, **AVRO) == [
        ("1970-01-02", "1970-01-01 00:00:01.500000", "1970-01-01T00:00:00.000001")
    ]


def test_bad_avro(load):
    assert "recursive" in load.failure(avro({"next": ["null", "Row"]}, []), **AVRO)
    assert "ends early" in load.failure(avro({"n": "long"}, [{"n": 1}])[:-1], **AVRO)
    assert "not in Avro format" in load.failure(b"{}", **AVRO)
