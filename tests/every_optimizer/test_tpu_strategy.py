"""Keras' training step, traced under `TPUStrategy` with CPUs to hold the variables.

Nothing executes.
"""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support.table import NATIVE, TABLE

pytestmark = pytest.mark.replicas(4)

DEVICE = "/job:localhost/replica:0/task:0/device:{}:{}"
WIDTH = 8


@pytest.fixture(scope="module")
def strategy():
    chips = [SimpleNamespace(name=DEVICE.format("TPU", i)) for i in range(4)]
    metadata = tf.tpu.experimental.TPUSystemMetadata(4, 1, 4, None, chips)
    made = tf.distribute.TPUStrategy(
        SimpleNamespace(environment="", get_tpu_system_metadata=lambda: metadata)
    )
    made.extended._tpu_devices = np.array([[DEVICE.format("CPU", i)] for i in range(4)], object)
    return made


def numbers_sent(strategy, make, tokens, vocabulary, dtype="float32"):
    """The number of elements that one step sums across the replicas."""
    with strategy.scope():
        table = keras.layers.Embedding(vocabulary, WIDTH, dtype=dtype, name="head")
        table.build()
        optimizer = make()
        optimizer.build(table.weights)

    def replica_step(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(table(ids) ** 2)
        optimizer.apply(tape.gradient(loss, table.weights), table.weights)

    @tf.function(autograph=False)
    def step(ids):
        strategy.run(replica_step, (ids,))

    graph = step.get_concrete_function(tf.TensorSpec((tokens,), "int32")).graph
    sums = [op for op in graph.get_operations() if op.type == "CrossReplicaSum"]
    return sum(op.inputs[0].shape.num_elements() for op in sums)


@pytest.mark.parametrize("name", NATIVE)
def test_small_state_and_rounding_are_traced(strategy, name):
    def make():
        return TABLE[name](state_dtype="int8", weight_rounding="stochastic")

    assert numbers_sent(strategy, make, 512, 512, "bfloat16") == 512 * WIDTH


def test_a_large_table_sends_only_rows(strategy):
    assert numbers_sent(strategy, zoo.AdamW, 16, 512) == 4 * 16 * (WIDTH + 1)


def test_sharded_state_is_refused(strategy):
    with pytest.raises(ValueError, match="one program on all"):
        numbers_sent(strategy, lambda: zoo.AdamW(shard_state=True), 16, 512)


def test_no_replica_can_have_a_variable_or_a_formula_of_its_own(strategy):
    with strategy.scope():
        everywhere = tf.Variable(0.0)
    with tf.device(DEVICE.format("CPU", 1)):
        alone = tf.Variable(0.0)
    traces = []

    def replica_step():
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        traces.append(tf.get_static_value(replica))
        return everywhere.read_value() + alone.read_value()

    @tf.function(autograph=False)
    def step():
        return strategy.run(replica_step)

    graph = step.get_concrete_function().graph
    assert traces == [None]
    assert len({copy.device for copy in everywhere.values}) == 4
    reads = [op for op in graph.get_operations() if op.type == "ReadVariableOp"]
    by_replica = [op.inputs[0].op.type == "TPUReplicatedInput" for op in reads]
    assert by_replica == [True, False]
