"""Three modes for `keras.distillation.Distiller`."""

from typing import Any, Self

import keras

from .._engine.options.checks import OrNone, count, non_negative, unit_interval
from ..parts import Tensor
from ._distillation import LogitMatchingLoss, SigmoidLabelLoss, noisy_teacher
from ._tensors import serializable


class _Mode(keras.distillation.DistillationLoss):
    temperature = 1.0

    def _target(self, teacher_logits: Tensor) -> Tensor:
        return teacher_logits

    def compute_loss(self, teacher_outputs: Any, student_outputs: Any, **kwargs: Any) -> Tensor:
        # `Distiller` does not divide by the number of replicas. A Keras loss does.
        loss = LogitMatchingLoss(self.temperature, name="logit_matching")
        losses = keras.tree.map_structure(
            lambda teacher, student: loss(self._target(teacher), student),
            teacher_outputs,
            student_outputs,
        )
        return sum(keras.tree.flatten(losses))

    def get_config(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


@serializable
class LogitMatching(_Mode):
    """Makes a `keras.distillation.Distiller` teach the student the teacher's logits.

    Choose it for distillation with no temperature to tune. The loss is `logit_matching_loss`.

    Example:
        >>> teacher = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> student = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> mode = tf_optzoo.losses.LogitMatching()
        >>> distiller = keras.distillation.Distiller(teacher, student, mode, student_loss_weight=0)
    """


# A layer, so that the distiller tracks the generator's state, which JAX needs to draw anew.
@serializable
class NoisyTeacher(keras.Layer, _Mode):
    """Makes a `keras.distillation.Distiller` teach the teacher's logits with noise added.

    Choose it over `LogitMatching` when the student overfits. `noisy_teacher` perturbs the logits
    anew at every step.

    Args:
        probability: The chance that a row is perturbed.
        stddev: The standard deviation of the noise.
        seed: An integer, to make the sequence of draws repeatable. Defaults to `None`.
        **kwargs: `name`, as for any Keras layer.

    Example:
        >>> teacher = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> student = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> mode = tf_optzoo.losses.NoisyTeacher(probability=0.5, stddev=0.1)
        >>> distiller = keras.distillation.Distiller(teacher, student, mode, student_loss_weight=0)
    """

    def __init__(
        self, probability: float, stddev: float, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.probability = unit_interval("probability", probability)
        self.stddev = non_negative("stddev", stddev)
        self.seed = OrNone(count)("seed", seed)
        self._generator = keras.random.SeedGenerator(self.seed)
        self.built = True

    def _target(self, teacher_logits: Tensor) -> Tensor:
        return noisy_teacher(teacher_logits, self.probability, self.stddev, self._generator)

    def get_config(self) -> dict[str, Any]:
        own = {"probability": self.probability, "stddev": self.stddev, "seed": self.seed}
        return super().get_config() | own


@serializable
class SigmoidDistillation(_Mode):
    """Makes a `keras.distillation.Distiller` train by `sigmoid_distillation_loss`.

    Choose it when you have labels as well as a teacher. This object is the teacher's term. A
    distiller does not show it the labels, so pass `loss=mode.label_loss` to `compile` for the other
    term. The distiller's `student_loss_weight` is then the `hard_weight`.

    Args:
        temperature: What divides both logits.

    Attributes:
        label_loss: The `SigmoidLabelLoss` at the same temperature.

    Example:
        >>> teacher = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> student = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> mode = tf_optzoo.losses.SigmoidDistillation(temperature=2.0)
        >>> distiller = keras.distillation.Distiller(
        ...     teacher, student, mode, student_loss_weight=0.5
        ... )
        >>> distiller.compile(tf_optzoo.Adam(), loss=mode.label_loss)
    """

    def __init__(self, temperature: float) -> None:
        self.label_loss = SigmoidLabelLoss(temperature)

    @property
    def temperature(self) -> float:
        return self.label_loss.temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        self.label_loss.temperature = SigmoidLabelLoss(value).temperature

    def get_config(self) -> dict[str, Any]:
        return {"temperature": self.temperature}
