"""Solves a damped oscillator with a small network: Adam alone, and Adam then L-BFGS, in equal time.

The equation is u'' + 2u' + 37u = 0 on [0, 1], with u(0) = 1 and u'(0) = -1. Its solution is
exp(-t)·cos(6t). The derivatives in t use TensorFlow's tapes, so this needs that backend.
"""

import time
from collections.abc import Iterable, Iterator

import keras
import numpy as np
import tensorflow as tf
from command_line import options

import tf_optzoo

TIMES = tf.constant(np.linspace(0, 1, 64)[:, None])
ADAM_RATES = (1e-3, 3e-3, 1e-2, 3e-2)


def network(seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    hidden = [keras.layers.Dense(24, "tanh") for _ in range(2)]
    return keras.Sequential([keras.Input((1,)), *hidden, keras.layers.Dense(1)])


def solution(model: keras.Model, t: tf.Tensor) -> tf.Tensor:
    return 1 - t + t**2 * model(2 * t - 1)  # This form meets both initial conditions.


def residual(model: keras.Model) -> tf.Tensor:
    with tf.GradientTape() as outer:
        outer.watch(TIMES)
        with tf.GradientTape() as inner:
            inner.watch(TIMES)
            u = solution(model, TIMES)
        velocity = inner.gradient(u, TIMES)
    return tf.reduce_mean((outer.gradient(velocity, TIMES) + 2 * velocity + 37 * u) ** 2)


def error(model: keras.Model) -> float:
    t = np.linspace(0, 1, 1000)[:, None]
    return float(np.abs(solution(model, tf.constant(t)) - np.exp(-t) * np.cos(6 * t)).max())


def adam(model: keras.Model, peak_rate: float, rounds: Iterable[float]) -> None:
    """Take 100 steps a round. As `rounds` go from 0 to 1, the learning rate falls to zero."""
    optimizer = tf_optzoo.Adam(peak_rate)
    optimizer.build(model.trainable_variables)

    @tf.function(jit_compile=True)
    def hundred_steps() -> None:
        for _ in tf.range(100):
            with tf.GradientTape() as tape:
                loss = residual(model)
            optimizer.apply(tape.gradient(loss, model.trainable_variables))

    for progress in rounds:
        optimizer.learning_rate = peak_rate * (1 + np.cos(np.pi * progress)) / 2
        hundred_steps()


def timed_rounds(seconds: float) -> Iterator[float]:
    began = time.perf_counter()  # The first round compiles.
    while (progress := (time.perf_counter() - began) / seconds) < 1:
        yield progress


def adam_then_lbfgs(model: keras.Model, iterations: int) -> tf_optzoo.LBFGSResult:
    adam(model, 1e-2, np.arange(20) / 20)
    return tf_optzoo.lbfgs(
        lambda: residual(model),
        model.trainable_variables,
        max_iterations=iterations,
        history_size=50,
        gradient_tolerance=0,
        loss_tolerance=0,
        jit_compile=True,
    )


if __name__ == "__main__":
    arguments = options(__doc__)
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    model, began = network(arguments.seed), time.perf_counter()
    result = adam_then_lbfgs(model, 1000 if arguments.quick else 5000)
    seconds = time.perf_counter() - began  # Adam alone gets as long. Both include compilation.
    print(f"Adam then L-BFGS: largest error {error(model):.1e} in {seconds:.0f} s")
    print(f"  L-BFGS took {result.iterations} steps, and stopped for {result.reason}")
    for rate in [1e-2] if arguments.quick else ADAM_RATES:
        model = network(arguments.seed)
        adam(model, rate, timed_rounds(seconds))
        print(f"Adam alone from {rate:g}: largest error {error(model):.1e} in {seconds:.0f} s")
