"""The counters, the learning rate and the other numbers of saved state, which need no build."""

import json
import math
import warnings
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from ..backends.active import is_variable
from ..options import checks
from ..state.optimizer_state import OptimizerState
from ..types import prefixed, within
from .format import Owner

Numbers = dict[str, float]
Settings = dict[str, float | str]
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


def _described(source: Any) -> float | str:
    if not checks.varies(source):
        return float(source)
    if is_variable(source):
        return np.asarray(source.numpy()).item()
    try:
        return json.dumps(source.get_config(), sort_keys=True, default=lambda x: type(x).__name__)
    except (AttributeError, NotImplementedError):
        return type(source).__name__


def settings_of(state: OptimizerState) -> Settings:
    """Each continuous setting as a number, or as text if it is a schedule."""
    rate, sources = state.rate, state.hyperparameters.sources
    described = {f"hyperparameter.{name}": _described(x) for name, x in sources.items()}
    own = _described(rate.source) if rate.variable is None else rate.exact()
    return described | {"learning_rate": own}


def encoded(settings: Settings) -> np.ndarray:
    return np.frombuffer(json.dumps(settings).encode(), np.uint8)


def _same(one: Any, other: Any) -> bool:
    are_numbers = isinstance(one, float) and isinstance(other, float)
    return math.isclose(one, other, rel_tol=1e-6) if are_numbers else one == other


def _agree(own: Settings, saved: Settings) -> bool:
    return all(_same(own[key], saved[key]) for key in own.keys() & saved.keys())


def configured_in(arrays: Mapping[str, np.ndarray]) -> Settings | None:
    """What the saved run began with. Keras' files and those of releases before 0.4 do not say."""
    return json.loads(arrays["configured"].tobytes()) if "configured" in arrays else None


def is_same_run(state: OptimizerState, arrays: Mapping[str, np.ndarray], numbers: Numbers) -> bool:
    """Whether the optimizer is configured as the saved one was, at its start or at the save."""
    own = state.configured if state.has_kernels else settings_of(state)
    if (saved := configured_in(arrays)) is not None:
        return _agree(own, saved) or _agree(own, saved | numbers)
    # Callbacks lower a rate, so a file with a higher one is of another run.
    rate, then = own["learning_rate"], numbers.get("learning_rate", 0.0)
    return isinstance(rate, str) or then < rate or _same(then, rate)


def has_another_schedule(
    state: OptimizerState, arrays: Mapping[str, np.ndarray], had_a_number: bool
) -> bool:
    """Whether the learning rate follows a schedule that the saved run's did not."""
    if not isinstance(state.rate.source, keras.optimizers.schedules.LearningRateSchedule):
        return False
    if had_a_number or "schedule" not in arrays:
        return had_a_number
    return json.loads(arrays["schedule"].tobytes()) != {
        "learning_rate": _described(state.rate.source)
    }


def without_settings(numbers: Numbers) -> Numbers:
    return prefixed("counter.", within("counter.", numbers))


def warn_of_changes(owner: Owner, before: Numbers, now: Numbers) -> None:
    """Say which settings a file has changed."""
    changes = [
        f"`{key.removeprefix('hyperparameter.')}` becomes {now[key]:g}, where it was {old:g}"
        for key, old in before.items()
        if not (key.startswith("counter.") or _same(float(now.get(key, old)), float(old)))
    ]
    if changes:
        warnings.warn(
            f"The file resumes {owner.name!r}: {'; '.join(changes)}. To take the weights alone, "
            "call `load_weights` before `compile`, or pass `compile=False` to `load_model`.",
            stacklevel=2,
        )
