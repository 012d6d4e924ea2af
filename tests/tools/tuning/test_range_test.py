import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tf_optzoo as zoo
from tests.support.models import X, Y, flat, network
from tests.support.selection import every_backend, tensorflow_only

pytestmark = every_backend


def find(model, x=X, y=Y, **options):
    defaults = {"steps": 30, "lowest": 1e-3, "verbose": False}
    return zoo.find_learning_rate(model, x, y, **defaults | options)


def line(optimizer):
    """The loss is (w − 1)², so a step of SGD multiplies it by (1 − 2·rate)²."""
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input((1,)), dense])
    model.compile(optimizer, "mse", steps_per_execution=2)
    return model


class OwnSGD(keras.optimizers.SGD):
    pass


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: zoo.SGD(keras.optimizers.schedules.CosineDecay(0.1, 5)),
        lambda: zoo.MovingAverage(OwnSGD(keras.optimizers.schedules.CosineDecay(0.1, 5))),
        lambda: keras.optimizers.LossScaleOptimizer(zoo.SGD(), initial_scale=4.0),
    ],
)
def test_the_curve_of_a_quadratic(optimizer, tmp_path, capsys):
    model, ones = line(optimizer()), np.ones((8, 1))
    result = find(model, ones, ones, batch_size=2, highest=1e3, verbose=True)
    assert 20 < len(result.losses) < 30  # It stopped when the loss blew up.
    rates = np.geomspace(1e-3, 1e3, 30)[: len(result.losses)]
    assert_allclose(result.learning_rates, rates)
    assert_allclose(result.losses, np.cumprod([1, *(1 - 2 * rates[:-1]) ** 2]), 1e-2, 1e-6)
    assert 0.5 / 5 < result.suggestion < 0.5  # 0.5 reaches the minimum, and 1 is unstable.
    assert (model.optimizer.built, model.steps_per_execution) == (False, 2)
    assert "Finding a learning rate" in capsys.readouterr().err
    assert result.plot(tmp_path / "curve.png").axes[0].get_xscale() == "log"
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


class Interrupting(keras.metrics.MeanAbsoluteError):
    """Stands in for Ctrl-C, between two steps."""

    resets_left = -1

    def reset_state(self):
        Interrupting.resets_left -= 1
        if Interrupting.resets_left == 0:
            raise KeyboardInterrupt
        super().reset_state()


@pytest.mark.filterwarnings("ignore:The loss")
def test_training_goes_on_as_if_nothing_had_happened():
    def run(between):
        keras.utils.set_random_seed(0)
        model = network(keras.layers.BatchNormalization(), keras.layers.Dropout(0.3, seed=1))
        optimizer = keras.optimizers.Adam(0.01)
        model.compile(optimizer, "mse", metrics=[Interrupting()])
        history = model.fit(X, Y, shuffle=False, verbose=0)
        between(model)
        assert model.optimizer is optimizer
        assert model.history is history
        metrics = flat(model.metrics_variables)
        model.fit(X, Y, shuffle=False, verbose=0)
        return np.concatenate([metrics, flat([*model.variables, *optimizer.variables])])

    def finish_then_interrupt(model):
        find(model)
        Interrupting.resets_left = 12
        with pytest.raises(KeyboardInterrupt):
            find(model)

    assert_array_equal(run(finish_then_interrupt), run(lambda model: None))


@tensorflow_only
def test_two_replicas_and_a_dataset(mirrored):
    import tensorflow as tf

    with mirrored.scope():
        model = line(zoo.SGD())
    result = find(model, tf.data.Dataset.from_tensors((np.ones((4, 1)),) * 2).repeat(7), None)
    rates = np.array(result.learning_rates)
    assert_allclose(result.losses, np.cumprod([1, *(1 - 2 * rates[:-1]) ** 2]), 1e-2, 1e-6)
    assert not flat(model.weights).any()


@pytest.mark.parametrize(("target", "message"), [(0, "did not fall"), (1, "still falling")])
def test_a_curve_with_no_valley_warns(target, message):
    with pytest.warns(UserWarning, match=message):
        find(line(keras.optimizers.SGD()), np.ones((2, 1)), np.full((2, 1), target), highest=0.1)


def test_mistakes_are_named():
    unbuilt, model = keras.Sequential([keras.layers.Dense(2)]), network()
    with pytest.raises(ValueError, match="compile"):
        find(model)
    for each in (unbuilt, model):
        each.compile("sgd", "mse")
    with pytest.raises(ValueError, match="not built"):
        find(unbuilt)
    mistakes = {
        "steps=3": {"steps": 3},
        "above `lowest`": {"highest": 1e-4},
        "not finite": {"y": Y * np.nan},
        "`lowest` should be below": {"lowest": 1e20, "highest": 1e21},
    }
    for message, options in mistakes.items():
        with pytest.raises(ValueError, match=message):
            find(model, **options)
