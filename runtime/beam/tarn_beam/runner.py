"""The runner of each pipeline that the program makes. Beam's own local runners do the work."""

import os
import threading
from collections.abc import Callable
from typing import Any

import apache_beam as beam
from apache_beam.internal import pickler
from apache_beam.io.gcp.pubsub import ReadFromPubSub, WriteToPubSub
from apache_beam.options.pipeline_options import (
    DirectOptions,
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    StandardOptions,
)
from apache_beam.pipeline import AppliedPTransform
from apache_beam.runners.common import DoFnSignature
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner, SwitchingDirectRunner
from apache_beam.runners.direct.sdf_direct_runner import (
    ProcessKeyedElementsViaKeyedWorkItemsOverride,
    SplittableParDoOverride,
)
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState
from tarn_host import FOLDER, SETTINGS

from tarn_beam import clock_source, job, summary
from tarn_beam.options import complete_options, labels_of

# What a program may ask for: "DataflowRunner" or "dataflow", in any letter case.
REPLACED_RUNNERS = ("dataflow", "direct", "switchingdirect", "testdataflow", "testdirect")
SECONDS_BETWEEN_METRICS = 2


class Result(PipelineResult):  # type: ignore[misc]
    """Follows a local runner's result as Dataflow's follows a job."""

    def __init__(self, run: Callable[[], PipelineResult]) -> None:
        super().__init__(PipelineState.RUNNING)
        self._failure: Exception | None = None
        self._ended = threading.Event()
        job.results.append(self)
        try:
            self._local = run()
        except Exception as error:
            self._end(PipelineState.FAILED, error)
            raise
        threading.Thread(target=self._await, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def _await(self) -> None:
        try:
            self._local.wait_until_finish()
            self._end(PipelineState.DRAINED if job.is_draining() else PipelineState.DONE)
        except Exception as error:
            self._end(PipelineState.FAILED, error)

    def _watch(self) -> None:
        while not self._ended.wait(SECONDS_BETWEEN_METRICS):
            self._report_metrics()

    def _report_metrics(self) -> None:
        job.update(metrics=summary.metric_updates(self.metrics()))

    def _end(self, state: str, failure: Exception | None = None) -> None:
        self._state, self._failure = state, failure
        if failure is None:
            self._report_metrics()
        self._ended.set()

    def job_id(self) -> str:
        return str(SETTINGS["id"])

    def join(self) -> None:
        self._ended.wait()

    def wait_until_finish(self, duration: float | None = None) -> str:
        self._ended.wait(duration / 1000 if duration else None)
        if self._failure:
            raise self._failure
        return str(self._state)

    def metrics(self) -> Any:
        return self._local.metrics()

    def cancel(self) -> str:
        if not self._ended.is_set():
            self._local.cancel()
            job.update(cancelled=True)
            self._end(PipelineState.CANCELLED)
        return str(self._state)


def refuse_unimplemented(applied: AppliedPTransform) -> None:
    transform = applied.transform
    if isinstance(transform, ReadFromPubSub | WriteToPubSub):
        raise job.Refusal(f"Tarn does not implement Pub/Sub, which {applied.full_label} uses")
    if isinstance(transform, beam.ParDo) and DoFnSignature(transform.fn).is_unbounded_per_element():
        raise job.Refusal(
            f"Tarn does not implement unbounded splittable DoFns, such as {applied.full_label}. "
            "PeriodicImpulse and MatchContinuously are the sources of a stream"
        )


def stage_main_session(chosen: PipelineOptions) -> None:
    """Leaves the program's globals where workers that are processes look for them."""
    in_processes = chosen.view_as(DirectOptions).direct_running_mode == "multi_processing"
    if in_processes and chosen.view_as(SetupOptions).save_main_session:
        (FOLDER / "staged").mkdir(exist_ok=True)
        pickler.dump_session(str(FOLDER / "staged/pickled_main_session"))
        os.environ["SEMI_PERSISTENT_DIRECTORY"] = str(FOLDER)


def streaming_runner(pipeline: beam.Pipeline) -> PipelineRunner:
    # The runner would expand bounded reads only after it has adapted GroupByKey, which they use.
    pipeline.replace_all(
        [SplittableParDoOverride(), ProcessKeyedElementsViaKeyedWorkItemsOverride()]
    )
    return BundleBasedDirectRunner()


class TarnRunner(PipelineRunner):  # type: ignore[misc]
    def is_fnapi_compatible(self) -> bool:
        return True  # or Beam would first rebuild the pipeline without its transforms' classes

    def run_pipeline(self, pipeline: beam.Pipeline, chosen: PipelineOptions) -> Result:
        root = pipeline._root_transform()
        standard = chosen.view_as(StandardOptions)
        if any(clock_source.ImpulseOverride().matches(part) for part in summary.walk(root)):
            standard.streaming = True
        job.update(
            name=chosen.view_as(GoogleCloudOptions).job_name,
            labels=labels_of(chosen),
            streaming=standard.streaming,
            graph=summary.graph_of(root),
            sdk=beam.__version__,
        )
        clock_source.replace_impulses(pipeline)
        for part in summary.walk(root):
            refuse_unimplemented(part)
        stage_main_session(chosen)
        local = streaming_runner(pipeline) if standard.streaming else SwitchingDirectRunner()
        return Result(lambda: local.run_pipeline(pipeline, chosen))


def check_replaceable(runner: PipelineRunner | str) -> None:
    name = (runner if isinstance(runner, str) else type(runner).__name__).rpartition(".")[2]
    if name.lower().removesuffix("runner") not in REPLACED_RUNNERS:
        raise job.Refusal(f"Tarn does not implement {name}: use DataflowRunner or DirectRunner")


def take_over_pipelines() -> None:
    """Gives each pipeline that is made from now on a TarnRunner and Dataflow's default options."""
    initialize = beam.Pipeline.__init__

    def initialize_for_tarn(
        pipeline: beam.Pipeline,
        runner: PipelineRunner | str | None = None,
        options: PipelineOptions | None = None,
        argv: list[str] | None = None,
        **others: Any,
    ) -> None:
        chosen = PipelineOptions(argv or []) if options is None else options
        if not isinstance(runner, TarnRunner):
            check_replaceable(runner or chosen.view_as(StandardOptions).runner or "direct")
            complete_options(chosen)
        initialize(pipeline, TarnRunner(), chosen, **others)

    beam.Pipeline.__init__ = initialize_for_tarn
