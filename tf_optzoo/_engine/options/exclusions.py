"""The variables that `exclude_from_weight_decay` exempts."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..types import Variable
from . import selection

# The usual list has all of these, whichever the model has. They cannot be meant as layers.
_USUAL = ("bias", "gamma", "beta", "scale", "embeddings")


@dataclass(frozen=True)
class Exclusions:
    variables: Any = ()
    names: tuple[str, ...] = ()

    @classmethod
    def checked(cls, var_list: Any, var_names: Sequence[str] | None) -> Self:
        names = [var_names] if isinstance(var_names, str) else var_names or []
        patterns = tuple(selection.pattern("var_names", name) for name in names)
        return cls(selection.checked("var_list", var_list or []), patterns)

    def select(self, variables: Sequence[Variable]) -> list[bool]:
        listed = selection.select(self.variables, variables)
        return [
            own or any(re.search(name, variable.name) for name in self.names)
            for variable, own in zip(variables, listed, strict=True)
        ]

    def warn_if_unmatched(self, variables: Sequence[Variable]) -> None:
        names = sorted({variable.name for variable in variables})
        unmatched = [p for p in self.names if not any(re.search(p, name) for name in names)]
        for pattern in unmatched if variables else ():
            if pattern not in _USUAL or len(unmatched) == len(self.names):
                warnings.warn(
                    f"`exclude_from_weight_decay`: {pattern!r} matches no trained variable. As in "
                    f"Keras, it is searched in names such as {names[:6]}, not in layers' names. "
                    f"For a layer, use `groups=[Group({pattern!r}, weight_decay=0.0)]`.",
                    stacklevel=2,
                )
        waiting = not all(variable.trainable for variable in selection.members(self.variables))
        listed = getattr(self.variables, "paths", self.variables)
        if listed and not waiting and not any(selection.select(self.variables, variables)):
            warnings.warn(
                "`exclude_from_weight_decay`: `var_list` holds no trained variable.", stacklevel=2
            )

    def get_config(self, trained: Sequence[Variable]) -> dict[str, Any]:
        listed = selection.to_config(self.variables, trained) if self.variables else None
        return {"var_list": listed, "var_names": list(self.names)}
