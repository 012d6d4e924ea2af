"""The speed benchmark, run as a user runs it."""

import re

import pytest

from benchmarks.speed.cases import CASES
from tests.support import run_python
from tests.support.table import NATIVE


@pytest.mark.slow
def test_the_benchmark_reports():
    output = run_python("-m", "benchmarks.speed.update", "twins/SGD/graph", "--rounds", 3)
    assert re.search(r"twins/SGD/graph \| Keras \| [\d.]+ \| [\d.]+ \(", output)
    # The weights, their gradients and the momentum are 36 MB.
    assert int(re.search(r"\| tf_optzoo \| \d+ \| (\d+) \|$", output, re.M)[1]) > 30


def test_the_sweep_has_every_optimizer():
    names = {ours.name.partition("(")[0] for ours, _ in CASES}
    assert names >= set(NATIVE)


@pytest.mark.slow
def test_the_sweep_sorts_by_the_ratio(tmp_path):
    only = ("--only", "Lion", "Resume", "--interfaces", "tensorflow", "--log", tmp_path / "log")
    output = run_python("-m", "benchmarks.speed.sweep", *only)
    ratios = list(map(float, re.findall(r"^\| ([\d.]+) \|", output, re.M)))
    assert len(ratios) == 4
    assert ratios == sorted(ratios, reverse=True)
