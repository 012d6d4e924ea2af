"""A variable of the state that is divided between replicas, on any framework."""

from typing import Any

import numpy as np
from keras import ops

from ..types import Shape, Shares, Tensor, Variable


def is_whole(shares: Shares) -> bool:
    """Whether each replica has either all the rows or none."""
    return len({rows for rows in shares if rows}) == 1


def share_of(x: Tensor, shares: Shares, replica: int) -> Tensor:
    return x if is_whole(shares) else x[shares[replica].start : shares[replica].stop]


def shape_of(shape: Shape, shares: Shares, replica: int) -> Shape:
    return shape if is_whole(shares) else (len(shares[replica]), *shape[1:])


class Sharded:
    """It reads and assigns as a whole variable does. All workers must read it together.

    Attributes:
        pieces: This worker's pieces, by replica.
    """

    def __init__(self, path: str, shape: Shape, dtype: str, shares: Shares) -> None:
        self.path, self.shape, self.dtype, self.shares = path, shape, dtype, shares
        self.pieces: dict[int, Variable] = {}

    def here(self) -> Variable:
        """The running replica's piece."""
        raise NotImplementedError

    @property
    def value(self) -> Tensor:
        raise NotImplementedError

    def numpy(self) -> np.ndarray:
        return ops.convert_to_numpy(self.value)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def assign(self, value: Tensor) -> None:
        value = ops.cast(ops.convert_to_tensor(value), self.dtype)
        if tuple(value.shape) != self.shape:
            raise ValueError(
                f"{self.path} has shape {self.shape}. Received a value of {tuple(value.shape)}."
            )
        for replica, piece in self.pieces.items():
            piece.assign(share_of(value, self.shares, replica))
