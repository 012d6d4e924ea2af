"""The branches that TensorFlow takes on GPUs, forced or looked up on a CPU."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.distribute import mirrored_run, mirrored_strategy
from tensorflow.python.framework import kernels

import tf_optzoo as zoo
from tests.every_optimizer.test_option_pairs import (
    PLAIN,
    ROWS,
    batch,
    name_of,
    replica_step,
    trained,
)
from tests.support import weights
from tests.support.table import NATIVE, TABLE
from tf_optzoo._engine.backends.tensorflow import distribute

ONE_DEVICE = tf.distribute.get_strategy()
LAZY_SHARDS = PLAIN | {"devices": "sharded", "lazy": True, "clipping": "global_clipnorm"}
ROUNDED = PLAIN | {"state_dtype": "int8", "weight_rounding": "kahan", "lazy": True}


def options(quick, others):
    slow = [pytest.param(row, marks=pytest.mark.slow) for row in others]
    return pytest.mark.parametrize("row", [quick, *slow], ids=name_of)


@options(LAZY_SHARDS, [row for row in ROWS if row["devices"] != "one"])
def test_a_compiled_replica_step_needs_no_merge_call(row, mirrored, monkeypatch):
    """It is only traced, since TensorFlow compiles no collective for a CPU."""
    for module in (mirrored_run, mirrored_strategy):
        monkeypatch.setattr(module, "_is_gpu_device", lambda device: True)
    step = tf.function(replica_step(row, mirrored)[1], jit_compile=True, autograph=False)
    given = tf.nest.map_structure(tf.constant, batch(0))
    graph = tf.function(lambda: mirrored.run(step, given)).get_concrete_function().graph
    functions = graph.as_graph_def().library.function
    assert any(node.op == "CollectiveReduceV2" for f in functions for node in f.node_def)


@options(LAZY_SHARDS, [LAZY_SHARDS | {"weight_rounding": "kahan", "accumulation": 2}])
def test_sums_in_place_of_gathers_give_the_same_weights(row, mirrored, monkeypatch):
    expected = trained(row, ONE_DEVICE)
    monkeypatch.setattr(distribute.sparse, "in_xla", lambda: True)
    monkeypatch.setattr(tf.distribute.ReplicaContext, "all_gather", None)
    assert np.mean(np.abs(trained(row, mirrored) - expected) > 1e-5) < 0.005


def runs_on_a_gpu(op):
    """By TensorFlow's registry, which lists the GPU's kernels wherever it is installed."""
    registered = kernels.get_registered_kernels_for_op(op.type).kernel
    for kernel in (k for kind in ("GPU", "DEFAULT") for k in registered if k.device_type == kind):
        limits = {c.name: c.allowed_values.list.type for c in kernel.constraint}
        if all(op.get_attr(name).as_datatype_enum in types for name, types in limits.items()):
            return all(result.name not in kernel.host_memory_arg for result in op.op_def.output_arg)
    return False


def is_large(x):
    size = x.shape.num_elements()
    return x.dtype != tf.resource and ((x.shape.rank or 0) > 1 if size is None else size >= 1024)


def ops_in(graph):
    for op in graph.get_operations():
        called = [x.func.name for x in op.node_def.attr.values() if x.HasField("func")]
        yield from (inner for name in called for inner in ops_in(graph._get_function(name).graph))
        if not called and op.type not in ("Placeholder", "Const"):
            yield op


def assert_large_ops_stay_on_the_gpu(function, *arguments, at_least=1):
    if not any(k.device_type == "GPU" for k in kernels.get_registered_kernels_for_op("Mul").kernel):
        pytest.skip("this build of TensorFlow has no GPU kernels")
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    large = [op for op in ops_in(graph) if any(map(is_large, op.outputs)) or "Segment" in op.type]
    assert len(large) >= at_least
    assert {(op.type, op.outputs[0].dtype.name) for op in large if not runs_on_a_gpu(op)} == set()


@options(ROUNDED, [row for row in ROWS if row["devices"] == "one"])
def test_without_xla_nothing_large_goes_through_the_host(row):
    given = tf.nest.map_structure(tf.constant, batch(0))
    assert_large_ops_stay_on_the_gpu(replica_step(row, ONE_DEVICE)[1], *given, at_least=21)


@pytest.mark.slow
@pytest.mark.rotating
@pytest.mark.parametrize("row", [row for row in ROWS if row["devices"] != "one"], ids=name_of)
def test_nor_does_anything_large_on_replicas(row, mirrored):
    step, given = replica_step(row, mirrored)[1], tf.nest.map_structure(tf.constant, batch(0))
    assert_large_ops_stay_on_the_gpu(lambda *x: mirrored.run(step, x), *given, at_least=21)


ALGORITHMS = {name: TABLE[name] for name in NATIVE} | {
    "KLShampoo": zoo.KLShampoo,
    "int4": functools.partial(
        zoo.AdamW, state_dtype="int4", gradient_accumulation_steps=2, accumulation_dtype="int8"
    ),
    "nuclear": functools.partial(zoo.ConditionalGradient, 0.5, ord="nuclear"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ALGORITHMS)
def test_no_algorithm_sends_anything_large_through_the_host(name, monkeypatch):
    monkeypatch.setattr(keras.distribution, "list_devices", lambda: ["gpu:0"])
    # SOAP starts a long basis in another way than a short one.
    (weight,) = weights(shapes={"head/kernel": (40, 130)})
    optimizer = ALGORITHMS[name](jit_compile=False)
    optimizer.build([weight])
    assert_large_ops_stay_on_the_gpu(
        lambda gradient: optimizer.apply([gradient], [weight]), tf.TensorSpec(weight.shape)
    )
