"""Runs each folder of examples/ with real `bq` and `gcloud`, and checks what its README claims."""

import pytest
from support.google_tools import Shell
from support.project import Project
from support.server import ROOT, ApiError

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run_example(start_server, tmp_path):
    """Gives the project that an example has filled, and what the example printed."""

    def run(name):
        project = Project(start_server())
        shell = Shell(project.server, tmp_path, "--project", project.id)
        return project, shell.run(EXAMPLES / name / "run.sh")

    return run


def column_types(project, dataset, table):
    fields = project.call("GET", f"datasets/{dataset}/tables/{table}")["schema"]["fields"]
    return {field["name"]: field["type"] for field in fields}


def partitions(project, dataset, table):
    listing = f"{dataset}.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = '{table}'"
    return dict(project.rows(f"SELECT partition_id, total_rows FROM {listing}"))


def test_raw_layer(run_example):
    project, printed = run_example("raw-layer")
    expected = {"book_id": "INTEGER", "title": "STRING", "price": "FLOAT"}
    assert column_types(project, "library_raw", "books") == expected
    assert '" Overdue "' in printed
    assert '"OVERDUE"' in printed

    def load_loans(table, dataset="library_raw", card="STRING"):
        types = {"loan_id": "STRING", "card": card, "book_id": "STRING", "state": "STRING"}
        load = {
            "sourceUris": ["gs://library-exports/loans/*.csv"],
            "destinationTable": project.table(table, dataset),
            "schema": {"fields": [{"name": name, "type": kind} for name, kind in types.items()]},
            "skipLeadingRows": 1,
            "writeDisposition": "WRITE_TRUNCATE",
        }
        project.job({"load": load})

    load_loans("loans")
    counts = "COUNT(*), COUNT(DISTINCT loan_id), COUNT(DISTINCT state)"
    answer = project.run(f"SELECT {counts} FROM library_raw.loans")
    assert answer.rows == [(30_090, 30_000, 9)]
    assert answer.bytes_processed < 1 << 20
    assert answer.statistics["totalBytesBilled"] == str(10 << 20)

    with pytest.raises(ApiError) as failure:
        load_loans("typed", card="INT64")
    assert all(part in failure.value.message for part in ("lost card", "701", "card"))
    with pytest.raises(ApiError, match="404"):
        column_types(project, "library_raw", "typed")

    with pytest.raises(ApiError, match="location"):
        load_loans("far", dataset="d")
    project.run("CREATE TABLE d.far (book_id INT64)")
    with pytest.raises(ApiError, match="not found in location"):
        project.run("SELECT 1 FROM library_raw.books JOIN d.far USING (book_id)")


def test_partitions(run_example):
    project, printed = run_example("partitions")
    readings = 60 * 12 * 365
    assert f" {16 * readings} bytes" in printed
    assert f" {16 * readings * 30 // 365} bytes" in printed

    assert len(partitions(project, "buoys", "by_month")) == 12
    by_range = dict.fromkeys(["0", "15", "30", "45"], readings // 4)
    assert partitions(project, "buoys", "by_buoy") == by_range
    recent = "_PARTITIONDATE >= CURRENT_DATE() - 1"
    assert project.rows(f"SELECT COUNT(*) FROM buoys.arrivals WHERE {recent}") == [(60,)]
    with pytest.raises(ApiError, match="without a filter over column"):
        project.run("SELECT MAX(wave_metres) FROM buoys.by_buoy")

    one_buoy = "SELECT MAX(wave_metres) FROM buoys.{} WHERE buoy = 7"
    plain = project.run(one_buoy.format("by_month"))
    estimate = project.run(one_buoy.format("by_month_and_buoy"), dry_run=True)
    clustered = project.run(one_buoy.format("by_month_and_buoy"))
    assert clustered.rows == plain.rows
    assert estimate.bytes_processed == plain.bytes_processed > 2 * clustered.bytes_processed

    with pytest.raises(ApiError, match="bytesBilledLimitExceeded"):
        project.run("SELECT ERROR(STRING(taken_at)) FROM buoys.by_month", maximumBytesBilled=10**6)
    project.run("""CREATE EXTERNAL TABLE buoys.future (buoy INT64)
        OPTIONS (format = 'PARQUET', uris = ['gs://buoy-archive/2099-*.parquet'])""")
    with pytest.raises(ApiError, match="2099"):
        project.run("SELECT * FROM buoys.future")


def test_lake_to_warehouse(run_example):
    project, _ = run_example("lake-to-warehouse")

    def step(name):
        return project.run((EXAMPLES / "lake-to-warehouse" / name).read_text(), useQueryCache=False)

    types = column_types(project, "carrier", "lake")
    assert [types[key] for key in ("year", "month", "day")] == ["INTEGER"] * 3
    whole = project.run("SELECT COUNT(grams) FROM carrier.lake")
    one_day = project.run("SELECT COUNT(grams) FROM carrier.lake WHERE month = 11")
    assert (whole.rows, one_day.rows) == ([(45_000,)], [(15_000,)])
    assert one_day.bytes_processed * 2 < whole.bytes_processed

    with pytest.raises(ApiError) as failure:
        project.run("SELECT COUNT(*) FROM carrier.parcels WHERE depot = 'Cotmere'")
    assert failure.value.message.startswith(
        f"Cannot query over table '{project.id}.carrier.parcels' without a filter over column(s) "
        "'collected_at' that can be used for partition elimination"
    )

    report = step("4-report.sql")
    unaided = project.run("""SELECT depot, SUM(grams) / 1000 FROM carrier.parcels
        WHERE DATE(collected_at) = '2024-10-31' AND grams > 0 GROUP BY depot ORDER BY depot""")
    assert report.rows == unaided.rows
    assert report.bytes_processed * 100 < unaided.bytes_processed

    merge = step("2-late-parcels.sql")
    assert merge.statistics["totalPartitionsProcessed"] == "1"
    days = {"20241030": 15_001, "20241031": 15_000, "20241101": 15_000}
    assert partitions(project, "carrier", "parcels") == days

    changed = """SELECT parcel_id, p.state
        FROM carrier.parcels AS p JOIN carrier.lake USING (parcel_id)
        WHERE p.collected_at >= '2024-01-01' AND p.state != lake.state"""
    assert project.rows(changed) == [("1030-00007", "damaged")]

    inspector = project.server.cli("token", "--as=user:inspector@example.com").stdout.strip()
    returns = "SELECT * FROM inspection.returns WHERE day = '2024-10-31'"
    assert len(project.rows(returns, token=inspector)) == 4
    with pytest.raises(ApiError, match="accessDenied"):
        project.run((EXAMPLES / "lake-to-warehouse/4-report.sql").read_text(), token=inspector)

    project.server.call("PUT", "/storage/v1/b/carrier-lake/iam", {"bindings": []})
    with pytest.raises(ApiError, match="accessDenied"):
        project.run("SELECT MAX(grams) FROM carrier.lake")


def test_governance(run_example):
    _, printed = run_example("governance")
    steps = [step.partition("\n") for step in printed.split("\n== ")[1:]]
    shown = {title: " ".join(text.split()) for title, _, text in steps}
    for title, text in {
        "The nurse reads the table": "asker east,XXXXX@example.org,25,nurse@example.com east,",
        "The inspector reads the totals": "east,65 west,90",
        "The inspector reads the table": "Access Denied",
        "The owner reads the contacts": "policy tag",
        "Why the nurse may read": "group:staff@example.com has organizations/1/roles/asker",
        "The nurse reads the rota table": "east,Monday",
        "The nurse reads its file": "PERMISSION_DENIED",
        "The nurse reads the secret": "PERMISSION_DENIED",
        "The nurse reads it as the pager": "wake-the-west-ward",
        "The inspector searches for a column": "tables/wards",
        "The owner searches for a tag": "tables/wards",
        "Where the nurse has a role": "dataPolicies/blur",
        "The inspector's calls": "InsertJob Access Denied",
        "The refusals in the sink": "refused inspector@example.com",
        "The owner reads inside the perimeter": "east,Monday",
        "The owner copies out of it": "perimeter separates",
    }.items():
        assert text in shown[title], title
    assert "west" not in shown["The nurse reads the table"]
    assert "visits" not in shown["The inspector searches for a column"]
    assert "wren@" not in "".join(shown.values())
