import json
import warnings

import keras
import numpy as np
import pytest
from keras import layers
from numpy.testing import assert_allclose, assert_array_equal

import tf_optzoo as zoo
from tests.support.models import X, Y, flat, network
from tests.support.selection import every_backend, slow_on_tensorflow, tensorflow_only
from tests.tools.fit.sharpness_aware.record import CASES, RECORD, trained
from tf_optzoo import SharpnessAwareMinimization as SAM

pytestmark = every_backend


def fit(model, x=X, y=Y, **options):
    return model.fit(x, y, **{"batch_size": 8, "shuffle": False, "verbose": 0} | options).history


@pytest.mark.parametrize("case", CASES)
def test_it_matches_keras_2(case):
    weights = trained(keras, SAM, zoo.SGD(0.05, 0.9), **CASES[case])
    assert_allclose(weights, json.loads(RECORD.read_text("utf-8"))[case], atol=2e-5)


@pytest.mark.parametrize(("splits", "size"), [(None, 8), (3, 8), (3, 2)])
def test_the_formula_with_a_penalty_and_uneven_splits(splits, size):
    dense = layers.Dense(2, use_bias=False, kernel_regularizer=keras.regularizers.L2(0.1))
    model = SAM(keras.Sequential([keras.Input((3,)), dense]), 0.5, splits)
    model.compile(keras.optimizers.SGD(0.1), "mse", metrics=["mae"])
    w, x, y, count = dense.kernel.numpy().copy(), X[:size], Y[:size], splits or 1
    logs = fit(model, x, y)

    def gradient(w, rows):
        return x[rows].T @ (x[rows] @ w - y[rows]) / len(rows) + 0.2 * w

    expected = w.copy()
    for rows in np.split(np.arange(size), np.arange(1, count) * size // count):
        if len(rows):
            uphill = w + 0.5 * gradient(w, rows) / np.linalg.norm(gradient(w, rows))
            expected -= 0.1 * count * len(rows) / size * gradient(uphill, rows)
    assert_allclose(dense.kernel.numpy(), expected, atol=1e-5)
    assert logs["loss"] == pytest.approx([np.mean((x @ w - y) ** 2) + 0.1 * np.sum(w**2)], 1e-5)
    assert logs["mae"] == pytest.approx([np.mean(abs(x @ w - y))], 1e-5)


def test_batch_norm_moves_once_in_a_split_batch_of_any_size():
    norm = layers.BatchNormalization(momentum=0.5)
    model = SAM(keras.Sequential([keras.Input((3,)), norm, layers.Dense(2)]), num_batch_splits=2)
    model.compile(keras.optimizers.SGD(), "mse")
    fit(model, X[:9], Y[:9])
    assert_allclose(norm.moving_mean.numpy(), X[:8].mean(0) / 4 + X[8] / 2, atol=1e-6)
    assert np.isfinite(flat(model.weights)).all()


@slow_on_tensorflow
def test_no_perturbation_is_plain_training_of_a_model_with_named_parts():
    def run(wrap):
        keras.utils.set_random_seed(0)
        ids, numbers = keras.Input((), dtype="int32", name="ids"), keras.Input((3,), name="numbers")
        hidden = layers.Embedding(5, 3)(ids) + layers.Dense(3, trainable=False)(numbers)
        hidden = layers.Dropout(0.5)(layers.ActivityRegularization(l2=0.1)(hidden))
        outputs = [layers.Dense(2, name=name)(hidden) for name in "ab"]
        model = wrap(keras.Model({"ids": ids, "numbers": numbers}, outputs))
        model.compile(zoo.Adam(0.1, lazy=True), {"a": "mse", "b": "mae"})
        logs = fit(model, {"ids": np.arange(16) % 5, "numbers": X}, [Y, -Y])
        return flat(model.weights), set(logs)

    (ours, our_logs), (plain, plain_logs) = run(lambda model: SAM(model, 0)), run(lambda m: m)
    assert_allclose(ours, plain, atol=1e-5)
    assert our_logs == plain_logs


@slow_on_tensorflow
def test_mixed_precision_skips_an_overflow_and_then_trains():
    def run(policy, optimizer):
        keras.config.set_dtype_policy(policy)
        try:
            model = network(layers.BatchNormalization(momentum=1.0))
        finally:
            keras.config.set_dtype_policy("float32")
        model = SAM(model, 0.3)
        model.compile(optimizer, "mse")
        return model

    half = run("mixed_float16", zoo.SGD(0.1))
    assert isinstance(half.optimizer, keras.optimizers.LossScaleOptimizer)
    start = flat(half.weights)
    half.train_on_batch(X, 1e3 * Y)
    assert_array_equal(flat(half.weights), start)
    assert half.optimizer.dynamic_scale.numpy() == 2**14

    half.optimizer.dynamic_scale.assign(256.0)
    full = run("float32", keras.optimizers.SGD(0.1))
    for model in (half, full):
        model.train_on_batch(X, Y)
    assert abs(flat(full.weights) - start).max() > 0.05
    assert_allclose(flat(half.weights), flat(full.weights), atol=2e-3)


@slow_on_tensorflow
def test_a_model_that_is_built_by_fit_is_saved_and_resumed(tmp_path):
    model = SAM(keras.Sequential([layers.Dense(2), layers.BatchNormalization()]), 0.2, 2, "flat")
    model.compile(zoo.Adam(0.1), "mse")
    fit(model)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert (loaded.rho, loaded.num_batch_splits, loaded.name) == (0.2, 2, "flat")
    assert fit(loaded) == fit(model)
    assert_array_equal(flat(loaded.weights), flat(model.weights))
    assert_array_equal(model.predict(X, verbose=0), model.model.predict(X, verbose=0))


@tensorflow_only
def test_each_replica_is_one_split(mirrored):
    with mirrored.scope():
        shared = SAM(network(layers.BatchNormalization(momentum=1.0)), 0.3)
        shared.compile(zoo.SGD(0.2), "mse")
    alone = SAM(network(layers.BatchNormalization(momentum=1.0)), 0.3, num_batch_splits=2)
    alone.compile(zoo.SGD(0.1), "mse")  # Splits are summed, and replicas are averaged.
    assert fit(shared)["loss"] == pytest.approx(fit(alone)["loss"], 1e-5)
    assert_allclose(flat(shared.weights), flat(alone.weights), atol=1e-5)


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="Keras 3 model"):
        SAM(zoo.SGD())
    for name, value in {"rho": -1, "num_batch_splits": 0}.items():
        with pytest.raises(ValueError, match=f"{name}={value}"):
            SAM(network(), **{name: value})


@pytest.mark.parametrize("route", ["model", "weights", "scaled", "Keras' Adam"])
def test_an_optimizer_that_the_inner_model_has_too_is_saved(route, tmp_path):
    def wrapped(model, optimizer):
        sam = SAM(model)
        sam.compile(zoo.LossScaleOptimizer(optimizer) if route == "scaled" else optimizer, "mse")
        sam.optimizer.build(sam.trainable_variables)
        return sam

    model, optimizer = network(), (keras.optimizers if "Adam" in route else zoo).Adam(1.0)
    model.compile(optimizer, "mse")
    sam = wrapped(model, optimizer)
    for variable in optimizer.variables[:6]:
        variable.assign(np.ones(variable.shape, variable.dtype))
    if route == "weights":
        sam.save_weights(tmp_path / "run.weights.h5")
        loaded = wrapped(network(), zoo.Adam(1.0))
        loaded.load_weights(tmp_path / "run.weights.h5")
    else:
        keras.saving.save_model(sam, tmp_path / "run.keras")
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            loaded = keras.saving.load_model(tmp_path / "run.keras")
    assert loaded.optimizer.iterations.numpy() == 1
    assert_array_equal(flat(loaded.optimizer.variables), flat(sam.optimizer.variables))


@slow_on_tensorflow
def test_a_new_rho_takes_effect_during_a_run():
    class Assign(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            sam.rho = 0.5 * batch

    sam, parts = SAM(network(), 0.0), network()
    sam.compile(zoo.SGD(0.1), "mse")
    fit(sam, callbacks=[zoo.Diagnostics(), Assign()])
    for rho, rows in ((0.0, slice(8)), (0.5, slice(8, 16))):
        part = SAM(parts, rho)
        part.compile(zoo.SGD(0.1), "mse")
        fit(part, X[rows], Y[rows])
    assert_allclose(flat(sam.weights), flat(parts.weights), atol=1e-6)
    with pytest.raises(ValueError, match="rho=-1"):
        sam.rho = -1
