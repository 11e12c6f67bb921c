"""The recipes of docs/clients.md, each in a process that only `tarn env` has set up."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.server import ROOT, TARN

NODE = Path(__file__).parent / "node"

DATA_FRAMES = """
import datetime, pandas
from google.cloud import bigquery
from google.cloud.bigquery import dbapi

client = bigquery.Client()
days = [datetime.date(2031, 1, 1), None]
frame = pandas.DataFrame({"name": ["wren", "tern"], "seen": [2, 5], "day": days})
client.load_table_from_dataframe(frame, "d.birds").result()
for rows in (client.query("SELECT * FROM d.birds").result(), client.list_rows("d.birds")):
    print(rows.to_dataframe().sort_values("seen").to_csv(index=False, header=False), end="")

cursor = dbapi.connect(client).cursor()
cursor.execute("SELECT name FROM d.birds WHERE seen > %(least)s", {"least": 3})
print(cursor.fetchone().name)
"""

PANDAS_GBQ = """
import google.auth, pandas, pandas_gbq

credentials, project = google.auth.default()
given = {"credentials": credentials, "project_id": project}
pandas_gbq.to_gbq(pandas.DataFrame({"n": [1, 2, 4]}), "d.numbers", progress_bar=False, **given)
print(pandas_gbq.read_gbq("SELECT n FROM d.numbers", progress_bar_type=None, **given).n.sum())
"""

IBIS = """
import datetime, ibis, pandas
from google.cloud import bigquery, bigquery_storage
from ibis import _

con = ibis.bigquery.connect(
    dataset_id="d", client=bigquery.Client(), storage_client=bigquery_storage.BigQueryReadClient()
)
days = [datetime.date(2031, month, 9) for month in (1, 1, 2)]
frame = pandas.DataFrame({"name": ["wren", "tern", "wren"], "seen": [2, 5, 4], "day": days})
birds = con.create_table("birds", frame)
con.insert("birds", frame.head(1))
open("sizes.csv", "w").write("name,grams\\nwren,9\\ntern,110\\n")
sizes = con.read_csv("sizes.csv")

totals = birds.group_by("name").agg(total=_.seen.sum(), months=_.day.truncate("M").nunique())
ranked = totals.join(sizes, "name").mutate(rank=ibis.row_number().over(order_by=_.total))
print(ranked.order_by("name").to_pandas().to_csv(index=False, header=False), end="")
letters = birds.select(letter=_.name.upper().split("R").unnest()).distinct().order_by("letter")
print(*letters.to_pyarrow()["letter"].to_pylist())
least = ibis.param("int64")
print(birds.filter(_.seen > least).count().execute(params={least: 2}))
print(con.sql("SELECT 6 * 7 AS answer").answer.sum().execute())

con.create_view("totals", totals)
print(*con.list_tables(), sum(len(batch) for batch in con.table("totals").to_pyarrow_batches()))
con.drop_view("totals")
con.drop_table("birds")
con.create_database("spare")
con.drop_database("spare")
print(len(con.list_tables()), *con.list_databases())
"""

USERS_TESTS = """
import pytest
from google.cloud import bigquery

@pytest.mark.parametrize("attempt", range(2))
def test_each_starts_empty(tarn, attempt):
    bigquery.Client().create_dataset("only_once")
    assert tarn.run("query", "--format=csv", "SELECT @@project_id AS p") == "p\\nshop\\n"
"""


def test_data_frames_and_the_db_api(shell):
    rows = ["wren,2,2031-01-01", "tern,5,"]
    assert shell.run(sys.executable, "-c", DATA_FRAMES).split() == [*rows, *rows, "tern"]


def test_pandas_gbq(shell):
    assert shell.run(sys.executable, "-c", PANDAS_GBQ).split() == ["7"]


def test_ibis(shell):
    assert shell.run(sys.executable, "-c", IBIS).splitlines() == [
        "tern,5,1,110,0",
        "wren,8,2,9,1",
        "EN N TE W",
        "2",
        "42",
        "birds totals 2",
        "0 d",
    ]


@pytest.fixture
def node_modules():
    """Google's Node clients, installed on first use into the cache of dependencies."""
    home = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    pins = hashlib.sha256((NODE / "package.json").read_bytes()).hexdigest()[:10]
    folder = Path(os.environ.get("TARN_CACHE", Path(home, "tarn")), f"node-clients-{pins}")
    if not (folder / ".complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(NODE / "package.json", folder)
        install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(install, cwd=folder, check=True)
        (folder / ".complete").touch()
    return folder / "node_modules"


def test_node(shell, node_modules, project):
    shell.environment["NODE_PATH"] = str(node_modules)
    moment = "1970-01-01T00:00:01.500Z"
    expected = {"totals": [["tern", 5, moment], ["wren", 4, moment]], "rows": 3}
    assert json.loads(shell.run("node", NODE / "round_trip.js")) == expected
    assert len(project.call("GET", "datasets")["datasets"]) == 1


def test_the_pytest_fixture(shell, tmp_path):
    (tmp_path / "test_shop.py").write_text(USERS_TESTS)
    settings = f"[pytest]\ntarn_program = {TARN}\ntarn_flags = --project=shop\n"
    (tmp_path / "pytest.ini").write_text(settings)
    shell.environment |= {"PYTHONPATH": str(ROOT / "contrib/pytest"), "TMPDIR": str(tmp_path)}
    assert "2 passed" in shell.run(sys.executable, "-B", "-m", "pytest", "-p", "pytest_tarn")
