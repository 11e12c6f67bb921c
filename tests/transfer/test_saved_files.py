"""Files as people and spreadsheets save them, on a default server."""

import pytest

LINES = [
    "id,lake,depth,seen",
    "1,Ailsa,1204.5,2031-05-26",
    "2,Øvre,7.25,2031-01-02",
    "3,Brim,0.5,2031-12-31",
]
CLEAN = "\n".join(LINES) + "\n"
SCHEMA = "id:INTEGER,lake:STRING,depth:FLOAT,seen:DATE"
ROWS = [
    (1, "Ailsa", 1204.5, "2031-05-26"),
    (2, "Øvre", 7.25, "2031-01-02"),
    (3, "Brim", 0.5, "2031-12-31"),
]
SEMICOLONS = CLEAN.replace(",", ";")


def with_dates(*dates):
    return "\n".join(
        [LINES[0]] + [line[:-10] + d for line, d in zip(LINES[1:], dates, strict=True)]
    )


VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "blank rows": CLEAN.replace("\n2", "\n\n   \n2") + "\n\n",
    "title": "Lake survey\n\n" + CLEAN,
    "padded title": "Lake survey,,,\nExported,2031-06-01,,\n,,,\n" + CLEAN,
    "header in capitals with spaces": CLEAN.replace(LINES[0], "ID ,LAKE ,DEPTH ,SEEN "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1204", "1.204"),
    "thousands commas": CLEAN.replace("1204.5", '"1,204.5"'),
    "day first": with_dates("26/05/2031", "02/01/2031", "31/12/2031"),
    "month first": with_dates("5/26/2031", "1/2/2031", "12/31/2031"),
    "month names": with_dates("26 May 2031", "2-Jan-2031", '"December 31, 2031"'),
}


@pytest.mark.parametrize("schema", [None, SCHEMA])
@pytest.mark.parametrize("variant", VARIANTS)
def test_loads_as_the_clean_file_does(load, variant, schema):
    assert load(VARIANTS[variant], schema) == ROWS
    assert load.columns().lower() == SCHEMA.lower()


@pytest.mark.parametrize(
    ("data", "schema", "message"),
    [
        (with_dates("01/05/2031", "02/01/2031", "03/12/2031"), None, "set dateFormat"),
        (
            with_dates("26/05/2031", "02/01/2031", "12/31/2031"),
            SCHEMA,
            "disagree on whether the day",
        ),
        (CLEAN.encode("latin-1"), None, "set encoding"),
        (CLEAN.encode("utf-16"), SCHEMA, "set encoding"),
        (CLEAN + "Total,,1212.25,\n", None, "Line 5 looks like a row of totals"),
        (CLEAN.replace("\n1", "\n,,metres,\n1"), None, "Line 2 looks like a second header"),
        ('"1,204"\n7\n', "n:FLOAT", "do not show whether the decimal mark"),
        ('1.204\n"7,25"\n', "n:FLOAT", "disagree on whether the decimal mark"),
        ("1.000\n", "n:INTEGER", "Unable to parse '1.000'"),
    ],
)
def test_what_is_ambiguous_is_refused(load, data, schema, message):
    assert message in load.failure(data, schema)


def test_a_date_far_into_the_file_settles_the_order(load):
    load.run(f"01/02/2031,{'x' * 200}\n" * 30_000 + "13/02/2031,y\n", "d:DATE,s:STRING")
    assert load.project.rows("SELECT DISTINCT d FROM t ORDER BY d") == [
        ("2031-02-01",),
        ("2031-02-13",),
    ]


def test_columns_follow_their_names_unless_told_otherwise(load):
    text, schema = "b,a\nx,y\n", "a:STRING,b:STRING"
    assert load(text, schema, skipLeadingRows=1) == [("y", "x")]
    assert load(text, schema, skipLeadingRows=1, sourceColumnMatch="POSITION") == [("x", "y")]


def test_explicit_options_win(load):
    assert "only 1 columns" in load.failure(SEMICOLONS, SCHEMA, fieldDelimiter=",")
    assert "Line 1" in load.failure(CLEAN, SCHEMA, skipLeadingRows=0)
    assert "allowQuotedNewlines" in load.failure('"a\nb"\n', "s:STRING", allowQuotedNewlines=False)


def test_digits_that_a_number_would_lose_stay_text(load):
    rows = load('zip,long,list,n\n0150,123456789012345678901234,"1,2",4\n')
    assert rows == [("0150", "123456789012345678901234", "1,2", 4)]


def test_a_first_row_of_data_is_never_taken_for_a_title(load):
    assert len(load("a,1\nb,none\nc,3\nd,4\n")) == 4


def test_a_row_of_nulls_is_kept_under_a_schema(load):
    assert load("1,a\n,\n", "n:INTEGER,s:STRING") == [(1, "a"), (None, None)]


def test_the_job_shows_what_was_tolerated(load):
    job = load.run(SEMICOLONS)
    assert "delimiter" in " ".join(job._properties["statistics"]["tolerated"])
    assert "tolerated" not in load.run(CLEAN)._properties["statistics"]
