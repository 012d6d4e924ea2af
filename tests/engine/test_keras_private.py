"""Fails when Keras moves a private name that `_engine/keras_private.py` relies on."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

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


def test_the_calls_of_a_functional_model():
    inputs, dense = keras.Input((2,)), keras.layers.Dense(1)
    first, second = keras_private.calls_in(keras.Model(inputs, dense(inputs) * 3))[1:]
    assert first[0] is dense
    assert second[1][0] is first[3][0]
    assert second[1][1] == 3
    assert keras_private.calls_in(dense) == []


def test_the_arguments_of_compile():
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mae", loss_weights=[2.0])
    first, given = keras_private.compile_arguments(model)
    assert (given["loss"], given["loss_weights"]) == ("mae", [2.0])
    model.compile("sgd", "mae")
    assert keras_private.compile_arguments(model)[0] is not first


def test_the_scaler_that_is_being_made_is_found():
    class Inner(keras.optimizers.SGD):
        def __setattr__(self, name, value):
            if name == "loss_scale_factor":
                seen.append(keras_private.scaler_being_made())
            super().__setattr__(name, value)

    seen = []
    scaler = keras.optimizers.LossScaleOptimizer(Inner())
    assert (seen[0], seen[-1]) == (None, scaler)


def test_the_outermost_running_model_is_found():
    class Outer(keras.Model):
        def run(self, inner=None):
            return inner.run() if inner else [keras_private.model_in(x) for x in ("run", "fit")]

    outer = Outer()
    assert outer.run(Outer()) == [outer, None]


def test_a_running_fit_is_found_and_steered():
    class Watcher(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            self.fit = keras_private.RunningFit()
            self.fit.start_at(2)
            self.fit.before_epoch_end(lambda: events.append("before the end"))
            with ThreadPoolExecutor(1) as other:
                events.append(other.submit(self.fit.is_running).result())

        def on_epoch_begin(self, epoch, logs=None):
            self.fit.pass_steps(1)

        def on_train_batch_begin(self, batch, logs=None):
            events.append(batch)

        def on_epoch_end(self, epoch, logs=None):
            events.append(f"end of {epoch}")

    events, watcher, x = [], Watcher(), np.ones((6, 1), "float32")
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(x, x, 2, epochs=3, verbose=0, callbacks=[watcher])
    assert events == [True, 1, 2, "before the end", "end of 2"]
    fit = watcher.fit
    assert (fit.steps, fit.batches, fit.batch_size) == (3, 3, 2)
    assert (fit.has_arrays, fit.knows_length, fit.is_running()) == (True, True, False)
    assert fit.arguments["x"] is x
    assert watcher in fit.callbacks
    with pytest.raises(RuntimeError, match="Keras' own `fit`"):
        keras_private.RunningFit()


def test_the_arguments_of_a_loss():
    assert keras_private.loss_arguments(keras.losses.Huber(0.5)) == {"delta": 0.5}


@pytest.mark.backends("tensorflow")
def test_what_a_tf_dataset_was_made_from(mirrored):
    import tensorflow as tf

    data = tf.data.Dataset.range(4).batch(2).map(tf.negative)
    assert tf.negative in map(keras_private.mapped_function, vars(data).values())
    assert keras_private.undistributed(mirrored.experimental_distribute_dataset(data)) is data
