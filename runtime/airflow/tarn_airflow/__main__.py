"""Runs a Composer environment's Airflow: `python -m tarn_airflow [AIRFLOW_COMMAND...]`.

With a command, it is Airflow's own command line in that environment. Without, it is the parent of
Airflow's components, and ends as soon as any of them does.
"""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from importlib import metadata

import psutil
from tarn_host import FOLDER, SETTINGS, report

from tarn_airflow import configuration, web
from tarn_airflow.log_relay import start_relay

AIRFLOW = [sys.executable, "-m", "airflow"]


def start(component: str, command: list[str], descriptors: list[int]) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, pass_fds=descriptors
    )
    assert process.stdout
    start_relay(component, process.stdout)
    return process


def prepare_database() -> None:
    """Migrating takes seconds even when there is nothing to do, so its version is noted."""
    noted, version = FOLDER / "migrated", metadata.version("apache-airflow-core")
    if noted.exists() and noted.read_text() == version:
        return
    with contextlib.closing(sqlite3.connect(configuration.DATABASE)) as database:
        database.execute("PRAGMA journal_mode = WAL")  # several processes use it at once
    migration = subprocess.run([*AIRFLOW, "db", "migrate"], capture_output=True, text=True)
    if migration.returncode != 0:
        sys.exit(f"Airflow cannot prepare its database:\n{migration.stdout}{migration.stderr}")
    noted.write_text(version)


def start_components(
    tasks: socket.socket, public: socket.socket
) -> dict[str, subprocess.Popen[bytes]]:
    descriptors = [tasks.fileno(), public.fileno()]
    commands = {
        "web server": [sys.executable, "-m", "tarn_airflow.web", *map(str, descriptors)],
        # They would serve logs on every address of the machine.
        "scheduler": [*AIRFLOW, "scheduler", "--skip-serve-logs"],
        "triggerer": [*AIRFLOW, "triggerer", "--skip-serve-logs"],
        "DAG processor": [*AIRFLOW, "dag-processor"],
    }
    if not SETTINGS["triggerer"]:
        del commands["triggerer"]
    return {
        name: start(name, command, descriptors if name == "web server" else [])
        for name, command in commands.items()
    }


def is_healthy(port: int) -> bool:
    try:
        with urllib.request.urlopen(
            f"http://127.0.0.1:{port}{web.HEALTH_PATH}", timeout=2
        ) as reply:
            health = json.load(reply)
    except OSError:
        return False
    return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))


def end_descendants() -> None:
    """Tasks may leave the process group, which is all that the server ends."""
    descendants = psutil.Process().children(recursive=True)
    for how in (signal.SIGTERM, signal.SIGKILL):
        for process in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(how)
        _, descendants = psutil.wait_procs(descendants, timeout=3)


def supervise() -> None:
    tasks = socket.create_server(("127.0.0.1", 0))
    public = web.listen()
    tasks_port = tasks.getsockname()[1]
    os.environ["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = (
        f"http://127.0.0.1:{tasks_port}{web.TASKS_PATH}"
    )
    prepare_database()
    components = start_components(tasks, public)
    ready = False
    while True:
        for name, process in components.items():
            if process.poll() is not None:
                sys.exit(f"Airflow's {name} ended with status {process.returncode}")
        if not ready and (ready := is_healthy(tasks_port)):
            report({"port": public.getsockname()[1]})
        time.sleep(1)


def main() -> None:
    os.environ.update(configuration.variables())
    if len(sys.argv) > 1:
        os.execv(sys.executable, AIRFLOW + sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        supervise()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_descendants()


if __name__ == "__main__":
    main()
