"""All that an algorithm is written from: the base classes, the types, and shared formulas.

This package's own algorithms import nothing but this, `hyperparameters` and `clipping`.
"""

import math
from typing import Literal, TypeAlias

from keras import ops

from ._engine.classes.optimizer import Optimizer
from ._engine.classes.wrapper import Averaging, Wrapper
from ._engine.formulas import average, norm, ratio_or, shrink_factor, toward, unit_norms
from ._engine.options.groups import BIASES, WEIGHTS, Group
from ._engine.options.matrix_axes import MatrixView
from ._engine.types import Shape, Slot, Step, Tensor, Tensors, Variable

__all__ = [
    "BIASES",
    "MOMENTS",
    "WEIGHTS",
    "Averaging",
    "DecaysInRule",
    "EpsilonMode",
    "Group",
    "MatrixView",
    "Optimizer",
    "Shape",
    "Slot",
    "Step",
    "Tensor",
    "Tensors",
    "Variable",
    "Wrapper",
    "adam_scalars",
    "as_matrix",
    "average",
    "correction",
    "length",
    "moments",
    "norm",
    "proximal",
    "ratio_or",
    "root",
    "shrink_factor",
    "toward",
    "trust_ratio",
    "unit_norms",
    "with_maximum",
]

EpsilonMode: TypeAlias = Literal["outside", "inside", "uncorrected"]


def _least_second_moment(slots: Tensors, step: Step) -> Tensor:
    """By Cauchy-Schwarz, no gradients that leave this momentum can leave a smaller one."""
    beta_1, beta_2 = (getattr(step, name, None) for name in ("beta_1", "beta_2"))
    if beta_1 is None or beta_2 is None or "momentum" not in slots:
        return None
    share = (1 - beta_2) * (1 - beta_1 * beta_1 / (beta_2 + 1e-9)) / ((1 - beta_1) * (1 - beta_1))
    return share * slots["momentum"] * slots["momentum"]


MOMENTS = {
    "momentum": Slot(),
    "second_moment": Slot(nonnegative=True, factorable=True, floor=_least_second_moment),
}
"""The slots that `moments` updates."""


def correction(beta: Tensor, count: Tensor) -> Tensor:
    """The bias correction `1 − beta^count`, to full precision even for `beta` near 1.

    Args:
        beta: The decay of the average, a number or a scalar tensor.
        count: The number of values that it has taken in, from 1.

    Example:
        >>> round(float(tf_optzoo.parts.correction(0.9, keras.ops.array(2.0))), 6)
        0.19
    """
    if ops.is_tensor(beta):
        return -ops.expm1(count * ops.log1p(beta - 1))
    return -ops.expm1(count * math.log(beta)) if beta else ops.ones_like(count)


def root(second_moment: Tensor, epsilon: Tensor, mode: EpsilonMode = "outside") -> Tensor:
    """The denominator of an adaptive step.

    Args:
        second_moment: The average of the squared gradient.
        epsilon: What keeps the result above zero.
        mode: `"inside"` adds `epsilon` under the root, and the other modes add it after.
            Defaults to `"outside"`.

    Example:
        >>> float(tf_optzoo.parts.root(keras.ops.array(4.0), 0.5))
        2.5
    """
    if mode == "inside":
        return ops.sqrt(second_moment + epsilon)
    return ops.sqrt(second_moment) + epsilon


def adam_scalars(
    count: Tensor,
    beta_1: Tensor,
    beta_2: Tensor,
    epsilon: Tensor,
    mode: EpsilonMode = "outside",
    bias_correction: bool = True,
) -> Tensors:
    """Adam's bias corrections, folded into two scalars to return from `step_scalars`.

    With them Adam's direction is `gain·m/root(v, epsilon, mode)`: one division for each element.

    Args:
        count: `step.count`.
        beta_1: The decay of the momentum `m`.
        beta_2: The decay of the second moment `v`.
        epsilon: Adam's `ε`.
        mode: Where `ε` goes, as `Adam`'s `epsilon_mode`. Defaults to `"outside"`.
        bias_correction: Whether to correct at all. Defaults to `True`.

    Example:
        >>> sorted(tf_optzoo.parts.adam_scalars(keras.ops.array(1.0), 0.9, 0.99, 1e-8))
        ['epsilon', 'gain']
    """
    first = correction(beta_1 if bias_correction else 0.0, count)
    second = correction(beta_2 if bias_correction else 0.0, count)
    second_root = ops.sqrt(second)
    if mode != "uncorrected":
        epsilon = epsilon * (second if mode == "inside" else second_root)
    return {"gain": second_root / first, "epsilon": epsilon}


def moments(gradient: Tensor, slots: Tensors, beta_1: Tensor, beta_2: Tensor) -> Tensors:
    """The new moving averages of the gradient and of its square.

    Args:
        gradient: The gradient.
        slots: The old values of the slots in `MOMENTS`.
        beta_1: The decay of `momentum`.
        beta_2: The decay of `second_moment`.

    Example:
        >>> tf_optzoo.parts.moments(4.0, {"momentum": 0.0, "second_moment": 0.0}, 0.5, 0.75)
        {'momentum': 2.0, 'second_moment': 4.0}
    """
    return {
        "momentum": average(slots["momentum"], gradient, beta_1),
        "second_moment": average(slots["second_moment"], gradient * gradient, beta_2),
    }


def with_maximum(new: Tensors, slots: Tensors) -> tuple[Tensor, Tensors]:
    """Return the second moment to divide by, and the new slots.

    If there is a slot `max_second_moment`, that is AMSGrad's running maximum, and it is updated.

    Args:
        new: The new slots so far, with `second_moment`.
        slots: The old slots.

    Example:
        >>> new, old = {"second_moment": 1.0}, {"max_second_moment": 3.0}
        >>> float(tf_optzoo.parts.with_maximum(new, old)[0])
        3.0
    """
    if "max_second_moment" not in slots:
        return new["second_moment"], new
    largest = ops.maximum(slots["max_second_moment"], new["second_moment"])
    return largest, new | {"max_second_moment": largest}


def length(x: Tensor) -> Tensor:
    """The L2 norm in one pass, for values of ordinary size. `norm` is safe for all.

    Args:
        x: A tensor.

    Example:
        >>> float(tf_optzoo.parts.length(keras.ops.array([3.0, 4.0])))
        5.0
    """
    return ops.sqrt(ops.sum(x * x))


def trust_ratio(weight_norm: Tensor, update_norm: Tensor, coefficient: Tensor = 1.0) -> Tensor:
    """Return the factor by which LAMB and LARS scale a step to the size of its weight.

    It is `coefficient·weight_norm/update_norm`, or 1 where either norm is zero.

    Args:
        weight_norm: The norm of the weight.
        update_norm: The norm of its direction.
        coefficient: A factor on the ratio. Defaults to 1.

    Example:
        >>> float(tf_optzoo.parts.trust_ratio(keras.ops.array(6.0), keras.ops.array(2.0)))
        3.0
    """
    usable = (weight_norm > 0) & (update_norm > 0)
    return ops.where(usable, coefficient * weight_norm / update_norm, ops.ones_like(weight_norm))


def proximal(weight: Tensor, rate: Tensor, l1: Tensor, l2: Tensor) -> Tensor:
    """The proximal step of an L1 and an L2 penalty, which takes small weights to exactly zero.

    Args:
        weight: The weight after the gradient's step.
        rate: The size of that step, a scalar or one for each element.
        l1: The strength of the L1 penalty.
        l2: The strength of the L2 penalty.

    Example:
        >>> float(tf_optzoo.parts.proximal(keras.ops.array(3.0), 1.0, 1.0, 1.0))
        1.0
    """
    return ops.sign(weight) * ops.maximum(ops.abs(weight) - rate * l1, 0.0) / (1 + rate * l2)


def as_matrix(x: Tensor) -> Tensor:
    """A tensor as inputs by outputs: the last axis against all the others.

    Args:
        x: A kernel, or its gradient.

    Example:
        >>> tuple(tf_optzoo.parts.as_matrix(keras.ops.ones((3, 3, 2, 8))).shape)
        (18, 8)
    """
    return ops.reshape(x, (-1, x.shape[-1] if len(x.shape) else 1))


class DecaysInRule:
    """List this before `Optimizer` if `update` has its own place for `step.weight_decay`.

    Example:
        >>> class CoupledSGD(tf_optzoo.parts.DecaysInRule, tf_optzoo.Optimizer):
        ...     def update(self, gradient, weight, slots, step):
        ...         return weight - step.learning_rate * (gradient + step.weight_decay * weight), {}
    """

    def decay(self, weight: Tensor, step: Step) -> Tensor:
        return weight
