"""The state of Keras' own optimizers, which is a list of arrays, turned into ours.

Keras' list has the count of calls, the learning rate if it is a number, the moving averages, the
accumulated gradients, and then the algorithm's slots in the order in which `build` makes them.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..state.ledger import ENGINE_SLOTS, Entry, Ledger
from ..state.progress import NAMES
from .format import Arrays, Layout, Misfit, Owner, slot_key

# For each algorithm, Keras' lists of slots. The slots within one list alternate.
_SLOTS: dict[str, list[tuple[str, ...]]] = {
    "Adadelta": [("second_moment", "step_moment")],
    "Adafactor": [("rows", "columns", "second_moment")],
    "Adagrad": [("sum_of_squares",)],
    "Adam": [("momentum", "second_moment"), ("max_second_moment",)],
    "Adamax": [("momentum", "largest")],
    "Ftrl": [("sum_of_squares", "linear")],
    "LAMB": [("momentum", "second_moment")],
    "Lion": [("momentum",)],
    "Nadam": [("momentum", "second_moment")],
    "RMSprop": [("second_moment",), ("velocity",), ("mean",)],
    "SGD": [("velocity",)],
}
# Keras' default names of optimizers, without underscores and serial numbers.
_ALGORITHM_BY_NAME = {name.lower(): name for name in (*_SLOTS, "Muon")} | {
    "adamw": "Adam",
    "schedulefreeadamw": "ScheduleFreeAdamW",
}


def algorithm_named(name: str) -> str | None:
    """The algorithm of a Keras optimizer with this name, unless the user chose the name."""
    return _ALGORITHM_BY_NAME.get(re.sub(r"[\d_]", "", name).lower())


def _scalars(values: Sequence[np.ndarray], accumulation_steps: int | None) -> Arrays:
    """Our counters and the learning rate, from the start of a Keras optimizer's list."""
    if not values or np.ndim(values[0]):
        raise Misfit("it was written neither by Keras' optimizers nor by tf_optzoo's")
    updates, calls = divmod(int(values[0]), accumulation_steps or 1)
    arrays = {"counter.iterations": np.array(updates), "counter.accumulated_steps": np.array(calls)}
    if len(values) > 1 and not np.ndim(values[1]):
        arrays["learning_rate"] = np.array(float(str(values[1])))  # 0.001, not 0.00100000005.
    return arrays


def translate(values: Sequence[np.ndarray], owner: Owner, ledger: Ledger) -> Arrays:
    """Return our arrays for the list of a Keras optimizer with the owner's settings.

    Its slots can be told apart only once the owner is built.
    """
    algorithm, accumulation_steps = owner.algorithm, owner.gradient_accumulation_steps
    layout = {"layout": Layout.of(ledger, owner.built, algorithm).encode()}
    if not owner.built:
        return layout | {"progress": np.zeros(0)} | _scalars(values, accumulation_steps)
    if algorithm not in _SLOTS:
        raise Misfit(f"it is that of a Keras optimizer, and Keras has no equal of {algorithm}")
    positions = ledger.positions()
    entries = [entry for entry in positions if entry.variable.trainable] or list(positions)
    places = list(_places(entries, algorithm))
    # Nadam ends with a product that we derive from the count.
    leading = len(values) - len(places) - (algorithm == "Nadam")
    if leading not in (1, 2) or any(np.ndim(value) for value in values[:leading]):
        raise Misfit(
            f"it holds {len(values)} arrays of a Keras optimizer, and one with these settings "
            f"and variables has {len(values) - leading + 2}"
        )
    arrays = layout | _scalars(values[:leading], accumulation_steps)
    for entry, position in positions.items():  # Slots that only we keep start afresh.
        for name in entry.slots.keys() & ENGINE_SLOTS:
            arrays[slot_key(position, name)] = np.zeros(entry.slots[name].shape, entry.dtype)
    for (entry, name), value in zip(places, values[leading:], strict=False):
        if name in entry.slots:
            shape = tuple(entry.slots[name].shape)
            if np.squeeze(value).shape != tuple(size for size in shape if size != 1):
                raise Misfit(f"it holds Keras' state of shape {np.shape(value)} for {shape}")
            arrays[slot_key(positions[entry], name)] = np.reshape(value, shape)
    updates, calls = arrays["counter.iterations"], arrays["counter.accumulated_steps"]
    row = {"joined_at": 0, "started": updates > 0, "pending": calls > 0}
    return arrays | {"progress": np.array([[row[n] for n in NAMES]] * len(positions), np.int64)}


def _places(entries: Sequence[Entry], algorithm: str) -> Iterator[tuple[Entry, str]]:
    """What each of Keras' arrays belongs to. Keras keeps slots for frozen groups too."""
    kept = {name for entry in entries for name in entry.slots}
    for names in [("moving_average",), ("accumulator",), *_SLOTS[algorithm]]:
        for entry in entries if kept.intersection(names) else ():
            if not entry.overwritten or names == ("accumulator",):
                yield from ((entry, name) for name in names)
