"""Picking variables: by a pattern in their paths, or as the weights of layers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras

from . import backend
from .hyperparameters import invalid
from .types import Variable


def path_of(variable: Variable) -> str:
    """A Keras variable's path, or a raw `tf.Variable`'s name."""
    return getattr(variable, "path", None) or variable.name.removesuffix(":0")


def same_path(one: str, other: str) -> bool:
    """Compare paths, of which one may lack the leading names of enclosing models."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def pattern(name: str, value: Any) -> str:
    try:
        re.compile(value)
    except (re.error, TypeError) as error:
        raise invalid(name, f"a regular expression ({error})", value) from None
    return value


@dataclass(eq=False)
class Where:
    """Selects by a predicate. For groups that an optimizer derives, and so need not save."""

    accepts: Callable[[Variable], bool]


@dataclass(eq=False)
class Saved:
    """Layers or variables as a config remembers them.

    Names change when a model is rebuilt, so positions decide where the optimizer trains as many
    variables as it did. Paths decide elsewhere, and for variables that join later.
    """

    paths: list[str]
    positions: list[int]
    out_of: int
    _by_position: dict[int, bool] | None = field(default=None, repr=False)

    def select(self, variables: Sequence[Variable]) -> list[bool]:
        if self._by_position is None:
            known = variables if len(variables) == self.out_of else []
            self._by_position = {id(v): i in self.positions for i, v in enumerate(known)}
        return [
            self._by_position.get(id(v), any(same_path(path_of(v), path) for path in self.paths))
            for v in variables
        ]


def checked(name: str, match: Any) -> Any:
    """Return `match` in the form that the functions below take, or raise."""
    if isinstance(match, Where | Saved):
        return match
    if isinstance(match, dict):
        return Saved(list(match["paths"]), list(match["positions"]), match["out_of"])
    if isinstance(match, re.Pattern):
        flags = "".join(c for c in "imsx" if match.flags & getattr(re, c.upper()))
        match = f"(?{flags}){match.pattern}" if flags else match.pattern
    if isinstance(match, str):
        return pattern(name, match)
    items = tuple(match) if isinstance(match, list | tuple) else (match,)
    if not all(isinstance(x, keras.Layer) or backend.is_variable(x) for x in items):
        raise invalid(
            name, "a regular expression, a layer, or a list of layers or variables", match
        )
    return items


def members(match: Any) -> list[Variable]:
    """The variables of a match that is made of objects."""
    items = match if isinstance(match, tuple) else ()
    return [v for x in items for v in (x.weights if isinstance(x, keras.Layer) else [x])]


def select(match: Any, variables: Sequence[Variable]) -> list[bool]:
    if isinstance(match, str):
        return [re.search(match, path_of(v)) is not None for v in variables]
    if isinstance(match, Where):
        return [match.accepts(v) for v in variables]
    if isinstance(match, Saved):
        return match.select(variables)
    chosen = {id(v) for v in members(match)}
    return [id(v) in chosen for v in variables]


def to_config(match: Any, trained: Sequence[Variable] = ()) -> Any:
    """Describe `match` in JSON, for an optimizer that will be built on `trained`."""
    if isinstance(match, str):
        return match
    if isinstance(match, Saved) and not trained:
        return {"paths": match.paths, "positions": match.positions, "out_of": match.out_of}
    return {
        "paths": match.paths if isinstance(match, Saved) else [path_of(v) for v in members(match)],
        "positions": [i for i, chosen in enumerate(select(match, trained)) if chosen],
        "out_of": len(trained),
    }


def nothing_matched(what: str, variables: Sequence[Variable]) -> ValueError:
    shown = ", ".join(repr(path_of(v)) for v in variables[:10])
    more = f" and {len(variables) - 10} more" if len(variables) > 10 else ""
    return ValueError(f"{what} matches no trained variable. The paths are {shown}{more}.")
