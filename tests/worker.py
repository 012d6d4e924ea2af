"""One of two workers: `python -m tests.worker OUTPUT OPTIMIZER...`, with `TF_CONFIG` set."""

import sys

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo as zoo
from tests.replicas import TWENTY_UPDATES, loaded, loop, outcome, shard
from tests.table import TABLE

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
np.savez(sys.argv[1], scale_after_overflow=scaler.dynamic_scale.numpy(), **results)
