"""`keras.distribution` on four devices."""

import contextlib

import jax
import keras
import numpy as np
import pytest

from tests.support import assert_close, embedding_model, everything, fit, language_model, values
from tests.support.table import QUICK, TABLE

pytestmark = pytest.mark.backends("jax")


def fitted(make, count=8, size=8):
    model = embedding_model()
    model.compile(make(), "mse")
    fit(model, count, size=size)
    return model


def share_of_a_device(optimizer):
    state = [variable.value for variable in optimizer.variables]
    return sum(x.addressable_shards[0].data.nbytes for x in state) / sum(x.nbytes for x in state)


@contextlib.contextmanager
def distributed(kind):
    spread = keras.distribution
    layouts = spread.LayoutMap(spread.DeviceMesh((2, 2), ("batch", "model"), spread.list_devices()))
    layouts[".*embeddings"] = (None, "model")
    layouts[".*body/kernel"] = ("model", None)
    parallel = (
        spread.ModelParallel(layout_map=layouts) if kind == "model" else spread.DataParallel()
    )
    with parallel.scope():
        yield


@pytest.mark.parametrize("kind", ["data", "model"])
@pytest.mark.parametrize(
    "name",
    [*QUICK, "Muon"]
    + [
        pytest.param(name, marks=pytest.mark.rotating)
        for name in ("LAMB", "YellowFin", "NovoGrad", "SOAP", "Adafactor")
    ],
)
def test_sharding(kind, name):
    def make():
        return TABLE[name](**everything())

    with distributed(kind):
        model = fitted(make)
    assert_close(values(model.weights), values(fitted(make).weights))
    for weight in model.weights[:2]:
        assert weight.value.sharding.is_fully_replicated == (kind == "data")
        prefix = weight.path.replace("/", "_")
        slots = [
            v
            for v in model.optimizer.variables
            if v.name.startswith(prefix) and v.shape == weight.shape
        ]
        assert slots
        assert all(v.value.sharding.is_equivalent_to(weight.value.sharding, 2) for v in slots)


@pytest.mark.parametrize(
    ("name", "dtype"), [("AdamW", "float32"), ("AdamW", "int8"), ("SOAP", "float32")]
)
def test_sharded_state(name, dtype, tmp_path):
    x, y = np.random.default_rng(0).standard_normal((2, 64, 64))

    def trained(**options):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(64)])
        model.compile(TABLE[name](state_dtype=dtype, **options), "mse")
        model.fit(x, y, batch_size=64, epochs=3, shuffle=False, verbose=0)
        return model

    with distributed("data"):
        model = trained(shard_state=True)
        model.save_weights(tmp_path / "run.weights.h5")
        model.load_weights(tmp_path / "run.weights.h5")
    assert share_of_a_device(model.optimizer) <= 0.3
    assert all(weight.value.sharding.is_fully_replicated for weight in model.weights)
    # A gradient that is summed in another order may tip a rounding the other way.
    differences = abs(values(model.weights) - values(trained().weights))
    assert np.quantile(differences, 0.995 if dtype == "int8" else 1) < 1e-5


@pytest.mark.parametrize("name", language_model.SETUPS)
def test_all_the_state_is_divided(name):
    with distributed("data"):
        assert share_of_a_device(language_model.compiled(name, shard_state=True).optimizer) <= 0.3


@pytest.mark.parametrize("name", ["Lookahead", "recipe"])
def test_divided_state_trains_as_on_one_device(name):
    with distributed("data"):
        model = language_model.compiled(name, shard_state=True)
        actual = language_model.train(model, range(4))
    assert share_of_a_device(model.optimizer) <= 0.3
    assert_close(actual, language_model.train(language_model.compiled(name), range(4)))


@pytest.mark.parametrize("name", ["Lookahead", "recipe"])
def test_with_accumulation_weights_are_gathered_only_in_a_conditional(name):
    with distributed("data"):
        model = language_model.compiled(name, shard_state=True)
        lists = (model.trainable_variables, model.optimizer.variables)
        layouts = tuple([v.value.sharding for v in each] for each in lists)
        arrays, state = ([v.value for v in each] for each in lists)
        step = jax.jit(model.optimizer.stateless_apply, out_shardings=layouts)
        program = step.lower(state, arrays, arrays).compile().as_text()
    branches, always = program.split("\nENTRY ")
    assert " all-gather(" in branches
    assert " all-gather(" not in always
