"""The examples that train, compare and tune optimizers, run as a user runs them."""

import re

import pytest

from tests.support import run_python
from tests.support.table import NATIVE, VARIED

pytestmark = pytest.mark.slow


def accuracies(output):
    return [(n, float(x)) for n, x in re.findall(r"^(.+): test accuracy ([\d.]+)%", output, re.M)]


def test_optimizers_of_each_kind_learn_the_digits():
    results = dict(accuracies(run_python("examples/digits.py", *VARIED)))
    assert {name for name, value in results.items() if value >= 95} == set(VARIED)


@pytest.mark.rotating
def test_every_general_optimizer_learns_the_digits():
    results = dict(accuracies(run_python("examples/digits.py", "--all")))
    assert set(NATIVE) - set(results) == {"ProjectedGD", "ConditionalGradient"}
    assert {name: value for name, value in results.items() if value < 95} == {}


def test_yellowfin_needs_no_rate_on_any_seed():
    results = accuracies(run_python("examples/digits.py", "YellowFin", "--seeds", 5))
    assert [value >= 95 for _, value in results] == [True] * 5


@pytest.mark.parametrize(("flags", "count"), [([], 1), (["--workers"], 2)])
def test_distributed_example(flags, count):
    results = [value for _, value in accuracies(run_python("examples/distributed.py", *flags))]
    assert results == [results[0]] * count
    assert results[0] >= 95


@pytest.mark.parametrize("task", ["digits", "text"])
def test_compare_example(task, tmp_path):
    output = run_python("examples/compare.py", task, "--quick", "--output", tmp_path)
    assert re.search(r"\| AdamW +\| 0.01 +\| [\d.]+ ± 0", output)
    assert (tmp_path / f"compare-{task}.png").exists()


def test_the_suggested_learning_rate_is_near_the_grid_s_best(tmp_path):
    output = run_python("examples/learning_rate.py", "--output", tmp_path)
    ratios = [float(ratio) for ratio in re.findall(r"([\d.]+) times the grid's best", output)]
    assert len(ratios) == 3
    assert all(1 / 3 <= ratio <= 3 for ratio in ratios), ratios


def test_the_differential_equation_example_reports_both_errors(tmp_path):
    output = run_python("examples/differential_equation.py", "--quick", "--output", tmp_path)
    with_lbfgs, adam_alone = map(float, re.findall(r"largest error (\S+) in", output))
    assert with_lbfgs < 1e-3
    assert adam_alone < 1  # How far it gets in the time depends on the machine.
