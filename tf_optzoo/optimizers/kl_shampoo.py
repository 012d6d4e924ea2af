import math
from collections.abc import Collection

from keras import ops

from ..hyperparameters import Period, Positive, Scheduled, ScheduledFraction
from ..parts import (
    MOMENTS,
    MatrixView,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    average,
    moments,
    norm,
    ratio_or,
    root,
    shrink_factor,
    toward,
)
from ._blocks import Blocks
from ._inverse_root import inverse_root
from ._products import product

_SIDES = ("input", "output")
# Statistics this far below the gradient, as they are at the start, begin again.
_STALE = 1e-3


class KLShampoo(Optimizer):
    """Often reaches a loss in fewer steps than `Muon`, by whitening each matrix's gradient.

    Choose it when steps are expensive, as with large batches, and there is memory to spare. Unlike
    `SOAP`, it needs only matrix products, but several times as many as Muon. A side of length `n`
    keeps two `n × n` matrices in addition to the momentum.

        A = shampoo_beta·A + (1 − shampoo_beta)·(g·Q)·(g·Q)ᵀ/outputs
        B = shampoo_beta·B + (1 − shampoo_beta)·(P·g)ᵀ·(P·g)/inputs
        P = A^-½,  Q = B^-½
        m = beta_1·m + (1 − beta_1)·g
        u = P·(beta_1·m + (1 − beta_1)·g)·Q
        w −= lr·u/max(1, rms(u))

    Here `w` is a block of a matrix of weights, `g` is its gradient, `lr` is the learning rate, and
    `rms` is the root mean square. `u` has about the size of Adam's direction, whatever the scale of
    the gradient. `A` and `B` start as `rms(g)` times the identity, and rest while `g` is zero.

    The matrices are those of `Muon`, and other variables are updated by AdamW. Pass
    `groups=matrix_groups(model)` to read them from the layers, and to give the output layer to
    AdamW.

    The blocks, the start, the damping, the limit on `u` and the scale of the learning rate differ
    from the authors' code, so its settings do not carry over.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum, for all variables. Defaults to 0.9.
        beta_2: The decay of the second moment, for the variables that AdamW updates.
            Defaults to 0.999.
        epsilon: Keeps AdamW's denominator above zero, as in Keras. Defaults to 1e-7.
        shampoo_beta: The decay of `A` and `B`. Short runs may want less. Defaults to 0.9.
        block_size: The longest side of a block. A larger matrix is cut into equal blocks, which are
            whitened separately. Smaller blocks cost less and gain less. Defaults to 256.
        damping: The share of the norm of `A` or `B` that is added to its diagonal before the root,
            from 1e-6 to 0.1. Less saves steps, down to about 1e-5 in float32. Where a root
            diverges, that of the diagonal is used. Defaults to 1e-4.

    Example:
        >>> layers = [keras.layers.Dense(8, "relu"), keras.layers.Dense(1)]
        >>> model = keras.Sequential([keras.Input((4,)), *layers])
        >>> optimizer = tf_optzoo.KLShampoo(3e-3, groups=tf_optzoo.matrix_groups(model))
        >>> model.compile(optimizer, loss="mse")

    References:
        - [Online KL-Shampoo](https://github.com/tilde-research/online-kl-shampoo-release), by Tilde
          Research.
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-7
    shampoo_beta: ScheduledFraction = 0.9
    block_size: Period = 256
    damping: Positive = 1e-4

    is_costly = True
    uses_matrices = True
    needs_exact_products = True

    def check(self) -> None:
        if not 1e-6 <= self.damping <= 0.1:
            raise ValueError(
                f"`damping` must be from 1e-6 to 0.1. Received: damping={self.damping}"
            )

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # Whitening would magnify the rounding in directions that have no gradient.
        is_matrix = layer_adaptation and len(shape) > 1
        return {"momentum": Slot(full_precision=True)} if is_matrix else MOMENTS

    def matrix_slots(self, matrix: MatrixView) -> dict[str, Slot]:
        count, *sizes = Blocks(matrix, self.block_size).shape
        return {
            f"{side}_{name}": Slot(shape=(count, size, size), axes=(None, None, None))
            for side, size in zip(_SIDES, sizes, strict=True)
            for name in ("covariance", "whitener")
        }

    def rule_name(self, slots: Collection[str]) -> str:
        return "AdamW" if "second_moment" in slots else super().rule_name(slots)

    def step_scalars(self, step: Step) -> Tensors:
        return adam_scalars(step.count, step.beta_1, step.beta_2, step.epsilon, "uncorrected")

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        if "second_moment" in slots:
            new = moments(gradient, slots, step.beta_1, step.beta_2)
            direction = step.gain * new["momentum"] / root(new["second_moment"], step.epsilon)
            return weight - step.learning_rate * direction, new
        blocks = Blocks(step.matrix, self.block_size)
        new = _statistics(blocks.cut(gradient), slots, step.shampoo_beta, self.damping)
        momentum = average(slots["momentum"], gradient, step.beta_1)
        ahead = blocks.cut(average(momentum, gradient, step.beta_1))
        whitened = product(product(new["input_whitener"], ahead), new["output_whitener"])
        direction = blocks.join(whitened * shrink_factor(_root_mean_square(whitened), 1.0))
        return weight - step.learning_rate * direction, new | {"momentum": momentum}


def _statistics(gradient: Tensor, slots: Tensors, beta: Tensor, damping: float) -> Tensors:
    """Each side's covariance of the gradient as the other side whitens it, and its inverse root."""
    size = _root_mean_square(gradient)
    old = _restarted_if_stale(slots, ops.maximum(size, 1e-30))
    share = (1 - beta) * ops.cast(size > 0, size.dtype)
    halves = (
        product(gradient, old["output_whitener"]),
        ops.swapaxes(product(old["input_whitener"], gradient), 1, 2),
    )
    inputs, outputs = (
        toward(old[f"{side}_covariance"], _mean_gram(half), share)
        for side, half in zip(_SIDES, halves, strict=True)
    )
    # Only the product of their scales matters. Left alone, one can grow until it overflows.
    first, second = (ops.sqrt(_mean_diagonal(x)) for x in (inputs, outputs))
    balanced = inputs * ratio_or(0.0, second, first), outputs * ratio_or(0.0, first, second)
    new = {}
    for side, covariance in zip(_SIDES, balanced, strict=True):
        new[f"{side}_covariance"] = covariance
        new[f"{side}_whitener"] = inverse_root(covariance, damping)
    return new


def _restarted_if_stale(slots: Tensors, size: Tensor) -> Tensors:
    is_stale = _mean_diagonal(slots["input_covariance"]) < _STALE * size
    restarted = {}
    for side in _SIDES:
        for name, start in (("covariance", size), ("whitener", ops.rsqrt(size))):
            old = slots[f"{side}_{name}"]
            identity = ops.eye(old.shape[1], dtype=old.dtype)
            restarted[f"{side}_{name}"] = ops.where(is_stale, start * identity, old)
    return restarted


def _mean_gram(matrices: Tensor) -> Tensor:
    return product(matrices, ops.swapaxes(matrices, 1, 2)) / matrices.shape[2]


def _root_mean_square(matrices: Tensor) -> Tensor:
    return norm(matrices, (1, 2)) / math.sqrt(math.prod(matrices.shape[1:]))


def _mean_diagonal(matrices: Tensor) -> Tensor:
    size = matrices.shape[1]
    return ops.sum(matrices * ops.eye(size, dtype=matrices.dtype), (1, 2), keepdims=True) / size
