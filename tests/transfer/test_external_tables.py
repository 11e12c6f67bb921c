"""Tables over files in a bucket."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.server import ApiError


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, row_group_size=4)
    return out.getvalue()


@pytest.fixture
def define(project, bucket):
    def create(pattern, source_format, **settings):
        uris = [f"gs://{bucket.name}/{pattern}"]
        external = {"sourceUris": uris, "sourceFormat": source_format, "autodetect": True}
        table = {
            "tableReference": project.table("x"),
            "externalDataConfiguration": external | settings,
        }
        return project.call("POST", "datasets/d/tables", table)

    return create


def test_queries_follow_the_files(project, put, define):
    first = put("a.csv", "n,s\n1,a\n")
    define("*.csv", "CSV")
    assert project.rows("SELECT *, _FILE_NAME AS f FROM x") == [(1, "a", first)]
    put("a.csv", "n,s\n5,a\n")
    put("b.csv", "n,s\n2,b\n")
    answer = project.run("SELECT SUM(n) FROM x")
    assert (answer.rows, answer.bytes_processed) == ([(7,)], 16)


def test_a_wildcard_that_matches_nothing_fails_only_when_queried(project, put, define):
    define("later/*", "PARQUET")
    with pytest.raises(ApiError, match="Not found: URI"):
        project.rows("SELECT * FROM x")
    put("later/a", parquet(n=[1]))
    assert project.rows("SELECT * FROM x") == [(1,)]


def test_parquet_reads_and_counts_only_the_columns_used(project, put, define):
    put("a", parquet(n=[1, None] * 5, s=["ab", None] * 5))
    put("b", parquet(s=["c"], n=[0.5], added=[True]))
    define("*", "PARQUET")
    assert project.rows("SELECT SUM(n), COUNT(s), COUNT(added), COUNT(*) FROM x") == [
        (5.5, 6, 1, 11)
    ]
    assert project.run("SELECT n FROM x", dry_run=True).bytes_processed == 6 * 8
    assert project.run("SELECT s FROM x").bytes_processed == 5 * 4 + 3


def test_hive_keys_prune_files(project, put, bucket, define):
    put("h/year=2030/site=a%2Fb/f", b"no Parquet file, and never opened")
    put("h/year=2031/site=__HIVE_DEFAULT_PARTITION__/f", parquet(n=[1]))
    put("h/year=2031/site=c%2Fd/f", parquet(n=[2]))
    hive = {"sourceUriPrefix": f"gs://{bucket.name}/h", "requirePartitionFilter": True}
    table = define("h/*", "PARQUET", hivePartitioningOptions=hive)
    assert table["externalDataConfiguration"]["hivePartitioningOptions"]["fields"] == [
        "year",
        "site",
    ]
    assert project.rows("SELECT * FROM x WHERE year = 2031 ORDER BY n") == [
        (1, 2031, None),
        (2, 2031, "c/d"),
    ]
    with pytest.raises(ApiError, match="without a filter over column"):
        project.rows("SELECT * FROM x")
    with pytest.raises(ApiError, match="not in Parquet format.*year=2030"):
        project.rows("SELECT * FROM x WHERE site = 'a/b'")


def test_a_filter_on_the_file_name_prunes(project, put, define):
    good = put("a.json", '{"n": 1}\n')
    put("b.json", "broken")
    define("*", "NEWLINE_DELIMITED_JSON")
    assert project.rows(f"SELECT n FROM x WHERE _FILE_NAME = '{good}'") == [(1,)]


def test_bad_records_count_across_files(project, put, define):
    put("a", "1\nx\n")
    define(
        "*",
        "CSV",
        schema={"fields": [{"name": "n", "type": "INTEGER"}]},
        autodetect=False,
        maxBadRecords=1,
    )
    assert project.rows("SELECT n FROM x") == [(1,)]
    put("b", "y\n")
    with pytest.raises(ApiError, match="more than 1 bad records"):
        project.rows("SELECT n FROM x")
