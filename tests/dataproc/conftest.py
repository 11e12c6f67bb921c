import os
from pathlib import Path

import pytest
from support.dataproc import Dataproc
from support.project import Project


@pytest.fixture
def dataproc(start_server, tmp_path, monkeypatch):
    """On a server whose Spark is the shell scripts in `stand_in`, so a job's code is shell too."""
    monkeypatch.setenv("TARN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(Path(__file__).parent / "stand_in"), prepend=os.pathsep)
    return Dataproc(Project(start_server("--test-clock")))
