"""Putting saved state, in our format, into a built optimizer's variables."""

import warnings
from collections.abc import Mapping

import numpy as np
from keras import ops

from ..options.selection import path_of
from ..state import held, progress
from ..state.ledger import Entry, Ledger
from ..state.optimizer_state import refill
from ..types import Slot
from .format import Arrays, Layout, Misfit, Owner, SavedVariable, saved_keys, shapes_of
from .matching import Match, needs_converting, of_rule
from .sources import Source


def _saved_slot(
    source: Source, item: SavedVariable, position: int, name: str, dtype: str
) -> np.ndarray:
    """A slot in full precision, however it was saved."""
    shape, code = tuple(item.slots[name]), item.code(name)
    keys = saved_keys(position, name, code)
    if code is None:
        return source.read(keys[0], shape, dtype)
    parts = [
        ops.convert_to_tensor(source.read(key, part.slot.shape_for(shape), part.dtype), part.dtype)
        for key, part in zip(keys, code.parts(Slot(), shape, dtype), strict=True)
    ]
    return ops.convert_to_numpy(code.decode(parts, dtype))


def _fill_slot(source: Source, item: SavedVariable, position: int, name: str, entry: Entry) -> None:
    code = item.code(name)
    keys = saved_keys(position, name, code)
    if code is None:
        source.fill(keys[0], entry.slots[name])
    elif code == entry.storage.codes.get(name):
        for key, part in zip(keys, code.names(name), strict=True):
            source.fill(key, entry.stored[part])
    else:
        entry.slots[name].assign(_saved_slot(source, item, position, name, entry.dtype))


def converted(
    owner: Owner, source: Source, layout: Layout, match: Match, done: int
) -> dict[Entry, Arrays]:
    """New values for the slots that were kept under other matrix axes, or under the other rule."""
    results = {}
    for entry, position in match.positions.items():
        item = layout.variables[position]
        if not (owner.uses_matrices and needs_converting(entry, item)):
            continue
        saved = {
            name: _saved_slot(source, item, position, name, entry.dtype)
            for name in of_rule(item.slots)
        }
        count = done - int(source.arrays["progress"][position][progress.NAMES.index("joined_at")])
        if (new := owner.convert_slots(saved, entry.settings.matrix, max(count, 1))) is None:
            raise Misfit(
                f"for {path_of(entry.variable)} it holds {item.slots}, and the optimizer keeps "
                f"{shapes_of(entry.slots)}"
            )
        results[entry] = new
    return results


def assign(ledger: Ledger, source: Source, layout: Layout, match: Match, done: int) -> None:
    """Fill each variable that was saved, and start the others afresh after `done` updates."""
    table = np.zeros((len(ledger.by_key), len(progress.NAMES)), np.int64)
    joined_at, started, _ = table.T
    joined_at[:], saved_table = done, source.arrays["progress"]
    for entry in ledger.entries:
        saved: dict[str, list[int]] = {}
        if (position := match.positions.get(entry, -1)) >= 0:
            table[entry.row], saved = saved_table[position], layout.variables[position].slots
        for name, slot in entry.slots.items():
            if saved.get(name) == list(slot.shape):
                _fill_slot(source, layout.variables[position], position, name, entry)
            else:
                refill(slot, entry.declared[name])
        if started[entry.row] and "moving_average" in entry.slots.keys() - saved.keys():
            started[entry.row] = progress.STARTED_WITHOUT_AVERAGE
            held.assign(entry.slots["moving_average"], entry.variable)
    for name, variable in ledger.state.items():
        if name in match.state:
            source.fill(f"state.{match.state[name]}", variable)
        else:
            refill(variable, ledger.declared[name])
    ledger.progress.write(table)


def assign_converted(slots: Mapping[Entry, Arrays]) -> None:
    for entry, values in slots.items():
        for name in values.keys() & entry.slots.keys():
            entry.slots[name].assign(np.array(values[name], entry.dtype))
    if slots:
        warnings.warn(
            f"The saved optimizer state of {len(slots)} variables, such as "
            f"{path_of(next(iter(slots)).variable)!r}, was kept under other matrix axes or under "
            "another rule. It has been converted, so their next steps differ from the saved run's.",
            stacklevel=2,
        )
