"""Keras' base arguments, the optimizers that it has too, and bad input."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.golden.replay import CASES, replay
from tests.support import assert_close, draws, embedding_model, fit, train, values, weights

AS_IN_KERAS = [
    "SGD",
    "Adagrad",
    "RMSprop",
    "Adam",
    "AdamW",
    "Nadam",
    "Lion",
    "Adamax",
    "Adadelta",
    "Ftrl",
    "Adafactor",
]


@pytest.mark.parametrize("name", AS_IN_KERAS)
def test_they_have_keras_positions_and_defaults(name):
    def positional(cls):
        parameters = inspect.signature(cls).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD}
        return list((defaults | {"name": None}).items())  # Keras 3.12 has default names.

    theirs = getattr(keras.optimizers, name)
    assert positional(getattr(zoo, name)) == positional(theirs)
    assert theirs(name="n").get_config().keys() <= getattr(zoo, name)().get_config().keys()


@pytest.mark.parametrize(
    "options",
    [
        {"weight_decay": 0.3},
        {"clipnorm": 0.5},
        {"clipvalue": 0.2},
        {"global_clipnorm": 0.5},
        {"loss_scale_factor": 8.0, "epsilon": 0.1},
        {"gradient_accumulation_steps": 3},
        {"use_ema": True, "ema_momentum": 0.7},
        {"use_ema": True, "ema_momentum": 0.7, "ema_overwrite_frequency": 4},
    ],
    ids=lambda options: "-".join(options),
)
def test_base_arguments_give_keras_numbers(options):
    def run(library):
        variables, optimizer = weights(), library.Adam(0.05, **options)
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        trained = train(optimizer, variables, range(6))
        optimizer.finalize_variable_values(variables)
        return [trained, values(variables)]

    assert_close(run(zoo), run(keras.optimizers))


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_missing_gradients_give_keras_numbers():
    def run(library):
        variables, optimizer = weights(), library.AdamW(0.05, use_ema=True, ema_momentum=0.5)
        for step in range(4):
            gradients = list(map(tf.constant, draws(step + 1)))
            gradients[step % 3] = None
            optimizer.apply(gradients, variables)
        optimizer.finalize_variable_values(variables)
        return values(variables)

    assert_close(run(zoo), run(keras.optimizers))


def test_stateless_values_of_another_model_are_refused_without_printing_them():
    optimizer = zoo.Adam()
    optimizer.build(weights())
    state, others = [v.value for v in optimizer.variables], draws(0)[::-1]
    with pytest.raises(ValueError, match=r"^The optimizer was built for body/kernel[^[]*$"):
        optimizer.stateless_apply(state, others, others)


class OnTheHost(keras.constraints.Constraint):
    def __call__(self, weight):
        return tf.numpy_function(np.abs, [weight], weight.dtype)


@pytest.mark.parametrize(
    "constraint",
    [keras.constraints.UnitNorm(), OnTheHost()],
    ids=["Keras' own", "one that XLA lacks"],
)
def test_constraints(constraint):
    def run(library):
        variables = weights()
        variables[0].constraint = constraint
        return train(library.SGD(0.5), variables, range(3))

    assert_close(run(zoo), run(keras.optimizers))


def test_keras_callbacks_give_keras_numbers():
    def run(library):
        model = embedding_model()
        model.layers[0].trainable = False  # Keras mishandles its sparse gradient.
        model.compile(library.Adam(0.05, use_ema=True), "mse", jit_compile=False)
        plateau = keras.callbacks.ReduceLROnPlateau("loss", 0.5, patience=1, min_delta=9)
        swap = keras.callbacks.SwapEMAWeights()
        history = fit(model, 3, epochs=3, validation_split=0.25, callbacks=[plateau, swap]).history
        return [*values(model.weights), *history["val_loss"], model.optimizer.learning_rate.numpy()]

    assert_close(run(zoo), run(keras.optimizers))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_follows_float32(policy):
    def run():
        model = embedding_model()
        model.compile(zoo.LAMB(0.01), "mse")
        fit(model, 6)
        assert model.optimizer.iterations.numpy() == 6
        return values(model.weights)

    expected = run()
    keras.config.set_dtype_policy(policy)
    try:
        assert_close(run(), expected, 0.01)
    finally:
        keras.config.set_dtype_policy("float32")


@pytest.mark.parametrize(
    "name",
    [
        "Adagrad:keras-defaults",
        "LAMB:mxnet-defaults",
        "Neumann:onn-defaults",
        "YellowFin:onn-defaults",
        "Nadam:keras-defaults",
    ],
)
def test_float64_throughout(name):
    replay(CASES[name], "float64", tolerance=2e-9)


def test_raw_tensorflow_variables_and_live_settings():
    rate, weight = tf.Variable(1.0), tf.Variable([0.0], name="scale")
    optimizer = zoo.SGD(rate, groups=[zoo.Group("^scale$", 2.0)])
    optimizer.apply_gradients([(tf.ones(1), weight)])
    rate.assign(10.0)
    optimizer.clipvalue = 0.5
    assert optimizer.apply_gradients([(tf.ones(1), weight)]).numpy() == 2
    assert weight.numpy() == -12
    with pytest.raises(ValueError, match="`momentum` decides which state"):
        optimizer.momentum = 0.9
    assert optimizer.momentum == 0


def test_apply_inside_a_gradient_tape():
    weight, optimizer = tf.Variable(2.0), zoo.SGD(0.25)
    with tf.GradientTape(persistent=True) as tape:
        optimizer.apply([tape.gradient(weight * weight, weight)], [weight])
    assert weight.numpy() == 1


def test_state_is_just_the_slots():
    for optimizer, slots in [(zoo.SGD(), 0), (zoo.FTML(), 1), (zoo.AdamW(), 2), (zoo.LAMB(), 2)]:
        optimizer.build([keras.Variable(np.zeros((100, 100), "float32"))])
        assert 0 <= values(optimizer.variables).size - slots * 10_000 < 10


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zoo.Adam(beta_1=1.0), r"\[0, 1\).*beta_1=1.0"),
        (lambda: zoo.LAMB(beta_2=-0.1), "beta_2=-0.1"),
        (lambda: zoo.Adam(float("nan")), "learning_rate=nan"),
        (lambda: zoo.Adam("0.1"), "learning_rate='0.1'"),
        (lambda: zoo.Adagrad(0.1, tf.Variable(0.9)), "`initial_accumulator_value`.*a constant"),
        (lambda: zoo.Adam(lr=0.1), "lr=0.1. Use `learning_rate`"),
        (lambda: zoo.Adam(beta1=0.1), "Use `beta_1`"),
        (lambda: zoo.Adam(epsilon_mode="in"), "'outside'.*epsilon_mode='in'"),
        (lambda: zoo.Adam(clipvalue=-1), "clipvalue=-1"),
        (lambda: zoo.Adam(gradient_accumulation_steps=2.5), "gradient_accumulation_steps=2.5"),
        (lambda: zoo.Adam(clipping=[1.0]), r"clipping=\[1.0\]"),
        (lambda: zoo.Adam(jit_compile="yes"), "jit_compile='yes'"),
        (lambda: zoo.DampedSGD(nesterov=True), "momentum=0.0"),
        (lambda: zoo.DampedSGD(0.1, 0.9, 0.1, True), "dampening=0.1"),
        (lambda: zoo.MSVAG(weight_decay_rate=0.1, weight_decay=0.2), "weight_decay=0.2"),
        (lambda: zoo.LAMB(lower_bound=2, upper_bound=1), "upper_bound=1"),
        (lambda: zoo.ProjectedGD(lower=2), "upper=1.0"),
        (lambda: zoo.YellowFin(window_size=0), "window_size=0"),
        (lambda: zoo.Lookahead("sgd", 0), "sync_period=0"),
        (lambda: zoo.Lookahead("sgd", lazy=True), "`lazy` needs a tf_optzoo optimizer"),
        (lambda: zoo.Group("("), r"match='\('"),
        (lambda: zoo.Group(3), "match=3"),
        (lambda: zoo.Group("a", l2=-1), "l2=-1"),
        (lambda: zoo.clipping.ByNorm(-1), "limit=-1"),
        (lambda: zoo.clipping.ByMagnitude(2, 1), "maximum=1"),
        (lambda: zoo.clipping.ByPercentile(101), "percentile=101"),
        (lambda: zoo.schedules.OneCycle(0.1, 0), "total_steps=0"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_group_that_matches_nothing_lists_paths():
    with pytest.raises(ValueError, match=r"'haed'.*'body/kernel', 'head/kernel'"):
        zoo.Adam(groups=[zoo.Group("haed", 2.0)]).build(weights())


def test_a_group_may_wait_for_its_layer_to_be_unfrozen():
    model = embedding_model()
    table = model.layers[0]
    optimizer, start = zoo.SGD(groups=[zoo.Group(table, 0.0)]), values(table.weights)
    for table.trainable in (False, True):
        model.compile(optimizer, "mse")
        fit(model, 1)
    np.testing.assert_array_equal(values(table.weights), start)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g, v: (g[:2], v), "2 gradients for 3 variables"),
        (lambda g, v: ([*g[:2], g[0]], v), r"head/bias has shape \(4, 3\)"),
        (lambda g, v: ([*g[:2], np.float32(1)], v), r"head/bias has shape \(\)"),
        (lambda g, v: ([g[0], g[0]], [v[0], v[0]]), "listed twice"),
        (lambda g, v: ([None] * 3, v), "No gradients"),
    ],
)
@pytest.mark.parametrize("make", [zoo.AdamW, lambda: zoo.Lookahead(zoo.AdamW(), 1)])
def test_a_failed_apply_changes_no_weight(make, spoil, message):
    variables, optimizer = weights(), make()
    with pytest.raises(ValueError, match=message):
        optimizer.apply(*spoil(draws(1), variables))
    np.testing.assert_array_equal(values(variables), values(weights()))
    assert optimizer.iterations.numpy() == 0
