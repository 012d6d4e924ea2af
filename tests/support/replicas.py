"""Training the shared model under a strategy, in a custom loop."""

import functools

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import batches, embedding_model, everything, values
from tests.support.table import QUICK, TABLE


def loaded(make, compiled=False):
    """`make` with every option on. Compiling for each replica is slow, so only some always do."""
    compiled |= any(make is TABLE[name] for name in (*QUICK, "LAMB", "YellowFin"))
    return functools.partial(make, **everything(), jit_compile=compiled)


def shard(strategy, *arrays):
    def take(context):
        count, index = context.num_replicas_in_sync, context.replica_id_in_sync_group
        return tuple(tf.constant(np.array_split(a, count)[index]) for a in arrays)

    return strategy.experimental_distribute_values_from_function(take)


def loop(strategy, make, data, compile_step=tf.function, wrap_replica_step=None):
    with strategy.scope():
        model, optimizer = embedding_model(), make()

    def replica_step(x, y, size):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(model(x) - y)) / size
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    if wrap_replica_step:
        optimizer.build(model.trainable_variables)
        replica_step = wrap_replica_step(replica_step)
    step = compile_step(lambda x, y, size: strategy.run(replica_step, (x, y, size)))
    for x, y in data:
        step(*shard(strategy, x, y), tf.constant(float(len(x))))
    return model, optimizer


def outcome(model, optimizer):
    """The trained weights, then those to evaluate."""
    with optimizer.evaluation_weights():
        evaluated = values(model.weights)
    return np.concatenate([values(model.weights), evaluated])


def on_one_device(make, data):
    return outcome(*loop(tf.distribute.get_strategy(), make, data))


def assert_identical_replicas(strategy, variables):
    for variable in variables:
        first, *others = strategy.experimental_local_results(variable.value)
        assert len(others) == strategy.num_replicas_in_sync - 1
        for other in others:
            np.testing.assert_array_equal(first.numpy(), other.numpy(), variable.path)


TWENTY_UPDATES = batches(40)


def overflow_in_float16(strategy, overflowing):
    """Whether the weights moved, and the scale: after one replica overflows, then none."""
    with strategy.scope():
        layer = keras.layers.Dense(1, kernel_initializer="ones", dtype="mixed_float16")
        model = keras.Sequential([keras.Input((1,)), layer])
        model.dtype_policy = "mixed_float16"
        model.compile(zoo.SGD(0.1, jit_compile=False), "mse")
        model.optimizer.build(model.trainable_variables)
    assert type(model.optimizer) is keras.optimizers.LossScaleOptimizer
    step, outcomes = tf.function(lambda *batch: strategy.run(model.train_step, (batch,))), []
    for large in (100, 0.1):
        before, x = values(model.weights), np.full((2, 1), 0.1, "float32")
        x[overflowing] = large
        step(*shard(strategy, x, 0 * x))
        scales = strategy.experimental_local_results(model.optimizer.dynamic_scale.value)
        (scale,) = {float(each) for each in scales}
        outcomes.append((bool((values(model.weights) != before).any()), scale))
    return outcomes
