"""The state that one variable needs: its slots, and how they are stored and divided."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Protocol

from keras import ops

from ..backends.active import Backend
from ..options.checks import choice
from ..options.default_axes import view_of
from ..options.groups import Settings
from ..options.matrix_axes import MatrixView
from ..types import Shape, Slot, Variable
from .codes import REMAINDER, Blockwise, Compensated, HalfPrecision
from .ledger import ENGINE_SLOTS, is_overwritten
from .matrix_codes import Factored, FourBits
from .rounding import is_half_precision
from .storage import SlotCode, Storage

StateDtype = Literal["float32", "bfloat16", "int8", "int4"]
AccumulationDtype = Literal["float32", "bfloat16", "int8"]
_ROUNDINGS = choice("auto", "nearest", "stochastic", "kahan")
WeightRounding = Annotated[
    Literal["auto", "nearest", "stochastic", "kahan"] | None,
    lambda name, value: "auto" if value is None else _ROUNDINGS(name, value),
]
FINE_ROUNDINGS: dict[WeightRounding, type[HalfPrecision | Compensated]] = {
    "auto": HalfPrecision,
    "stochastic": HalfPrecision,
    "kahan": Compensated,
}
SMALLEST_CODED = 4096
_NARROWEST_BLOCK = 16  # Below this, int8 and its scales save little over bfloat16.
_SHORTEST_SIDE = 8  # Of a matrix. Below this, its means take about as much room as int8.


class Declares(Protocol):
    """What an optimizer's state depends on."""

    accumulation_dtype: AccumulationDtype
    factored: bool
    gradient_accumulation_steps: int | None
    lazy: bool
    sees_touched_rows: ClassVar[bool]
    shard_state: bool
    state_dtype: StateDtype
    use_ema: bool
    weight_rounding: WeightRounding

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]: ...

    def matrix_slots(self, matrix: MatrixView) -> dict[str, Slot]: ...


def slots_for(optimizer: Declares, variable: Variable, settings: Settings) -> dict[str, Slot]:
    shape, slots = Backend.shape_of(variable), {}
    if not is_overwritten(variable):
        slots = dict(optimizer.slots(shape, settings.layer_adaptation))
        slots |= optimizer.matrix_slots(settings.matrix) if settings.matrix else {}
        _check_slots(optimizer, slots, shape)
        if optimizer.use_ema:
            slots["moving_average"] = Slot(full_precision=True)
        if optimizer.weight_rounding == "kahan" and is_half_precision(variable):
            slots[REMAINDER] = Slot()
    if optimizer.gradient_accumulation_steps:
        slots["accumulator"] = Slot(full_precision=optimizer.accumulation_dtype == "float32")
        if (optimizer.lazy or optimizer.sees_touched_rows) and shape:
            slots["accumulated_rows"] = Slot(axes=(0,) + (None,) * (len(shape) - 1))
    return slots


def _check_slots(optimizer: Declares, slots: dict[str, Slot], shape: Shape) -> None:
    if taken := {"weight", *ENGINE_SLOTS} & set(slots):
        raise ValueError(f"These slot names are the engine's own: {sorted(taken)}.")
    for name, slot in slots.items() if optimizer.lazy and shape else ():
        might_follow = slot.axes is None and slot.shape_for(shape)[:1] == shape[:1]
        if might_follow and slot.axes_for(shape)[0] != 0:
            raise ValueError(
                f"With `lazy=True`, the slot {name!r} must say whether it has a row for each "
                "row of the weight. Declare it with `Slot(axes=...)`."
            )


def storage_for(
    optimizer: Declares,
    variable: Variable,
    settings: Settings,
    slots: Mapping[str, Slot],
    is_elementwise: bool,
) -> Storage:
    shape = Backend.shape_of(variable)
    if is_overwritten(variable) or 0 in shape:
        return Storage()
    codes = _codes(optimizer, variable, settings, slots)
    if REMAINDER in slots:
        codes[REMAINDER] = HalfPrecision("bfloat16")
    rounding = FINE_ROUNDINGS.get(optimizer.weight_rounding)
    weight_code = (
        rounding(ops.dtype(variable)) if rounding and is_half_precision(variable) else None
    )
    storage = Storage(tuple(codes.items()), weight_code)
    if not optimizer.shard_state:
        return storage
    may_split = (
        is_elementwise
        and shape
        and storage.keeps_rows_apart
        and not (variable.constraint or settings.group_lasso)
        and all(slot.axes_for(shape)[:1] == (0,) for slot in slots.values())
    )
    return dataclasses.replace(storage, sharding="rows" if may_split else "whole")


def _codes(
    optimizer: Declares, variable: Variable, settings: Settings, slots: Mapping[str, Slot]
) -> dict[str, SlotCode]:
    shape, dtype = Backend.shape_of(variable), settings.state_dtype or optimizer.state_dtype
    if math.prod(shape) < SMALLEST_CODED:
        return {}
    plain = {
        name: slot
        for name, slot in slots.items()
        if slot.shape is None and slot.axes is None and not slot.full_precision
    }
    codes: dict[str, SlotCode] = {}
    for name, slot in plain.items():
        own_dtype = optimizer.accumulation_dtype if name == "accumulator" else dtype
        is_narrow = optimizer.lazy and math.prod(shape[1:]) < _NARROWEST_BLOCK
        if own_dtype == "float32":
            continue
        if own_dtype == "bfloat16" or is_narrow:
            codes[name] = HalfPrecision("bfloat16")
        else:
            codes[name] = Blockwise.for_shape(shape, int(optimizer.lazy), slot.nonnegative)
    if len(shape) < 2 or not (optimizer.factored or dtype == "int4"):
        return codes
    matrix = settings.matrix or view_of(variable, settings)
    if min(matrix.stacked_shape[1:]) < _SHORTEST_SIDE:
        return codes
    factored = {name: Factored.of(matrix) for name, slot in plain.items() if slot.factorable}
    # Only a factored second moment is sure to be as coarse as the noise of four bits.
    is_wide = math.prod(shape[1:]) >= _NARROWEST_BLOCK
    if dtype == "int4" and factored and is_wide and plain.get("momentum") == Slot():
        codes["momentum"] = FourBits.of(matrix)
    return codes | factored
