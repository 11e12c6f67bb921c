"""Runs a Beam program as a Dataflow job: `python -m tarn_beam PROGRAM [ARGUMENT...]`."""

import json
import logging
import os
import sys
import traceback
import types
import warnings
from pathlib import Path


class StructuredFormatter(logging.Formatter):
    """One line of JSON for each record, which the server makes an entry of Cloud Logging."""

    def format(self, record: logging.LogRecord) -> str:
        levels = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
        severity = record.levelname if record.levelname in levels else "INFO"
        message = super().format(record)
        return json.dumps({"severity": severity, "message": message, "logger": record.name})


def is_not_about_beams_own_dofn(record: logging.LogRecord) -> bool:
    return "<class 'apache_beam." not in str(record.msg)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(StructuredFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    # The user did not choose the versions that these are about.
    warnings.filterwarnings("ignore", category=FutureWarning, module="google")
    logging.getLogger("apache_beam.transforms.core").addFilter(is_not_about_beams_own_dofn)
    # These narrate each of a local runner's steps, and each poll of a bucket.
    for name in ("apache_beam.runners", "apache_beam.io.gcp.gcsio"):
        logging.getLogger(name).setLevel(logging.WARNING)


def run_program(path: Path) -> None:
    """As `python PROGRAM` would. Its module stays `__main__`, where Beam's pickler looks."""
    program = types.ModuleType("__main__")
    program.__file__ = str(path)
    sys.modules["__main__"] = program
    sys.path.insert(0, str(path.resolve().parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(program))
    except SystemExit as request:
        if request.code:
            raise


def main() -> int:
    # conda-forge's C++ build of this protobuf crashes on the Storage Read API's messages.
    os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"
    start_logging()
    from tarn_beam import connectors, job, runner  # noqa: F401

    runner.take_over_pipelines()
    del sys.argv[0]
    try:
        run_program(Path(sys.argv[0]))
        job.finish()
    except BaseException as error:
        if not isinstance(error, job.Refusal | SystemExit):
            logging.exception("The program failed")
        job.update(error="".join(traceback.format_exception_only(error)).strip())
        return 1
    return 0


if __name__ == "__main__":
    this_module = sys.modules["__main__"]  # which must outlive its replacement
    if main() != 0:
        sys.stdout.flush()
        os._exit(1)  # a failed pipeline may leave threads that would never end
