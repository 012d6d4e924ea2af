"""Runs each case in which Keras' built-in optimizers go wrong, and prints the table of results.

python -m benchmarks.keras_faults
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo

Numbers = Sequence[float]


@dataclass(frozen=True)
class Fault:
    """`run` takes a library of optimizers and a two-replica strategy; its docstring is the case."""

    run: Callable[[Any, Any], Numbers]
    right: Numbers | str  # The values, or the error.
    tolerance: float

    def observe(self, library: Any, strategy: Any) -> Numbers | str:
        try:
            return [float(x) for x in self.run(library, strategy)]
        except (ValueError, TypeError, RuntimeError) as error:
            return type(error).__name__


FAULTS: list[Fault] = []


def fault(right: Numbers | str, tolerance: float = 1e-5) -> Callable[[Any], None]:
    return lambda run: FAULTS.append(Fault(run, right, tolerance))


def after(optimizer: Any, *gradients: Any, start: Any = (0.0,), dtype: str = "float32") -> Numbers:
    weight = keras.Variable(np.array(start), dtype=dtype)
    for gradient in gradients:
        dense = not isinstance(gradient, tf.IndexedSlices)
        optimizer.apply([tf.constant(gradient, dtype) if dense else gradient], [weight])
    return np.ravel(weight.numpy()).tolist()


def replicated(strategy: Any, make: Callable[[], Any], *steps: Numbers) -> tuple[Numbers, Any]:
    with strategy.scope():
        weight, optimizer = keras.Variable([0.0]), make()
        optimizer.build([weight])

    def replica_step(shares: tf.Tensor) -> None:
        index = tf.distribute.get_replica_context().replica_id_in_sync_group
        optimizer.apply([tf.gather(shares, [index])], [weight])

    step = tf.function(functools.partial(strategy.run, replica_step), autograph=False)
    for shares in steps:
        step((tf.constant(shares, "float32"),))
    return weight.numpy().tolist(), optimizer


def repeated_rows() -> tf.IndexedSlices:
    return tf.IndexedSlices(
        tf.constant([[1.0], [2.0], [5.0]]), tf.constant([0, 0, 2]), tf.constant([3, 1])
    )


@fault([-1])
def clipping_over_replicas(library: Any, strategy: Any) -> Numbers:
    """Two replicas with gradient 5 each, `SGD(1.0, global_clipnorm=1.0)`"""
    return replicated(strategy, lambda: library.SGD(1.0, global_clipnorm=1.0), [5, 5])[0]


@fault([-5])
def accumulation_over_replicas(library: Any, strategy: Any) -> Numbers:
    """Two replicas with gradients (1, 2) then (3, 4), accumulated over 2, `SGD(1.0)`"""
    make = functools.partial(library.SGD, 1.0, gradient_accumulation_steps=2)
    return replicated(strategy, make, [1, 2], [3, 4])[0]


@fault([0, 4])
def overflow_on_one_replica(library: Any, strategy: Any) -> Numbers:
    """Infinity on replica 1 only, under `LossScaleOptimizer` at scale 8: weight and scale"""
    weight, optimizer = replicated(
        strategy, lambda: library.LossScaleOptimizer(library.SGD(1.0), 8.0), [1, np.inf]
    )
    return [*weight, optimizer.dynamic_scale.numpy()]


@fault([-1, 0, -1])
def duplicate_sparse_rows(library: Any, strategy: Any) -> Numbers:
    """Sparse rows [0, 0, 2] with values [1, 2, 5], `Adagrad(1.0, 0.0)`"""
    return after(library.Adagrad(1.0, 0.0), repeated_rows(), start=np.zeros((3, 1)))


@fault([-1.5, 0, -2.5])
def sparse_loss_scale(library: Any, strategy: Any) -> Numbers:
    """The same rows, `SGD(1.0, loss_scale_factor=2.0)`"""
    return after(library.SGD(1.0, loss_scale_factor=2.0), repeated_rows(), start=np.zeros((3, 1)))


@fault([-0.1], tolerance=0.02)
def bfloat16_weights(library: Any, strategy: Any) -> Numbers:
    """bfloat16 weight, `Adam(0.01)`, gradient 1 ten times"""
    return after(library.Adam(0.01), *[[1.0]] * 10, dtype="bfloat16")


@fault([-0.01], tolerance=0.005)
def float16_weights(library: Any, strategy: Any) -> Numbers:
    """float16 weight, `Adam(0.01)`, gradient 1e-3"""
    return after(library.Adam(0.01), [1e-3], dtype="float16")


@fault([-0.6, -0.8, -0.6, -0.8], tolerance=1e-3)
def clipping_large_values(library: Any, strategy: Any) -> Numbers:
    """Clip (3e20, 4e20), and float16 (300, 400), to norm 1, `SGD(1.0)`"""
    return [
        *after(library.SGD(1.0, global_clipnorm=1.0), [3e20, 4e20], start=[0, 0]),
        *after(library.SGD(1.0, clipnorm=1.0), [300, 400], start=[0, 0], dtype="float16"),
    ]


@fault([-1.5, -1.25])
def accumulation_counts_updates(library: Any, strategy: Any) -> Numbers:
    """Accumulate gradient 1 over 4, twice; the rate halves each update; EMA 0.5: weight, average"""
    schedule = keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5)
    optimizer = library.SGD(schedule, use_ema=True, ema_momentum=0.5, gradient_accumulation_steps=4)
    weight = keras.Variable([0.0])
    for _ in range(8):
        optimizer.apply([tf.ones(1)], [weight])
    trained = weight.numpy()
    optimizer.finalize_variable_values([weight])
    return [*trained, *weight.numpy()]


@fault([-0.5])
def accumulation_with_none(library: Any, strategy: Any) -> Numbers:
    """Accumulate over 2, gradients 1 then `None`, `SGD(1.0)`"""
    optimizer = library.SGD(1.0, gradient_accumulation_steps=2)
    weight, other = keras.Variable([0.0]), keras.Variable([0.0])
    for gradient in (tf.ones(1), None):
        optimizer.apply([gradient, tf.ones(1)], [weight, other])
    return weight.numpy().tolist()


@fault([0])
def constraint_before_average(library: Any, strategy: Any) -> Numbers:
    """`NonNeg` with `use_ema`, gradient 1: the final weight"""
    optimizer, weight = library.SGD(1.0, use_ema=True), keras.Variable([0.0])
    weight.constraint = keras.constraints.NonNeg()
    optimizer.apply([tf.ones(1)], [weight])
    optimizer.finalize_variable_values([weight])
    return weight.numpy().tolist()


@fault([1])
def exclusions_survive(library: Any, strategy: Any) -> Numbers:
    """A weight of 1 excluded from decay, after the config is saved and loaded"""
    optimizer = library.SGD(1.0, weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_names=["variable"])
    return after(type(optimizer).from_config(optimizer.get_config()), [0.0], start=[1.0])


@fault([0])
def centered_rmsprop(library: Any, strategy: Any) -> Numbers:
    """Centered `RMSprop`, 100 steady gradients for 300 steps: the count of weights not finite"""
    steady = np.linspace(1, 50, 100)
    weights = after(library.RMSprop(centered=True), *[steady] * 300, start=np.zeros(100))
    return [float(np.sum(~np.isfinite(weights)))]


@fault("ValueError")
def too_few_gradients(library: Any, strategy: Any) -> Numbers:
    """One gradient for two variables"""
    weights = [keras.Variable([0.0]), keras.Variable([0.0])]
    library.SGD(1.0).apply([tf.ones(1)], weights)
    return [weight.numpy()[0] for weight in weights]


@fault("ValueError")
def negative_limit(library: Any, strategy: Any) -> Numbers:
    """`clipnorm=-1`"""
    return after(library.SGD(1.0, clipnorm=-1), [5.0])


@fault([-1, -0.1])
def other_number_types(library: Any, strategy: Any) -> Numbers:
    """`learning_rate=1`, and `np.float32(0.1)`, gradient 1"""
    return [*after(library.SGD(1), [1.0]), *after(library.SGD(np.float32(0.1)), [1.0])]


@fault([0])
def float64_weights(library: Any, strategy: Any) -> Numbers:
    """float64 weight, `SGD(0.1)`, gradient 1: the error of the step"""
    return [after(library.SGD(0.1), [1.0], dtype="float64")[0] + 0.1]


def shown(result: Numbers | str) -> str:
    return f"`{result}`" if isinstance(result, str) else ", ".join(f"{x + 0:.3g}" for x in result)


def main() -> None:
    processor = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(
        processor, [tf.config.LogicalDeviceConfiguration()] * 2
    )
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    print(f"| case | Keras {keras.version()} | tf_optzoo |\n|---|---|---|")
    for case in FAULTS:
        results = (
            shown(case.observe(library, strategy)) for library in (keras.optimizers, tf_optzoo)
        )
        print(f"| {case.run.__doc__} | {' | '.join(results)} |", flush=True)


if __name__ == "__main__":
    main()
