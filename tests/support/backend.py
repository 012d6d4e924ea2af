"""Gradients and compilation on whichever backend Keras runs."""

import keras
import numpy as np
import pytest
from keras import ops

from tests.support.selection import BACKEND

needs_xla = pytest.mark.skipif(BACKEND == "torch", reason="needs XLA")


def array(x):
    return np.array(ops.convert_to_numpy(x))


def gradient(function, x):
    """The gradient of the sum of `function(x)`. Zeros, if there is none."""
    x = ops.convert_to_tensor(np.asarray(x, "float32"))
    if BACKEND == "jax":
        import jax

        return array(jax.grad(lambda x: ops.sum(function(x)))(x))
    if BACKEND == "torch":
        total = ops.sum(function(x.requires_grad_()))
        if total.requires_grad:
            total.backward()
        result = x.grad
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(x)
            total = ops.sum(function(x))
        result = tape.gradient(total, x)
    return np.zeros(x.shape) if result is None else array(result)


def compiled(function):
    if BACKEND == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    return tf.function(function, jit_compile=True)


def network(*widths, seed=0):
    """Dense layers named `layer0`, `layer1`, ..., whose weights depend on the seed alone."""
    layers = [
        keras.layers.Dense(
            width,
            "tanh" if i < len(widths) - 2 else None,
            kernel_initializer=keras.initializers.GlorotUniform(seed + i),
            name=f"layer{i}",
        )
        for i, width in enumerate(widths[1:])
    ]
    return keras.Sequential([keras.Input(widths[:1]), *layers])


def assert_same_weights(one, other, atol=1e-5):
    for a, b in zip(one.get_weights(), other.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, atol=atol)
