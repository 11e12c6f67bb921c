"""Runs the conformance cases that qualify on a Spark cluster, and compares with the local engine.

A first pass needs no Spark: with a cluster that is down, each job says whether it would have gone.
The second sends those that would to two workers. A case agrees if it passes in both.
"""

import argparse
import importlib
import json
import os
import re
import socket
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SUITE = Path(os.environ.get("TARN_CONFORMANCE", ROOT.parent / "shared/conformance"))
sys.path += [str(SUITE), str(ROOT / "tests")]
runner: Any = importlib.import_module("run")
clusters: Any = importlib.import_module("support.cluster")
servers: Any = importlib.import_module("support.server")

QUALIFIES = "the cluster could not be reached"
RAN_THERE = "ran on the cluster"
Case = dict[str, Any]


class Client(runner.Client):  # type: ignore[misc]
    """Asks for the cluster for each case's own query, and notes why it ran where it did."""

    def __init__(self, url: str) -> None:
        super().__init__(url, "conformance", None, 600)
        self.reasons: dict[str, str] = {}

    def query(self, step: Case, dataset: str | None) -> Any:
        if "id" not in step:
            return super().query(step, dataset)
        config = step.get("config", {})
        query = config.get("query", {})
        asked = clusters.placed("cluster")["connectionProperties"]
        query = query | {"connectionProperties": query.get("connectionProperties", []) + asked}
        answer = super().query(step | {"config": config | {"query": query}, "stats": {}}, dataset)
        if placement := answer.stats.get("placement"):
            why = placement["reason"].partition(" because ")[2].rstrip(".")
            self.reasons[step["id"]] = RAN_THERE if placement["ranOn"] == "CLUSTER" else why
        return answer


def serve(stack: ExitStack, url: str | None) -> Any:
    flags = [f"--cluster={url}"] if url else []
    server = servers.Server(stack.enter_context(tempfile.TemporaryDirectory()), "--strict", *flags)
    stack.callback(server.stop)
    return server


def run(server: Any, cases: list[Case]) -> tuple[dict[str, str | None], dict[str, str]]:
    """Each case's failure, if any, and the reason for its placement."""
    client = Client(server.url)
    return runner.run(client, cases, 2), client.reasons


def print_reasons(title: str, reasons: list[str]) -> None:
    print(f"{title}: {len(reasons)}")
    for reason, count in Counter(reasons).most_common(15):
        print(f"  {count:5} {reason}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose id matches")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="send every Nth case")
    parser.add_argument("--cluster", metavar="URL", help="a running cluster, in place of a new one")
    parser.add_argument("--count", action="store_true", help="stop after the first pass")
    parser.add_argument("--json", type=Path, metavar="OUT", help="write each case's reason")
    options = parser.parse_args()
    cases = [case for case in runner.load([SUITE / "cases"]) if re.search(options.only, case["id"])]

    with ExitStack() as stack:
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        local, reasons = run(serve(stack, f"sc://127.0.0.1:{closed.getsockname()[1]}"), cases)
    chosen = [case for case in cases if reasons.get(case["id"]) == QUALIFIES]
    print(f"Qualify: {len(chosen)} of {len(cases)} ({len(chosen) / len(cases):.1%})")
    print(f"Constants alone, errors, scripts and DDL: {len(cases) - len(reasons)}")
    print_reasons("Not on the allow-list", [why for why in reasons.values() if why != QUALIFIES])
    if options.count:
        return 0

    chosen = [case for case in chosen if not local[case["id"]]][:: options.every]
    with ExitStack() as stack:
        server = serve(stack, options.cluster)
        if not options.cluster:
            clusters.start_cluster(server)
        failures, reasons = run(server, chosen)
    if options.json:
        options.json.write_text(json.dumps(reasons, indent=1))
    differing = [case for case in chosen if failures[case["id"]]]
    for case in differing:
        print(f"DIFFERS {case['id']}\n{case['query']}\n=> {failures[case['id']]}\n")
    returned = [why for why in reasons.values() if why != RAN_THERE]
    print_reasons("Came back and ran locally", returned)
    print(f"Ran on the cluster: {len(reasons) - len(returned)} of {len(chosen)} sent")
    print(f"Differ from the local engine: {len(differing)}")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
