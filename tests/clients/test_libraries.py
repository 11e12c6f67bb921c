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
