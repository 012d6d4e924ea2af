"""SOAP avoids the decompositions that XLA is slow to compile."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.engine.options.test_matrix_axes import moves, noise
from tests.support import assert_close
from tf_optzoo.optimizers._householder import orthonormalized


def operations(size, jit_compile=True):
    weight = keras.Variable(np.zeros((size, size), "float32"))
    optimizer = zoo.SOAP(jit_compile=jit_compile)
    optimizer.build([weight])
    step = tf.function(lambda: optimizer.apply([tf.ones((size, size))], [weight]))
    library = step.get_concrete_function().graph.as_graph_def().library
    return {node.op for function in library.function for node in function.node_def}


def test_only_short_bases_take_an_eigendecomposition():
    short, long = operations(128), operations(129)
    assert "SelfAdjointEigV2" in short - long
    assert "Qr" not in short | long


def test_on_a_cpu_the_default_needs_no_xla(monkeypatch):
    monkeypatch.setattr(keras.distribution, "list_devices", lambda: ["cpu:0"])
    compiled, function = [], tf.function

    def noting(*arguments, **options):
        compiled.append(options.get("jit_compile"))
        return function(*arguments, **options)

    monkeypatch.setattr(tf, "function", noting)
    assert "Qr" in operations(129, "auto")
    assert not any(compiled)


@pytest.mark.parametrize("size", [2, 37])
def test_the_qr_in_a_loop_agrees_with_lapack(size):
    matrices = noise(2, size, size)
    q = tf.function(orthonormalized, autograph=False)(matrices).numpy()
    assert_close(np.abs(q.swapaxes(1, 2) @ np.linalg.qr(matrices)[0]), [np.eye(size)] * 2, 1e-4)


def test_the_qr_in_a_loop_is_orthogonal_whatever_the_rank():
    full = noise(37, 37)
    graded = full * np.logspace(0, -30, 37, dtype="float32")
    matrices = np.stack([0 * full, np.ones_like(full), full * (full[0] > 0), graded])
    q = tf.function(orthonormalized, autograph=False)(matrices).numpy()
    assert_close(q.swapaxes(1, 2) @ q, [np.eye(37)] * 4, 1e-5)
    assert_close(np.tril(q.swapaxes(1, 2) @ matrices, -1), 0 * matrices, 1e-5)


def test_a_long_basis_starts_orthogonal_and_holds_the_gradient():
    gradient, optimizer = noise(4, 200), zoo.SOAP(jit_compile=False)
    moves(optimizer, gradient[None])
    (basis,) = (v.numpy() for v in optimizer.variables if v.name.endswith("basis_1"))
    assert_close(basis.T @ basis, np.eye(200))
    assert np.linalg.norm(gradient @ basis[:, :4]) > 0.999 * np.linalg.norm(gradient)


def test_a_long_basis_survives_a_first_gradient_of_zero():
    gradients = noise(3, 4, 200) * np.float32([0, 1, 1])[:, None, None]
    moved = moves(zoo.SOAP(jit_compile=False), gradients)
    assert np.isfinite(moved).all()
    assert np.abs(moved).min() > 0


def test_a_first_gradient_that_is_not_finite_can_be_skipped_without_xla():
    gradients = noise(4, 3, 2) * np.float32([np.nan, 1, 1, 1])[:, None, None]
    skipping = zoo.SOAP(jit_compile=False, skip_nonfinite=True)
    assert_close(moves(skipping, gradients), moves(zoo.SOAP(jit_compile=False), gradients[1:]))
