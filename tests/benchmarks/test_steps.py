"""The search, the intervals and the log of `benchmarks.steps.to_loss`, and the whole command."""

import importlib.util
import math
import re

import numpy as np
import pytest
from scipy import stats

from benchmarks.common.ratios import steps_ratio
from benchmarks.common.search import tune
from benchmarks.common.trial_log import TrialLog
from tests.support import run_python

START = {"learning_rate": 0.01, "momentum": 0.5}
needs_jax = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="JAX is not installed")


def bowl(settings):
    return math.log(settings["learning_rate"] / 1e-3) ** 2 + (settings["momentum"] - 0.9) ** 2


def test_the_search_goes_as_far_as_it_must():
    found = tune(bowl, START, 30)
    assert found.settings == pytest.approx({"learning_rate": 1e-3, "momentum": 0.9}, rel=0.15)
    assert found.edges == []


def test_a_search_that_is_cut_short_names_its_edges():
    assert tune(bowl, START, 10).edges == ["momentum"]


def test_a_search_leaves_a_start_that_diverges():
    found = tune(lambda s: math.inf if s["learning_rate"] > 3e-3 else bowl(s), START, 30)
    assert found.settings["learning_rate"] == pytest.approx(1e-3, rel=0.15)


@pytest.mark.parametrize("guess", [0.2, 1.0])
def test_the_ratio_has_students_interval(guess):
    needed, targets = np.array([430, 450, 480, 440]), np.array([2.0, 2.1, 1.9, 2.0])
    ratio = steps_ratio(lambda steps: targets - 0.3 * np.log(steps / needed), targets, 1000, guess)
    expected = stats.ttest_1samp(np.log(needed / 1000), 0).confidence_interval()
    assert ratio.interval == pytest.approx(np.exp(expected))


@pytest.mark.parametrize(
    ("loss", "text"), [(0.0, "below 0.20"), (2.0, "not reached"), (math.inf, "not reached")]
)
def test_a_ratio_out_of_range_is_a_bound(loss, text):
    assert steps_ratio(lambda steps: np.full(3, loss), np.ones(3), 100, 0.5) == text


def test_the_log_resumes_and_names_a_broken_line(tmp_path):
    path = tmp_path / "log.jsonl"
    TrialLog(path).result({"a": 1, "b": 2}, lambda: math.inf)
    assert TrialLog(path).result({"b": 2, "a": 1}, pytest.fail) == math.inf
    path.write_text(path.read_text() + '{"run": {"a"')
    with pytest.raises(SystemExit, match="Line 2"):
        TrialLog(path)


@needs_jax
@pytest.mark.slow
def test_the_command_reports_and_resumes(tmp_path):
    flags = "--size tiny --tasks transformer --optimizers Muon --batch-sizes 8 --steps 40"
    command = ["-m", "benchmarks.steps.to_loss", *flags.split(), "--trials", 2, "--seeds", 2]
    run_python(*command, "--output", tmp_path, KERAS_BACKEND="jax")
    written = {path.suffix: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert re.search(r"\| 8 \| Muon( \| [\d.]+ \([\d.]+–[\d.]+\)){2}", written[".md"])
    assert "Muon" in written[".svg"]
    run_python(*command, "--output", tmp_path, KERAS_BACKEND="jax")
    assert {p.suffix: p.read_text(encoding="utf-8") for p in tmp_path.iterdir()} == written


FIT_AND_TRIAL = """
import keras, numpy as np
from benchmarks.common import fit_timing, trainer, training_tasks
from benchmarks.steps import contenders
task, muon = training_tasks.transformer("tiny"), contenders.CONTENDERS["Muon"]
trial = trainer.Trainer(task, muon.make).train(muon.settings, 10, seed=1)
keras.utils.set_random_seed(1)
model = fit_timing.compiled_model(task, muon.make, muon.settings, 10)
model.fit(*fit_timing.batches(task, 4, 10, seed=1), batch_size=4, shuffle=False, verbose=0)
# The gradient of a key's bias is nothing but rounding.
pairs = zip(model.trainable_variables, trial)
print(max(np.abs(v.numpy() - w).max() for v, w in pairs if "key/bias" not in v.path))
"""


@needs_jax
@pytest.mark.slow
def test_a_trial_trains_as_fit_does():
    assert float(run_python("-c", FIT_AND_TRIAL, KERAS_BACKEND="jax").split()[-1]) < 1e-3
