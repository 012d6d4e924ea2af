"""Loading a file that another optimizer or another model wrote."""

import contextlib
import warnings

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import assert_close, compiled, embedding_model, fit, values
from tests.support.selection import every_backend

pytestmark = every_backend

SCHEDULE = keras.optimizers.schedules.ExponentialDecay(0.05, 4, 0.5)


@contextlib.contextmanager
def no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For each library, a file after two steps of Adam, and the weights two steps later."""
    files = {}
    for library in (keras.optimizers, zoo):
        model, path = compiled(library.Adam(0.05)), tmp_path_factory.mktemp("run") / "m.weights.h5"
        fit(model, 2)
        model.save_weights(path)
        fit(model, 2, start=2)
        files[library] = path, values(model.weights)
    return files


each_library = pytest.mark.parametrize("library", [keras.optimizers, zoo], ids=["Keras", "ours"])


@pytest.mark.parametrize("built", [False, True])
def test_keras_weights_file_resumes(saved, built):
    model, (path, expected) = compiled(zoo.Adam(0.05), built), saved[keras.optimizers]
    with no_warning():
        model.load_weights(path)
        fit(model, 2, start=2)
    assert model.optimizer.iterations.numpy() == 4
    assert_close(values(model.weights), expected)


@each_library
@pytest.mark.parametrize("built", [False, True])
@pytest.mark.parametrize("make", [zoo.Adamax, zoo.AdaBelief, zoo.AMSGrad])
def test_other_state_is_skipped_and_the_weights_load(saved, library, make, built):
    model, plain = compiled(make(1e-3), built), embedding_model()
    plain.load_weights(saved[library][0])
    with pytest.warns(UserWarning, match="does not fit.*It is skipped"):
        model.load_weights(saved[library][0])
        model.optimizer.build(model.trainable_variables)
    assert_close(values(model.weights), values(plain.weights), 0)
    assert model.optimizer.iterations.numpy() == 0
    assert model.optimizer.get_config()["learning_rate"] == 1e-3
    assert not values([v for v in model.optimizer.variables if "moment" in v.name]).any()


@each_library
@pytest.mark.parametrize("built", [False, True])
@pytest.mark.parametrize("rate", [1e-5, SCHEDULE])
def test_another_run_keeps_the_rate_that_was_compiled(saved, library, rate, built):
    with no_warning():
        model = compiled(zoo.Adam(rate), built)
        model.load_weights(saved[library][0])
        model.optimizer.build(model.trainable_variables)
    assert_close(model.optimizer.learning_rate, SCHEDULE(0) if rate is SCHEDULE else rate, 1e-9)
    assert model.optimizer.iterations.numpy() == (0 if rate is SCHEDULE else 2)


@pytest.mark.parametrize("wrap", [lambda optimizer: optimizer, zoo.Lookahead], ids=["", "wrapped"])
@pytest.mark.parametrize(("rate", "expected"), [(0.5, 0.125), (0.25, 0.25), (1.0, 1.0)])
def test_only_the_same_run_resumes_at_a_rate_that_was_lowered(tmp_path, wrap, rate, expected):
    path, model = tmp_path / "m.weights.h5", compiled(wrap(zoo.Adam(0.5)), built=True)
    model.optimizer.learning_rate = 0.125
    model.save(tmp_path / "m.keras")
    keras.saving.load_model(tmp_path / "m.keras").save_weights(path)
    with no_warning():
        (other := compiled(wrap(zoo.Adam(rate)))).load_weights(path)
        other.optimizer.build(other.trainable_variables)
    assert float(other.optimizer.learning_rate) == expected


@pytest.mark.parametrize(("steps", "count"), [(8, 1), (9, 0)])
def test_only_the_same_schedule_goes_on(tmp_path, steps, count):
    def make(steps):
        rate = keras.optimizers.schedules.CosineDecay(0.1, steps)
        return compiled(zoo.Lookahead(zoo.SGD(rate, jit_compile=False)), built=True)

    first, second = make(8), make(steps)
    first.optimizer.apply([np.ones(v.shape, "float32") for v in first.trainable_variables])
    first.save_weights(tmp_path / "m.weights.h5")
    second.load_weights(tmp_path / "m.weights.h5")
    optimizers = second.optimizer, second.optimizer.inner_optimizer
    assert [int(each.iterations.numpy()) for each in optimizers] == [count] * 2


def test_a_file_that_does_not_say_how_its_run_began_may_only_lower_the_rate(saved):
    with pytest.warns(UserWarning, match="becomes 0.05, where it was 0.5"):
        compiled(zoo.Adam(0.5), built=True).load_weights(saved[keras.optimizers][0])


def test_a_legacy_h5_file_resumes(saved, tmp_path):
    model = compiled(zoo.Adam(0.05))
    model.compile(model.optimizer, "mean_squared_error")  # Keras cannot load "mse" from there.
    fit(model, 2)
    model.save(tmp_path / "m.h5")
    fit(loaded := keras.saving.load_model(tmp_path / "m.h5"), 2, start=2)
    assert_close(values(loaded.weights), saved[zoo][1])


@pytest.mark.parametrize("compiles_first", [False, True])
def test_lora_factors_that_were_loaded_as_zeros_learn(tmp_path, compiles_first):
    def make():
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, use_bias=False)])
        model.layers[0].enable_lora(2)
        model.compile(zoo.Adam(0.01, jit_compile=False), "mse")
        return model

    first, second, x = make(), make(), np.eye(4, dtype="float32")
    first.train_on_batch(x, x)
    first.save_weights(tmp_path / "m.weights.h5")
    second.load_weights(tmp_path / "m.weights.h5")
    if not compiles_first:
        second.compile(zoo.Adam(0.01, jit_compile=False), "mse")
    second.fit(x, x, verbose=0)
    before = second.history.history["loss"][0]
    assert_close(before, first.evaluate(x, x, verbose=0))
    assert second.evaluate(x, x, verbose=0) < before - 1e-4


@pytest.mark.filterwarnings("ignore")
def test_skip_mismatch_skips_the_state_too(saved):
    model = keras.Sequential([*embedding_model().layers[:-1], keras.layers.Dense(1)])
    model.build((None, 2))
    model.compile(zoo.Adam(0.01), "mse")
    model.load_weights(saved[zoo][0], skip_mismatch=True)
    fit(model, 1)
    assert model.optimizer.iterations.numpy() == 1


@pytest.mark.parametrize("built", [False, True])
def test_state_never_lands_on_another_layer(tmp_path, built):
    def make(frozen):
        layers = [keras.layers.Dense(2, use_bias=False) for _ in range(2)]
        model = keras.Sequential([keras.Input((2,)), *layers])
        layers[frozen].trainable = False
        model.compile(zoo.Adam(), "mse")
        return model

    first, second = make(0), make(1)
    first.train_on_batch(np.eye(2), np.ones((2, 2)))
    first.save_weights(tmp_path / "m.weights.h5")
    if built:
        second.optimizer.build(second.trainable_variables)
    with pytest.warns(UserWarning, match="restored for 0 of the 1"):
        second.load_weights(tmp_path / "m.weights.h5")
        second.optimizer.build(second.trainable_variables)
    assert not values([v for v in second.optimizer.variables if "moment" in v.name]).any()
