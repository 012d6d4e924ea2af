"""KLShampoo, against its formula in NumPy with exact roots."""

import numpy as np
import pytest

import tf_optzoo as zoo
from tests.engine.options.test_matrix_axes import moves, noise
from tests.support import assert_close
from tf_optzoo.optimizers._inverse_root import inverse_root


def exact_root(covariance, damping=1e-4):
    values, vectors = np.linalg.eigh(covariance)
    return (vectors / np.sqrt(values + damping * np.linalg.norm(values))) @ vectors.T


def reference(gradients, beta=0.8, beta_1=0.9):
    """One block's move at a learning rate of 1."""
    _, inputs, outputs = gradients.shape
    size = np.sqrt(np.mean(gradients[0] ** 2))
    a, b = size * np.eye(inputs), size * np.eye(outputs)
    p, q = np.eye(inputs) / np.sqrt(size), np.eye(outputs) / np.sqrt(size)
    weight = momentum = 0.0
    for g in gradients.astype("float64"):
        a = beta * a + (1 - beta) * g @ q @ q @ g.T / outputs
        b = beta * b + (1 - beta) * g.T @ p @ p @ g / inputs
        p, q = exact_root(a), exact_root(b)
        momentum = beta_1 * momentum + (1 - beta_1) * g
        u = p @ (beta_1 * momentum + (1 - beta_1) * g) @ q
        weight = weight - u / max(1, np.sqrt(np.mean(u**2)))
    return weight


def shampoo(**options):
    return zoo.KLShampoo(1.0, **{"shampoo_beta": 0.8, "jit_compile": False} | options)


def assert_near(actual, expected):
    """Each of the two roots may be off by 2.3% at this damping."""
    assert np.linalg.norm(actual - expected) < 0.04 * np.linalg.norm(expected)


def test_against_the_formula():
    gradients = noise(30, 9, 5) * np.logspace(0, -2, 9, dtype="float32")[:, None] @ noise(5, 5)
    assert_near(moves(shampoo(), gradients), reference(gradients))


def test_blocks_are_separate_and_the_last_ones_are_filled_with_zeros():
    gradients = noise(4, 7, 9)
    padded = np.pad(gradients, [(0, 0), (0, 1), (0, 0)])
    blocks = [[reference(x) for x in np.split(row, 3, 2)] for row in np.split(padded, 2, 1)]
    assert_near(moves(shampoo(block_size=4), gradients), np.block(blocks)[:7])


@pytest.mark.slow
def test_attention_and_experts_are_the_matrices_that_muon_sees():
    gradients = noise(3, 2, 6, 4)
    apart = np.stack([reference(gradients[:, i]) for i in range(2)])
    assert_near(moves(shampoo(), gradients, "experts/kernel"), apart)
    whole = reference(gradients.reshape(3, 12, 4)).reshape(2, 6, 4)
    assert_near(moves(shampoo(), gradients, "attention_output/kernel"), whole)


def test_a_bias_takes_adam():
    gradients = noise(3, 4)
    expected = moves(zoo.Adam(1.0, jit_compile=False), gradients, "dense/bias")
    assert_close(moves(shampoo(), gradients, "dense/bias"), expected)


def test_gradients_of_zero_leave_the_statistics_as_they_are():
    pause, gradients = np.zeros((4, 6, 4), "float32"), noise(4, 6, 4)
    moved = moves(shampoo(beta_1=0.0), np.concatenate([pause, gradients[:2], pause, gradients[2:]]))
    assert_near(moved, reference(gradients, beta_1=0.0))


def test_an_old_momentum_is_not_magnified_without_limit():
    gradients = noise(20, 6, 4) * np.float32([1] + [1e-6] * 19)[:, None, None]
    moved = moves(shampoo(shampoo_beta=0.3), gradients)
    assert 10 < np.sqrt(np.mean(moved**2)) < 20


@pytest.mark.parametrize("damping", [1e-7, 1.0])
def test_a_damping_out_of_range_is_refused(damping):
    with pytest.raises(ValueError, match="must be from"):
        zoo.KLShampoo(damping=damping)


@pytest.mark.slow
def test_a_gradient_of_rank_one_keeps_a_steady_step():
    """Unless the matrix is square, one side's covariance would grow and the other's shrink."""
    gradient = np.outer(noise(32), noise(2))
    short, long = (moves(shampoo(shampoo_beta=0.5), np.stack([gradient] * n)) for n in (150, 300))
    assert 1.9 < np.linalg.norm(long) / np.linalg.norm(short) < 2.2


@pytest.mark.parametrize("damping", [1e-5, 1e-3, 0.1])
@pytest.mark.parametrize("rank", [1, 200])
def test_the_inverse_root(rank, damping):
    covariance = noise(40, rank) @ noise(40, rank).T
    found = np.asarray(inverse_root(covariance[None], damping))[0]
    exact = exact_root(covariance.astype("float64"), damping)
    assert np.abs(np.linalg.eigvals(found @ np.linalg.inv(exact)) - 1).max() < 0.055


def test_a_root_that_diverges_gives_way_to_the_diagonal():
    indefinite = np.float32([[[4, 2.1], [2.1, 1]]])
    assert_close(np.asarray(inverse_root(indefinite, 1e-5))[0], np.diag([0.5, 1]), 1e-4)
