"""Learning-rate schedules that Keras lacks. Each is called with the number of updates made."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import keras
from keras import ops

from ._engine.backends.active import Backend
from ._engine.options import checks as check
from ._engine.options.editable import EditableUntilUsed
from .parts import Tensor

__all__ = [
    "ByCalls",
    "CyclicalLearningRate",
    "ExponentialCyclicalLearningRate",
    "OneCycle",
    "OneCycleMomentum",
    "Triangular2CyclicalLearningRate",
    "TriangularCyclicalLearningRate",
    "WarmUp",
    "WarmupStableDecay",
]

_serializable = keras.saving.register_keras_serializable(package="tf_optzoo")


class _Schedule(EditableUntilUsed, keras.optimizers.schedules.LearningRateSchedule):
    """A dataclass whose fields are checked by their types, and make its config."""

    _instead = "Make a new schedule, assign it to the optimizer, and `compile` again."

    def __setattr__(self: Any, name: str, value: Any) -> None:
        if field := getattr(self, "__dataclass_fields__", {}).get(name):
            value = check.converter_for(field.type)(name, value)
        super().__setattr__(name, value)

    def __call__(self, step: Any) -> Tensor:
        if Backend.is_tracing():  # The compiled step keeps the fields as they are now.
            self.mark_in_use()
        return self._at(step)

    def _at(self, step: Any) -> Tensor:
        return self._rate(ops.cast(ops.convert_to_tensor(step), "float32"))

    def _rate(self, step: Tensor) -> Tensor:
        raise NotImplementedError

    def get_config(self: Any) -> dict[str, Any]:
        return {f.name: check.serialize(getattr(self, f.name)) for f in dataclasses.fields(self)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{name: check.deserialize(value) for name, value in config.items()})


def _progress(step: Tensor, start: float, length: float) -> Tensor:
    if length <= 0:
        return ops.cast(step >= start, "float32")
    return ops.clip((step - start) / length, 0.0, 1.0)


def _cosine(progress: Tensor) -> Tensor:
    return (1 - ops.cos(math.pi * progress)) / 2


def _one_cycle(step: Tensor, total_steps: int, warmup_fraction: float) -> tuple[Tensor, Tensor]:
    """How far the first and the second phase have come."""
    peak_step = warmup_fraction * total_steps - 1
    first = _cosine(_progress(step, 0, peak_step))
    return first, _cosine(_progress(step, peak_step, total_steps - 1 - peak_step))


@_serializable
@dataclass(eq=False)
class WarmUp(_Schedule):
    """Adds a linear warm-up in front of any learning rate schedule.

    Use it when training is unstable in its first updates, as it often is for transformers. After
    the warm-up, the schedule starts from its own step 0.

    Args:
        schedule: A Keras schedule, or a constant learning rate.
        warmup_steps: The number of updates in the warm-up.
        initial_learning_rate: The learning rate that the warm-up starts from. Defaults to 0.

    Example:
        >>> cosine = keras.optimizers.schedules.CosineDecay(1e-3, decay_steps=9000)
        >>> schedule = tf_optzoo.schedules.WarmUp(cosine, warmup_steps=1000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(schedule), loss="mse")
    """

    schedule: check.Scheduled
    warmup_steps: check.Count
    initial_learning_rate: check.NonNegative = 0.0

    def _rate(self, step: Tensor) -> Tensor:
        later = check.current_value(self.schedule, ops.maximum(step - self.warmup_steps, 0.0))
        progress = _progress(step, 0, self.warmup_steps)
        return (1 - progress) * self.initial_learning_rate + progress * ops.cast(later, "float32")


@_serializable
@dataclass(eq=False)
class WarmupStableDecay(_Schedule):
    """A learning rate that rises from zero, stays constant, and decays at the end.

    Choose it over a cosine decay when you may want to train for longer: a run can go on from any
    checkpoint of the constant phase.

    Args:
        learning_rate: The learning rate of the constant phase.
        warmup_steps: The number of updates in the linear rise.
        stable_steps: The number of updates in the constant phase.
        decay_steps: The number of updates in the decay.
        final_learning_rate: The learning rate after the decay. Defaults to 0.
        decay: The shape of the decay: `"linear"`, `"cosine"`, or `"sqrt"` for `1 − √x`, where `x`
            goes from 0 to 1. Defaults to `"linear"`.

    Example:
        >>> schedule = tf_optzoo.schedules.WarmupStableDecay(1e-3, 500, 7500, 2000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(schedule), loss="mse")

    References:
        - Hägele et al., 2024, "Scaling Laws and Compute-Optimal Training Beyond Fixed Training
          Durations", [arXiv 2405.18392](https://arxiv.org/abs/2405.18392).
        - [The authors' code](https://github.com/epfml/schedules-and-scaling)
    """

    learning_rate: check.NonNegative
    warmup_steps: check.Count
    stable_steps: check.Count
    decay_steps: check.Period
    final_learning_rate: check.NonNegative = 0.0
    decay: Literal["linear", "cosine", "sqrt"] = "linear"

    def _rate(self, step: Tensor) -> Tensor:
        fallen = _progress(step, self.warmup_steps + self.stable_steps, self.decay_steps)
        if self.decay != "linear":
            fallen = _cosine(fallen) if self.decay == "cosine" else ops.sqrt(fallen)
        rate = (1 - fallen) * self.learning_rate + fallen * self.final_learning_rate
        return _progress(step, 0, self.warmup_steps) * rate


@_serializable
@dataclass(eq=False)
class OneCycle(_Schedule):
    """A learning rate that rises once and then falls far, as in PyTorch's `OneCycleLR`.

    Choose it for a short run whose length you know. Both phases follow half a cosine.
    `OneCycleMomentum` is the momentum schedule that goes with it.

    Args:
        max_learning_rate: The learning rate at the peak.
        total_steps: The number of updates in the run.
        warmup_fraction: The share of the updates before the peak. Defaults to 0.3.
        initial_divisor: The first learning rate is the peak divided by this. Defaults to 25.
        final_divisor: The last learning rate is the first divided by this. Defaults to 10000.

    Example:
        >>> schedule = tf_optzoo.schedules.OneCycle(0.1, total_steps=5000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Momentum(schedule), loss="mse")

    References:
        - Smith and Topin, 2017, "Super-Convergence: Very Fast Training of Neural Networks Using
          Large Learning Rates", [arXiv 1708.07120](https://arxiv.org/abs/1708.07120).
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/lr_scheduler.py)
    """

    max_learning_rate: check.NonNegative
    total_steps: check.Period
    warmup_fraction: check.Fraction = 0.3
    initial_divisor: check.Positive = 25.0
    final_divisor: check.Positive = 1e4

    def _rate(self, step: Tensor) -> Tensor:
        first = self.max_learning_rate / self.initial_divisor
        risen, fallen = _one_cycle(step, self.total_steps, self.warmup_fraction)
        rate = first + risen * (self.max_learning_rate - first)
        return (1 - fallen) * rate + fallen * first / self.final_divisor


@_serializable
@dataclass(eq=False)
class OneCycleMomentum(_Schedule):
    """The momentum that goes with `OneCycle`, as in PyTorch's `OneCycleLR`.

    It falls while the learning rate rises, and then rises again. Pass it as an optimizer's
    `momentum` or `beta_1`.

    Args:
        total_steps: The number of updates in the run.
        max_momentum: The momentum at the start and at the end. Defaults to 0.95.
        base_momentum: The momentum at the peak of the learning rate. Defaults to 0.85.
        warmup_fraction: The share of the updates before that peak. Defaults to 0.3.

    Example:
        >>> from tf_optzoo.schedules import OneCycle, OneCycleMomentum
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.AdamW(OneCycle(0.01, 1000), beta_1=OneCycleMomentum(1000))
        >>> model.compile(optimizer, loss="mse")

    References:
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/lr_scheduler.py)
    """

    total_steps: check.Period
    max_momentum: check.Fraction = 0.95
    base_momentum: check.Fraction = 0.85
    warmup_fraction: check.Fraction = 0.3

    def _rate(self, step: Tensor) -> Tensor:
        fallen, risen = _one_cycle(step, self.total_steps, self.warmup_fraction)
        return self.max_momentum - fallen * (1 - risen) * (self.max_momentum - self.base_momentum)


@_serializable
@dataclass(eq=False)
class ByCalls(_Schedule):
    """Runs a schedule that was written for one of Keras' optimizers with gradient accumulation.

    In Keras a schedule counts batches, and in this package it counts updates. This converts the one
    count to the other, so that a run keeps its learning rates.

    Args:
        schedule: The schedule that counts batches.
        gradient_accumulation_steps: The number of batches in an update.

    Example:
        >>> per_batch = keras.optimizers.schedules.CosineDecay(1e-3, decay_steps=8000)
        >>> schedule = tf_optzoo.schedules.ByCalls(per_batch, 4)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adam(schedule, gradient_accumulation_steps=4), loss="mse")
    """

    schedule: check.Scheduled
    gradient_accumulation_steps: check.Period

    def _at(self, step: Any) -> Tensor:
        return check.current_value(self.schedule, (step + 1) * self.gradient_accumulation_steps - 1)


@dataclass(eq=False)
class _Cyclical(_Schedule):
    initial_learning_rate: check.NonNegative
    maximal_learning_rate: check.NonNegative
    step_size: check.Positive

    def _height(self, position: Tensor) -> Tensor:
        return 1.0

    def _rate(self, step: Tensor) -> Tensor:
        cycle = ops.floor(1 + step / (2 * self.step_size))
        triangle = ops.maximum(1 - ops.abs(step / self.step_size - 2 * cycle + 1), 0.0)
        height = self._height(cycle if self.scale_mode == "cycle" else step)
        span = self.maximal_learning_rate - self.initial_learning_rate
        return self.initial_learning_rate + span * triangle * height


@_serializable
@dataclass(eq=False)
class CyclicalLearningRate(_Cyclical):
    """A learning rate that rises and falls in triangles, whose heights your function scales.

    Choose it when none of the three ready-made cyclical schedules has the heights that you want.

        lr = initial_learning_rate + (maximal_learning_rate − initial_learning_rate)·x·scale

    Here `x` goes linearly from 0 to 1 and back in each cycle, and `scale_fn` gives the `scale`.

    Args:
        initial_learning_rate: The learning rate at the start and the end of each cycle.
        maximal_learning_rate: The learning rate at the peak, at a scale of 1.
        step_size: The number of updates in half a cycle.
        scale_fn: A function that returns the scale. To save the model, register it with Keras.
        scale_mode: What the scale is a function of: `"cycle"` for the cycle's number, from 1, or
            `"iterations"` for the number of updates made. Defaults to `"cycle"`.
        name: The schedule's name. Defaults to `"CyclicalLearningRate"`.

    Example:
        >>> schedule = tf_optzoo.schedules.CyclicalLearningRate(1e-3, 0.1, 2000, lambda n: 1 / n)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(schedule), loss="mse")

    References:
        - Smith, 2015, "Cyclical Learning Rates for Training Neural Networks",
          [arXiv 1506.01186](https://arxiv.org/abs/1506.01186).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/cyclical_learning_rate.py)
    """

    scale_fn: Callable[[Tensor], Tensor]
    scale_mode: Literal["cycle", "iterations"] = "cycle"
    name: str = "CyclicalLearningRate"

    def _height(self, position: Tensor) -> Tensor:
        return self.scale_fn(position)


@_serializable
@dataclass(eq=False)
class TriangularCyclicalLearningRate(_Cyclical):
    """A learning rate that rises and falls linearly between two values, again and again.

    It is the simplest cyclical schedule, and suits `SWA`.

    Args:
        initial_learning_rate: The learning rate at the start and the end of each cycle.
        maximal_learning_rate: The learning rate at a peak of full height.
        step_size: The number of updates in half a cycle.
        scale_mode: It has no effect, and is accepted as in TensorFlow Addons.
            Defaults to `"cycle"`.
        name: The schedule's name. Defaults to `"TriangularCyclicalLearningRate"`.

    Example:
        >>> from tf_optzoo.schedules import TriangularCyclicalLearningRate
        >>> schedule = TriangularCyclicalLearningRate(1e-3, 0.1, step_size=2000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(schedule), loss="mse")

    References:
        - Smith, 2015, "Cyclical Learning Rates for Training Neural Networks",
          [arXiv 1506.01186](https://arxiv.org/abs/1506.01186).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/cyclical_learning_rate.py)
    """

    scale_mode: Literal["cycle", "iterations"] = "cycle"
    name: str = "TriangularCyclicalLearningRate"


@_serializable
@dataclass(eq=False)
class Triangular2CyclicalLearningRate(_Cyclical):
    """A cyclical learning rate in which each triangle is half as high as the last.

    Choose it when the cycles should die down as training converges.

    Args:
        initial_learning_rate: The learning rate at the start and the end of each cycle.
        maximal_learning_rate: The learning rate at a peak of full height.
        step_size: The number of updates in half a cycle.
        scale_mode: Whether the height halves with each `"cycle"`, or with each of the
            `"iterations"`. Defaults to `"cycle"`.
        name: The schedule's name. Defaults to `"Triangular2CyclicalLearningRate"`.

    Example:
        >>> from tf_optzoo.schedules import Triangular2CyclicalLearningRate
        >>> schedule = Triangular2CyclicalLearningRate(1e-3, 0.1, step_size=2000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(schedule), loss="mse")

    References:
        - Smith, 2015, "Cyclical Learning Rates for Training Neural Networks",
          [arXiv 1506.01186](https://arxiv.org/abs/1506.01186).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/cyclical_learning_rate.py)
    """

    scale_mode: Literal["cycle", "iterations"] = "cycle"
    name: str = "Triangular2CyclicalLearningRate"

    def _height(self, position: Tensor) -> Tensor:
        return ops.power(0.5, position - 1)


@_serializable
@dataclass(eq=False)
class ExponentialCyclicalLearningRate(_Cyclical):
    """A cyclical learning rate whose triangles shrink exponentially.

    Choose it to set how fast the cycles die down. After `n` updates, their height is scaled by
    `gamma^n`.

    Args:
        initial_learning_rate: The learning rate at the start and the end of each cycle.
        maximal_learning_rate: The learning rate at a peak of full height.
        step_size: The number of updates in half a cycle.
        scale_mode: Whether `n` counts the `"iterations"` or each `"cycle"`.
            Defaults to `"iterations"`.
        gamma: The factor by which the height shrinks. At 1 it stays the same. Defaults to 1.
        name: The schedule's name. Defaults to `"ExponentialCyclicalLearningRate"`.

    Example:
        >>> from tf_optzoo.schedules import ExponentialCyclicalLearningRate
        >>> schedule = ExponentialCyclicalLearningRate(1e-3, 0.1, step_size=2000, gamma=0.9999)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(schedule), loss="mse")

    References:
        - Smith, 2015, "Cyclical Learning Rates for Training Neural Networks",
          [arXiv 1506.01186](https://arxiv.org/abs/1506.01186).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/cyclical_learning_rate.py)
    """

    scale_mode: Literal["cycle", "iterations"] = "iterations"
    gamma: check.Positive = 1.0
    name: str = "ExponentialCyclicalLearningRate"

    def _height(self, position: Tensor) -> Tensor:
        return ops.exp(math.log(self.gamma) * position)
