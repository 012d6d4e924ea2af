"""Gradient clipping.

Pass these objects to an optimizer as `clipping=[...]`, which applies them in order to the sum
over replicas. Or call one in a custom loop: `ByGlobalNorm(1.0)(gradients)` returns the list.
"""

from dataclasses import dataclass

import keras
from keras import ops

from ._engine import hyperparameters as check
from ._engine.clipper import GlobalClipper, TensorClipper
from ._engine.norms import norm, shrink_factor, unit_norms
from ._engine.types import Slot, Tensor, Tensors

__all__ = [
    "Adaptive",
    "ByGlobalNorm",
    "ByMagnitude",
    "ByNorm",
    "ByPercentile",
    "ByValue",
    "Rescale",
]

_serializable = keras.saving.register_keras_serializable(package="tf_optzoo")


@dataclass
class _Limited:
    limit: float

    def __post_init__(self) -> None:
        self.limit = check.positive("limit", self.limit)


@_serializable
class ByValue(_Limited, TensorClipper):
    """Clamp each element to `[−limit, limit]`."""

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        return ops.minimum(ops.maximum(gradient, -self.limit), self.limit)


@_serializable
class ByNorm(_Limited, TensorClipper):
    """Scale each tensor to a norm of at most `limit`."""

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        return gradient * shrink_factor(norm(gradient), self.limit)


@_serializable
class ByGlobalNorm(_Limited, GlobalClipper):
    """Scale all tensors together to a norm of at most `limit`.

    Example:
        >>> (clipped,) = tf_optzoo.clipping.ByGlobalNorm(1.0)([[3.0, 4.0]])
        >>> [round(float(x), 3) for x in clipped]
        [0.6, 0.8]
    """

    def factor(self, global_norm: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        return shrink_factor(global_norm, self.limit), state


@_serializable
@dataclass
class ByMagnitude(TensorClipper):
    """Clamp each element's magnitude to `[minimum, maximum]`. Zero stays zero."""

    minimum: float = 0.1
    maximum: float = 1.0

    def __post_init__(self) -> None:
        self.minimum = check.non_negative("minimum", self.minimum)
        self.maximum = check.positive("maximum", self.maximum)
        if self.maximum < self.minimum:
            raise check.invalid("maximum", f"at least minimum={self.minimum}", self.maximum)

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        size = ops.minimum(ops.maximum(ops.abs(gradient), self.minimum), self.maximum)
        return ops.sign(gradient) * size


@_serializable
@dataclass
class Adaptive(TensorClipper):
    """Scale each output unit's gradient to a norm of at most `ratio·max(‖w_unit‖, epsilon)`.

    A unit is one index of the last axis, and a vector is one unit.

    Reference: Brock et al., 2021, arXiv 2102.06171.
    """

    ratio: float = 0.01
    epsilon: float = 1e-3

    needs_weights = True

    def __post_init__(self) -> None:
        self.ratio = check.positive("ratio", self.ratio)
        self.epsilon = check.non_negative("epsilon", self.epsilon)

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        size = unit_norms if len(weight.shape) > 1 else norm
        limit = self.ratio * ops.maximum(size(weight), self.epsilon)
        return gradient * shrink_factor(size(gradient), limit)


@_serializable
@dataclass
class ByPercentile(GlobalClipper):
    """Clip the global norm to a percentile of the last `window` norms, this one included.

    The percentile is interpolated as NumPy's is. A norm that is not finite is not remembered.

    Reference: AutoClip; Seetharaman et al., 2020, arXiv 2007.14469.
    """

    percentile: float = 10.0
    window: int = 1000

    def __post_init__(self) -> None:
        in_range = check.number("a number in [0, 100]", lambda x: 0 <= x <= 100)
        self.percentile = in_range("percentile", self.percentile)
        self.window = check.period("window", self.window)

    def state(self) -> dict[str, Slot]:
        return {"norms": Slot(-1.0, (self.window,))}  # Negative marks an empty place.

    def factor(self, global_norm: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        norms = ops.concatenate([state["norms"][1:], ops.reshape(global_norm, (1,))])
        norms = ops.where(ops.isfinite(global_norm), norms, state["norms"])
        filled = ops.sum(ops.cast(norms >= 0, norms.dtype))
        # Empty places sort first. Each rank weighs in by its nearness to the wanted one.
        ranks = ops.arange(self.window, dtype=norms.dtype) - (self.window - filled)
        nearness = ops.maximum(1 - ops.abs(ranks - (filled - 1) * (self.percentile / 100)), 0.0)
        limit = ops.sum(nearness * ops.sort(norms))
        return shrink_factor(global_norm, limit), {"norms": norms}


@_serializable
@dataclass
class Rescale(TensorClipper):
    """Multiply by `factor`."""

    factor: float

    def __post_init__(self) -> None:
        self.factor = check.positive("factor", self.factor)

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        return gradient * self.factor
