"""Run by `.ci/tpu`: each optimizer's data-parallel step on JAX, lowered for four TPU chips."""

import re

import jax
import keras
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tests.table import NATIVE, TABLE

OPTIONS = {"state_dtype": "int8", "weight_rounding": "stochastic", "shard_state": True}


def lowered_step(make, devices):
    mesh = Mesh(np.array(devices), ("batch",))
    with keras.distribution.DataParallel().scope():
        layer = keras.layers.Dense(512, dtype="bfloat16", name="head")
        layer.build((None, 512))
        optimizer = make(**OPTIONS)
        optimizer.build(layer.trainable_variables)

    def on_mesh(variable):
        sharding = NamedSharding(mesh, variable.value.sharding.spec)
        return jax.ShapeDtypeStruct(variable.shape, variable.value.dtype, sharding=sharding)

    def step(weights, state, x):
        gradients = jax.grad(lambda w: (layer.stateless_call(w, [], x)[0] ** 2).mean())(weights)
        return optimizer.stateless_apply(state, gradients, weights)

    by_example = NamedSharding(mesh, PartitionSpec("batch"))
    batch = jax.ShapeDtypeStruct((64, 512), "bfloat16", sharding=by_example)
    weights, state = (list(map(on_mesh, vs)) for vs in (layer.weights, optimizer.variables))
    return jax.jit(step).trace(weights, state, batch).lower(lowering_platforms=("tpu",))


if __name__ == "__main__":
    for name in NATIVE:
        lowered = lowered_step(TABLE[name], jax.devices())
        assert not re.search(r"f64|callback|lapack", lowered.as_text()), name
    print(f"{len(NATIVE)} optimizers were lowered for a TPU.")
