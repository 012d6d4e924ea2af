"""The codes below one byte an element, which keep a mean for each column of a matrix.

Their last part is that of the columns. It depends on all rows, so `encode` is given it. What they
decode does not encode to the same parts again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

from keras import ops

from ..options.matrix_axes import Axes, MatrixView
from ..types import Shape, Slot, Tensor
from .blocks import Blocks
from .codes import Part

_LEVELS = 7
_TINY = 1e-37


def _sides(matrix: MatrixView) -> tuple[Axes, Axes]:
    """The axes down a column, among which is the first if it can be, and those across a row."""
    if 0 in matrix.outputs:
        return matrix.outputs, matrix.inputs
    return matrix.inputs, matrix.outputs


def _means_over(axes: Axes, shape: Shape, initial: float, dtype: str) -> Part:
    kept = tuple(None if axis in axes else axis for axis in range(len(shape)))
    return Part(Slot(initial, axes=kept), dtype)


@dataclass(frozen=True)
class Factored:
    """A second moment as the product of its rows' and its columns' means, as in Adafactor.

    Means are linear, so those of a moving average are exact, whatever the product has lost. Only
    a slot's `floor` raises them.
    """

    shape: Shape
    down: Axes
    across: Axes

    @classmethod
    def of(cls, matrix: MatrixView) -> Self:
        return cls(matrix.shape, *_sides(matrix))

    def names(self, name: str) -> tuple[str, ...]:
        return (name, f"{name}.columns")

    def parts(self, slot: Slot, shape: Shape, dtype: str) -> tuple[Part, ...]:
        return tuple(_means_over(a, shape, slot.initial, dtype) for a in (self.across, self.down))

    def decode(self, parts: Sequence[Tensor], dtype: str) -> Tensor:
        rows, columns = parts
        mean = ops.mean(columns, self.across, keepdims=True)
        return rows * (columns / ops.maximum(mean, _TINY))

    def columns(self, x: Tensor) -> Tensor:
        return ops.mean(x, self.down, keepdims=True)

    def encode(self, x: Tensor, threshold: Tensor, columns: Tensor) -> tuple[Tensor, ...]:
        return ops.mean(x, self.across, keepdims=True), columns


@dataclass(frozen=True)
class FourBits(Blocks):
    """int4: the square root of each element's share of its block's largest, in 7 levels and a sign.

    That spans little, so each column is first divided by its root mean square. Then the noise has
    the size that a factored second moment gives the element. A byte holds `first + 16·second`, from
    the same place in a block's two halves.
    """

    shape: Shape
    down: Axes

    shortest: ClassVar[int] = 64
    per_byte: ClassVar[int] = 2

    @classmethod
    def of(cls, matrix: MatrixView) -> Self:
        return cls(*cls.fitted(matrix.shape, 1), matrix.shape, _sides(matrix)[0])

    def names(self, name: str) -> tuple[str, ...]:
        return (name, f"{name}.scales", f"{name}.columns")

    def parts(self, slot: Slot, shape: Shape, dtype: str) -> tuple[Part, ...]:
        return (
            Part(self._per_block(shape, 0, (self._half,)), "int8"),
            Part(self._per_block(shape, 0), dtype),
            _means_over(self.down, shape, 0, dtype),
        )

    def decode(self, parts: Sequence[Tensor], dtype: str) -> Tensor:
        packed, scales, columns = parts
        pairs = ops.cast(packed, dtype)[..., None, :]
        second = ops.floor(pairs * (1 / 16) + 0.5)
        is_second = ops.arange(2)[:, None] > 0  # XLA would store the result of `concatenate`.
        levels = ops.where(is_second, second, pairs - 16 * second)
        blocks = levels * ops.abs(levels) * scales[..., None, None]
        return self._joined(blocks, self.shape) * self._sizes(columns)

    def columns(self, x: Tensor) -> Tensor:
        return ops.mean(x * x, self.down, keepdims=True)

    def encode(self, x: Tensor, threshold: Tensor, columns: Tensor) -> tuple[Tensor, ...]:
        blocks = self._halves(x * (1 / self._sizes(columns)))
        # XLA stores a quotient. It would work anything else out again for each half, and slowly.
        roots = blocks / (ops.sqrt(ops.abs(blocks)) + _TINY)
        spacing = ops.max(ops.abs(roots), axis=(-2, -1)) * (1 / _LEVELS)
        inverse = (1 / ops.maximum(spacing, _TINY))[..., None]
        thresholds = self._halves(threshold) if ops.is_tensor(threshold) else None

        def levels(half: int) -> Tensor:
            exact = ops.abs(roots[..., half, :]) * inverse
            below = ops.floor(exact)
            # The chance is the share of the way between two squares, so that there is no bias.
            own = threshold if thresholds is None else thresholds[..., half, :]
            is_above = exact * exact - below * below > own * (2 * below + 1)
            size = ops.minimum(below + ops.cast(is_above, x.dtype), float(_LEVELS))
            return ops.where(roots[..., half, :] < 0, -size, size)

        pairs = ops.cast(levels(0) + 16 * levels(1), "int8")
        return pairs, spacing * spacing, columns

    def _halves(self, x: Tensor) -> Tensor:
        return ops.reshape(self._cut(x), (*self._leading(self.shape), self.count, 2, self._half))

    @property
    def _half(self) -> int:
        return self._padded_width(self.shape) // self.count // 2

    @staticmethod
    def _sizes(columns: Tensor) -> Tensor:
        return ops.sqrt(ops.minimum(columns, 1 / _TINY)) + _TINY**0.5


MatrixCode: TypeAlias = Factored | FourBits
