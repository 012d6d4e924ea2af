"""A saved run goes on as the unbroken one would have."""

import contextlib
import copy
import json
import pickle
import tracemalloc

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import (
    assert_close,
    batches,
    draws,
    embedding_model,
    evaluated,
    fit,
    train,
    values,
    weights,
)
from tests.support.replicas import outcome
from tests.support.resuming import first_half, load_into, save, second_half


@pytest.mark.slow
def test_saved_on_two_replicas_and_loaded_on_one(mirrored, tmp_path):
    with mirrored.scope():
        model = first_half("YellowFin", tmp_path)
    fit(model, 5, start=5)
    for kind in ("keras", "weights", "checkpoint"):
        assert_close(second_half("YellowFin", tmp_path, kind), outcome(model, model.optimizer))


def state_of(optimizer):
    store = {}
    optimizer.save_own_variables(store)
    return store


@pytest.fixture(scope="module")
def adam_state():
    optimizer = zoo.Adam(0.01)
    train(optimizer, weights(), range(2))
    return state_of(optimizer)


@pytest.mark.parametrize(
    ("make", "variables", "message"),
    [
        (zoo.Adam, lambda: weights()[:2], "for 3 variables, and the optimizer has 2"),
        (
            zoo.Adam,
            lambda: weights()[::-1],
            r"saved with shape \(4, 3\), and head/bias has shape \(3,\)",
        ),
        (zoo.AMSGrad, weights, "keeps .*max_second_moment"),
    ],
)
@pytest.mark.parametrize("built", [True, False])
def test_state_that_does_not_fit(adam_state, make, variables, message, built):
    optimizer = make()
    steps = [lambda: optimizer.load_own_variables(adam_state), lambda: optimizer.build(variables())]
    steps[built]()
    with pytest.warns(UserWarning, match=f"{message}.*It is skipped"):
        steps[not built]()
    assert optimizer.iterations.numpy() == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3], ids=["fits", "skipped"])
@pytest.mark.parametrize("reassigned", [None, 0.5])
@pytest.mark.parametrize("wrap", [lambda optimizer: optimizer, zoo.Lookahead], ids=["", "wrapped"])
def test_the_rate_after_state_has_waited(tmp_path, classes, reassigned, wrap):
    def compiled(classes):
        layers = [keras.Input((4,)), keras.layers.Dense(4), keras.layers.Dense(classes)]
        model = keras.Sequential(layers)
        model.compile(wrap(zoo.AdamW(0.125)), "mse")
        return model

    old, new = compiled(2), compiled(classes)
    old.optimizer.build(old.trainable_variables)
    old.optimizer.learning_rate = 0.25
    old.save_weights(tmp_path / "a.weights.h5")
    new.load_weights(tmp_path / "a.weights.h5", skip_mismatch=True)
    if reassigned:
        new.optimizer.learning_rate = reassigned
    new.optimizer.build(new.trainable_variables)
    assert float(new.optimizer.learning_rate) == (reassigned or (0.25 if classes == 2 else 0.125))


def test_a_built_optimizer_reads_one_array_at_a_time():
    class Watched(dict):
        most = 0

        def __getitem__(self, key):
            Watched.most = max(Watched.most, tracemalloc.get_traced_memory()[0])
            return super().__getitem__(key)

    # TensorFlow may adopt an array's memory for a float32 slot, as it can for the wrapper's eight.
    optimizer = zoo.Lookahead(zoo.Adam(state_dtype="int8"))
    optimizer.build([keras.Variable("ones", (256, 256)) for _ in range(8)])
    store = Watched(state_of(optimizer))
    tracemalloc.start()
    optimizer.load_own_variables(store)
    tracemalloc.stop()
    assert 0 < Watched.most < 12 * 4 * 256 * 256


def test_lora_resumes_from_a_state_tree():
    def compiled(name):
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, name=name)], name="m")
        model.layers[0].enable_lora(2)
        model.compile(zoo.Adam(0.02, name="adam", jit_compile=False), "mse", jit_compile=False)
        model.train_on_batch(*draws(0, {"x": (8, 4), "y": (8, 4)}))
        return model

    unbroken, resumed = compiled("first"), compiled("first")
    resumed.train_on_batch(*draws(2, {"x": (8, 4), "y": (8, 4)}))
    resumed.set_state_tree(unbroken.get_state_tree(value_format="numpy_array"))
    for model in (unbroken, resumed):
        model.train_on_batch(*draws(1, {"x": (8, 4), "y": (8, 4)}))
    assert_close(values(resumed.weights), values(unbroken.weights), 0)


def test_foreign_and_future_state(adam_state):
    with pytest.warns(UserWarning, match="does not say which of Keras' optimizers"):
        zoo.Adam().load_own_variables(state_of(keras.optimizers.Adam()))
    with pytest.warns(UserWarning, match="that of Adam, and the optimizer is a kind of LAMB"):
        zoo.LAMB().load_own_variables(adam_state)
    layout = json.loads(adam_state["layout"].tobytes()) | {"format": 99}
    future = adam_state | {"layout": np.frombuffer(json.dumps(layout).encode(), np.uint8)}
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        zoo.Adam().load_own_variables(future)


def test_a_checkpoint_that_does_not_fit(tmp_path):
    optimizer, other = zoo.Adam(), zoo.AMSGrad()
    train(optimizer, weights(), range(1))
    path = tf.train.Checkpoint(optimizer=optimizer).write(str(tmp_path / "c"))
    other.build(weights())
    with pytest.raises(ValueError, match="max_second_moment"):
        tf.train.Checkpoint(optimizer=other).read(path).expect_partial()


def test_a_checkpoint_that_would_miss_waiting_state_is_refused(tmp_path):
    optimizer, other = zoo.Adam(), zoo.Adam()
    train(optimizer, weights(), range(1))
    path = tf.train.Checkpoint(optimizer=optimizer).write(str(tmp_path / "first"))
    checkpoint = tf.train.Checkpoint(optimizer=other)
    checkpoint.read(path)
    with pytest.raises(ValueError, match="still waits"):
        checkpoint.write(str(tmp_path / "second"))
    assert not list(tmp_path.glob("second*"))
    other.build(weights())
    checkpoint.write(str(tmp_path / "third"))
    assert momenta(other) == momenta(optimizer)


@pytest.mark.parametrize("built", [True, False])
def test_a_checkpoint_written_by_a_traced_function_is_current(tmp_path, built):
    variables, optimizer = weights(), zoo.DampedSGD(0.1, 0.9)
    optimizer.build(variables)
    checkpoint = tf.train.Checkpoint(optimizer=optimizer, variables=variables)
    write = tf.function(lambda: checkpoint.write(str(tmp_path / "c")))
    write()
    optimizer.learning_rate = 0.2
    train(optimizer, variables, range(2))
    write()
    others, other = weights(), zoo.DampedSGD(0.1, 0.9)
    if built:
        other.build(others)
    status = tf.train.Checkpoint(optimizer=other, variables=others).read(str(tmp_path / "c"))
    np.testing.assert_array_equal(train(other, others, [2]), train(optimizer, variables, [2]))
    status.assert_consumed()


def test_groups_of_layers_and_exclusions_survive(tmp_path):
    model = embedding_model()
    optimizer = zoo.AdamW(
        0.01, 0.5, groups=zoo.fine_tuning(model.layers[-1], frozen=[model.layers[0]])
    )
    optimizer.exclude_from_weight_decay([model.layers[2].kernel], ["bias"])
    model.compile(optimizer, "mse")
    fit(model, 2)
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    rebuilt = embedding_model()  # Its layers have other names.
    rebuilt.compile(zoo.AdamW.from_config(optimizer.get_config()), "mse")
    rebuilt.load_weights(tmp_path / "m.keras")
    for each in (model, loaded, rebuilt):
        fit(each, 2, start=2)
        assert_close(values(each.weights), values(model.weights), 1e-7)


def test_unfrozen_variables_start_afresh():
    variables, optimizer = weights(), zoo.Adam(0.01)
    train(None, variables, range(3), lambda g: optimizer.apply(g[1:], variables[1:]))
    train(optimizer, variables, range(3, 6))
    assert_close(values(variables)[:12], train(zoo.Adam(0.01), weights(), range(3, 6))[:12], 1e-7)
    assert_close(values(variables)[12:], train(zoo.Adam(0.01), weights(), range(6))[12:], 1e-7)


@pytest.mark.parametrize("phases", [(False, True), (True, False)], ids=["unfreeze", "freeze"])
def test_state_saves_after_trainable_layers_change(tmp_path, phases):
    model, optimizer = embedding_model(), zoo.Adam(0.01)
    for trainable in phases:
        model.layers[0].trainable = trainable
        model.compile(optimizer, "mse")
        fit(model, 2)
    save(model, tmp_path)
    with contextlib.nullcontext() if trainable else pytest.warns(match="frozen or unfrozen"):
        loaded = keras.saving.load_model(tmp_path / "model.keras")
    restored = embedding_model()
    restored.layers[0].trainable = trainable
    restored.compile(zoo.Adam(0.01), "mse")
    tf.train.Checkpoint(model=restored).read(str(tmp_path / "checkpoint")).expect_partial()
    for each in (model, loaded, restored):
        fit(each, 2, start=2)
        assert_close(values(each.weights), values(model.weights), 1e-7)


def test_a_model_unfrozen_after_its_last_update_still_loads(tmp_path):
    model = embedding_model()
    model.layers[0].trainable = False
    model.compile(zoo.Adam(0.01), "mse")
    fit(model, 2)
    model.layers[0].trainable = True
    model.compile(model.optimizer, "mse")
    model.save(tmp_path / "m.keras")
    with pytest.warns(match="frozen or unfrozen"):
        loaded = keras.saving.load_model(tmp_path / "m.keras")
    for each in (model, loaded):
        fit(each, 2, start=2)
    assert_close(values(loaded.weights), values(model.weights), 1e-7)


@pytest.mark.parametrize("wrap", [keras.optimizers.LossScaleOptimizer, zoo.LossScaleOptimizer])
def test_a_loss_scale_is_saved(tmp_path, wrap):
    model = embedding_model()
    model.compile(wrap(zoo.Adam(0.01), 4.0, dynamic_growth_steps=2), "mse")
    fit(model, 3)
    loaded = pickle.loads(pickle.dumps(model))
    for each in (model, loaded):
        fit(each, 1, start=3)
        assert (type(each.optimizer), each.optimizer.dynamic_scale.numpy()) == (wrap, 16)
    assert_close(values(loaded.weights), values(model.weights), 1e-7)


@pytest.mark.filterwarnings("ignore:Skipping variable loading")
@pytest.mark.parametrize("scaled_when_saved", [True, False])
def test_state_loads_with_or_without_a_loss_scaler(tmp_path, scaled_when_saved):
    model, other = embedding_model(), embedding_model()
    for each, scaled in ((model, scaled_when_saved), (other, not scaled_when_saved)):
        optimizer = zoo.Adam(0.01)
        each.compile(keras.optimizers.LossScaleOptimizer(optimizer) if scaled else optimizer, "mse")
    fit(model, 2)
    model.save_weights(tmp_path / "m.weights.h5")
    other.load_weights(tmp_path / "m.weights.h5")
    for each in (model, other):
        fit(each, 2, start=2)
    assert_close(values(other.weights), values(model.weights))


def test_float64_state_keeps_its_digits():
    variables, optimizer = weights("float64"), zoo.Adam(0.1)
    train(optimizer, variables, [0])
    resumed, others = copy.deepcopy(optimizer), weights("float64")
    for other, variable in zip(others, variables, strict=True):
        other.assign(variable)
    np.testing.assert_array_equal(train(resumed, others, [1]), train(optimizer, variables, [1]))


def test_a_trained_model_exports(tmp_path):
    model = embedding_model()
    model.compile(zoo.Lookahead(zoo.Adam()), "mse")
    fit(model, 1)
    model.export(tmp_path / "exported", verbose=False)
    ids = np.array([[1, 2]], "int32")
    exported = tf.saved_model.load(tmp_path / "exported")
    assert_close(exported.serve(ids), model(ids).numpy())


def momenta(optimizer):
    return {v.name: v.numpy().tolist() for v in optimizer.variables if "momentum" in v.name}


def test_state_follows_the_model_s_order_when_other_layers_are_trainable(tmp_path):
    variables, optimizer, other = weights(), zoo.Adam(), zoo.Adam()
    train(optimizer, variables, range(2))
    variables[0].trainable = False  # It moves to the end of the saved state.
    path = tf.train.Checkpoint(optimizer=optimizer).write(str(tmp_path / "c"))
    other.build(weights())
    other.load_own_variables(state_of(optimizer))
    assert momenta(other) == momenta(optimizer)
    with pytest.raises(ValueError, match="other layers were trainable"):
        tf.train.Checkpoint(optimizer=other).read(path).expect_partial()


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize("kind", ["weights", "checkpoint"])
@pytest.mark.slow
def test_state_loads_after_options_were_turned_on(tmp_path, kind, built):
    def compiled(**options):
        model = embedding_model()
        model.compile(zoo.Adam(0.01, clipping=[zoo.clipping.ByPercentile(9, 4)], **options), "mse")
        return model

    first = compiled()
    second = compiled(clipnorm=99.0, use_ema=True, ema_momentum=0.5, gradient_accumulation_steps=2)
    fit(first, 2)
    save(first, tmp_path)
    if built:
        second.optimizer.build(second.trainable_variables)
    load_into(second, tmp_path, kind)
    second.optimizer.build(second.trainable_variables)
    assert_close(evaluated(second.optimizer, second.weights), values(first.weights), 0)
    (batch,) = batches(1, start=2)
    for model in (first, second, second):
        model.train_on_batch(*batch)
    assert_close(values(second.weights), values(first.weights), 1e-6)
    assert_close(evaluated(second.optimizer, second.weights), values(first.weights), 1e-6)


def test_a_checkpoint_holds_what_a_subclass_made(tmp_path):
    class Counting(zoo.Adam):
        def build(self, variables):
            super().build(variables)
            self.extra = self.add_variable((), name="extra")

    saved, loaded = Counting(), Counting()
    saved.build(weights())
    saved.extra.assign(7.0)
    tf.train.Checkpoint(loaded).read(tf.train.Checkpoint(saved).write(str(tmp_path / "c")))
    loaded.build(weights())
    assert loaded.extra.numpy() == 7
