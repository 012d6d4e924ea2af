"""Properties of single algorithms that no recorded trajectory shows."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.golden.replay import make_variables
from tests.support import assert_close, draws, train, values, weights
from tests.support.selection import every_backend

pytestmark = every_backend


def path(optimizer, start, gradients, name="layer/kernel"):
    (weight,) = make_variables([start], paths=[name])
    for gradient in gradients:
        optimizer.apply([np.asarray(gradient, "float32")], [weight])
    return weight.numpy()


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def test_lamb_decays_inside_its_ratio():
    assert_close(path(zoo.LAMB(0.1, weight_decay=0.01), [3, 4], [[0, 0]]), [2.7, 3.6])


def test_ftml_equals_its_published_form():
    start, gradients = draws(0)[2], noise(30, 3)
    w, v, z, d = start, 0, 0, 0
    for t, g in enumerate(gradients, 1):
        v = 0.999 * v + 0.001 * g**2
        d, previous = (1 - 0.6**t) * (np.sqrt(v / (1 - 0.999**t)) + 1e-8) / 0.05, d
        z = 0.6 * z + 0.4 * g - (d - 0.6 * previous) * w
        w = -z / d
    assert_close(path(zoo.FTML(0.05), start, gradients), w)


@pytest.mark.parametrize("decay", [1.0, 0.3, 0.004])
def test_nadam_is_right_past_its_table(decay):
    weight, optimizer, t = (
        keras.Variable([0.0]),
        zoo.Nadam(1.0, 0.999, 0.0, 0.0, momentum_decay=decay),
        5000,
    )
    optimizer.build([weight])
    optimizer.iterations.assign(t - 1)
    optimizer.apply([[1.0]], [weight])
    mu = 0.999 * (1 - 0.5 * 0.96 ** (decay * np.arange(1, t + 2)))
    step = mu[t] * 0.001 / (1 - mu.prod()) + (1 - mu[t - 1]) / (1 - mu[:t].prod())
    assert_close(weight.numpy(), [-step], 2e-7)


@pytest.mark.parametrize(
    "sizes", [[0] * 30, [1] * 30, [1] * 5 + [1e19, 1e30] + [1] * 5, [1, 1] + [0] * 30, [1e-12] * 9]
)
def test_yellowfin_keeps_its_tuning_in_range(sizes):
    weight, optimizer = (
        keras.Variable([1.0, 2.0]),
        zoo.YellowFin(beta=0.5, window_size=3, clip=None),
    )
    for size in sizes:
        optimizer.apply([np.full(2, size, "float32")], [weight])
        assert 0 <= optimizer.tuned_rate.numpy() < np.inf
        assert 0 <= optimizer.tuned_momentum.numpy() < 1
    assert np.isfinite(weight.numpy()).all()


def test_muon_takes_a_convolution_as_one_matrix():
    start, gradients = noise(3, 3, 2, 4), noise(3, 3, 3, 2, 4)
    flat = path(zoo.Muon(0.1), start.reshape(18, 4), gradients.reshape(3, 18, 4))
    assert_close(path(zoo.Muon(0.1), start, gradients), flat.reshape(start.shape))


@pytest.mark.parametrize(
    ("name", "groups"),
    [("tokens/embeddings", []), ("head/kernel", [zoo.Group("head", layer_adaptation=False)])],
)
def test_muon_leaves_embeddings_and_chosen_groups_to_adamw(name, groups):
    problem = (noise(4, 3), noise(3, 4, 3), name)
    muon = zoo.Muon(0.1, weight_decay=0.1, groups=groups)
    assert_close(path(muon, *problem), path(zoo.AdamW(0.1, 0.1), *problem))


@pytest.mark.backends("tensorflow", "torch")  # On JAX, the hyperparameters are among the variables.
def test_soap_keeps_no_matrix_for_a_very_long_axis():
    optimizer = zoo.SOAP()
    optimizer.build([keras.Variable(np.zeros((50_000, 4), "float32"))])
    shapes = [tuple(v.shape) for v in optimizer.variables if len(v.shape) == 2]
    assert shapes == [(50_000, 4)] * 2 + [(4, 4)] * 2


@pytest.mark.filterwarnings("ignore:The input and output axes")
def test_soap_does_not_amplify_rounding_in_a_null_space():
    start, gradients = noise(2, 2, 12), noise(5, 2, 2, 12)
    nudged = path(zoo.SOAP(), start, gradients * (1 + 1e-7 * noise(5, 2, 2, 12)[::-1]))
    assert_close(path(zoo.SOAP(), start, gradients), nudged)
    assert np.abs(nudged - start).max() > 1e-3


def test_group_lasso_switches_whole_units_off():
    optimizer = zoo.SGD(1.0, groups=[zoo.Group("kernel", group_lasso=1.0)])
    assert_close(path(optimizer, [[3, 0.3], [4, 0.4]], np.zeros((1, 2, 2))), [[2.4, 0], [3.2, 0]])


def test_adafactor_keeps_only_its_factors():
    optimizer, kernel = zoo.Adafactor(), keras.Variable(np.ones((1000, 1000), "float32"))
    gradient = np.zeros((1000, 1000), "float32")
    gradient[0, 0] = 1e4
    optimizer.apply([gradient], [kernel])
    assert 2000 < values(optimizer.variables).size < 2030
    assert np.isfinite(kernel.numpy()).all()


def test_ftrl_waits_out_a_learning_rate_of_zero():
    variables = weights()
    assert_close(train(zoo.Ftrl(0.0), variables, [0]), values(weights()), 0)
