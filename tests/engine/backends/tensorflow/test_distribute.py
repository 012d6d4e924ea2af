"""Every strategy gives the weights of one device on the whole batch."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import assert_close, batches, embedding_model, everything, fit, values, weights
from tests.support.graphs import compiled_calls, op_types
from tests.support.replicas import (
    assert_identical_replicas,
    loop,
    on_one_device,
    outcome,
    overflow_in_float16,
    shard,
)
from tests.support.table import QUICK, rows


@pytest.mark.parametrize("compile_step", [tf.function, lambda f: f], ids=["graph", "eager"])
@pytest.mark.slow
def test_uneven_last_batch_with_lazy_rows(mirrored, compile_step):
    def make():
        return zoo.Adam(0.01, lazy=True, global_clipnorm=0.5)

    data = [*batches(3), *batches(1, size=3)]
    assert_close(outcome(*loop(mirrored, make, data, compile_step)), on_one_device(make, data))


def test_one_all_reduce_and_a_compiled_update(mirrored, monkeypatch):
    reductions = []
    original = mirrored.extended.batch_reduce_to
    monkeypatch.setattr(
        mirrored.extended, "batch_reduce_to", lambda *a: reductions.append(a) or original(*a)
    )
    with mirrored.scope():
        variables, optimizer = weights(), zoo.YellowFin(clipnorm=1.0, skip_nonfinite=True)
        optimizer.build(variables)
    step = tf.function(
        lambda: mirrored.run(lambda: optimizer.apply([v * 2 for v in variables], variables))
    )
    graph = step.get_concrete_function().graph
    assert len(reductions) == 1
    assert {call.device[-5:] for call in compiled_calls(graph)} == {"CPU:0", "CPU:1"}
    assert "AssignVariableOp" not in op_types(graph)


@rows([*QUICK, "LAMB", "YellowFin", "Prodigy", "SOAP"], quick=["AdamW"])
def test_the_path_that_a_tpu_takes(mirrored, monkeypatch, make):
    """The whole replica step is compiled, and `merge_call` is out of reach.

    TensorFlow compiles no CPU collective. Both replicas get the same batch here, so each
    can stand in for the other.
    """
    context = tf.distribute.ReplicaContext
    data = batches(6, start=1)
    expected = on_one_device(lambda: make(**everything()), data)

    def compile_replica_step(function):
        monkeypatch.setattr(context, "merge_call", lambda *_, **__: pytest.fail("merge_call"))
        monkeypatch.setattr(context, "all_reduce", lambda _, op, shares: [2 * x for x in shares])
        monkeypatch.setattr(context, "all_gather", lambda _, x, axis: tf.concat([x, x], axis))
        compiled = tf.function(function, jit_compile=True)
        return lambda *arguments: compiled(*arguments)

    doubled = [(np.tile(x, (2, 1)), np.tile(y, (2, 1))) for x, y in data]
    model, optimizer = loop(
        mirrored, lambda: make(**everything()), doubled, wrap_replica_step=compile_replica_step
    )
    assert_close(outcome(model, optimizer), expected)
    assert_identical_replicas(mirrored, model.weights + optimizer.variables)


def run_on_replicas(strategy, optimizer, variable, per_replica):
    (gradient,) = shard(strategy, np.array(per_replica, "float32"))
    step = functools.partial(strategy.run, lambda g: optimizer.apply([g], [variable]))
    tf.function(step, autograph=False)((gradient,))


def test_clipping_sees_the_sum(mirrored):
    with mirrored.scope():
        weight, optimizer = keras.Variable([0.0]), zoo.SGD(1.0, global_clipnorm=1.0)
    run_on_replicas(mirrored, optimizer, weight, [5, 5])
    assert_close(weight.numpy(), [-1])


@pytest.mark.parametrize("wrapper", [keras.optimizers.LossScaleOptimizer, zoo.LossScaleOptimizer])
@pytest.mark.parametrize("inner", [zoo.Adam, lambda: zoo.Lookahead(zoo.Adam(), 1)])
def test_overflow_on_the_second_replica(mirrored, wrapper, inner):
    with mirrored.scope():
        weight, optimizer = keras.Variable([1.0]), wrapper(inner(), initial_scale=8.0)
    run_on_replicas(mirrored, optimizer, weight, [1, np.inf])
    assert (float(weight[0]), optimizer.iterations.numpy()) == (1, 0)
    assert optimizer.dynamic_scale.numpy() == 4
    run_on_replicas(mirrored, optimizer, weight, [1, 1])
    assert float(weight[0]) < 1
    assert_identical_replicas(mirrored, [weight, *optimizer.variables])


@pytest.mark.parametrize("overflowing", [0, 1])
def test_the_scaler_that_compile_adds_sees_every_replica(mirrored, overflowing):
    assert overflow_in_float16(mirrored, overflowing) == [(False, 2**14), (True, 2**14)]


def test_float8_scales_take_the_largest_proposal(mirrored):
    with mirrored.scope():
        scale, optimizer = keras.Variable([1.0]), zoo.Adam()
    scale.overwrite_with_gradient = True
    run_on_replicas(mirrored, optimizer, scale, [3, 7])
    assert float(scale[0]) == 7
    assert_identical_replicas(mirrored, [scale])


@pytest.mark.slow
def test_unfreezing_makes_mirrored_slots(mirrored):
    def phases(strategy):
        with strategy.scope():
            model, optimizer = embedding_model(), zoo.Adam(0.01)
            for unfrozen in (False, True):
                model.layers[0].trainable = unfrozen
                model.compile(optimizer, "mse")
                fit(model, 3)
        return model

    model = phases(mirrored)
    assert_identical_replicas(mirrored, model.optimizer.variables)
    assert_close(values(model.weights), values(phases(tf.distribute.get_strategy()).weights))


def test_a_clipper_refuses_a_shard(mirrored):
    with pytest.raises(RuntimeError, match=r"clipping=\[ByNorm"):
        mirrored.run(lambda: zoo.clipping.ByNorm(1.0)([tf.ones(2)]))


def test_optimizer_and_model_must_share_a_scope(mirrored):
    with mirrored.scope():
        inside, variables = zoo.Adam(), weights()
    outside = zoo.Adam()
    with pytest.raises(ValueError, match=r"one `with strategy.scope\(\)"):
        mirrored.run(lambda: outside.apply([v * 1 for v in variables], variables))
    with pytest.raises(ValueError, match=r"one `with strategy.scope\(\)"):
        inside.build(weights())
    with pytest.raises(ValueError, match=r"strategy\.run"):
        inside.apply([v * 1 for v in variables], variables)


def test_unsupported_strategy():
    strategy = tf.compat.v1.distribute.experimental.CentralStorageStrategy(["CPU:0"])
    with strategy.scope(), pytest.raises(ValueError, match=r"not supported.*Use MirroredStrategy"):
        zoo.Adam()


def test_half_precision_gradients_are_summed_in_float32(mirrored):
    with mirrored.scope():
        weight, optimizer = keras.Variable([0.0], dtype="float16"), zoo.SGD(2.0**-10)
        optimizer.build([weight])
    share = np.array([2.0**15], "float16")  # Two of these overflow.
    tf.function(lambda: mirrored.run(lambda: optimizer.apply([tf.constant(share)], [weight])))()
    assert weight.numpy() == -32 * mirrored.num_replicas_in_sync


@pytest.mark.slow
def test_settings_overrides_and_flushes_hold_on_replicas(mirrored):
    class Halved(zoo.Adam):
        def update_step(self, gradient, variable, learning_rate):
            super().update_step(gradient, variable, learning_rate / 2)

    def run(scope, kind, rate):
        with scope:
            model = embedding_model()
            model.compile(zoo.Lookahead(kind(rate, gradient_accumulation_steps=2), 2), "mse")
        fit(model, 2)
        model.optimizer.beta_1 = 0.1
        fit(model, 3, start=2)
        model.optimizer.flush()
        return model

    model = run(mirrored.scope(), Halved, 0.1)
    assert_close(values(model.weights), values(run(tf.device(None), zoo.Adam, 0.05).weights))
    assert_identical_replicas(mirrored, model.weights + model.optimizer.variables)


@pytest.mark.slow
def test_diagnostics_see_the_sum_over_replicas(mirrored):
    def logs(scope):
        with scope:
            model = embedding_model()
            model.compile(zoo.Adam(0.01, global_clipnorm=1.0), "mse")
        history = fit(model, 3, callbacks=[zoo.Diagnostics()]).history
        return [history[name][0] for name in ("grad_norm", "update_ratio", "clipped")]

    assert_close(logs(mirrored.scope()), logs(tf.device(None)))


@pytest.mark.parametrize("wrapper", [keras.optimizers.LossScaleOptimizer, zoo.LossScaleOptimizer])
def test_a_loss_scaler_under_central_storage(wrapper):
    strategy = tf.distribute.experimental.CentralStorageStrategy(["CPU:0", "CPU:1"], "CPU:0")
    with strategy.scope():
        weight, optimizer = keras.Variable([1.0]), wrapper(zoo.SGD(1.0, jit_compile=False), 8.0, 2)
    scales = []
    for gradients in ([1, np.inf], [1, 1], [1, 1]):
        run_on_replicas(strategy, optimizer, weight, gradients)
        scales.append(float(optimizer.dynamic_scale.numpy()))
    assert (scales, float(weight[0])) == ([4, 4, 8], 0)
