"""A pass over a large weight whose state is stored small, made a few rows at a time.

On a CPU, each step of decoding and encoding would otherwise leave a float32 array of the weight's
size. A slab's arrays are small, and stay in the cache.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from keras import ops

from ..backends.active import Backend
from ..backends.plain import Cell, surely
from ..formulas import norm
from ..state.codes import Blockwise, HalfPrecision
from ..state.ledger import Entry
from ..state.matrix_codes import MatrixCode
from ..types import Inputs, Shape, Tensor, Tensors
from .operands import Operands
from .plan import Plan
from .views import Slab

# Of the model's weights. A smaller variable's temporaries do not repay the longer compilation.
_SMALLEST_SHARE = 1 / 64
_LARGEST_FOR_XLA = 1 << 18


def suit(entry: Entry, plan: Plan, all_weights: int) -> bool:
    shape, codes = entry.shape, entry.storage.codes.values()
    # Only a mean or a maximum keeps a compiler from fusing.
    return (
        any(isinstance(code, Blockwise | MatrixCode) or not Backend.fuses for code in codes)
        and plan.by_slabs
        and len(shape) > 1
        and math.prod(shape) >= max(4 * Backend.slab_size, _SMALLEST_SHARE * all_weights)
        and all(slot.axes_for(shape)[:1] == (0,) for slot in entry.declared.values())
    )


def _rows_in_slab(shape: Shape) -> int:
    """One that divides the rows if it can, since a shorter last slab is compiled apart."""
    # XLA divides a larger slab between cores, and a very large weight can spare the memory.
    size = min(max(math.prod(shape) // 32, Backend.slab_size), _LARGEST_FOR_XLA)
    most = max((size if Backend.fuses else Backend.slab_size) // math.prod(shape[1:]), 1)
    return next((rows for rows in range(most, most // 2, -1) if shape[0] % rows == 0), most)


def write(operands: Operands, body: Callable[..., Tensors], *constants: Hashable) -> Tensors:
    """Do what `body` does, which treats each element alone and returns nothing."""
    slabs, storage = _Slabs(operands, body, constants), operands.plan.storage
    pending, whole = slabs.arrays, {}
    if Backend.fuses and not any(isinstance(c, HalfPrecision) for _, c in storage.slot_codes):
        # What is elementwise needs no slabs, and in a loop of them XLA would copy the weight.
        coded = {part for name, code in storage.slot_codes for part in code.names(name)}
        pending = {name: x for name, x in slabs.arrays.items() if name in coded}
        whole = {name: x for name, x in slabs.run_whole().items() if name not in coded}
    latest = {"weight": Backend.to_sliceable(whole["weight"])} if "weight" in whole else {}

    def add_columns(start: Tensor, size: int, sums: Tensors) -> Tensors:
        written, _ = slabs.run(Slab(start), size, slabs.cut(slabs.arrays, start, size))
        return {name: x + written[name] * (size / slabs.rows) for name, x in sums.items()}

    columns = {name: ops.zeros_like(x) for name, x in slabs.columns.items()}
    columns = slabs.fold(add_columns, columns) if columns else {}

    def overwrite(start: Tensor, size: int, arrays: Tensors) -> Tensors:
        old = slabs.cut(slabs.arrays | arrays, start, size)

        def kept(written: Tensors) -> Tensors:
            return {name: Backend.to_sliceable(written.get(name, old[name])) for name in arrays}

        def updated() -> Tensors:
            return kept(slabs.run(Slab(start, columns), size, old)[0])

        if Backend.fuses:
            # XLA writes in place only if it sees that all who read the old rows have done so.
            is_read = surely((old | slabs.cut(latest, start, 1))["weight"])
            new = ops.cond(is_read, updated, lambda: kept({}))
        else:  # A result may be a view of rows that are written before it.
            new = {name: ops.copy(x) for name, x in updated().items()}
        return {name: Backend.with_rows(x, start, new[name]) for name, x in arrays.items()}

    in_slabs = {
        name: Backend.from_sliceable(x, slabs.dtypes[name])
        for name, x in (slabs.fold(overwrite, pending) if pending else {}).items()
        if x is not pending[name]  # PyTorch has written in place.
    }
    moved = {name: operands.where("moves", x, slabs.columns[name]) for name, x in columns.items()}
    for name, value in (whole | in_slabs | moved).items():
        operands.stored[name].write(value)
    return {}


def measure(operands: Operands, body: Callable[..., Tensors], *constants: Hashable) -> Tensors:
    """Return what `body` does: one number, which is a norm or is tested against zero."""
    slabs = _Slabs(operands, body, constants)

    def on(start: Tensor, size: int) -> Tensors:
        return slabs.run(Slab(start), size, slabs.cut(slabs.arrays, start, size))[1]

    def add(start: Tensor, size: int, totals: Tensors) -> Tensors:
        return {name: norm(ops.stack([totals[name], x])) for name, x in on(start, size).items()}

    return slabs.fold(add, {name: ops.zeros_like(x) for name, x in on(0, 1).items()})


class _Slabs:
    """One pass's variables and gradient, cut into slabs.

    Attributes:
        arrays: The variables that have a row for each of the weight's.
        columns: The others, which are means over all rows.
    """

    def __init__(
        self, operands: Operands, body: Callable[..., Tensors], constants: tuple[Hashable, ...]
    ) -> None:
        self._operands, self._body, self._constants = operands, body, constants
        self._values = values = {name: ref.read() for name, ref in operands.stored.items()}
        self.rows, self._size = values["weight"].shape[0], _rows_in_slab(values["weight"].shape)
        across = operands.plan.storage.parts_across_rows
        self.columns = {name: x for name, x in values.items() if name in across}
        given = {name: getattr(operands.inputs, name) for name in ("gradient", "touched")}
        self._given = {(name,): x for name, x in given.items() if x is not None}
        by_rows = {name: x for name, x in values.items() if name not in across} | self._given
        self.dtypes = {name: ops.dtype(x) for name, x in by_rows.items()}
        self._given = {name: Backend.to_sliceable(x) for name, x in self._given.items()}
        self.arrays = {n: Backend.to_sliceable(x) for n, x in values.items() if n not in across}

    def fold(self, turn: Callable[[Tensor, int, Any], Any], value: Any) -> Any:
        """Pass `value` through `turn(first row, number of rows, value)` for each slab."""
        size, (count, left) = self._size, divmod(self.rows, self._size)
        value = Backend.repeat(count, lambda i, value: turn(i * size, size, value), value)
        return turn(count * size, left, value) if left else value

    def cut(self, arrays: Mapping[Any, Tensor], start: Tensor, size: int) -> dict[Any, Tensor]:
        return {
            name: Backend.from_sliceable(Backend.rows_of(x, start, size), self.dtypes[name])
            for name, x in arrays.items()
        }

    def run(self, slab: Slab, size: int, values: Tensors) -> tuple[Tensors, Tensors]:
        """What the body writes, and what it returns, on one slab of the `arrays`."""
        given = Inputs.from_flat(self.cut(self._given, slab.first_row, size))
        inputs = replace(self._operands.inputs, gradient=given.gradient, touched=given.touched)
        return self._run(slab, values | self.columns, inputs)

    def run_whole(self) -> Tensors:
        """What the body writes on all rows. XLA does not compute what is not used."""
        return self._run(Slab(0), self._values, self._operands.inputs)[0]

    def _run(self, slab: Slab, values: Tensors, inputs: Inputs) -> tuple[Tensors, Tensors]:
        cells = {name: Cell(x) for name, x in values.items()}
        outputs = self._body(self._operands.on_slab(slab, cells, inputs), *self._constants)
        return {name: c.written for name, c in cells.items() if c.written is not None}, outputs
