"""Python's logging, as the structured lines that the server puts in Cloud Logging."""

import json
import logging
import re
import traceback
import warnings
from typing import Any

RUNNER = re.compile(r"apache_beam/(runners/|pipeline\.py)|/tarn_beam/")


class StructuredFormatter(logging.Formatter):
    """One line of JSON for each record, which the server makes an entry of Cloud Logging."""

    def format(self, record: logging.LogRecord) -> str:
        levels = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
        severity = record.levelname if record.levelname in levels else "INFO"
        message = super().format(record)
        return json.dumps({"severity": severity, "message": message, "logger": record.name})

    def formatException(self, information: Any) -> str:
        """Without the hundred frames of the runner, among which the program's would be lost."""
        whole = traceback.TracebackException(*information)
        part: traceback.TracebackException | None = whole
        while part:
            part.stack[:] = [frame for frame in part.stack if not RUNNER.search(frame.filename)]
            part = part.__cause__ or part.__context__
        return "".join(whole.format()).rstrip()


def is_not_about_beams_own_dofn(record: logging.LogRecord) -> bool:
    return "<class 'apache_beam." not in str(record.msg)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(StructuredFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    # The user did not choose the versions that these are about.
    warnings.filterwarnings("ignore", category=FutureWarning, module="google")
    logging.getLogger("apache_beam.transforms.core").addFilter(is_not_about_beams_own_dofn)
    # These narrate each of a local runner's steps, and each poll of a bucket.
    for name in ("apache_beam.runners", "apache_beam.io.gcp.gcsio"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # It logs each exception that it goes on to raise.
    logging.getLogger("apache_beam.runners.common").setLevel(logging.CRITICAL)
