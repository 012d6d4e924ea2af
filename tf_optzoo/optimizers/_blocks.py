"""Cutting a weight's matrices into a stack of blocks."""

from keras import ops

from ..parts import MatrixView, Tensor


class Blocks:
    """The fewest equal blocks with no side above `limit`. Zeros fill out the last ones."""

    def __init__(self, matrix: MatrixView, limit: int) -> None:
        self.matrix = matrix
        self.count, self.inputs, self.outputs = matrix.stacked_shape
        self.down, self.across = (max(1, -(-size // limit)) for size in (self.inputs, self.outputs))
        self.rows, self.columns = -(-self.inputs // self.down), -(-self.outputs // self.across)
        self.shape = self.count * self.down * self.across, self.rows, self.columns
        self.padded = self.count, self.down * self.rows, self.across * self.columns

    def cut(self, x: Tensor) -> Tensor:
        """A tensor of the weight's shape, as a stack of blocks."""
        x = self.matrix.stack(x)
        if self.padded != self.matrix.stacked_shape:
            x = ops.pad(x, [(0, new - old) for new, old in zip(self.padded, x.shape, strict=True)])
        x = ops.reshape(x, (self.count * self.down, self.rows, self.across, self.columns))
        return ops.reshape(ops.swapaxes(x, 1, 2), self.shape)

    def join(self, x: Tensor) -> Tensor:
        """The inverse of `cut`."""
        x = ops.reshape(x, (self.count * self.down, self.across, self.rows, self.columns))
        x = ops.reshape(ops.swapaxes(x, 1, 2), self.padded)
        return self.matrix.unstack(x[:, : self.inputs, : self.outputs])
