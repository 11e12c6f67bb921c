"""Passes on what Airflow's components print, as the structured lines that the server logs."""

import json
import re
import sys
import threading
from typing import IO

RECORD = re.compile(r"\S+Z \[(\w+) *\] (.*)")
# What an idle Airflow says every few seconds, and warnings about its own code.
NOISE = re.compile(
    r"\[info *\].*\[airflow\.(dag_processing|serialization|models\.dag\]|jobs\.triggerer)"
    r"|site-packages/airflow/\S+ DeprecationWarning"
)
writing = threading.Lock()


def relay(component: str, output: IO[bytes]) -> None:
    severity = "INFO"  # a line with no level continues the last record
    for raw in output:
        line = raw.decode(errors="replace").rstrip()
        if not line or NOISE.search(line):
            continue
        if record := RECORD.match(line):
            severity, line = record[1].upper(), record[2]
        entry = json.dumps({"severity": severity, "message": line, "component": component})
        with writing:
            sys.stdout.write(entry + "\n")


def start_relay(component: str, output: IO[bytes]) -> None:
    threading.Thread(target=relay, args=(component, output), daemon=True).start()
