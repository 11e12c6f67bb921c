"""PeriodicImpulse, and so MatchContinuously, as a source of Beam's streaming DirectRunner.

That runner has watermarks, triggers and timers, but cannot resume a splittable DoFn, which is what
PeriodicImpulse expands to. It polls its own sources, so this is one of those.
"""

import math
import time
from typing import Any

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform, PTransformOverride
from apache_beam.runners.direct import transform_evaluator
from apache_beam.runners.direct.util import TransformResult
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.window import FixedWindows, GlobalWindows
from apache_beam.utils.timestamp import Timestamp

from tarn_beam import job

# The runner has one thread, so its timers wait for as long as the source does.
LONGEST_WAIT_SECONDS = 0.2
MOST_TICKS_IN_A_BUNDLE = 1000


class Ticks(beam.PTransform):  # type: ignore[misc]
    """The times from `start`, `interval` apart, that are before `stop`; each once it has come."""

    def __init__(self, start: float, stop: float, interval: float) -> None:
        super().__init__()
        if interval <= 0 or stop < start:
            raise ValueError("A PeriodicImpulse needs a positive interval, and to start first")
        self.start, self.interval = start, interval
        self.count = math.ceil((stop - start) / interval)
        self.taken = 0

    def get_windowing(self, _inputs: object) -> beam.Windowing:
        return beam.Windowing(GlobalWindows())

    def expand(self, _begin: object) -> beam.PCollection:
        return beam.PCollection(self.pipeline, is_bounded=False)

    def next_time(self) -> float:
        return self.start + self.interval * self.taken

    def take_due(self) -> list[float]:
        due: list[float] = []
        while self.taken < self.count and len(due) < MOST_TICKS_IN_A_BUNDLE:
            if self.next_time() > time.time():
                break
            due.append(self.next_time())
            self.taken += 1
        return due


class TicksEvaluator(transform_evaluator._TransformEvaluator):  # type: ignore[misc]
    def finish_bundle(self) -> TransformResult:
        ticks: Ticks = self._applied_ptransform.transform
        if ticks.taken == ticks.count or job.is_draining():
            return TransformResult(self, [], [], None, {None: None})
        time.sleep(min(max(ticks.next_time() - time.time(), 0), LONGEST_WAIT_SECONDS))
        outputs = []
        if due := ticks.take_due():
            (collection,) = self._outputs
            outputs.append(self._evaluation_context.create_bundle(collection))
            for tick in due:
                outputs[0].output(GlobalWindows.windowed_value(tick, timestamp=tick))
        again = self._evaluation_context.create_bundle(beam.pvalue.PBegin(ticks.pipeline))
        watermark = {None: Timestamp.of(ticks.next_time())}
        return TransformResult(self, outputs, [again], None, watermark)


class ClockedImpulse(beam.PTransform):  # type: ignore[misc]
    def __init__(self, impulse: PeriodicImpulse) -> None:
        super().__init__()
        self.impulse = impulse

    def expand(self, begin: Any) -> beam.PCollection:
        impulse = self.impulse
        ticks = begin | Ticks(float(impulse.start_ts), float(impulse.stop_ts), impulse.interval)
        if impulse.apply_windowing:
            return ticks | beam.WindowInto(FixedWindows(impulse.interval))
        return ticks


class ImpulseOverride(PTransformOverride):  # type: ignore[misc]
    def matches(self, applied: AppliedPTransform) -> bool:
        return isinstance(applied.transform, PeriodicImpulse)

    def get_replacement_transform_for_applied_ptransform(
        self, applied: AppliedPTransform
    ) -> ClockedImpulse:
        return ClockedImpulse(applied.transform)


def replace_impulses(pipeline: beam.Pipeline) -> None:
    transform_evaluator.TransformEvaluatorRegistry._test_evaluators_overrides[Ticks] = (
        TicksEvaluator
    )
    pipeline.replace_all([ImpulseOverride()])
