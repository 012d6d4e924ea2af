"""Hyperparameters declared as annotated class attributes, and the checks that their types carry."""

import difflib
import inspect
import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import keras
import numpy as np

from . import backend

Converter: TypeAlias = Callable[[str, Any], Any]
REQUIRED = inspect.Parameter.empty


def invalid(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"`{name}` must be {expected}. Received: {name}={value!r}")


def number(expected: str, accepts: Callable[[float], bool], kind: type = float) -> Converter:
    """Return a converter that makes a Python number of any constant scalar that it accepts."""

    def convert(name: str, value: Any) -> Any:
        if backend.is_variable(value) or callable(value):
            raise invalid(name, f"{expected}, and a constant", value)
        scalar = np.asarray(value)
        if scalar.ndim or scalar.dtype.kind not in "iuf":
            raise invalid(name, expected, value)
        real = float(scalar)
        if math.isnan(real) or not accepts(real) or (kind is int and not real.is_integer()):
            raise invalid(name, expected, value)
        return kind(real)

    return convert


def choice(*options: Any) -> Converter:
    def convert(name: str, value: Any) -> Any:
        if value not in options:
            raise invalid(name, "one of " + ", ".join(map(repr, options)), value)
        return options[options.index(value)]

    return convert


def optional(convert: Converter) -> Converter:
    return lambda name, value: None if value is None else convert(name, value)


def sequence_of(kind: type) -> Converter:
    def convert(name: str, value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        if not all(isinstance(item, kind) for item in items):
            raise invalid(name, f"a list of `{kind.__name__}` objects", value)
        return tuple(items)

    return convert


real = number("a number", lambda x: True)
non_negative = number("a finite number, at least 0", lambda x: 0 <= x < math.inf)
positive = number("a finite number above 0", lambda x: 0 < x < math.inf)
unit_interval = number("a number in [0, 1]", lambda x: 0 <= x <= 1)
count = number("a whole number, at least 0", lambda x: x >= 0, int)
period = number("a whole number, at least 1", lambda x: x >= 1, int)


def scheduled(name: str, value: Any) -> Any:
    """Accept a number, or what gives one at each update: a schedule, callable or variable."""
    if isinstance(value, Mapping):
        return keras.optimizers.schedules.deserialize(dict(value))
    if callable(value) or backend.is_variable(value):
        return value
    return non_negative(name, value)


def current_value(value: Any, iterations: Any) -> Any:
    """Evaluate what `scheduled` accepted, after `iterations` updates."""
    if isinstance(value, keras.optimizers.schedules.LearningRateSchedule):
        return value(iterations)
    return value() if callable(value) else value


Fraction: TypeAlias = Annotated[float, number("a number in [0, 1)", lambda x: 0 <= x < 1)]
UnitInterval: TypeAlias = Annotated[float, unit_interval]
NonNegative: TypeAlias = Annotated[float, non_negative]
Positive: TypeAlias = Annotated[float, positive]
Count: TypeAlias = Annotated[int, count]
Period: TypeAlias = Annotated[int, period]
Scheduled: TypeAlias = Annotated[Any, scheduled]
EpsilonMode: TypeAlias = Literal["outside", "inside", "uncorrected"]


def converter_for(annotation: Any) -> Converter:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return arguments[1]
    if origin is Literal:
        return choice(*arguments)
    if len(arguments) == 2 and arguments[1] is type(None):
        return optional(converter_for(arguments[0]))
    if annotation is bool:
        return choice(False, True)
    return real if annotation is float else lambda name, value: value


@dataclass(frozen=True)
class Field:
    default: Any
    convert: Converter
    scheduled: bool


@dataclass(frozen=True)
class Declaration:
    """A class's hyperparameters, and those of them that lead its signature."""

    fields: dict[str, Field]
    leading: tuple[str, ...] = ()

    def extended_by(self, cls: type) -> "Declaration":
        """Add what `cls` declares, and take those defaults off the class.

        A class that starts by restating a field gives the positional order anew; any other adds
        to it. An inherited field that is assigned with no annotation is fixed: no longer an
        argument.
        """
        annotations = inspect.get_annotations(cls, eval_str=True)
        fields = {n: f for n, f in self.fields.items() if n in annotations or n not in vars(cls)}
        positional: list[str] = []
        keyword_only = False
        for name, annotation in annotations.items():
            if annotation is KW_ONLY:
                keyword_only = True
            elif typing.get_origin(annotation) is not ClassVar:
                fields[name] = Field(
                    vars(cls).get(name, REQUIRED),
                    converter_for(annotation),
                    scheduled=annotation in (Scheduled, Scheduled | None),
                )
                if name in vars(cls):
                    delattr(cls, name)
                if not keyword_only:
                    positional.append(name)
        if not positional or positional[0] not in self.fields:
            positional[:0] = [n for n in self.leading if n in fields and n not in positional]
        return Declaration(fields, tuple(positional))

    def signature(self, trailing: tuple[str, ...]) -> inspect.Signature:
        """The leading fields, then those named in `trailing`, then the rest by keyword."""
        positional = [n for n in dict.fromkeys(self.leading + trailing) if n in self.fields]
        kinds = dict.fromkeys(positional, inspect.Parameter.POSITIONAL_OR_KEYWORD) | {
            name: inspect.Parameter.KEYWORD_ONLY for name in self.fields if name not in positional
        }
        return inspect.Signature(
            [
                inspect.Parameter(n, kind, default=self.fields[n].default)
                for n, kind in kinds.items()
            ]
        )

    def reject_unknown(self, owner: str, arguments: Mapping[str, Any]) -> None:
        for name, value in arguments.items():
            if name not in self.fields:
                nearest = _RENAMED.get(name) or "".join(
                    f"`{match}`" for match in difflib.get_close_matches(name, self.fields, n=1)
                )
                raise ValueError(
                    f"{owner} has no argument `{name}`. Received: {name}={value!r}"
                    + (f". Use {nearest}." if nearest else "")
                )


_RENAMED = {
    "lr": "`learning_rate`",
    "decay": "`keras.optimizers.schedules.InverseTimeDecay` as the `learning_rate`",
}


def serialize(value: Any) -> Any:
    if backend.is_variable(value):
        return float(value.numpy())
    if isinstance(value, tuple | list):
        return [serialize(item) for item in value]
    return keras.saving.serialize_keras_object(value)


def deserialize(value: Any, custom_objects: dict[str, Any] | None) -> Any:
    if isinstance(value, list):
        return [deserialize(item, custom_objects) for item in value]
    if isinstance(value, dict) and "class_name" in value:
        return keras.saving.deserialize_keras_object(value, custom_objects=custom_objects)
    return value
