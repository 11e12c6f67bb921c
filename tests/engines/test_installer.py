"""`tarn engines`, with a stand-in for micromamba and a cache of the test's own."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.server import ROOT, TARN

INSTALLER = """#!/bin/sh
PATH=/usr/bin:/bin
echo run >> "$TARN_CACHE/../runs"
mkdir "$5" && cp "$7" "$5/given.yml" && echo Linking pyspark && sleep 0.3
[ ! -e "$TARN_CACHE/../broken" ] || { echo nothing provides pyspark >&2; exit 1; }
"""


@pytest.fixture
def engines(tmp_path):
    installer = tmp_path / "micromamba"
    installer.write_text(INSTALLER)
    installer.chmod(0o700)
    environment = {"PATH": str(tmp_path), "TARN_CACHE": str(tmp_path / "cache")}

    def run(*arguments):
        command = [TARN, "engines", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def test_install_list_and_remove(engines, tmp_path):
    installed = engines("install", "spark")
    prefix = Path(installed.stdout.strip())
    assert "Linking pyspark" in installed.stderr
    pinned = ROOT / "runtime/spark/environment.yml"
    assert (prefix / "given.yml").read_text() == pinned.read_text()
    assert str(prefix) in engines("list").stdout

    older, other = tmp_path / "cache/spark-0123456789", tmp_path / "cache/spark-scratchpad"
    older.mkdir()
    other.mkdir()
    assert "2 versions" in engines("remove", "spark").stderr
    assert [prefix.exists(), older.exists(), other.exists()] == [False, False, True]
    assert str(prefix) not in engines("list").stdout


def test_an_engine_is_installed_once(engines, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: engines("install", "spark"), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_failure_is_explained_and_leaves_nothing(engines, tmp_path):
    (tmp_path / "broken").touch()
    failed = engines("install", "spark")
    assert failed.returncode == 1
    assert "nothing provides pyspark" in failed.stderr.partition("Could not install spark")[2]
    assert not list(tmp_path.glob("cache/spark-*"))


def test_a_wrong_name_changes_nothing(engines, tmp_path):
    assert "There is no engine sprak" in engines("install", "spark", "sprak").stderr
    assert not (tmp_path / "runs").exists()


def test_no_installer(engines, tmp_path):
    (tmp_path / "micromamba").unlink()
    assert "needs micromamba, mamba or conda" in engines("install", "spark").stderr
