"""The counters, the learning rate and the other numbers of saved state, which need no build."""

import math
import warnings
from collections.abc import Mapping

import keras
import numpy as np

from ..state.optimizer_state import OptimizerState
from ..types import prefixed, within
from .format import Owner

Numbers = dict[str, float]
_SCALARS = ("counter.", "hyperparameter.", "learning_rate")


def saved_in(arrays: Mapping[str, np.ndarray]) -> Numbers:
    return {key: arrays[key].item() for key in arrays if key.startswith(_SCALARS)}


def current(state: OptimizerState) -> Numbers:
    """Under their keys in the format, the numbers that saved state may replace."""
    counts = {name: int(counter.numpy()) for name, counter in state.ledger.counters.items()}
    given, rate = state.hyperparameters.given, state.rate
    settings = {name: given[name] for name in state.hyperparameters.numbers if name in given}
    rates = {} if rate.variable is None else {"learning_rate": rate.exact()}
    return prefixed("counter.", counts) | prefixed("hyperparameter.", settings) | rates


def assign(owner: Owner, state: OptimizerState, numbers: Numbers) -> None:
    """Set those that the optimizer has, in an order that all of JAX's processes share."""
    numbers = {key: numbers[key] for key in sorted(numbers.keys() & current(state).keys())}
    for name, value in within("counter.", numbers).items():
        state.ledger.counters[name].assign(value)
    if "learning_rate" in numbers:
        state.rate.assign(float(numbers["learning_rate"]))
    for name, value in within("hyperparameter.", numbers).items():
        # A momentum of 0 waits for the build, which would otherwise make no slot for it.
        if value or owner.built:
            setattr(owner, name, float(value))
            state.hyperparameters.assigned.add(name)


def warn_of_changes(owner: Owner, state: OptimizerState, before: Numbers, now: Numbers) -> None:
    """Say what a file has done that the user may not expect from the call of `compile`."""
    changes = [
        f"`{key.removeprefix('hyperparameter.')}` becomes {now[key]:g}, where it was {old:g}"
        for key, old in before.items()
        if not (key.startswith("counter.") or math.isclose(now.get(key, old), old, rel_tol=1e-6))
    ]
    settings = (state.rate.source, *state.hyperparameters.given.values())
    schedule, step = keras.optimizers.schedules.LearningRateSchedule, now.get("counter.iterations")
    if step and not before["counter.iterations"] and any(isinstance(x, schedule) for x in settings):
        changes.append(f"its schedule goes on from step {step}, and does not start at 0")
    if changes:
        warnings.warn(
            f"The file resumes {owner.name!r}: {'; '.join(changes)}. To take the weights alone, "
            "call `load_weights` before `compile`, or pass `compile=False` to `load_model`.",
            stacklevel=2,
        )
