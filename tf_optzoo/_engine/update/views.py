"""Refs that stand between a kernel and its variables, so that a rule sees plain float tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

from keras import ops

from ..backends.active import Backend
from ..state.codes import Blockwise, Compensated, HalfPrecision
from ..state.matrix_codes import Factored, MatrixCode
from ..state.rounding import uniform
from ..types import Ref, Shape, Tensor, Tensors


@dataclass(frozen=True)
class Slab:
    """The rows that a kernel is given, if they are not all of the weight's.

    Attributes:
        columns: The new means over all rows, by part. Until they are known, only this slab's own
            means are written.
    """

    first_row: Tensor
    columns: Tensors | None = None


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
    code: HalfPrecision | Compensated | Blockwise
    parts: Sequence[Ref]
    dtype: str
    seed: Tensor
    first_row: Tensor = 0

    def read(self) -> Tensor:
        return self.code.decode([part.read() for part in self.parts], self.dtype)

    def write(self, value: Tensor) -> None:
        threshold = _thresholds(self, tuple(self.parts[0].read().shape))
        for part, encoded in zip(self.parts, self.code.encode(value, threshold), strict=True):
            part.write(encoded)

    def read_rows(self, rows: Tensor) -> Tensor:
        return self.code.decode([part.read_rows(rows) for part in self.parts], self.dtype)

    def write_rows(self, rows: Tensor, value: Tensor) -> None:
        threshold = uniform(self.seed, self.name, rows, tuple(value.shape[1:]))
        for part, encoded in zip(self.parts, self.code.encode(value, threshold), strict=True):
            part.write_rows(rows, encoded)


@dataclass(frozen=True)
class CodedMatrix(Ref):
    """A slot with a `MatrixCode`. Encoding is not exact, so it stays unless the weight `moves`."""

    name: str
    code: MatrixCode
    parts: Sequence[Ref]
    dtype: str
    seed: Tensor
    first_row: Tensor
    slab: Slab | None
    moves: Tensor | None

    def read(self) -> Tensor:
        return self.code.decode([part.read() for part in self.parts], self.dtype)

    def write(self, value: Tensor) -> None:
        if self.slab is None or 0 not in self.code.down:
            columns = self.code.columns(value)
        elif self.slab.columns is None:
            return self.parts[-1].write(self.code.columns(value))
        else:
            columns = self.slab.columns[self.code.names(self.name)[-1]]
        is_exact = isinstance(self.code, Factored)
        threshold = None if is_exact else _thresholds(self, tuple(value.shape))
        for part, new in zip(self.parts, self.code.encode(value, threshold, columns), strict=True):
            part.write(new if self.moves is None else ops.where(self.moves, new, part.read()))


def _thresholds(ref: Coded | CodedMatrix, shape: Shape) -> Tensor:
    first = ref.first_row
    first = ops.cast(first, Backend.index_dtype) if ops.is_tensor(first) else first
    rows = ops.arange(shape[0] if shape else 1, dtype=Backend.index_dtype) + first
    return ops.reshape(uniform(ref.seed, ref.name, rows, shape[1:]), shape)
