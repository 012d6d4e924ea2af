"""Matrix axes, Muon's variants and caution, against the runs that `record.py` recorded."""

import json
from pathlib import Path

import numpy as np
import pytest

import tf_optzoo as zoo
from tests.golden.replay import make_variables
from tests.support import assert_close, train, weights
from tests.support.table import bind

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
MUON = bind(zoo.Muon, 0.02, momentum=0.0, scaling="original")
ADAMW = bind(zoo.AdamW, 0.02, 0.5, beta_2=0.99, epsilon=1e-8, epsilon_mode="outside")
CASES = {
    "query": (MUON, "query/kernel", 1e-4),
    "output": (MUON, "attention_output/kernel", 1e-4),
    "experts": (MUON, "experts/kernel", 1e-4),
    "polar_express": (bind(MUON, coefficients="polar_express"), "dense/kernel", 1e-4),
    "cautious_updates": (bind(ADAMW, cautious_updates=True), "dense/kernel", 1e-4),
    "cautious_decay": (bind(ADAMW, cautious_decay=True), "dense/kernel", 1e-4),
    # The other package iterates in bfloat16.
    "normuon": (bind(zoo.NorMuon, 0.02, scaling="original"), "dense/kernel", 3e-2),
}


@pytest.mark.parametrize("name", CASES)
def test_against_another_package(name):
    (make, path, tolerance), expected = CASES[name], np.array(RECORDED[name]["weight"])
    draws = np.random.default_rng(0).standard_normal((13, *expected.shape)).astype("float32")
    variables, optimizer = make_variables(draws[:1], "float32", [path]), make(jit_compile=False)
    for gradient in draws[1:]:
        optimizer.apply([gradient], variables)
    assert_close(variables[0].numpy(), expected, tolerance * np.abs(expected - draws[0]).max())


def run(kind, **options):
    return train(kind(0.1, **{"jit_compile": False} | options), weights(), range(3))


@pytest.mark.parametrize("options", [{"jit_compile": True}, {"gradient_accumulation_steps": 2}])
def test_stacking_changes_no_result(options):
    options = options | {"global_clipnorm": 1.0, "weight_decay": 0.1}
    assert_close(run(zoo.NorMuon, stack_matrices=True, **options), run(zoo.NorMuon, **options))


def test_bfloat16_iterations_are_close():
    assert 1e-5 < np.abs(run(zoo.Muon, newton_schulz_dtype="bfloat16") - run(zoo.Muon)).max() < 0.01


def test_caution_leaves_plain_gradient_descent_as_it_is():
    cautious = run(zoo.SGD, weight_decay=0.1, cautious_updates=True)
    assert_close(cautious, run(zoo.SGD, weight_decay=0.1))


@pytest.mark.parametrize("kind", [zoo.Ftrl, zoo.LAMB, zoo.ScheduleFreeAdamW, zoo.ProjectedGD])
def test_caution_is_refused_where_it_is_not_defined(kind):
    with pytest.raises(ValueError, match="not defined"):
        kind(cautious_decay=True)
