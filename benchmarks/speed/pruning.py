"""What `MagnitudePruning` adds to a training step between mask updates.

    python -m benchmarks.speed.pruning

Two equal models take turns at one epoch each, so that both see the same machine. The figure is
the median of the rounds' ratios.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

import tf_optzoo

STEPS = 20


def perceptron() -> keras.Model:
    hidden = [keras.layers.Dense(512, "relu") for _ in range(3)]
    return keras.Sequential([keras.Input((784,)), *hidden, keras.layers.Dense(10)])


def convolutional() -> keras.Model:
    stages = [keras.layers.Conv2D(n, 3, strides=2, activation="relu") for n in (16, 32, 64)]
    head = [keras.layers.Flatten(), keras.layers.Dense(10)]
    return keras.Sequential([keras.Input((32, 32, 3)), *stages, *head])


# The network, the batch size, and whether XLA compiles the step.
CASES = [
    (perceptron, 32, False),
    (perceptron, 128, False),
    (perceptron, 128, True),
    (convolutional, 64, False),
]


class StepTimer(keras.callbacks.Callback):
    """Times the steps of one epoch but the first, which follows the masks' set-up."""

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 1:
            self._start = self._when_idle()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.seconds = (self._when_idle() - self._start) / (STEPS - 1)

    def _when_idle(self) -> float:
        self.model.optimizer.iterations.numpy()  # Waits for the steps that are under way.
        return time.perf_counter()


def timed_epoch(
    network: Callable[[], keras.Model], batch_size: int, xla: bool, pruned: bool
) -> Callable[[], float]:
    keras.utils.set_random_seed(0)
    model = network()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf_optzoo.Adam(), loss, jit_compile=xla)
    random, timer = np.random.default_rng(0), StepTimer()
    x = random.normal(size=(STEPS * batch_size, *model.input_shape[1:])).astype("float32")
    callbacks = [timer, tf_optzoo.pruning.MagnitudePruning(0.8, 0, 0)] if pruned else [timer]

    def run() -> float:
        # New labels keep the gradients from vanishing into slow denormal numbers.
        model.fit(x, random.integers(10, size=len(x)), batch_size, verbose=0, callbacks=callbacks)
        return timer.seconds

    run()
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=12, help="time to measure each case for")
    seconds = parser.parse_args().seconds
    print("| network | batch | XLA | plain, ms | pruned, ms | added | middle half of rounds |")
    print("|---|---|---|---|---|---|---|")
    for network, batch_size, xla in CASES:
        sides = [timed_epoch(network, batch_size, xla, pruned) for pruned in (False, True)]
        rounds: list[list[float]] = []
        end = time.perf_counter() + seconds
        while not rounds or time.perf_counter() < end:
            order = -1 if len(rounds) % 2 else 1
            rounds.append([run() for run in sides[::order]][::order])
        plain, pruned = np.array(rounds).T * 1000
        low, added, high = np.percentile(pruned / plain - 1, [25, 50, 75])
        print(
            f"| {network.__name__} | {batch_size} | {'yes' if xla else 'no'} "
            f"| {np.median(plain):.2f} | {np.median(pruned):.2f} | {added:+.1%} "
            f"| {low:+.1%} to {high:+.1%} |"
        )


if __name__ == "__main__":
    main()
