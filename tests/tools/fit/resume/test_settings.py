"""Each maker gives the same settings for the same number, and others for another."""

import functools
import json

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support.selection import every_backend
from tests.tools.fit.resume.small_runs import line
from tf_optzoo._tools.fit.resume.settings import Settings

pytestmark = every_backend

layers = keras.layers


def seed():
    return int(np.random.default_rng().integers(2**30))


class Scale(layers.Layer):
    def __init__(self, factor, helper):
        super().__init__()
        self.factor, self.helper, self.made_at = factor, helper, seed()

    def call(self, x):
        return self.factor * x

    def get_config(self):
        raise NotImplementedError


class Loss(keras.losses.Loss):
    def __init__(self, power):
        super().__init__()
        self.power = power


class Rate(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, step):
        return self.rate


def wired(join):
    inputs = keras.Input((2,))
    return keras.Model(inputs, join(inputs, layers.Dense(2)(inputs)))


def two_layers(optimizer):
    return line(layers.Dense(2), layers.Dense(1), optimizer=optimizer)


def excluding(kind, n):
    model = two_layers(lambda _: kind())
    model.optimizer.exclude_from_weight_decay([model.layers[n - 1].kernel])
    return model


def by_name(n):
    model = line(last := layers.Dense(1))
    model.compile("sgd", {last.name: ["mse", "mae"][n - 1]})
    return model


def powered(y, predicted, power):
    return (y - predicted) ** power


MAKERS = {
    "dropout": lambda n: line(layers.Dropout(n / 4, seed=seed())),
    "initializer": lambda n: line(
        layers.Dense(1, kernel_initializer=keras.initializers.RandomNormal(0, n, seed()))
    ),
    "regularizer": lambda n: line(layers.Dense(1, kernel_regularizer=keras.regularizers.L2(n))),
    "closure": lambda n: line(layers.Lambda(lambda x: n * x)),
    "code": lambda n: line(layers.Lambda(eval(["lambda x: x + 2", "lambda x: x * 2"][n - 1]))),
    "activation": lambda n: line(layers.Dense(1, eval(f"lambda x: {n} * x"))),
    "no_config": lambda n: line(Scale(n, [object(), repr(object())])),
    "nested": lambda n: line(keras.Sequential([layers.Dense(2), layers.LeakyReLU(n / 4)])),
    "bins": lambda n: line(layers.Discretization([0.0, float(n)])),
    "operation": lambda n: wired(lambda x, y: n * y),
    "wiring": lambda n: wired(lambda x, y: layers.Subtract()([x, y][:: 3 - 2 * n])),
    "loss_object": lambda n: line(loss=Loss(n)),
    "keras_loss": lambda n: line(loss=keras.losses.Huber(n / 2)),
    "partial": lambda n: line(loss=functools.partial(powered, power=n)),
    "loss_by_name": by_name,
    "wrapped": lambda n: two_layers(lambda _: zoo.Lookahead(zoo.Adam(beta_1=n / 4))),
    "scaled": lambda n: two_layers(lambda _: zoo.LossScaleOptimizer(keras.optimizers.SGD(n / 4))),
    "schedule": lambda n: two_layers(lambda _: zoo.SGD(Rate(n / 4))),
    "keras_schedule": lambda n: two_layers(lambda _: keras.optimizers.SGD(Rate(n / 4))),
    "group": lambda n: two_layers(lambda x: zoo.SGD(groups=[zoo.Group(x.layers[n - 1], 2.0)])),
    "excluded": functools.partial(excluding, zoo.AdamW),
    "keras_excluded": functools.partial(excluding, keras.optimizers.AdamW),
}


@pytest.mark.parametrize("name", MAKERS)
def test_settings_follow_the_program_and_nothing_else(name):
    def described(n):
        model = MAKERS[name](n)
        settings = Settings(model)
        compiled = [getattr(model, key, None) for key in ("optimizer", "loss")]
        return json.dumps([settings.of_model(), settings.of(compiled)])

    assert described(1) == described(1) != described(2)
