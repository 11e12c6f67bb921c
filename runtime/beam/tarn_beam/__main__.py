"""Runs a Beam program as a Dataflow job: `python -m tarn_beam PROGRAM [ARGUMENT...]`."""

import logging
import os
import sys
import traceback
import types
from pathlib import Path

from tarn_beam.logs import start_logging


def run_program(path: Path, program: types.ModuleType) -> None:
    """As `python PROGRAM` would."""
    program.__file__ = str(path)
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
    # Beam's pickler takes note of this module as it is imported.
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    from tarn_beam import connectors, job, runner  # noqa: F401

    logging.getLogger().setLevel(logging.INFO)
    runner.take_over_pipelines()
    del sys.argv[0]
    try:
        run_program(Path(sys.argv[0]), program)
        job.finish()
    except job.Refusal as refusal:
        job.update(error=str(refusal))
        return 1
    except BaseException as error:
        if not isinstance(error, SystemExit):
            logging.exception("The program failed")
        job.update(error="".join(traceback.format_exception_only(error)).strip())
        return 1
    return 0


if __name__ == "__main__":
    this_module = sys.modules["__main__"]  # which must outlive its replacement
    if main() != 0:
        sys.stdout.flush()
        os._exit(1)  # a failed pipeline may leave threads that would never end
