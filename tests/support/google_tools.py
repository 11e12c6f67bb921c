"""Google's clients, started only in the environment that `tarn env` prints."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.server import TARN


def tarn_env(server, *flags):
    """The variables of `tarn env`, with None for those to unset."""
    return json.loads(server.cli("env", "--json", *flags).stdout)


def enter_tarn_env(server, monkeypatch, *flags):
    """Points the libraries in this process at `server`."""
    for name, value in tarn_env(server, *flags).items():
        if value is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, value)


class Shell:
    """Runs commands in `folder`, as after `eval "$(tarn env FLAGS)"`."""

    def __init__(self, server, folder, *flags):
        self.folder = folder
        path = os.pathsep.join([str(TARN.parent), str(Path(sys.executable).parent), os.defpath])
        own = {"PATH": path, "HOME": str(folder), "TARN_DATA_DIR": server.data_dir}
        given = {name: value for name, value in tarn_env(server, *flags).items() if value}
        self.environment = own | given | {"CLOUDSDK_PYTHON": sys.executable}

    def attempt(self, *command):
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            timeout=600,
        )

    def run(self, *command):
        """The standard output of a command that must succeed."""
        done = self.attempt(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
