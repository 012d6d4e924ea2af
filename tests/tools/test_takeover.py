"""Swapping the import in a Keras project, in the middle of a run."""

import contextlib
import warnings

import keras
import pytest

import tf_optzoo as zoo
from tests.support import assert_close, draws, train, weights
from tests.support.selection import every_backend

pytestmark = every_backend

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
