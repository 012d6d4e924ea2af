"""The seconds of a model's first step, and of later ones, as a user's script would see them."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from benchmarks.speed.cases import Setup

BATCH_SIZE = 32  # `fit`'s default.
LOSS = "sparse_categorical_crossentropy"


class _Clock(keras.callbacks.Callback):
    """The last callback. After it, `fit` may wait a second for `tf.data`, with any optimizer."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.start = time.perf_counter()

    def on_train_end(self, logs: Any = None) -> None:
        self.end = time.perf_counter()


class Run:
    """One model with one setup. Making it takes the first step."""

    def __init__(self, build: Callable[[], keras.Model], setup: Setup, is_eager: bool) -> None:
        keras.config.set_dtype_policy(setup.dtype)
        self._model, self._setup, self._is_eager = build(), setup, is_eager
        keras.config.set_dtype_policy("float32")
        self._callbacks = setup.callbacks()
        data, start = self._data(1), time.perf_counter()
        self._model.compile(setup.optimizer(self._model), LOSS)
        self.first = self._train(*data).end - start

    def step(self, steps: int) -> float:
        """The mean over an epoch, with what happens at its end."""
        if self._model.optimizer.use_ema:  # On JAX, Keras' leaves two variables with one array.
            self._model.set_weights(self._model.get_weights())
        clock = self._train(*self._data(steps))
        return (clock.end - clock.start) / steps

    def _data(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        random, (given,) = np.random.default_rng(0), self._model.inputs
        shape = (BATCH_SIZE * steps, *given.shape[1:])
        x = random.integers(1000, size=shape) if "int" in given.dtype else random.random(shape)
        return x.astype("int32" if "int" in given.dtype else "float32"), random.integers(
            10, size=len(x)
        )

    def _train(self, x: np.ndarray, y: np.ndarray) -> _Clock:
        if self._setup.is_for_one_fit:
            self._callbacks = self._setup.callbacks()
        clock = _Clock()
        if self._is_eager:
            clock.on_epoch_begin(0)
            for i in range(0, len(x), BATCH_SIZE):
                self._eager_step(x[i : i + BATCH_SIZE], y[i : i + BATCH_SIZE])
            clock.on_train_end()
        else:
            self._model.fit(x, y, verbose=0, callbacks=[*self._callbacks, clock])
        return clock

    def _eager_step(self, x: np.ndarray, y: np.ndarray) -> None:
        import tensorflow as tf

        variables = self._model.trainable_variables
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.get(LOSS)(y, self._model(x, training=True)))
        self._model.optimizer.apply(tape.gradient(loss, variables), variables)


def step_ratios(ours: Run, theirs: Run, steps: int, rounds: int) -> Sequence[float]:
    """Our time over theirs in each round, in which the two take turns."""
    return [ours.step(steps) / theirs.step(steps) for _ in range(rounds)]


def with_quartiles(ratios: Sequence[float]) -> str:
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    return f"{median:.2f} ({low:.2f}–{high:.2f})"


def start_framework() -> None:
    """So that no contender pays for the framework's own start."""
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    model.fit(np.eye(2), np.eye(2), verbose=0)
