"""Run by `test_backends.py`, under Keras' JAX or PyTorch backend."""

import contextlib
import functools
import pickle

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.memory import language_model
from tests.support import (
    assert_close,
    batches,
    draws,
    embedding_model,
    everything,
    fit,
    run_python,
    train,
    values,
    weights,
)
from tests.table import IN_CI, NATIVE, QUICK, TABLE

ON_JAX = keras.backend.backend() == "jax"


def fitted(make, count=8, size=8):
    model = embedding_model()
    model.compile(make(), "mse")
    fit(model, count, size=size)
    return model


def test_tensorflow_is_not_needed():
    code = (
        "import sys; sys.modules['tensorflow'] = None; import keras, tf_optzoo;"
        "w = keras.Variable([1.0]); tf_optzoo.SGD(0.5, clipnorm=1).apply([[2.0]], [w]); "
        "print(w.numpy())"
    )
    assert "[0.5]" in run_python("-c", code)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.exhaustive] * (n not in IN_CI)) for n in NATIVE]
)
def test_fit_with_accumulation_equals_the_big_batch(name):
    small = fitted(lambda: TABLE[name](**everything(2), skip_nonfinite=True))
    big = fitted(lambda: TABLE[name](**everything(None)), count=4, size=16)
    assert small.optimizer.iterations.numpy() == 4
    assert_close(values(small.weights), values(big.weights), 2e-5)


def test_fit_gives_keras_numbers_and_resumes():
    resumed = pickle.loads(pickle.dumps(fitted(lambda: zoo.AdamW(0.01), count=4)))
    fit(resumed, 4, start=4)
    assert_close(
        values(resumed.weights), values(fitted(lambda: keras.optimizers.AdamW(0.01)).weights)
    )


@pytest.mark.parametrize("wrap", [keras.optimizers.LossScaleOptimizer, zoo.LossScaleOptimizer])
def test_loss_scaling_over_a_wrapper_over_keras_own(wrap):
    scaled = fitted(lambda: wrap(zoo.Lookahead(keras.optimizers.Adam(0.01), 3)))
    assert_close(values(scaled.weights), values(fitted(TABLE["Lookahead"]).weights))


def test_unfreezing():
    model, optimizer = embedding_model(), zoo.Adam(0.01)
    table, start = model.layers[0], values(model.layers[0].weights)
    table.trainable = False
    model.compile(optimizer, "mse")
    fit(model, 2)
    table.trainable = True
    model.compile(optimizer, "mse")
    if ON_JAX:
        with pytest.raises(ValueError, match=r"optimizer\.build"):
            model.train_on_batch(*batches(1)[0])
        optimizer.build(model.trainable_variables)
        model.compile(optimizer, "mse")
    fit(model, 1)
    assert_close(abs(values(table.weights) - start).max(), 0.01)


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


@pytest.mark.skipif(not ON_JAX, reason="`keras.distribution` is JAX's")
@pytest.mark.parametrize("kind", ["data", "model"])
@pytest.mark.parametrize(
    "name", [*QUICK, "LAMB", "YellowFin", "NovoGrad", "Muon", "SOAP", "Adafactor"]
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


@pytest.mark.skipif(not ON_JAX, reason="`keras.distribution` is JAX's")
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


@pytest.mark.skipif(not ON_JAX, reason="`keras.distribution` is JAX's")
@pytest.mark.parametrize("name", language_model.SETUPS)
def test_all_the_state_is_divided(name):
    with distributed("data"):
        assert share_of_a_device(language_model.compiled(name, shard_state=True).optimizer) <= 0.3


@pytest.mark.skipif(not ON_JAX, reason="`keras.distribution` is JAX's")
@pytest.mark.parametrize("name", ["Lookahead", "recipe"])
def test_divided_state_trains_as_on_one_device(name):
    with distributed("data"):
        model = language_model.compiled(name, shard_state=True)
        actual = language_model.train(model, range(4))
    assert share_of_a_device(model.optimizer) <= 0.3
    assert_close(actual, language_model.train(language_model.compiled(name), range(4)))


@pytest.mark.skipif(not ON_JAX, reason="`keras.distribution` is JAX's")
@pytest.mark.parametrize("name", ["Lookahead", "recipe"])
def test_with_accumulation_weights_are_gathered_only_in_a_conditional(name):
    import jax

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


@pytest.mark.skipif(not ON_JAX, reason="only XLA plans the memory of a whole step")
def test_small_state_needs_no_float32_temporary_of_the_model_s_size():
    import jax

    trained = [keras.Variable("ones", (256, 256), "bfloat16") for _ in range(16)]
    optimizer = zoo.AdamW(state_dtype="int8", weight_rounding="stochastic")
    optimizer.build(trained)
    state, arrays = ([v.value for v in each] for each in (optimizer.variables, trained))
    step = jax.jit(optimizer.stateless_apply, donate_argnums=(0, 2)).lower(state, arrays, arrays)
    assert step.compile().memory_analysis().temp_size_in_bytes < 4 * 16 * 256 * 256


@pytest.mark.skipif(not ON_JAX, reason="only JAX has a precision for each product")
@pytest.mark.parametrize("make", [zoo.SOAP, zoo.KLShampoo])
def test_every_product_asks_for_float32(make):
    import jax

    trained, optimizer = weights(), make()
    optimizer.build(trained)
    state, arrays = ([v.value for v in each] for each in (optimizer.variables, trained))
    with jax.default_matmul_precision("bfloat16"):
        program = jax.jit(optimizer.stateless_apply).lower(state, arrays, arrays).as_text()
    products = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


@pytest.mark.skipif(ON_JAX, reason="PyTorch repeats an update from a tape")
@pytest.mark.filterwarnings("ignore:Gradients do not exist")
@pytest.mark.parametrize("name", [*QUICK, "LAMB", "Prodigy", "NorMuon"])
def test_a_long_run_follows_new_settings_and_missing_gradients(name):
    def run(jit_compile):
        options = everything() | {"groups": [], "weight_decay": 0.1, "jit_compile": jit_compile}
        variables, optimizer = weights(), TABLE[name](**options)
        train(optimizer, variables, range(6))
        optimizer.learning_rate, optimizer.weight_decay = 0.5 * float(optimizer.learning_rate), 0.3
        train(optimizer, variables, range(6, 8))
        optimizer.reset()
        train(None, variables, range(8, 14), lambda g: optimizer.apply([None, *g[1:]], variables))
        return train(optimizer, variables, range(14, 20))

    assert_close(run(True), run(False))


@pytest.mark.skipif(ON_JAX, reason="`torch.compile`")
def test_the_update_does_not_break_a_compiled_step_into_many_graphs(monkeypatch):
    import torch

    graphs = []
    keep = functools.partial(torch.compile, backend=lambda g, _: graphs.append(g) or g.forward)
    monkeypatch.setattr(torch, "compile", keep)
    model = embedding_model()
    model.compile(zoo.AdamW(0.01), "mse", jit_compile=True)
    fit(model, 3)
    assert 1 <= len(graphs) <= 5
    assert_close(values(model.weights), values(fitted(lambda: zoo.AdamW(0.01), 3).weights))


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_variables_whose_progress_differs_are_kept_apart():
    def run(jit_compile):
        variables, optimizer = weights(), zoo.DampedSGD(0.1, 0.9, jit_compile=jit_compile)
        optimizer.apply([None, *draws(9)[1:]], variables)
        return train(optimizer, variables, range(2))

    assert_close(run(True), run(False), 1e-6)
