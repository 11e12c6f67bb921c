"""A pipeline's graph and metrics, in the shapes of the Dataflow API."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics.metric import MetricResults
from apache_beam.pipeline import AppliedPTransform


def walk(applied: AppliedPTransform) -> Iterator[AppliedPTransform]:
    """A transform and all that it is made of."""
    yield applied
    for part in applied.parts:
        yield from walk(part)


def steps_of(applied: AppliedPTransform) -> Iterator[AppliedPTransform]:
    """The program's own composite transforms are opened, and Beam's are not."""
    for part in applied.parts:
        transform = part.transform
        origin = getattr(transform, "_fn", type(transform)).__module__
        is_chain = type(transform).__name__ == "_ChainedPTransform"
        if part.parts and (is_chain or not origin.startswith("apache_beam.")):
            yield from steps_of(part)
        else:
            yield part


def kind_of(step: AppliedPTransform, has_inputs: bool) -> str:
    if not has_inputs:
        return "READ_KIND"
    if type(step.transform).__name__.startswith("Write"):
        return "WRITE_KIND"
    if isinstance(step.transform, beam.Flatten):
        return "FLATTEN_KIND"
    if any(isinstance(part.transform, beam.GroupByKey) for part in walk(step)):
        return "GROUP_BY_KEY_KIND"
    return "PAR_DO_KIND"


def graph_of(root: AppliedPTransform) -> list[dict[str, Any]]:
    """A TransformSummary for each step, after those of the steps that feed it."""
    summaries: list[dict[str, Any]] = []
    maker: dict[AppliedPTransform, dict[str, Any]] = {}
    for step in steps_of(root):
        inputs: dict[str, None] = {}
        for part in walk(step):
            for collection in [*part.inputs, *(side.pvalue for side in part.side_inputs)]:
                if source := maker.get(collection.producer):
                    name = f"{source['name']}.{collection.tag or 'out'}"
                    inputs[name] = None
                    if name not in source["outputCollectionName"]:
                        source["outputCollectionName"].append(name)
        summary = {
            "id": f"s{len(summaries) + 1}",
            "name": step.full_label,
            "kind": kind_of(step, bool(inputs)),
            "inputCollectionName": list(inputs),
            "outputCollectionName": [],
        }
        summaries.append(summary)
        maker |= dict.fromkeys(walk(step), summary)
    return summaries


def metric_updates(metrics: MetricResults) -> list[dict[str, Any]]:
    """A MetricUpdate for each counter and distribution that has a committed value."""

    def update(metric: Any, **value: Any) -> dict[str, Any]:
        context = {"step": metric.key.step, "namespace": metric.key.metric.namespace}
        return {
            "name": {"origin": "user", "name": metric.key.metric.name, "context": context}
        } | value

    found = metrics.query()
    counters = [update(m, scalar=m.committed) for m in found["counters"] if m.committed is not None]
    distributions = [
        update(m, distribution={k: getattr(m.committed, k) for k in ("count", "sum", "min", "max")})
        for m in found["distributions"]
        if m.committed and m.committed.count
    ]
    return counters + distributions
