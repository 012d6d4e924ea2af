"""One of two workers: `python -m MODULE OUTPUT OPTIMIZER...`, with `TF_CONFIG` set."""

import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support.replicas import TWENTY_UPDATES, loaded, loop, outcome, overflow_in_float16, shard
from tests.support.table import TABLE

strategy = tf.distribute.MultiWorkerMirroredStrategy()
results = {
    name: outcome(*loop(strategy, loaded(TABLE[name]), TWENTY_UPDATES)) for name in sys.argv[2:]
}

with strategy.scope():
    weight, scaler = keras.Variable([1.0]), zoo.LossScaleOptimizer(zoo.SGD(), initial_scale=8.0)
    scaler.build([weight])
overflow = shard(strategy, np.array([1, np.inf], "float32"))
tf.function(lambda g: strategy.run(lambda g: scaler.apply([g], [weight]), (g,)))(*overflow)
assert weight.numpy() == 1
assert overflow_in_float16(strategy, 1) == [(False, 2**14), (True, 2**14)]
np.savez(sys.argv[1], scale_after_overflow=scaler.dynamic_scale.numpy(), **results)

# As after loading backups that are an epoch apart.
scaler.iterations.assign(strategy.cluster_resolver.task_id)
with pytest.raises(tf.errors.InvalidArgumentError, match="different numbers of updates"):
    tf.function(lambda: strategy.run(lambda: scaler.apply([tf.ones(1)], [weight])))()
