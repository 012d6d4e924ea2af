"""Saved state, keyed by slot name and by the variable's position.

Format 1 is a flat set of arrays:

    layout                      JSON: the format, and each variable's path, shape and slots
    counter.<name>              `iterations` and the other whole numbers
    learning_rate               when it is a variable
    progress                    a row for each variable, with the columns of `PROGRESS`
    state.<name>                whole-model state
    slot.<position>.<name>      a variable's slots
    held.<position>[.checksum]  training weights, while evaluation weights stand in the model
    inner.<i>.<key>             the state of a wrapped optimizer
"""

import json
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from .ledger import Entry, Ledger
from .selection import path_of, same_path
from .types import Variable

FORMAT = 1
PROGRESS = ("joined_at", "started", "pending")
Arrays: TypeAlias = dict[str, np.ndarray]
Layout: TypeAlias = dict[str, Any]


def misfit(reason: str) -> ValueError:
    return ValueError(
        f"The saved optimizer state does not fit: {reason}. To take the weights alone, load them "
        "before `compile`, or pass `compile=False` to `load_model`."
    )


def _shapes(variables: Mapping[str, Variable]) -> dict[str, list[int]]:
    return {name: list(variable.shape) for name, variable in variables.items()}


def describe(ledger: Ledger, built: bool) -> Layout:
    rank = {entry: i for i, entry in enumerate(ledger.in_model_order)}
    variables = [
        {
            "path": path_of(entry.variable),
            "shape": list(entry.shape),
            "trainable": bool(entry.variable.trainable),
            "rank": rank[entry],
            "slots": _shapes(entry.slots),
        }
        for entry in ledger.by_position()
    ]
    return {
        "format": FORMAT,
        "built": built,
        "state": _shapes(ledger.state),
        "variables": variables,
    }


def encode(layout: Layout) -> np.ndarray:
    return np.frombuffer(json.dumps(layout).encode(), np.uint8)


def decode(arrays: Arrays) -> Layout:
    layout = json.loads(arrays["layout"].tobytes())
    if layout["format"] > FORMAT:
        raise ValueError(
            f"The saved optimizer state has format {layout['format']}, and this release of "
            f"tf_optzoo reads up to {FORMAT}. Upgrade tf_optzoo."
        )
    return layout


def bulk_variables(ledger: Ledger, positions: Mapping[Entry, int]) -> dict[str, Variable]:
    """Whole-model state and slots, by their saved keys."""
    return {f"state.{name}": variable for name, variable in ledger.state.items()} | {
        f"slot.{position}.{name}": slot
        for entry, position in positions.items()
        for name, slot in entry.slots.items()
    }


def own_positions(ledger: Ledger) -> dict[Entry, int]:
    return {entry: position for position, entry in enumerate(ledger.by_position())}


def align(layout: Layout, ledger: Ledger, same_model: bool) -> dict[Entry, int]:
    """Return each variable's position in the saved state, or raise if that does not fit.

    `same_model` says that the state came with the model, so that the two can differ only by
    layers frozen or thawed since the last update.
    """
    if not layout["built"]:
        return {}
    saved, entries = layout["variables"], ledger.by_position()
    trainable = [entry for entry in entries if entry.variable.trainable]
    if len(trainable) == sum(item["trainable"] for item in saved):
        positions = {
            e: i for i, e in enumerate(entries if len(entries) == len(saved) else trainable)
        }
    elif len(entries) == len(saved):
        positions = {ledger.in_model_order[item["rank"]]: i for i, item in enumerate(saved)}
    else:
        positions = _by_path(saved, entries) if same_model else {}
        if not positions or len(positions) < sum(item["trainable"] for item in saved):
            raise misfit(f"it is for {len(saved)} variables, and the optimizer has {len(entries)}")
    for entry, position in positions.items():
        item, path = saved[position], path_of(entry.variable)
        if item["shape"] != list(entry.shape):
            raise misfit(
                f"variable {position} ({item['path']}) was saved with shape "
                f"{tuple(item['shape'])}, and {path} has shape {entry.shape}"
            )
        _check_slots(path, item["slots"], entry.slots)
    _check_slots("the whole model", layout["state"], ledger.state)
    if not len(positions) == len(saved) == len(entries):
        warnings.warn(
            f"Layers were frozen or thawed: optimizer state is restored for {len(positions)} of "
            f"the {len(saved)} saved variables. Any other variable starts afresh when it trains.",
            stacklevel=2,
        )
    return positions


def _by_path(saved: list[Layout], entries: list[Entry]) -> dict[Entry, int]:
    positions = {}
    for position, item in enumerate(saved):
        matches = [e for e in entries if same_path(path_of(e.variable), item["path"])]
        if len(matches) == 1:
            positions[matches[0]] = position
    return positions


def _check_slots(owner: str, saved: dict[str, list[int]], slots: Mapping[str, Variable]) -> None:
    if saved != _shapes(slots):
        raise misfit(f"for {owner} it holds {saved}, and the optimizer keeps {_shapes(slots)}")


def read_progress(ledger: Ledger) -> np.ndarray:
    rows = [entry.row for entry in ledger.by_position()]
    kept = ledger.cohorts[0] if ledger.cohorts else {}
    columns = [ledger.read_progress(n)[rows] if n in kept else [0] * len(rows) for n in PROGRESS]
    return np.array(columns, np.int64).T


def write_progress(ledger: Ledger, positions: Mapping[Entry, int], saved: np.ndarray) -> None:
    table = np.zeros((len(ledger.by_key), len(PROGRESS)), np.int64)
    table[:, PROGRESS.index("joined_at")] = ledger.counters["iterations"].numpy()
    for entry, position in positions.items():
        table[entry.row] = saved[position]
    for name in ledger.cohorts[0] if ledger.cohorts else ():
        ledger.write_progress(name, table[:, PROGRESS.index(name)])


def write_bulk(ledger: Ledger, positions: Mapping[Entry, int], arrays: Arrays, built: bool) -> None:
    """Assign saved state and slots. What the saved optimizer had not yet made starts afresh."""
    variables = bulk_variables(ledger, positions) if built else {}
    missing = [key for key in variables if key not in arrays]
    if missing:
        raise misfit(f"{missing[0]} is missing from it")
    for key, variable in variables.items():
        variable.assign(arrays[key])
    fresh = [(e.slots, e.declared) for e in ledger.entries if e not in positions]
    for slots, declared in fresh if built else [*fresh, (ledger.state, ledger.declared)]:
        for name, slot in slots.items():
            slot.assign(np.full(tuple(slot.shape), declared[name].initial))


def within(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The items whose keys start with `prefix`, without it."""
    return {k.removeprefix(prefix): value for k, value in arrays.items() if k.startswith(prefix)}
