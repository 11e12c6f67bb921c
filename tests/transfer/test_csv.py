"""CSV by BigQuery's rules, on a strict server."""

import gzip

import pytest


@pytest.fixture
def load(strict_load):
    return strict_load


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("BOOLEAN", "Yes", True),
        ("BOOLEAN", "0", False),
        ("INTEGER", " -17 ", -17),
        ("FLOAT", "2.5e3", 2500.0),
        ("NUMERIC", "0.1234567895", "0.12345679"),
        ("BYTES", "dGFybg==", "dGFybg=="),
        ("STRING", "  Mixed Case ", "  Mixed Case "),
        ("STRING", '"say ""hi"", twice"', 'say "hi", twice'),
        ("STRING", '5" nail', '5" nail'),
        ("DATE", "2031-05-06", "2031-05-06"),
        ("TIME", "07:08:09.25", "07:08:09.250000"),
        ("DATETIME", "2031-05-06 07:08:09", "2031-05-06T07:08:09"),
        ("TIMESTAMP", "2031/05/06T07:08", "2031-05-06 07:08:00"),
        ("TIMESTAMP", "2031-05-06 07:08:09.5 -02:00", "2031-05-06 09:08:09.500000"),
        ("TIMESTAMP", "2031-05-06T07:08:09 UTC", "2031-05-06 07:08:09"),
        ("TIMESTAMP", "86400.25", "1970-01-02 00:00:00.250000"),
        ("TIMESTAMP", "2e12", "2033-05-18 03:33:20"),
        ("INTERVAL", "1-2 3 4:5:6", "1-2 3 4:5:6"),
        ("JSON", '"{""b"": 1, ""a"": []}"', '{"a":[],"b":1}'),
        ("GEOGRAPHY", "POINT(10 60)", "POINT(10 60)"),
    ],
)
def test_values(load, kind, text, value):
    assert load(f"1,{text}\n", f"id:INTEGER,v:{kind}") == [(1, value)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,a\nnone,b\n", "Line 2: Column 1 (id): Unable to parse 'none' as INT64"),
        (
            "1,a\r\n2\r\n",
            "Line 2: CSV table references column position 1, but line contains only 1",
        ),
        ("1,a,b\n", "Too many values in line. Found 3 column(s) when expecting 2"),
        ('1,"a\nb"\n', "set allowQuotedNewlines"),
        ('1,"a"b\n', "Data between close quote character"),
        ("1,a\0\n", "ASCII 0"),
        (",a\n", "Required column value for column id is missing"),
        ("id,name\n1,a\n", "Line 1: Column 1 (id)"),
        ("1;a\n", "line contains only 1 columns"),
    ],
)
def test_a_bad_record_fails_the_load_and_changes_nothing(load, text, message):
    schema = "id:INTEGER:REQUIRED,name:STRING"
    load("7,kept\n", schema)
    failure = load.failure(text, schema)
    assert "CSV processing encountered too many errors" in failure
    assert message in failure
    assert load.project.rows("SELECT * FROM t") == [(7, "kept")]


def test_line_numbers_hold_deep_in_a_file(load):
    text = "head\n" + '1,"two\nlines of text to fill the file"\n' * 60_000 + "x,y\n"
    failure = load.failure(text, "a:INTEGER,b:STRING", skipLeadingRows=1, allowQuotedNewlines=True)
    assert "Line 120002: " in failure


def test_max_bad_records(load):
    job = load.run("1\nx\n2\ny\n", "n:INTEGER", maxBadRecords=2)
    assert (job.output_rows, job.input_files, job.input_file_bytes, job.output_bytes) == (
        2,
        1,
        8,
        16,
    )
    assert ["Line 2" in job.errors[0]["message"], len(job.errors)] == [True, 2]
    assert "errors: 2; max bad: 1" in load.failure("1\nx\n2\ny\n", "n:INTEGER", maxBadRecords=1)


@pytest.mark.parametrize(
    ("data", "settings", "rows"),
    [
        ('1,\n,""\n\n', {}, [(1, None), (None, "")]),
        ("NA,\n1,NA\n", {"nullMarker": "NA"}, [(None, ""), (1, None)]),
        ("-,?\n", {"nullMarkers": ["-", "?"]}, [(None, None)]),
        ("1\n", {"allowJaggedRows": True}, [(1, None)]),
        ("1,a,b\n", {"ignoreUnknownValues": True}, [(1, "a")]),
        ('1,"a\r\nb"', {"allowQuotedNewlines": True}, [(1, "a\r\nb")]),
        ("1\ta,b\n", {"fieldDelimiter": "\\t"}, [(1, "a,b")]),
        ('1,"a\n', {"quote": ""}, [(1, '"a')]),
        ("1,'a,b'\n", {"quote": "'"}, [(1, "a,b")]),
        ("x\ny\n1,a\n", {"skipLeadingRows": 2}, [(1, "a")]),
        ("1,a\n", {"skipLeadingRows": 5}, []),
        ("S,n\na,1\n", {"skipLeadingRows": 1, "sourceColumnMatch": "NAME"}, [(1, "a")]),
        ("1,a\0\n", {"preserveAsciiControlCharacters": True}, [(1, "a\0")]),
        (b"1\xfe\xe5\n", {"encoding": "ISO-8859-1", "fieldDelimiter": "þ"}, [(1, "å")]),
        ("\ufeff1,å\n".encode("utf-16-le"), {"encoding": "UTF-16LE"}, [(1, "å")]),
        ("1,🏔\n".encode("utf-32-be"), {"encoding": "UTF-32BE"}, [(1, "🏔")]),
        (b"1,\xe5\n", {}, [(1, "\ufffd")]),
        (gzip.compress(b"1,a\n") + gzip.compress(b"2,b\n"), {}, [(1, "a"), (2, "b")]),
    ],
)
def test_options(load, data, settings, rows):
    assert load(data, "n:INTEGER,s:STRING", **settings) == rows


def test_formats_and_zone(load):
    rows = load(
        "06.05.2031,2031-05-06 12:00:00\n",
        "d:DATE,at:TIMESTAMP",
        dateFormat="DD.MM.YYYY",
        timeZone="Europe/Oslo",
    )
    assert rows == [("2031-05-06", "2031-05-06 10:00:00")]
    assert "set dateFormat" in load.failure("25/05/2031\n", "d:DATE")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fieldDelimiter": "ab"}, "single character"),
        ({"encoding": "EBCDIC"}, "encoding"),
        ({"timeZone": "Mars/Base"}, "timeZone"),
        ({"nullMarker": "a", "nullMarkers": ["b"]}, "cannot both be set"),
        ({"skipLeadingRows": -1}, "negative"),
        ({"sourceFormat": "DATASTORE_BACKUP"}, "does not implement"),
        ({"destinationEncryptionConfiguration": {"kmsKeyName": "k"}}, "does not implement"),
    ],
)
def test_settings_are_refused_rather_than_ignored(load, settings, message):
    assert message in load.failure("1\n", "n:INTEGER", **settings)


def test_a_cut_gzip_file_is_refused(load):
    assert "ends early" in load.failure(gzip.compress(b"1\n" * 999)[:-9], "n:INTEGER")


@pytest.mark.parametrize(
    ("text", "settings", "columns", "count"),
    [
        (
            "id,unit price,ok,day,at,t,note\n1,2,y,2031-05-06,2031-05-06 07:08,07:08:09,\n"
            "0,2.5,n,,2031-05-07,08:00:00,\n",
            {},
            "id:INTEGER,unit_price:FLOAT,ok:BOOLEAN,day:DATE,at:TIMESTAMP,t:TIME,note:STRING",
            2,
        ),
        ("a|1|0.5\n", {}, "string_field_0:STRING,int64_field_1:INTEGER,double_field_2:FLOAT", 1),
        ("lake\tland\nAil\tEire\n", {}, "string_field_0:STRING,string_field_1:STRING", 2),
        (
            "lake,land\nAil,Eire\n",
            {"skipLeadingRows": 1},
            "string_field_0:STRING,string_field_1:STRING",
            1,
        ),
        ("title\nn,s\n1,a\n", {"skipLeadingRows": 2}, "n:INTEGER,s:STRING", 1),
        ("num\n1\n", {"skipLeadingRows": 0}, "string_field_0:STRING", 2),
        ("zip\n0150\n", {}, "zip:INTEGER", 1),
        ("1st (m),é\n1,2\n", {"columnNameCharacterMap": "V1"}, "_1st__m_:INTEGER,_:INTEGER", 1),
    ],
)
def test_autodetect(load, text, settings, columns, count):
    assert len(load(text, **settings)) == count
    assert load.columns() == columns


def test_autodetect_sees_only_the_first_rows(load):
    assert "Line 602: Column 1 (id)" in load.failure("id\n" + "1\n" * 600 + "unknown\n")
