"""The formulas of distillation. All axes but the last count as the batch."""

import math
from statistics import NormalDist
from typing import Any

import keras
from keras import ops

from .._engine.options.checks import non_negative, positive, unit_interval
from ..parts import Tensor
from ._choices import chosen
from ._tensors import as_floats, check_rows, check_same_shape, mean_of_rows, serializable


def logit_matching_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """Return the loss that teaches a student a teacher's logits, for a custom distillation loop.

        ½·Σ (teacher − student)²/batch

    The sum is over all logits, and `batch` is the number of rows.

    Args:
        student: The student's logits, `(batch, classes)`.
        teacher: The teacher's logits, of the same shape. No gradient reaches them.

    Example:
        >>> float(tf_optzoo.losses.logit_matching_loss([[1.0, 2.0]], [[1.0, 5.0]]))
        4.5

    References:
        - Ba and Caruana, 2014.
    """
    return mean_of_rows(_soft_losses(student, teacher, 1.0))


def noisy_teacher(
    logits: Tensor,
    probability: float,
    stddev: float,
    seed: int | keras.random.SeedGenerator | None = None,
) -> Tensor:
    """Return a teacher's logits with noise, which regularizes the student in distillation.

    Each row is chosen with `probability`, and a chosen row is multiplied by `1 + n`, where `n` is
    one draw from a normal distribution with a mean of 0.

    Args:
        logits: The teacher's logits, `(batch, classes)`.
        probability: The chance that a row is perturbed.
        stddev: The standard deviation of the noise.
        seed: As in `keras.random`: an integer gives the same noise at every call, and a
            `SeedGenerator` gives new noise. Defaults to `None`.

    Example:
        >>> teacher_logits = np.array([[2.0, -1.0], [0.5, 0.0]])
        >>> targets = tf_optzoo.losses.noisy_teacher(teacher_logits, probability=0.5, stddev=0.1)

    References:
        - The noisy teacher of [arXiv 1610.09650](https://arxiv.org/abs/1610.09650).
    """
    probability = unit_interval("probability", probability)
    stddev = non_negative("stddev", stddev)
    (logits,) = as_floats(logits)
    check_rows(logits=logits)
    # One draw serves for the choice and the noise: two from an integer seed would be correlated.
    draws = keras.random.normal((*ops.shape(logits)[:-1], 2), dtype=ops.dtype(logits), seed=seed)
    perturbed = draws[..., :1] < _normal_quantile(probability)
    return ops.where(perturbed, logits * (1 + stddev * draws[..., 1:]), logits)


def sigmoid_distillation_loss(
    student: Tensor, teacher: Tensor, labels: Tensor, temperature: float, hard_weight: float
) -> Tensor:
    """Return a distillation loss that learns from both the labels and a teacher's logits.

        (hard_weight·Σ sigmoid_ce(one_hot(labels), s) + (1 − hard_weight)·Σ ½(s − t)²)/batch

    Here `s` and `t` are the student's and the teacher's logits divided by `temperature`,
    `sigmoid_ce` is the sigmoid cross-entropy, and `batch` is the number of rows.

    Args:
        student: The student's logits, `(batch, classes)`.
        teacher: The teacher's logits. No gradient reaches them.
        labels: The true classes, as indices `(batch,)` or one-hot.
        temperature: What divides both logits.
        hard_weight: The labels' share of the loss, in [0, 1].

    Example:
        >>> student, teacher, labels = [[1.0, 0.0]], [[2.0, -1.0]], [0]
        >>> loss = tf_optzoo.losses.sigmoid_distillation_loss(
        ...     student, teacher, labels, temperature=2.0, hard_weight=0.5
        ... )
    """
    temperature = positive("temperature", temperature)
    hard_weight = unit_interval("hard_weight", hard_weight)
    student, teacher = as_floats(student, teacher)
    soft = _soft_losses(student, teacher, temperature)
    hard = _hard_losses(student, labels, temperature)
    # An unused soft term may have overflowed, and 0·inf is NaN.
    return mean_of_rows(hard if hard_weight == 1 else hard_weight * hard + (1 - hard_weight) * soft)


class _TemperedLoss(keras.losses.Loss):
    def __init__(self, temperature: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.temperature = positive("temperature", temperature)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"temperature": self.temperature}


@serializable
class LogitMatchingLoss(_TemperedLoss):
    """Trains a student on a teacher's logits that you have computed in advance.

    It is `logit_matching_loss` for `compile`. Pass the teacher's logits to `fit` as the targets.

    Args:
        temperature: What divides both logits. Defaults to 1.
        **kwargs: `name`, `reduction` and `dtype`, as for any Keras loss.

    Example:
        >>> student = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> student.compile(tf_optzoo.Adam(), loss=tf_optzoo.losses.LogitMatchingLoss())
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return _soft_losses(y_pred, y_true, self.temperature)


@serializable
class SigmoidLabelLoss(_TemperedLoss):
    """The sigmoid cross-entropy with the true labels, summed over classes, for distillation.

    It is the labels' term of `sigmoid_distillation_loss`. `y_true` holds class indices or one-hot
    rows, and `y_pred` holds logits.

    Args:
        temperature: What divides the logits. Defaults to 1.
        **kwargs: `name`, `reduction` and `dtype`, as for any Keras loss.

    Example:
        >>> student = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
        >>> student.compile(tf_optzoo.Adam(), loss=tf_optzoo.losses.SigmoidLabelLoss(2.0))
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return _hard_losses(y_pred, y_true, self.temperature)


def _soft_losses(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    student, teacher = as_floats(student, teacher)
    check_same_shape(student=student, teacher=teacher)
    check_rows(student=student, teacher=teacher)
    return 0.5 * ops.sum(ops.square((student - ops.stop_gradient(teacher)) / temperature), axis=-1)


def _hard_losses(student: Tensor, labels: Tensor, temperature: float) -> Tensor:
    (student,) = as_floats(student)
    mask, factor = chosen("labels", labels, "student", student)
    return factor * ops.sum(ops.softplus(ops.where(mask, -student, student) / temperature), axis=-1)


def _normal_quantile(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return NormalDist().inv_cdf(probability)
