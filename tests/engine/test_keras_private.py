"""Fails when Keras moves a private name that `_engine/keras_private.py` relies on."""

import inspect

import keras
import numpy as np

from tests.support.selection import every_backend
from tf_optzoo._engine import keras_private

pytestmark = every_backend


def test_optimizer_state():
    weight, optimizer = keras.Variable([1.0]), keras_private.KerasOptimizer(0.5)
    optimizer.build([weight])
    assert keras_private.counter_of(optimizer) is optimizer.iterations
    assert keras_private.default_variables(optimizer) == [weight]
    other = keras.Variable([1.0])
    assert keras_private.key_of(optimizer, weight) != keras_private.key_of(optimizer, other)
    keras_private.set_default_variables(optimizer, [other, weight])
    assert [optimizer._get_variable_index(v) for v in (weight, other)] == [0, 1]
    old, new = keras_private.stored_rate(optimizer), keras.Variable(0.25)
    keras_private.replace_rate(optimizer, new)
    assert optimizer.learning_rate is new
    assert all(variable is not old for variable in optimizer.variables)


def test_overridden_hooks_exist():
    assert "_apply_weight_decay" in dir(keras.optimizers.Optimizer)
    assert "_save_model" in dir(keras.callbacks.ModelCheckpoint)
    assert "_model_variables_moving_average" in inspect.getsource(keras.callbacks.SwapEMAWeights)
    assert "_layout" in vars(keras.Variable(np.zeros(1))) or keras.version() < "3.13"


def test_nested_layers():
    inner = keras.layers.Dense(1)
    assert inner in keras_private.all_layers(keras.Sequential([keras.Sequential([inner])]))


def test_other_state_can_be_listed():
    optimizer, state = keras_private.KerasOptimizer(0.5), object()
    keras_private.list_as_state(optimizer, state)
    assert optimizer.variables[-1] is state
