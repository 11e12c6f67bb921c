"""The benchmark's queries and the conformance cases give the local engine's rows on two workers."""

import os
import re
import subprocess
import sys

import pytest
from support.server import ROOT, TARN

pytestmark = pytest.mark.engines


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_benchmark_query_agrees(cluster, tmp_path):
    command = TARN.with_name("tarn_bench"), "--rows", "100000", "--folder", tmp_path, "cluster"
    report = output_of(*command, env=os.environ | {"TARN_CLUSTER": cluster["url"]})
    shares = re.findall(r"\| (\d+) of (\d+) \|", report)
    assert len(shares) == len(list(ROOT.glob("bench/workloads/*.sql")))
    assert all(sent == wanted for sent, wanted in shares), report


def test_a_third_of_the_conformance_cases_run_there_and_agree(cluster):
    tool = ROOT / "tools/compare_cluster.py"
    report = output_of(sys.executable, tool, "--cluster", cluster["url"])
    cases = int(re.search(r"Qualify: \d+ of (\d+)", report)[1])
    assert int(re.search(r"Ran on the cluster: (\d+)", report)[1]) > cases / 3
