"""How one variable's state is stored, and the view that hides this from saving and loading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from keras import ops

from ..types import Shape, Slot, Tensor, Variable
from .codes import Blockwise, Compensated, HalfPrecision, Part
from .matrix_codes import MatrixCode

SlotCode: TypeAlias = HalfPrecision | Blockwise | MatrixCode
Code: TypeAlias = SlotCode | Compensated


@dataclass(frozen=True)
class Storage:
    """What `state_dtype`, `weight_rounding` and `shard_state` have settled for one variable.

    Attributes:
        slot_codes: The slots that are stored small, by name.
        weight_code: How the new weight is rounded, unless it is to the nearest value.
        sharding: With `shard_state`, whether replicas may split the rows or take whole variables.
    """

    slot_codes: tuple[tuple[str, SlotCode], ...] = ()
    weight_code: HalfPrecision | Compensated | None = None
    sharding: Literal[None, "whole", "rows"] = None

    @property
    def codes(self) -> dict[str, Code]:
        weight: dict[str, Code] = {"weight": self.weight_code} if self.weight_code else {}
        return weight | dict(self.slot_codes)

    @property
    def parts_across_rows(self) -> set[str]:
        """The names of the parts that are means over the weight's first axis."""
        of_matrices = ((n, code) for n, code in self.slot_codes if isinstance(code, MatrixCode))
        return {code.names(name)[-1] for name, code in of_matrices if 0 in code.down}

    @property
    def has_blocks_within_rows(self) -> bool:
        return all(code.kept_axes for _, code in self.slot_codes if isinstance(code, Blockwise))

    @property
    def has_matrix_codes(self) -> bool:
        return any(isinstance(code, MatrixCode) for _, code in self.slot_codes)

    @property
    def keeps_rows_apart(self) -> bool:
        """Whether a row of the state can be written without the others."""
        return self.has_blocks_within_rows and not self.has_matrix_codes

    def parts(self, slots: Mapping[str, Slot], shape: Shape, dtype: str) -> dict[str, Part]:
        """The variables to make for these slots."""
        parts = {name: Part(slot, dtype) for name, slot in slots.items()}
        for name, code in self.slot_codes:
            parts.update(zip(code.names(name), code.parts(slots[name], shape, dtype), strict=True))
        return parts

    def views(
        self, slots: Mapping[str, Slot], stored: Mapping[str, Variable], dtype: str
    ) -> dict[str, Variable]:
        """Each slot as a variable of `dtype`."""
        return {name: stored[name] for name in slots} | {
            name: Decoded(code, [stored[part] for part in code.names(name)], dtype)
            for name, code in self.slot_codes
        }


class Decoded:
    """A slot that is stored small, read and assigned in full precision."""

    def __init__(self, code: SlotCode, parts: Sequence[Variable], dtype: str) -> None:
        self._code, self._parts = code, parts
        self.shape = code.shape if isinstance(code, MatrixCode) else tuple(parts[0].shape)
        self.dtype = dtype

    @property
    def value(self) -> Tensor:
        return self._code.decode([ops.convert_to_tensor(p.value) for p in self._parts], self.dtype)

    def numpy(self) -> np.ndarray:
        return ops.convert_to_numpy(self.value)

    def assign(self, value: Tensor) -> None:
        value = ops.reshape(ops.convert_to_tensor(value, self.dtype), self.shape)
        code = self._code
        columns = [code.columns(value)] if isinstance(code, MatrixCode) else []
        for part, encoded in zip(self._parts, code.encode(value, 0.5, *columns), strict=True):
            part.assign(encoded)
