"""Refs that stand between a kernel and its variables, so that a rule sees plain float tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

from keras import ops

from ..backends.active import Backend
from ..state.codes import Code
from ..state.rounding import uniform
from ..types import Ref, Tensor


@dataclass(frozen=True)
class Share(Ref):
    """The rows of a weight that this replica updates."""

    whole: Ref
    rows: range

    def read(self) -> Tensor:
        return self.whole.read()[self.rows.start : self.rows.stop]

    def write(self, value: Tensor) -> None:
        old = self.whole.read()
        pieces = [old[: self.rows.start], ops.cast(value, old.dtype), old[self.rows.stop :]]
        self.whole.write(ops.concatenate(pieces))


@dataclass(frozen=True)
class Coded:
    """A slot or a weight that is decoded when read, and rounded stochastically when written."""

    name: str
    code: Code
    parts: Sequence[Ref]
    dtype: str
    seed: Tensor
    first_row: int = 0

    def read(self) -> Tensor:
        return self.code.decode([part.read() for part in self.parts], self.dtype)

    def write(self, value: Tensor) -> None:
        shape = tuple(self.parts[0].read().shape)
        rows = ops.arange(shape[0] if shape else 1, dtype=Backend.index_dtype) + self.first_row
        threshold = ops.reshape(uniform(self.seed, self.name, rows, shape[1:]), shape)
        for part, encoded in zip(self.parts, self.code.encode(value, threshold), strict=True):
            part.write(encoded)

    def read_rows(self, rows: Tensor) -> Tensor:
        return self.code.decode([part.read_rows(rows) for part in self.parts], self.dtype)

    def write_rows(self, rows: Tensor, value: Tensor) -> None:
        threshold = uniform(self.seed, self.name, rows, tuple(value.shape[1:]))
        for part, encoded in zip(self.parts, self.code.encode(value, threshold), strict=True):
            part.write_rows(rows, encoded)
