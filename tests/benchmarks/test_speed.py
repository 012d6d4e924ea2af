"""The speed benchmark, run as a user runs it."""

import re

import pytest

from tests.support import run_python


@pytest.mark.slow
def test_the_benchmark_reports():
    output = run_python("-m", "benchmarks.speed.update", "twins/SGD/graph", "--rounds", 3)
    assert re.search(r"twins/SGD/graph \| Keras \| [\d.]+ \| [\d.]+ \(", output)
    # The weights, their gradients and the momentum are 36 MB.
    assert int(re.search(r"\| tf_optzoo \| \d+ \| (\d+) \|$", output, re.M)[1]) > 30
