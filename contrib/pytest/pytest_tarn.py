"""The `tarn` fixture: a fresh server for each test, with Google's clients pointed at it."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Tarn:
    """A running server."""

    url: str
    program: str
    data_dir: Path

    def run(self, *arguments: str) -> str:
        """Runs a `tarn` command, such as `run("clock", "advance", "1d")`, and gives its output."""
        command = [self.program, *arguments, f"--data-dir={self.data_dir}"]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tarn_program", "the path of tarn", default="tarn")
    parser.addini("tarn_flags", "more flags for `tarn serve`", type="args", default=[])


@pytest.fixture  # type: ignore[untyped-decorator, unused-ignore]
def tarn(
    pytestconfig: pytest.Config,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> Iterator[Tarn]:
    """An empty server. Clients made during the test reach it, as after `tarn env`."""
    program, data_dir = pytestconfig.getini("tarn_program"), tmp_path_factory.mktemp("tarn")
    flags = ["--ephemeral", "--test-clock", "--port=0", "--grpc-port=0", f"--data-dir={data_dir}"]
    command = [program, "serve", *flags, *pytestconfig.getini("tarn_flags")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = process.stdout.readline() if process.stdout else ""
            if not banner:
                pytest.fail("tarn serve did not start; see its standard error", pytrace=False)
            server = Tarn(banner.split()[-1], program, data_dir)
            for name, value in json.loads(server.run("env", "--json")).items():
                if value is None:
                    monkeypatch.delenv(name, raising=False)
                else:
                    monkeypatch.setenv(name, value)
            yield server
        finally:
            process.terminate()
