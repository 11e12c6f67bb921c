"""The job that this process is, and what the server is told of it."""

import threading
from typing import Any

from tarn_host import FOLDER, report

_lock = threading.Lock()
_report: dict[str, Any] = {}
# The result of each pipeline that the program has started.
results: list[Any] = []


class Refusal(Exception):
    """Something that Dataflow does and Tarn does not."""


def update(**changes: Any) -> None:
    with _lock:
        _report.update(changes)
        report(_report)


def is_draining() -> bool:
    return bool((FOLDER / "drain").exists())


def finish() -> None:
    """Waits for the pipelines that the program left running, and raises the last one's failure."""
    if not results:
        raise Refusal("The program ended without running a pipeline")
    for result in results:
        result.join()
    results[-1].wait_until_finish()
