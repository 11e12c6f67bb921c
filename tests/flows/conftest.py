import hashlib
import sys
import time
from pathlib import Path

import pytest
from support.google_tools import Shell
from support.project import Project
from support.server import ROOT

# In place of an engine's Python: it does what the test wrote in the file that it is given.
STAND_IN = f"""#!{sys.executable}
import json, os, pathlib, sys, time
folder = pathlib.Path(os.environ["TARN_HOST_FOLDER"])
settings = json.loads((folder / "settings.json").read_text())
def report(**document):
    (folder / "report.json").write_text(json.dumps(document))
if sys.argv[3] == "tarn_beam":
    exec(pathlib.Path(sys.argv[4]).read_text())
elif sys.argv[4:]:
    print(*sys.argv[4:])
elif "BROKEN" in os.environ:
    sys.exit("it cannot start")
else:
    (folder / "pid").write_text(str(os.getpid()))
    report(port=8123)
    time.sleep(600)
"""


@pytest.fixture
def light(start_server, tmp_path, monkeypatch):
    """A project on a server whose Beam and Airflow are stand-ins."""
    for engine in ("beam", "airflow"):
        pins = (ROOT / "runtime" / engine / "environment.yml").read_bytes()
        prefix = tmp_path / "cache" / f"{engine}-{hashlib.sha256(pins).hexdigest()[:10]}"
        (prefix / "bin").mkdir(parents=True)
        (prefix / ".complete").touch()
        (prefix / "bin/python").write_text(STAND_IN)
        (prefix / "bin/python").chmod(0o755)
    monkeypatch.setenv("TARN_CACHE", str(tmp_path / "cache"))
    return Project(start_server("--test-clock"))


@pytest.fixture
def eventually():
    """Polls `read` until it gives `expected`."""

    def wait(read, expected=True, seconds=120):
        deadline = time.monotonic() + seconds
        while (found := read()) != expected and time.monotonic() < deadline:
            time.sleep(0.2)
        assert found == expected

    return wait


@pytest.fixture(scope="session")
def engine_shell():
    """Makes a Shell in which `tarn` finds an engine, which is installed if need be."""

    def make(project, folder, engine):
        prefix = project.server.cli("engines", "install", engine).stdout.strip()
        shell = Shell(project.server, folder, "--project", project.id)
        shell.environment["TARN_CACHE"] = str(Path(prefix).parent)
        return shell

    return make
