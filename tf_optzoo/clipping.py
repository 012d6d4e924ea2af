"""Gradient clipping.

Pass these objects to an optimizer as `clipping=[...]`, which applies them in order to the sum
over replicas. Or call one in a custom loop: `ByGlobalNorm(1.0)(gradients)` returns the list.
Every limit may be a schedule or a variable.
"""

from dataclasses import dataclass
from typing import Annotated

import keras
from keras import ops

from ._engine.options.clipper import Clipper, GlobalClipper, TensorClipper
from ._engine.options.limits import ByGlobalNorm, ByNorm, ByValue
from .hyperparameters import (
    Number,
    NumberOrSchedule,
    OrSchedule,
    Period,
    Scheduled,
    ScheduledPositive,
    check_order,
)
from .parts import Slot, Tensor, Tensors, norm, shrink_factor, unit_norms

__all__ = [
    "Adaptive",
    "ByGlobalNorm",
    "ByMagnitude",
    "ByNorm",
    "ByPercentile",
    "ByValue",
    "Clipper",
    "GlobalClipper",
    "Rescale",
    "TensorClipper",
]

_Percent = Annotated[
    NumberOrSchedule, OrSchedule(Number("a number in [0, 100]", lambda x: 0 <= x <= 100))
]


@dataclass
class ByMagnitude(TensorClipper):
    """Keeps the size of each element of a gradient between a minimum and a maximum.

    Choose it when very small gradients should still move their weights. Zero stays zero.

        g = sign(g)·clamp(|g|, minimum, maximum)

    Here `g` is one element of a gradient.

    Args:
        minimum: The smallest magnitude of an element that is not zero. Defaults to 0.1.
        maximum: The largest magnitude. Defaults to 1.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.SGD(clipping=[tf_optzoo.clipping.ByMagnitude(0.01, 1.0)])
        >>> model.compile(optimizer, loss="mse")
    """

    minimum: Scheduled = 0.1
    maximum: ScheduledPositive = 1.0

    bounds_gradient = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_order(self, "minimum", "maximum")

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        size = ops.minimum(ops.maximum(ops.abs(gradient), self.minimum), self.maximum)
        return ops.sign(gradient) * size


@dataclass
class Adaptive(TensorClipper):
    """Adaptive gradient clipping, which limits each unit's gradient relative to its weights.

    Choose it to train a network without batch normalization, or with large batches.

        g = g·min(1, ratio·max(‖w‖, epsilon)/‖g‖)

    Here `w` is the weights of one output unit, `g` is their gradient, and `‖·‖` is the L2 norm. A
    unit is one index of the last axis, and a vector is one unit.

    Args:
        ratio: The largest norm of a unit's gradient, relative to that of its weights.
            Defaults to 0.01.
        epsilon: The smallest value that is used for `‖w‖`, so that weights at zero can move.
            Defaults to 0.001.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.Momentum(clipping=[tf_optzoo.clipping.Adaptive(0.01)])
        >>> model.compile(optimizer, loss="mse")

    References:
        - Brock et al., 2021, "High-Performance Large-Scale Image Recognition Without
          Normalization", [arXiv 2102.06171](https://arxiv.org/abs/2102.06171).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/transforms/_clipping.py)
    """

    ratio: ScheduledPositive = 0.01
    epsilon: Scheduled = 1e-3

    needs_weights = True
    bounds_gradient = True

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        size = unit_norms if len(weight.shape) > 1 else norm
        limit = self.ratio * ops.maximum(size(weight), self.epsilon)
        return gradient * shrink_factor(size(gradient), limit)


@dataclass
class ByPercentile(GlobalClipper):
    """AutoClip, which limits the global norm to a percentile of its own recent values.

    Choose it when you do not know what limit suits your model.

        g = g·min(1, limit/‖g‖)

    Here `g` is a gradient, and `‖g‖` is the L2 norm of all gradients together. `limit` is the
    percentile of the last `window` norms, this one included, interpolated as in NumPy. A norm that
    is not finite is not remembered.

    Args:
        percentile: The percentile, from 0 to 100. A lower one clips more updates. Defaults to 10.
        window: The number of recent norms to remember. Defaults to 1000.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.Adam(clipping=[tf_optzoo.clipping.ByPercentile(10.0)])
        >>> model.compile(optimizer, loss="mse")

    References:
        - Seetharaman et al., 2020, "AutoClip: Adaptive Gradient Clipping for Source Separation
          Networks", [arXiv 2007.14469](https://arxiv.org/abs/2007.14469).
        - [The authors' code](https://github.com/pseeth/autoclip)
    """

    percentile: _Percent = 10.0
    window: Period = 1000

    def state(self) -> dict[str, Slot]:
        return {"norms": Slot(-1.0, (self.window,))}  # Negative marks an empty place.

    def factor(self, global_norm: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        norms = ops.concatenate([state["norms"][1:], ops.reshape(global_norm, (1,))])
        norms = ops.where(ops.isfinite(global_norm), norms, state["norms"])
        filled = ops.sum(ops.cast(norms >= 0, norms.dtype))
        # Empty places sort first. Each rank weighs in by its nearness to the wanted one.
        ranks = ops.arange(self.window, dtype=norms.dtype) - (self.window - filled)
        nearness = ops.maximum(1 - ops.abs(ranks - (filled - 1) * self.percentile / 100), 0.0)
        limit = ops.sum(nearness * ops.sort(norms))
        return shrink_factor(global_norm, limit), {"norms": norms}


@dataclass
class Rescale(TensorClipper):
    """Multiplies every gradient by a factor, as MXNet's `rescale_grad` does.

    Use it before another clipper, for example to turn a summed loss into a mean.

    Args:
        factor: What each gradient is multiplied by.

    Example:
        >>> from tf_optzoo.clipping import ByValue, Rescale
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(clipping=[Rescale(1 / 32), ByValue(1.0)]), loss="mse")
    """

    factor: ScheduledPositive

    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        return gradient * self.factor


for _name in __all__:
    keras.saving.register_keras_serializable("tf_optzoo")(globals()[_name])
