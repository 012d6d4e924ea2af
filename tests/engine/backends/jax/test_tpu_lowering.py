"""Each optimizer's data-parallel step on JAX, lowered for four TPU chips.

It is not compiled, since that needs libtpu, which looks for a cloud host when it loads.
"""

import re

import jax
import keras
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tests.support.table import NATIVE, TABLE

pytestmark = pytest.mark.backends("jax")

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


@pytest.mark.parametrize("name", NATIVE)
def test_the_step_is_fit_for_a_tpu(name):
    assert not re.search(r"f64|callback|lapack", lowered_step(TABLE[name], jax.devices()).as_text())
