"""What differs between installs: versions, devices, Keras 2 beside Keras 3, and type checkers."""

import gc
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import draws, embedding_model, fit, train, weights
from tests.support.graphs import compiled_calls
from tf_optzoo._engine.backends.tensorflow import kernels, tracing


def test_complex_weights_are_refused():
    with pytest.raises(TypeError, match="wave is complex"):
        zoo.SGD().build([tf.Variable([1j], name="wave")])


@pytest.mark.parametrize(("jit_compile", "compiles"), [("auto", False), (True, True)])
def test_auto_uses_no_xla_where_keras_would_not(monkeypatch, jit_compile, compiles):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.processor", lambda: "arm")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: ["a Metal GPU"])
    variables, optimizer = weights(), zoo.Lookahead(zoo.Adam(jit_compile=jit_compile))
    step = tf.function(lambda: optimizer.apply(draws(1), variables))
    assert bool(compiled_calls(step.get_concrete_function().graph)) == compiles


@pytest.mark.parametrize("devices", [("/CPU:1", None), (None, "/CPU:1")])
@pytest.mark.slow
def test_an_optimizer_made_on_one_device_trains_on_another(devices):
    with tf.device(devices[0]):
        model = embedding_model()
        model.compile(zoo.Lookahead(zoo.Prodigy(global_clipnorm=1.0)), "mse", jit_compile=False)
    with tf.device(devices[1]):
        fit(model, 1)
    assert model.optimizer.iterations.numpy() == 1


def test_new_optimizers_and_new_values_compile_nothing_more():
    def run(beta):
        optimizer = zoo.LAMB(beta / 9, beta, gradient_accumulation_steps=2, clipnorm=beta)
        train(optimizer, weights(), [0])
        optimizer.beta_2 = beta
        return weakref.ref(optimizer)

    run(0.9)
    compiled = len(tracing._COMPILED)
    references = [run(beta) for beta in (0.8, 0.7)]
    gc.collect()
    assert len(tracing._COMPILED) == compiled
    assert [reference() for reference in references] == [None, None]


def test_rules_that_differ_in_what_they_close_over_share_no_kernel():
    def stepped(factor):
        class Scaled(zoo.Optimizer):
            def update(self, gradient, weight, slots, step):
                return weight * factor, slots

        weight = keras.Variable([1.0])
        Scaled().apply([[0.0]], [weight])
        return weight.numpy()[0]

    factors = [np.float32(3), np.nextafter(np.float32(3), np.float32(4))]
    assert [stepped(factor) for factor in factors] == factors


def test_a_number_can_be_assigned_inside_a_traced_step():
    weight, optimizer = keras.Variable([0.0]), zoo.Momentum(1.0)
    optimizer.build([weight])

    @tf.function
    def step(momentum):
        optimizer.momentum = momentum
        optimizer.apply([[1.0]], [weight])

    for momentum in (0.5, 0.25):
        step(tf.constant(momentum))
    assert (weight.numpy(), optimizer.momentum) == (-2.25, 0.25)


@pytest.mark.parametrize("shape", [[None], tf.TensorShape(None)])
@pytest.mark.parametrize("traced", [lambda function: function, tf.function])
def test_a_variable_whose_shape_is_left_open(shape, traced):
    weight, optimizer = tf.Variable([1.0, 2.0], shape=shape), zoo.SGD(0.5, momentum=0.5)
    traced(lambda: optimizer.apply([tf.constant([2.0, 4.0])], [weight]))()
    assert weight.numpy().tolist() == [0, 0]


@pytest.mark.parametrize(("size", "count", "compiled"), [(8, 4, 0), (8, 5, 5), (1 << 14, 1, 1)])
def test_auto_compiles_only_what_repays_it(monkeypatch, size, count, compiled):
    monkeypatch.setattr(kernels, "FEWEST_ELEMENTS", 1 << 14)
    variables, optimizer = [keras.Variable("zeros", (size,)) for _ in range(count)], zoo.Adam(0.5)
    step = tf.function(lambda: optimizer.apply([tf.ones(size)] * count, variables), autograph=False)
    step()
    assert len(compiled_calls(step.get_concrete_function().graph)) == compiled
    np.testing.assert_allclose(variables[-1].numpy(), -0.5, 1e-4)
