"""With no callback, Keras shows the averaged weights, and training goes on from the others."""

import pickle

import keras
import numpy as np
import pytest
from keras import callbacks, ops
from numpy.testing import assert_array_equal

import tf_optzoo as zoo
from tests.support import assert_close, batches, embedding_model, evaluated, fit, values
from tests.support.selection import BACKEND, every_backend, tensorflow_only
from tf_optzoo._engine.evaluation import model_hook

pytestmark = every_backend
PLAIN = {"jit_compile": False}
MAKERS = {
    "ScheduleFreeAdamW": lambda **options: zoo.ScheduleFreeAdamW(0.1, **PLAIN, **options),
    "SWA": lambda **options: zoo.SWA(zoo.SGD(0.3, **PLAIN, **options), average_period=1),
    "Neumann": lambda: zoo.Lookahead(zoo.Neumann(**PLAIN)),
    "scaled": lambda: zoo.LossScaleOptimizer(zoo.MovingAverage(keras.optimizers.SGD(0.3), 0.8)),
}
# PyTorch compiles nothing, so there every row is cheap.
each = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.rotating] * (bool(i) and BACKEND != "torch"))
        for i, name in enumerate(MAKERS)
    ],
)
X, Y = HELD_OUT = batches(1, start=9)[0]


def compiled(name="ScheduleFreeAdamW", **options):
    model = embedding_model()
    model.compile(MAKERS[name](**options), "mse")
    return model


def looped(name, steps):
    """The training weights and the averages after each step, from a loop that never swaps."""
    model, history = compiled(name), []
    for batch in steps:
        model.train_on_batch(*batch)
        history.append((values(model.weights), evaluated(model.optimizer, model.weights)))
    assert np.abs(np.subtract(*history[-1])).max() > 1e-3
    return history


def weights_in(path):
    (model := embedding_model()).load_weights(path)
    return values(model.weights)


def loss_at(flat):
    model = embedding_model()
    parts = np.split(flat, np.cumsum([np.prod(w.shape) for w in model.weights])[:-1])
    model.set_weights([x.reshape(w.shape) for x, w in zip(parts, model.weights, strict=True)])
    return np.mean((ops.convert_to_numpy(model(X)) - Y) ** 2)


@each
def test_fit_validates_saves_and_ends_on_the_averages_and_goes_on_exactly(name, tmp_path):
    expected, model = looped(name, batches(3) * 3), compiled(name)
    savers = [
        callbacks.ModelCheckpoint(tmp_path / "epoch.keras"),
        callbacks.ModelCheckpoint(tmp_path / "5.weights.h5", save_weights_only=True, save_freq=5),
    ]
    history = fit(model, 3, epochs=2, validation_data=HELD_OUT, callbacks=savers).history
    assert_close(history["val_loss"], [loss_at(expected[i][1]) for i in (2, 5)])
    assert_close(weights_in(tmp_path / "5.weights.h5"), expected[4][1])
    assert_close(values(model.weights), expected[5][1])

    model.train_on_batch(*batches(1)[0])
    assert_close(values(model.weights), expected[6][0])
    loaded = keras.saving.load_model(tmp_path / "epoch.keras")
    assert_close(values(loaded.weights), expected[5][1])
    loaded.train_on_batch(*batches(1)[0])
    assert_array_equal(values(loaded.weights), values(model.weights))
    fit(model, 2, start=1)
    assert_close(values(model.weights), expected[8][1])


def test_outside_fit_each_use_sees_the_averages_and_leaves_the_training_weights(tmp_path):
    model = compiled()
    for batch in batches(3):
        model.train_on_batch(*batch)
    trained, average = values(model.weights), evaluated(model.optimizer, model.weights)
    losses = [model.evaluate(X, Y, verbose=0), model.test_on_batch(X, Y)]
    outputs = [model.predict(X, verbose=0), model.predict_on_batch(X)]
    assert_close([*losses, *(np.mean((y - Y) ** 2) for y in outputs)], [loss_at(average)] * 4)
    keras.saving.save_model(model, tmp_path / "model.keras")
    assert_array_equal(weights_in(tmp_path / "model.keras"), average)
    assert_array_equal(values(pickle.loads(pickle.dumps(model)).weights), average)
    assert_array_equal(values(model.weights), trained)

    model.set_weights(embedding_model().get_weights())
    assert_close(model.evaluate(X, Y, verbose=0), loss_at(values(embedding_model().weights)))


@pytest.mark.parametrize("kind", ["model.weights.h5", "model.h5", "tree"])
def test_a_new_model_goes_on_from_the_training_weights(kind, tmp_path):
    model, other = compiled(), compiled()
    fit(model, 3)
    if kind == "tree":
        other, tree = model, model.get_state_tree("numpy_array")
    elif kind == "model.h5":
        model.compile(model.optimizer, "mean_squared_error")  # Keras cannot load "mse" from there.
        model.save(tmp_path / kind)
        other = keras.saving.load_model(tmp_path / kind)
    else:
        model.save_weights(tmp_path / kind)
        other.load_weights(tmp_path / kind)
    model.train_on_batch(X, Y)
    expected = values(model.weights)
    if kind == "tree":
        other.set_state_tree(tree)
    other.train_on_batch(X, Y)
    assert_close(values(other.weights), expected, 1e-6)


def test_early_stopping_restores_the_best_averages():
    model, stop = compiled(), callbacks.EarlyStopping("val_loss", 10, 1, restore_best_weights=True)
    history = fit(model, 3, epochs=4, validation_data=HELD_OUT, callbacks=[stop]).history
    assert len(history["val_loss"]) == 2
    assert_close(model.evaluate(X, Y, verbose=0), history["val_loss"][0])


def traced_apply(model):
    optimizer, variables = model.optimizer, model.trainable_variables
    ones = [ops.ones(v.shape) for v in variables]
    optimizer.build(variables)
    if BACKEND == "torch":
        return lambda: optimizer.apply(ones, variables)
    if BACKEND == "tensorflow":
        import tensorflow as tf

        return tf.function(lambda: optimizer.apply(ones, variables))
    import jax

    step = jax.jit(optimizer.stateless_apply)

    def apply():
        lists = variables, optimizer.variables
        weights, state = ([v.value for v in each] for each in lists)
        for each, new in zip(lists, step(state, ones, weights), strict=True):
            for variable, value in zip(each, new, strict=True):
                variable.assign(value)

    return apply


@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_step_of_your_own_goes_on_from_the_training_weights(steps_before):
    def run(swaps_back):
        apply = traced_apply(model := compiled())
        for _ in range(steps_before):
            apply()
        fit(model, 3)
        if swaps_back:
            model.optimizer.use_training_weights()
        apply()
        apply()
        return [*values(model.weights), model.evaluate(X, Y, verbose=0)]

    assert_close(run(False), run(True), 1e-6)


@tensorflow_only
def test_replicas_with_sharded_state(mirrored):
    import tensorflow as tf

    def run(strategy):
        with strategy.scope():
            model = compiled("SWA", shard_state=True)
        losses = fit(model, 3, epochs=2, validation_data=HELD_OUT).history["val_loss"]
        variables, shown = model.trainable_variables, values(model.weights)

        def step():
            model.optimizer.apply([v / strategy.num_replicas_in_sync for v in variables])

        tf.function(lambda: strategy.run(step), autograph=False)()
        last = [strategy.experimental_local_results(v.value)[-1] for v in variables]
        return [*losses, *shown, *values(last)]

    assert_close(run(mirrored), run(tf.distribute.get_strategy()))


def test_averages_keep_their_constraint():
    weight, optimizer = keras.Variable([1.0, 0.0]), zoo.SWA(zoo.SGD(1.0, **PLAIN), 0, 1)
    weight.constraint = keras.constraints.UnitNorm()
    for _ in range(3):
        optimizer.apply([[1.0, -1.0]], [weight])
    assert_close(np.linalg.norm(evaluated(optimizer, [weight])), 1.0)


def test_other_optimizers_are_left_alone(monkeypatch):
    model_hook.install()
    monkeypatch.setattr(model_hook._Swapper, "__init__", None)
    model = embedding_model()
    model.compile(zoo.addons.optimizers.MovingAverage(zoo.SGD(0.3, **PLAIN)), "mse")
    history = fit(model, 3, validation_data=HELD_OUT).history
    assert_close(history["val_loss"], [loss_at(values(model.weights))])
    assert np.abs(evaluated(model.optimizer, model.weights) - values(model.weights)).max() > 0.01


def test_a_base_model_s_old_optimizer_has_no_say_in_a_new_model():
    fit(base := compiled(), 3)
    outer = keras.Sequential([keras.Input((2,), dtype="int32"), base])
    outer.compile(zoo.SGD(0.0, **PLAIN), "mse")
    average = values(base.weights)
    fit(outer, 1)
    assert_array_equal(values(base.weights), average)


def test_a_keras_that_goes_around_the_hook_is_an_error(monkeypatch):
    model = compiled()
    monkeypatch.setattr(keras.Model, "fit", keras.Model.fit.__wrapped__)
    with pytest.raises(RuntimeError, match="cannot put averaged weights in the model"):
        fit(model, 1)
    monkeypatch.delattr(model_hook.saving_lib, "save_weights_only")
    with pytest.raises(RuntimeError, match="save_weights_only` is gone"):
        model_hook.install.__wrapped__()
