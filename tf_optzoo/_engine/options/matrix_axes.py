"""How a weight is seen as a stack of matrices."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from keras import ops

from ..types import Shape, Tensor
from .checks import invalid

Axes: TypeAlias = tuple[int, ...]


def checked_axes(name: str, value: Any) -> tuple[Axes, Axes]:
    """Return the input and output axes as tuples, or raise."""
    sides = value if isinstance(value, list | tuple) else ()
    sides = [tuple(side) if isinstance(side, list | tuple) else (side,) for side in sides]
    axes = [axis for side in sides for axis in side]
    are_whole = all(type(axis) is int for axis in axes)
    if len(sides) != 2 or not (all(sides) and are_whole) or len(set(axes)) < len(axes):
        raise invalid(name, "distinct input axes and output axes, such as ((0,), (1, 2))", value)
    return sides[0], sides[1]


@dataclass(frozen=True)
class MatrixView:
    """A weight seen as a stack of matrices, each of inputs by outputs.

    An algorithm with `uses_matrices` gets one for each matrix, as `step.matrix`.

    Args:
        shape: The weight's shape.
        inputs: The axes that make a matrix's rows.
        outputs: The axes that make its columns. Any other axis counts matrices.
        parts: The number of matrices that lie side by side along the outputs. Defaults to 1.
        block: The number of output units that Muon takes together. Defaults to `None`, for all.

    Example:
        >>> query = tf_optzoo.parts.MatrixView((8, 2, 4), inputs=(0,), outputs=(1, 2))
        >>> tuple(query.stack(keras.ops.ones((8, 2, 4))).shape)
        (1, 8, 8)
    """

    shape: Shape
    inputs: Axes
    outputs: Axes
    parts: int = 1
    block: int | None = None

    @classmethod
    def of(cls, path: str, shape: Shape, axes: tuple[Axes, Axes], parts: int) -> Self:
        """The view of the variable at `path`. It is an error if the axes do not fit."""
        rank, given = len(shape), axes[0] + axes[1]
        if len({axis % rank for axis in given if -rank <= axis < rank}) < len(given):
            raise ValueError(
                f"`matrix_axes={axes}` does not fit {path!r}, of shape {shape}. If the group "
                "should not match this variable, narrow it, as with `only='kernel$'`."
            )
        inputs, outputs = (tuple(sorted(axis % rank for axis in side)) for side in axes)
        if shape[outputs[0]] % parts:
            raise ValueError(
                f"`matrix_parts={parts}` does not divide axis {outputs[0]} of {path!r}, of shape "
                f"{shape}."
            )
        return cls(shape, inputs, outputs, parts)

    @property
    def batch(self) -> Axes:
        """The axes that count matrices."""
        return tuple(a for a in range(len(self.shape)) if a not in self.inputs + self.outputs)

    @property
    def stacked_shape(self) -> tuple[int, int, int]:
        """The numbers of matrices, of inputs and of outputs."""
        count = self.size(self.batch) * self.parts
        return count, self.size(self.inputs), self.size(self.outputs)

    def size(self, axes: Axes) -> int:
        """The number of elements that one matrix has along these axes together."""
        size = math.prod(self.shape[axis] for axis in axes)
        return size // self.parts if self.outputs[0] in axes else size

    def stack(self, x: Tensor) -> Tensor:
        """A tensor of the weight's shape, as matrices by inputs by outputs."""
        count, inputs, outputs = self.stacked_shape
        x = _transposed(x, self.batch + self.inputs + self.outputs)
        if self.parts > 1:
            x = ops.reshape(x, (count // self.parts, inputs, self.parts, outputs))
            x = _transposed(x, (0, 2, 1, 3))
        return ops.reshape(x, self.stacked_shape)

    def unstack(self, x: Tensor) -> Tensor:
        """The inverse of `stack`."""
        count, inputs, outputs = self.stacked_shape
        if self.parts > 1:
            x = ops.reshape(x, (count // self.parts, self.parts, inputs, outputs))
            x = _transposed(x, (0, 2, 1, 3))
        order = self.batch + self.inputs + self.outputs
        x = ops.reshape(x, [self.shape[axis] for axis in order])
        return _transposed(x, tuple(np.argsort(order).tolist()))


def _transposed(x: Tensor, order: Axes) -> Tensor:
    return x if order == tuple(sorted(order)) else ops.transpose(x, order)
