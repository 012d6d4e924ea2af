"""What Addons' users call, and what they reported of its wrappers."""

import inspect
import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
import tf_optzoo.addons as tfa
from tests.golden.replay import CASES, replay
from tests.support import (
    assert_close,
    draws,
    embedding_model,
    fit,
    run_python,
    train,
    values,
    weights,
)

optimizers = tfa.optimizers
ARGUMENTS = {
    "AdaBelief": "learning_rate beta_1 beta_2 epsilon weight_decay amsgrad rectify sma_threshold "
    "total_steps warmup_proportion min_lr name",
    "AdamW": "weight_decay learning_rate beta_1 beta_2 epsilon amsgrad name",
    "SGDW": "weight_decay learning_rate momentum nesterov name",
    "COCOB": "alpha use_locking name",
    "ConditionalGradient": "learning_rate lambda_ epsilon ord name",
    "LAMB": "learning_rate beta_1 beta_2 epsilon weight_decay exclude_from_weight_decay "
    "exclude_from_layer_adaptation name",
    "LazyAdam": "learning_rate beta_1 beta_2 epsilon amsgrad name",
    "NovoGrad": "learning_rate beta_1 beta_2 epsilon weight_decay grad_averaging amsgrad name",
    "ProximalAdagrad": "learning_rate initial_accumulator_value l1_regularization_strength "
    "l2_regularization_strength name",
    "RectifiedAdam": "learning_rate beta_1 beta_2 epsilon weight_decay amsgrad sma_threshold "
    "total_steps warmup_proportion min_lr name",
    "Yogi": "learning_rate beta1 beta2 epsilon l1_regularization_strength "
    "l2_regularization_strength initial_accumulator_value activation name",
    "Lookahead": "optimizer sync_period slow_step_size name",
    "MovingAverage": "optimizer average_decay num_updates start_step dynamic_decay name",
    "SWA": "optimizer start_averaging average_period name",
    "MultiOptimizer": "optimizers_and_layers optimizer_specs name",
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_argument_order_and_registered_name(name):
    cls, expected = getattr(optimizers, name), ARGUMENTS[name].split()
    assert list(inspect.signature(cls).parameters)[: len(expected)] == expected
    assert keras.saving.get_registered_object(f"Addons>{name}") is cls


def test_other_parts_of_addons_are_explained():
    for module, name in [(tfa, "layers"), (tfa.callbacks, "TQDMProgressBar")]:
        with pytest.raises(AttributeError, match=f"{name}.*only the part.*about optimizers"):
            getattr(module, name)


def test_keras_2_arguments_and_minimize():
    weight, optimizer = tf.Variable(0.0), optimizers.SGDW(0.0, lr=1.0, decay=1.0)
    for _ in range(3):
        optimizer.minimize(lambda: 6 * weight, [weight])
    assert weight.numpy() == pytest.approx(-6 - 3 - 2)
    with pytest.deprecated_call():
        assert optimizers.LAMB(weight_decay_rate=0.3).weight_decay == 0.3


@pytest.mark.parametrize("base", [zoo.Adam, keras.optimizers.Adam], ids=["ours", "Keras'"])
def test_extending_with_decoupled_decay(base, monkeypatch):
    extended = optimizers.extend_with_decoupled_weight_decay(base)
    monkeypatch.setattr(
        optimizers, "AdamW", lambda **c: extended.from_config(extended(**c).get_config())
    )
    for name in ("exclusions", "amsgrad-schedules"):
        replay(CASES[f"addons.AdamW:{name}"])


@pytest.mark.parametrize(
    "make",
    [
        optimizers.AdamW,
        optimizers.SGDW,
        optimizers.extend_with_decoupled_weight_decay(keras.optimizers.SGD),
    ],
)
def test_sparse_gradients_decay_only_their_rows(make):
    table = keras.Variable(np.ones((3, 1), "float32"))
    make(0.25).apply(
        [tf.IndexedSlices(tf.zeros((2, 1)), tf.constant([2, 2]), tf.constant([3, 1]))], [table]
    )
    assert table.numpy().ravel().tolist() == [1, 1, 0.75]


@pytest.mark.parametrize(
    "wrapper", ["Lookahead:adam-schedule", "SWA:late-start-adam", "MovingAverage:late-start-adam"]
)
def test_wrappers_over_keras_own(wrapper):
    case = CASES[f"addons.{wrapper}"]
    schedule = keras.optimizers.schedules.ExponentialDecay(0.05, 10, 0.5)
    replay(case, optimizer=keras.optimizers.Adam(schedule, 0.8, 0.9, 0.01))


def test_a_callable_momentum_is_asked_at_each_update():
    momenta = [0.5]
    weight, optimizer = tf.Variable(0.0), optimizers.SGDW(0.0, 1.0, lambda: momenta[-1])
    for momentum in (0.5, 0.25):
        momenta.append(momentum)
        optimizer.apply([1.0], [weight])
    assert weight.numpy() == -2.25


def test_an_average_of_your_own():
    class Highest(optimizers.AveragedOptimizerWrapper):
        def average_op(self, var, average_var, local_apply_state):
            average_var.assign(tf.maximum(average_var, var))

    weight, optimizer = keras.Variable([0.0]), Highest(zoo.SGD(1.0))
    for gradient in (-1.0, -2.0, 5.0):
        optimizer.apply([[gradient]], [weight])
    optimizer.assign_average_vars([weight])
    assert (weight.numpy(), optimizer.iterations.numpy()) == (3, 3)


@pytest.mark.slow
def test_ranger_loads_in_a_process_that_only_imports_the_package(tmp_path):
    model = embedding_model()
    model.compile(optimizers.Lookahead(optimizers.RectifiedAdam()), "mse")
    fit(model, 2)
    model.save(tmp_path / "m.keras")
    code = (
        "import sys, keras, tf_optzoo; o = keras.saving.load_model(sys.argv[1]).optimizer;"
        "print(type(o).__name__, type(o.inner_optimizer).__name__, o.iterations.numpy())"
    )
    assert "Lookahead RectifiedAdam 2" in run_python("-c", code, tmp_path / "m.keras")


@pytest.mark.parametrize(
    "inner", [optimizers.LazyAdam, keras.optimizers.Adam], ids=["ours", "Keras'"]
)
@pytest.mark.slow
def test_lookahead_resumes_between_syncs(tmp_path, inner):
    def compiled():
        model = embedding_model()
        model.compile(optimizers.Lookahead(inner(0.05), 6), "mse")
        return model

    model, restored, reweighted = compiled(), compiled(), compiled()
    fit(model, 4)
    model.save(tmp_path / "m.keras")
    tf.train.Checkpoint(model=model).write(str(tmp_path / "c"))
    tf.train.Checkpoint(model=restored).read(str(tmp_path / "c")).expect_partial()
    reweighted.load_weights(tmp_path / "m.keras")
    for each in (model, keras.saving.load_model(tmp_path / "m.keras"), restored, reweighted):
        fit(each, 9, start=4)
        assert_close(values(each.weights), values(model.weights), 1e-7)


def test_lamb_keeps_its_exclusions():
    optimizer = optimizers.LAMB(weight_decay=0.1, exclude_from_weight_decay=["^head/.*:0$"])
    variables = weights()
    pickle.loads(pickle.dumps(optimizer)).apply([0 * g for g in draws(1)], variables)
    assert (values(variables) == values(weights())).tolist() == [False] * 12 + [True] * 15


def test_plateau_halves_the_inner_step_under_loss_scaling():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    optimizer = keras.optimizers.LossScaleOptimizer(optimizers.Lookahead(zoo.SGD(1.0), 100))
    model.compile(optimizer, lambda y, prediction: prediction)
    path = []
    callbacks = [
        keras.callbacks.ReduceLROnPlateau("loss", 0.5, patience=1, min_delta=9),
        keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: path.append(values(model.weights)[0])
        ),
    ]
    model.fit(np.ones((1, 1)), np.ones(1), epochs=4, callbacks=callbacks, verbose=0)
    assert_close(np.diff(path), [-1, -0.5, -0.25])


@pytest.mark.slow
def test_iterations_and_the_end_of_fit_reach_the_innermost():
    def run(wrap):
        inner = zoo.SGD(0.1, use_ema=True, ema_momentum=0.5, gradient_accumulation_steps=2)
        model = embedding_model()
        model.compile(wrap(inner, model), "mse")
        fit(model, 6)
        assert model.optimizer.iterations.numpy() == inner.iterations.numpy() == 3
        return values(model.weights)

    def wrap(inner, model):
        nested = optimizers.SWA(optimizers.MovingAverage(optimizers.Lookahead(inner, 100)))
        return zoo.LossScaleOptimizer(optimizers.MultiOptimizer([(nested, model)]))

    assert_close(run(wrap), run(lambda inner, model: inner))


def test_multi_optimizer_under_mixed_float16(tmp_path):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        model, expected = embedding_model(), embedding_model()
    finally:
        keras.config.set_dtype_policy("float32")
    # Both dense layers have a variable named `kernel`, and the embedding is in no part.
    pairs = [(zoo.SGD(0.1), model.layers[2]), (keras.optimizers.SGD(0.01), [model.layers[3]])]
    model.compile(optimizers.MultiOptimizer(pairs), "mse")
    groups = [zoo.Group("embeddings", 0.0), zoo.Group("head", 0.1)]
    expected.compile(zoo.SGD(0.1, groups=groups), "mse")
    assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    fit(model, 2)
    model.save(tmp_path / "m.keras")
    fit(expected, 4)
    for each in (model, keras.saving.load_model(tmp_path / "m.keras")):
        fit(each, 2, start=2)
        assert_close(values(each.weights), values(expected.weights), 1e-4)
    assert np.abs(values(model.weights) - values(embedding_model().weights)).max() > 0.01


def test_a_decay_schedule_is_followed_in_fit():
    schedule = keras.optimizers.schedules.PiecewiseConstantDecay([1], [0.5, 0.1])
    model = embedding_model()
    model.compile(optimizers.AdamW(schedule, 0.0), "mse")
    fit(model, 3)
    assert_close(values(model.weights[1:]), values(embedding_model().weights[1:]) * 0.5 * 0.5 * 0.9)


def test_averages_skip_batch_norm_and_wait_to_be_asked(tmp_path):
    model = keras.Sequential([keras.Input((1,)), keras.layers.BatchNormalization(scale=False)])
    optimizer = optimizers.MovingAverage(zoo.SGD(1.0), 0.5)
    model.compile(optimizer, lambda y, prediction: prediction)
    saver = tfa.callbacks.AverageModelCheckpoint(False, str(tmp_path / "m.keras"))
    model.fit(np.ones((2, 1)), np.ones(2), batch_size=1, callbacks=[saver], verbose=0)
    statistics = values(model.non_trainable_weights)
    assert_close(values(model.weights), [-2, *statistics])
    saved = keras.saving.load_model(tmp_path / "m.keras", compile=False)
    assert_close(values(saved.weights), [-1.25, *statistics])
    for beta in (-1.25, -2):
        optimizer.swap_weights()
        assert_close(values(model.weights), [beta, *statistics])
    optimizer.assign_average_vars(model.variables)
    assert_close(values(model.weights), [-1.25, *statistics])


def test_lazy_adam_leaves_other_rows_bit_for_bit():
    variables, optimizer = weights(), optimizers.LazyAdam()
    train(optimizer, variables, [0])
    table = variables[0]
    state = [table, optimizer.get_slot(table, "m"), optimizer.get_slot(table, "v")]
    before = np.array([v.numpy() for v in state])
    optimizer.apply([tf.IndexedSlices(tf.ones((1, 3)), tf.constant([1]))], [table])
    unchanged = (np.array([v.numpy() for v in state]) == before).all(axis=2)
    assert unchanged.tolist() == [[True, False, True, True]] * 3
