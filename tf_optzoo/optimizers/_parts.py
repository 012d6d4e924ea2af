"""Pieces of formula that several algorithms share."""

import math
from dataclasses import dataclass

from keras import ops

from .._engine.clipper import GlobalClipper
from .._engine.hyperparameters import EpsilonMode
from .._engine.types import Slot, Step, Tensor, Tensors

MOMENTS = {"momentum": Slot(), "second_moment": Slot()}


def average(old: Tensor, new: Tensor, beta: Tensor) -> Tensor:
    """`β·old + (1−β)·new`, in the form that float32's rounding of `β` does not bias."""
    return old + (1 - beta) * (new - old)


def correction(beta: float, count: Tensor) -> Tensor:
    """`1 − β^count`, to full precision even for `β` near 1."""
    return -ops.expm1(count * math.log(beta)) if beta else ops.ones_like(count)


def root(second_moment: Tensor, epsilon: Tensor, mode: EpsilonMode = "outside") -> Tensor:
    if mode == "inside":
        return ops.sqrt(second_moment + epsilon)
    return ops.sqrt(second_moment) + epsilon


def adam_scalars(
    count: Tensor,
    beta_1: float,
    beta_2: float,
    epsilon: float,
    mode: EpsilonMode = "outside",
    bias_correction: bool = True,
) -> Tensors:
    """Scalars with which `m̂/denominator` is `gain·m/root(v, epsilon)`: one division an element."""
    first = correction(beta_1 if bias_correction else 0.0, count)
    second = correction(beta_2 if bias_correction else 0.0, count)
    scale = {"inside": second, "outside": ops.sqrt(second), "uncorrected": 1.0}[mode]
    return {"gain": ops.sqrt(second) / first, "epsilon": epsilon * scale}


def moments(gradient: Tensor, slots: Tensors, beta_1: float, beta_2: float) -> Tensors:
    return {
        "momentum": average(slots["momentum"], gradient, beta_1),
        "second_moment": average(slots["second_moment"], gradient * gradient, beta_2),
    }


def amsgrad_slot(amsgrad: bool, like: Slot = Slot()) -> dict[str, Slot]:  # noqa: B008
    return {"max_second_moment": like} if amsgrad else {}


def with_maximum(new: Tensors, slots: Tensors) -> tuple[Tensor, Tensors]:
    """Return the second moment to divide by, AMSGrad's maximum if there is one, and the slots."""
    if "max_second_moment" not in slots:
        return new["second_moment"], new
    largest = ops.maximum(slots["max_second_moment"], new["second_moment"])
    return largest, new | {"max_second_moment": largest}


def length(x: Tensor) -> Tensor:
    """The L2 norm in one pass, for values of ordinary size."""
    return ops.sqrt(ops.sum(x * x))


def trust_ratio(weight_norm: Tensor, update_norm: Tensor, coefficient: float = 1.0) -> Tensor:
    """`coefficient·weight_norm/update_norm`, or 1 where either is zero."""
    usable = (weight_norm > 0) & (update_norm > 0)
    return ops.where(usable, coefficient * weight_norm / update_norm, ops.ones_like(weight_norm))


def proximal(weight: Tensor, rate: Tensor, l1: float, l2: float) -> Tensor:
    """The proximal step of an L1 and an L2 penalty."""
    if l1:
        weight = ops.sign(weight) * ops.maximum(ops.abs(weight) - rate * l1, 0.0)
    return weight / (1 + rate * l2) if l2 else weight


def as_matrix(x: Tensor) -> Tensor:
    """Inputs by outputs: the last axis against all the others."""
    return ops.reshape(x, (-1, x.shape[-1] if len(x.shape) else 1))


class DecaysInRule:
    """For a rule that has its own place for `step.weight_decay`."""

    def decay(self, weight: Tensor, step: Step) -> Tensor:
        return weight


@dataclass
class SoftNormClip(GlobalClipper):
    """`g·min(1, limit/(‖g‖ + 1e-6))`, over all tensors."""

    limit: float

    def factor(self, global_norm: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        return ops.minimum(self.limit / (global_norm + 1e-6), 1.0), state
