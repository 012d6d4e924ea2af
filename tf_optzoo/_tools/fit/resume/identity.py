"""What made a run, and how it differs from the run that a backup is of."""

import dataclasses
import itertools
import json
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras

from ...._engine.keras_private import RunningFit, compile_arguments
from .fingerprint import Fingerprint, unwrapped
from .settings import KIND, Settings

_ABSENT = "absent"
_MOST_SHOWN = 4


@dataclasses.dataclass
class _Use:
    """A part of a run in this process: its objects, how they began, and how `fit` left them."""

    owners: list[weakref.ref[Any]]
    began: Any
    left: Any = None


_USES: weakref.WeakKeyDictionary[keras.Model, dict[str, _Use]] = weakref.WeakKeyDictionary()


class Identity:
    """The model, the optimizers, the loss, the batches and the data, as the run began.

    A run changes some of these itself, such as a learning rate. So objects that an earlier `fit`
    has used count as they were then, unless they have been changed since it ended.
    """

    def __init__(
        self,
        model: keras.Model,
        optimizers: Sequence[keras.Optimizer],
        fit: RunningFit,
        checks_data: bool,
    ) -> None:
        self._model, self._fit, self._settings = model, fit, Settings(model)
        compiled, given = compile_arguments(model)
        loss = {name: given.get(name) for name in ("loss", "loss_weights")}
        self._parts: dict[str, tuple[Callable[[], Any], Sequence[Any]]] = {
            "model": (self._settings.of_model, [model]),
            "optimizer": (lambda: self._settings.of(optimizers), optimizers),
            "loss": (lambda: self._settings.of(loss), [] if compiled is None else [compiled]),
            "fit": (self._batches, []),
        }
        if checks_data:
            source = unwrapped(fit.arguments["x"])
            self._parts["data"] = (self._data, [] if fit.has_arrays else [source])
        self.record = {name: self._now(name) for name in self._parts}

    def _now(self, name: str) -> Any:
        return json.loads(json.dumps(self._parts[name][0]()))

    def _batches(self) -> Any:
        given = self._fit.arguments
        settings = {name: given[name] for name in ("class_weight", "steps_per_epoch")} | {
            "batch_size": self._fit.batch_size,
            "shuffle": given["shuffle"] if self._fit.has_arrays else None,
            "steps_per_execution": self._model.steps_per_execution,
            "the number of batches": None if given["steps_per_epoch"] else self._fit.batches,
        }
        return self._settings.of(settings)

    def _data(self) -> dict[str, str]:
        fingerprint, given = Fingerprint(self._settings.stable_key), self._fit.arguments
        if self._fit.has_arrays:
            for name in ("x", "y", "sample_weight"):
                fingerprint.add_arrays(name, given[name])
        else:
            fingerprint.add_source("x", unwrapped(given["x"]))
        return fingerprint.result()

    def _is_as_left(self, name: str, saved: Any) -> bool:
        use, owners = _USES.get(self._model, {}).get(name), self._parts[name][1]
        if use is None or not owners or [id(x()) for x in use.owners] != list(map(id, owners)):
            return False
        return use.began == saved and use.left in (None, self.record[name])

    def difference_from(self, saved: dict[str, Any]) -> str:
        """In words, or empty. A backup of release 0.3 has no record, and so does not differ."""
        found = []
        for name, then in saved.items():
            if name in self._parts and not self._is_as_left(name, then):
                found += [(name, x) for x in _differences([], then, self.record[name])]
        if not found:
            self.record |= saved
            return ""
        found = [x for x in found if "the pairing of rows" not in x[1]] or found
        text = "; ".join(f"in the {name}, {x}" for name, x in found[:_MOST_SHOWN])
        text += f"; and {len(found) - _MOST_SHOWN} more." if found[_MOST_SHOWN:] else "."
        if any(name == "optimizer" and "steps" in x for name, x in found):
            text += (
                " A schedule or a `recipe` of another length makes another run, since the steps "
                "so far would have had other rates."
            )
        if all(name == "data" for name, _ in found):
            text += " If the data has only been moved, or is drawn anew, pass `check_data=False`."
        return text

    def begin(self) -> None:
        _USES[self._model] = {
            name: _Use(list(map(weakref.ref, owners)), self.record[name])
            for name, (_, owners) in self._parts.items()
            if owners and all(type(owner).__weakrefoffset__ for owner in owners)
        }

    def end(self) -> None:
        for name, use in _USES[self._model].items():
            use.left = self._now(name) if name in self._parts else None


def _differences(path: list[str], then: Any, now: Any) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict) and then.get(KIND) == now.get(KIND):
        for key in then | now:
            # Another release of Keras or Python may give an object other settings.
            is_optional = KIND in then or "code in Python" in key
            if (key in then and key in now) or not is_optional:
                pair = then.get(key, _ABSENT), now.get(key, _ABSENT)
                yield from _differences([*path, key], *pair)
    elif isinstance(then, list) and isinstance(now, list):
        pairs = list(itertools.zip_longest(then, now, fillvalue=_ABSENT))
        for i, pair in enumerate(pairs):
            yield from _differences([*path, str(i)] if pairs[1:] else path, *pair)
    elif then != now:
        yield f"`{'.'.join(path) or 'class'}` was {_shown(then)}, and is now {_shown(now)}"


def _shown(value: Any) -> str:
    text = str(value.get(KIND, value) if isinstance(value, dict) else value)
    return text if len(text) <= 200 else f"{text[:200]}..."
