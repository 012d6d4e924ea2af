"""Smooth L1 and cosine similarity."""

from typing import Any

import keras
import numpy as np
from keras import ops

from .._engine.options.checks import positive
from ..parts import Tensor
from ._tensors import as_floats, check_same_shape, check_vectors, serializable


def smooth_l1(x: Tensor, delta: float = 1.0) -> Tensor:
    """Return the smooth L1 loss of each error, for regression that tolerates outliers.

        x²/(2·delta) where |x| ≤ delta,  and |x| − delta/2 elsewhere

    This is Huber's loss divided by `delta`, so the slope far from zero is 1 for any `delta`.

    Args:
        x: The errors, of any shape.
        delta: The error at which the loss turns from quadratic to linear. Defaults to 1.

    Example:
        >>> [float(x) for x in tf_optzoo.losses.smooth_l1([0.5, -3.0])]
        [0.125, 2.5]

    References:
        - Girshick, 2015, "Fast R-CNN", [arXiv 1504.08083](https://arxiv.org/abs/1504.08083).
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/nn/modules/loss.py)
    """
    delta = positive("delta", delta)
    (x,) = as_floats(x)
    column = ops.expand_dims(x, -1)  # Keras averages over the last axis.
    return keras.losses.huber(ops.zeros_like(column), column, delta) / delta


@serializable
class SmoothL1Loss(keras.losses.Loss):
    """A regression loss that is quadratic for small errors and linear for large ones.

    Choose it over the mean squared error when the targets have outliers, as box coordinates do. It
    is the mean of `smooth_l1(y_pred − y_true, delta)`.

    Args:
        delta: The error at which the loss turns from quadratic to linear. Defaults to 1.
        **kwargs: `name`, `reduction` and `dtype`, as for any Keras loss.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adam(), loss=tf_optzoo.losses.SmoothL1Loss(delta=0.5))

    References:
        - Girshick, 2015, "Fast R-CNN", [arXiv 1504.08083](https://arxiv.org/abs/1504.08083).
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/nn/modules/loss.py)
    """

    def __init__(self, delta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delta = positive("delta", delta)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        if (*y_true.shape[1:], 1) == tuple(y_pred.shape[1:]):
            y_true = ops.expand_dims(y_true, -1)
        elif (*y_pred.shape[1:], 1) == tuple(y_true.shape[1:]):
            y_pred = ops.expand_dims(y_pred, -1)
        check_same_shape(y_true=y_true, y_pred=y_pred)
        losses = smooth_l1(y_pred - y_true, self.delta)
        return ops.mean(losses, axis=-1) if len(losses.shape) > 1 else losses

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"delta": self.delta}


def cosine_similarity(a: Tensor, b: Tensor) -> Tensor:
    """Return the cosine of the angle between vectors, for comparing embeddings.

        Σ a·b/(‖a‖·‖b‖)

    The sum and the L2 norms `‖·‖` are over the last axis. Unlike `keras.losses.cosine_similarity`,
    the result is not negated. With a zero vector, the value and the gradient are 0.

    Args:
        a: Vectors along the last axis.
        b: Vectors of the same length. The other axes broadcast against those of `a`.

    Example:
        >>> similarity = tf_optzoo.losses.cosine_similarity([[2.0, 0.0], [0.0, 0.0]], [-1.0, 0.0])
        >>> [round(float(x)) for x in similarity]
        [-1, 0]
    """
    a, b = as_floats(a, b)
    check_vectors(a=a, b=b)
    return ops.clip(ops.sum(_direction(a) * _direction(b), axis=-1), -1.0, 1.0)


def _direction(x: Tensor) -> Tensor:
    # Scaled first, or the squares of large vectors overflow and those of small ones vanish.
    limits = np.finfo(ops.dtype(x))
    largest = ops.stop_gradient(ops.max(ops.abs(x), axis=-1, keepdims=True))
    is_zero = largest < float(limits.tiny)
    scaled = x / ops.clip(largest, float(limits.tiny), float(np.sqrt(limits.max)) ** 1.5)
    direction = ops.normalize(ops.where(is_zero, ops.ones_like(x), scaled))
    return ops.where(is_zero, ops.zeros_like(x), direction)
