"""Matrix axes, Muon's variants and caution, against the runs that `record.py` recorded."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.golden.replay import make_variables
from tests.optimizers.rounded_products import as_on
from tests.support import assert_close, train, weights
from tests.support.selection import BACKEND, every_backend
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


CUBIC = [(3.3656576, 3.3420992), (2.5744352, 1.4957376), (2.5368962, 1.4312570)]
CUBIC += [(2.4418906, 1.2764040), (2.2230472, 0.9630650)]
POLYNOMIALS = {
    "original": [(3.4445, -4.775, 2.0315)] * 5,
    "cubic": [(a, -b, 0) for a, b in CUBIC],
}


def by_singular_values(x, kind):
    left, values, right = np.linalg.svd(x.astype("float64"), full_matrices=False)
    values /= np.linalg.norm(values)
    for a, b, c in POLYNOMIALS[kind]:
        values = a * values + b * values**3 + c * values**5
    return left * values @ right


def step_on(gradient, kind, **group):
    weight, groups = keras.Variable(0 * gradient, name="kernel"), [zoo.Group("kernel", **group)]
    optimizer = zoo.Muon(1.0, 0.0, coefficients=kind, groups=groups, jit_compile=BACKEND == "jax")
    optimizer.apply([gradient], [weight])
    return -weight.numpy() / 0.2


def ill_conditioned(rows, columns):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(rows, columns)), False)
    return (left * np.logspace(0, -5, len(right)) @ right).astype("float32")


@every_backend
@pytest.mark.parametrize(("kind", "tolerance"), [("original", 1e-4), ("cubic", 5e-4)])
@pytest.mark.parametrize("shape", [(24, 24), (96, 24), (24, 96)])
def test_each_shape_gets_the_polynomial_of_its_singular_values(shape, kind, tolerance):
    gradient = ill_conditioned(*shape)
    step = step_on(gradient, kind) / np.sqrt(max(shape))
    assert_close(step, by_singular_values(gradient, kind), tolerance)


@every_backend
@pytest.mark.parametrize("scale", [1e-15, 1e25])
@pytest.mark.parametrize(("rows", "parts"), [(40, 1), (40, 2), (6, 1)])
def test_blocks_are_orthogonalized_apart_and_keep_the_size_of_the_step(rows, parts, scale):
    gradient = np.random.default_rng(0).normal(size=(rows, 20 * parts)).astype("float32")
    gradient[:, :8] *= 1e-3
    blocks = [x for part in np.hsplit(gradient, parts) for x in np.hsplit(part, [8, 16])]
    expected = np.hstack([by_singular_values(x, "cubic") for x in blocks]) * np.sqrt(max(rows, 8))
    actual = step_on(gradient * np.float32(scale), "cubic", matrix_block=8, matrix_parts=parts)
    assert_close(actual, expected, 2e-3)


@every_backend
@pytest.mark.parametrize("block", [None, 16])
@pytest.mark.parametrize("kind", POLYNOMIALS)
def test_rounded_products_leave_the_step_of_a_low_rank_its_size(kind, block):
    left, right = np.random.default_rng(0).normal(size=(2, 128, 2)).astype("float32")
    gradient = left @ right[:32].T
    with as_on("gpu"):
        rounded = step_on(gradient, kind, matrix_block=block)
    exact = step_on(gradient, kind, matrix_block=block)
    assert np.linalg.norm(rounded) == pytest.approx(np.linalg.norm(exact), rel=0.05)


def test_bfloat16_iterations_are_close():
    assert 1e-5 < np.abs(run(zoo.Muon, newton_schulz_dtype="bfloat16") - run(zoo.Muon)).max() < 0.01


def test_caution_leaves_plain_gradient_descent_as_it_is():
    cautious = run(zoo.SGD, weight_decay=0.1, cautious_updates=True)
    assert_close(cautious, run(zoo.SGD, weight_decay=0.1))


@pytest.mark.parametrize("kind", [zoo.Ftrl, zoo.LAMB, zoo.ScheduleFreeAdamW, zoo.ProjectedGD])
def test_caution_is_refused_where_it_is_not_defined(kind):
    with pytest.raises(ValueError, match="not defined"):
        kind(cautious_decay=True)
