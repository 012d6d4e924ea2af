"""Swapping the import in a Keras project, in the middle of a run. These run on every backend."""

import contextlib
import warnings

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import (
    assert_close,
    draws,
    embedding_model,
    evaluated,
    fit,
    train,
    values,
    weights,
)

SCHEDULE = keras.optimizers.schedules.ExponentialDecay(0.05, 4, 0.5)
# Arguments that turn on all of each one's state and terms.
KERAS = {
    "SGD": {"momentum": 0.9, "nesterov": True},
    "Adagrad": {},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "Adam": {"amsgrad": True, "use_ema": True, "ema_overwrite_frequency": 3},
    "AdamW": {"weight_decay": 0.2},
    "Nadam": {},
    "Lion": {"weight_decay": 0.2},
    "Adamax": {"beta_2": 0.7},
    "Adadelta": {"epsilon": 0.01},
    "Adafactor": {"clip_threshold": 0.8},
    "Ftrl": {
        "learning_rate_power": -0.6,
        "l1_regularization_strength": 0.05,
        "l2_regularization_strength": 0.1,
        "l2_shrinkage_regularization_strength": 0.2,
        "beta": 0.3,
    },
    "Lamb": {},
}


@contextlib.contextmanager
def no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


# On JAX, Keras' loss scaler works only through `stateless_apply`.
ON_JAX = keras.backend.backend() == "jax"
with_and_without_scaler = pytest.mark.parametrize("scaled", [False] if ON_JAX else [False, True])


def switched(optimizer, at=3, steps=8):
    variables = weights()
    train(optimizer, variables, range(at))
    with no_warning():
        optimizer = zoo.from_keras(optimizer)
    return train(optimizer, variables, range(at, steps))


@pytest.mark.parametrize("name", KERAS)
def test_a_run_goes_on_with_keras_numbers(name):
    def make():
        return getattr(keras.optimizers, name)(0.05, **KERAS[name])

    expected = train(make(), weights(), range(8))
    assert_close(switched(make()), expected)
    assert_close(switched(make(), at=0), expected)


@with_and_without_scaler
def test_accumulation_schedules_and_exclusions_are_taken_over(scaled):
    def make():
        optimizer = keras.optimizers.SGD(
            SCHEDULE, 0.9, weight_decay=0.5, gradient_accumulation_steps=2
        )
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        return keras.optimizers.LossScaleOptimizer(optimizer, 2.0, 2) if scaled else optimizer

    assert_close(switched(make()), train(make(), weights(), range(8)))


def test_exclusions_that_were_given_as_variables_are_taken_over():
    variables, optimizer = weights(), keras.optimizers.SGD(1.0, weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_list=variables[1:2])
    optimizer.build(variables)
    zoo.from_keras(optimizer).apply([0 * gradient for gradient in draws(0)], variables)
    for variable, start, factor in zip(variables, draws(0), (0.5, 1, 0.5), strict=True):
        assert_close(variable.numpy(), factor * start)


def test_what_has_no_equal_is_refused():
    class Mine(keras.optimizers.Adam):
        pass

    for optimizer in (Mine(), keras.optimizers.Muon(), keras.optimizers.Lamb(weight_decay=0.1)):
        with pytest.raises(ValueError, match="No optimizer here gives the numbers"):
            zoo.from_keras(optimizer)
    with pytest.raises(TypeError, match="Keras 3"):
        zoo.from_keras("adam")


def test_adafactor_keeps_only_its_factors():
    optimizer, kernel = zoo.Adafactor(), keras.Variable(np.ones((1000, 1000), "float32"))
    gradient = np.zeros((1000, 1000), "float32")
    gradient[0, 0] = 1e4
    optimizer.apply([gradient], [kernel])
    assert 2000 < values(optimizer.variables).size < 2030
    assert np.isfinite(kernel.numpy()).all()


def test_ftrl_waits_out_a_learning_rate_of_zero():
    variables = weights()
    assert_close(train(zoo.Ftrl(0.0), variables, [0]), values(weights()), 0)


def test_get():
    assert type(zoo.get("sOaP")) is zoo.SOAP
    assert type(zoo.get("schedule_free_adamw")) is zoo.ScheduleFreeAdamW
    for original in (keras.optimizers.AdamW(SCHEDULE, 0.3), zoo.AdamW(SCHEDULE, 0.3)):
        optimizer = zoo.get(keras.optimizers.serialize(original))
        assert (type(optimizer), optimizer.weight_decay) == (zoo.AdamW, 0.3)
        assert zoo.get(original) is original
    with pytest.raises(ValueError, match=r"'sop'.*'SOAP'"):
        zoo.get("sop")


@with_and_without_scaler
def test_reset_reaches_keras_own_inside_a_wrapper(scaled):
    def make():
        optimizer = zoo.Lookahead(keras.optimizers.Adagrad(SCHEDULE), 2)
        return zoo.LossScaleOptimizer(optimizer, 2.0, 1) if scaled else optimizer

    variables, optimizer = weights(), make()
    train(optimizer, variables, range(3))
    optimizer.reset()
    for variable, start in zip(variables, weights(), strict=True):
        variable.assign(start)
    assert_close(train(optimizer, variables, range(3)), train(make(), weights(), range(3)), 0)


def compiled(optimizer, built=False):
    model = embedding_model()
    model.layers[0].trainable = False  # Keras mishandles its sparse gradient.
    model.compile(optimizer, "mse")
    if built:
        model.optimizer.build(model.trainable_variables)
    return model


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
@pytest.mark.parametrize(
    ("rate", "message"), [(1e-5, "becomes 0.05, where it was 1e-05"), (SCHEDULE, "from step 2")]
)
def test_a_file_that_overrides_the_learning_rate_says_so(saved, library, rate, message, built):
    with pytest.warns(UserWarning, match=f"{message}.*before `compile`"):
        model = compiled(zoo.Adam(rate), built)
        model.load_weights(saved[library][0])
        model.optimizer.build(model.trainable_variables)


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


def test_reuse_on_another_model_warns():
    optimizer = zoo.Adam(jit_compile=False)
    train(optimizer, weights(), [0])
    with pytest.warns(UserWarning, match="1 updates on other variables"):
        train(optimizer, weights(), [0])


def test_a_fit_that_only_accumulates_warns_and_can_be_flushed():
    def make(**options):
        return compiled(zoo.Lookahead(zoo.Adam(0.05, clipnorm=0.1, **options), 1))

    model, whole = make(gradient_accumulation_steps=8), make()
    with pytest.warns(UserWarning, match=r"3 gradients have accumulated.*flush\(\)"):
        fit(model, 3)
    for _ in range(2):  # The second has nothing to do.
        model.optimizer.flush()
    fit(whole, 1, size=24)
    assert_close(values(model.weights), values(whole.weights))
    assert model.optimizer.iterations.numpy() == 1


def test_exclusions_that_match_nothing_warn():
    for arguments in ({"var_names": ["head"]}, {"var_list": weights()}):
        optimizer = zoo.AdamW()
        optimizer.exclude_from_weight_decay(**arguments)
        with pytest.warns(UserWarning, match="no trained variable"):
            optimizer.build(weights())


@pytest.mark.parametrize(
    ("pattern", "names", "warns"),
    [
        ("head", ["head", "multi_head_attention"], True),
        ("head", ["head_dense", "multi_head_attention"], True),
        (r"\bhead\b", ["head", "multi_head_attention"], False),
        ("dense", ["dense", "dense_1"], False),
        ("attention", ["self_attention", "cross_attention"], False),
    ],
)
def test_a_word_that_strays_into_other_names_warns(pattern, names, warns):
    variables = weights(shapes={f"{name}/kernel": (1,) for name in names})
    with pytest.warns(UserWarning, match="but also 'multi_head") if warns else no_warning():
        zoo.SGD(groups=[zoo.Group(pattern, 2.0)]).build(variables)


@pytest.mark.parametrize(("options", "skipped"), [({}, 1), ({"clipnorm": 1.0}, 0)])
def test_a_gradient_whose_square_overflows_is_skipped_unless_clipped(options, skipped):
    weight, optimizer = keras.Variable([1.0]), zoo.Adam(0.1, skip_nonfinite=True, **options)
    for gradient in (1.0, 1e20, 1.0, 1.0):
        optimizer.apply([[gradient]], [weight])
    assert optimizer.skipped_updates.numpy() == skipped
    assert_close(weight.numpy(), [0.6 + 0.1 * skipped])


def test_restored_best_weights_stay_the_ones_to_evaluate():
    variables, optimizer = weights(), zoo.SGD(0.1, use_ema=True)
    train(optimizer, variables, range(3))
    optimizer.use_evaluation_weights()
    for variable, best in zip(variables, weights(), strict=True):
        variable.assign(best)
    assert_close(evaluated(optimizer, variables), values(weights()), 0)
    trained = train(optimizer, variables, [3])
    assert np.abs(evaluated(optimizer, variables) - trained).max() > 0.01


@pytest.mark.parametrize("assignments", [0, 1], ids=["going in", "coming out"])
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_an_interrupted_swap_loses_no_weight(monkeypatch, assignments, after):
    weight, optimizer = keras.Variable([1.0]), zoo.ScheduleFreeAdamW(0.1, jit_compile=False)
    for _ in range(4):
        optimizer.apply([[1.0]], [weight])
    trained, average = weight.numpy(), evaluated(optimizer, [weight])
    assign, turns = keras.Variable.assign, iter(range(99))

    def interrupted(self, value):
        strikes = next(turns) == assignments
        if after or not strikes:
            assign(self, value)
        if strikes:
            raise KeyboardInterrupt

    monkeypatch.setattr(keras.Variable, "assign", interrupted)
    with pytest.raises(KeyboardInterrupt):
        evaluated(optimizer, [weight])
    assert evaluated(optimizer, [weight]) == average
    optimizer.use_training_weights()
    assert weight.numpy() == trained


def test_lookahead_pulls_variables_that_train_in_turn():
    pair, optimizer = [keras.Variable([0.0]) for _ in range(2)], zoo.Lookahead(zoo.SGD(1.0), 6)
    optimizer.build(pair)
    for turn in range(12):
        optimizer.apply([[1.0]], [pair[turn % 2]])
    assert values(pair).tolist() == [-3, -3]
