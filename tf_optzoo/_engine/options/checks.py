"""Checks of arguments, and the annotated types that carry them."""

import inspect
import math
import typing
from collections.abc import Callable, Mapping, ValuesView
from dataclasses import dataclass
from typing import Annotated, Any, Literal, SupportsFloat, TypeAlias

import keras
import numpy as np
from keras import ops

from ..backends.active import is_variable

Converter: TypeAlias = Callable[[str, Any], Any]
# A number, a variable, a Keras schedule, or a callable with no arguments.
NumberOrSchedule: TypeAlias = SupportsFloat | Callable[..., Any]


def invalid(name: str, expected: str, value: Any) -> ValueError:
    """Return the error for a bad argument, in the words that all optimizers use.

    Args:
        name: The argument's name.
        expected: What it must be.
        value: What it was.

    Example:
        >>> tf_optzoo.hyperparameters.invalid("beta", "below 1", 2)
        ValueError('`beta` must be below 1. Received: beta=2')
    """
    return ValueError(f"`{name}` must be {expected}. Received: {name}={shown(value)}")


def shown(value: Any) -> str:
    """`repr` for a message. It names variables and arrays, and never prints their values."""
    if is_variable(value):
        return f"<variable {getattr(value, 'path', None) or value.name!r} {tuple(value.shape)}>"
    if isinstance(value, np.ndarray) or ops.is_tensor(value):
        if value.shape != ():
            return f"<array of shape {value.shape}>"
    elif isinstance(value, Mapping):
        return f"{{{_listed([f'{shown(k)}: {shown(x)}' for k, x in value.items()])}}}"
    elif isinstance(value, tuple):
        return f"({_listed(list(map(shown, value)))}{',' * (len(value) == 1)})"
    elif isinstance(value, list | set | frozenset | ValuesView):
        return f"[{_listed(list(map(shown, value)))}]"
    return repr(value)


def _listed(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


@dataclass(frozen=True)
class Number:
    """The check of a constant number, for an annotation.

    Args:
        expected: What the number must be, for the error message.
        accepts: Whether a number is acceptable.
        kind: The type to convert to, `float` or `int`. Defaults to `float`.

    Example:
        >>> tf_optzoo.hyperparameters.Number("an even number", lambda x: x % 2 == 0, int)("n", 4.0)
        4
    """

    expected: str
    accepts: Callable[[float], bool]
    kind: type = float

    def __call__(self, name: str, value: Any) -> Any:
        if varies(value):
            raise invalid(name, f"{self.expected}, and a constant", value)
        scalar = np.asarray(ops.convert_to_numpy(value) if ops.is_tensor(value) else value)
        if scalar.ndim or scalar.dtype.kind not in "iuf":
            raise invalid(name, self.expected, value)
        real = float(scalar)
        if math.isnan(real) or not self.accepts(real) or (self.kind is int and real % 1):
            raise invalid(name, self.expected, value)
        return self.kind(real)


@dataclass(frozen=True)
class OrSchedule:
    """Extends a `Number` check to schedules, variables and callables with no arguments.

    A hyperparameter with such a check can change during training. A formula reads it from `step`.

    Args:
        number: The check of a plain number. What a schedule or a variable gives is not checked.

    Example:
        >>> from typing import Annotated
        >>> from tf_optzoo.hyperparameters import Number, NumberOrSchedule, OrSchedule
        >>> Large = Annotated[NumberOrSchedule, OrSchedule(Number("above 1", lambda x: x > 1))]
    """

    number: Number

    def __call__(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return keras.optimizers.schedules.deserialize(dict(value))
        if not varies(value):
            return self.number(name, value)
        if is_variable(value) and tuple(value.shape) not in ((), (1,)):
            raise invalid(name, "a variable that holds one number", value)
        if not (is_variable(value) or _is_schedule(value) or _takes_no_arguments(value)):
            raise invalid(name, "a Keras 3 schedule, or a callable with no arguments", value)
        return value


@dataclass(frozen=True)
class OrNone:
    convert: Converter

    def __call__(self, name: str, value: Any) -> Any:
        return None if value is None else self.convert(name, value)


def varies(value: Any) -> bool:
    return is_variable(value) or callable(value)


def _is_schedule(value: Any) -> bool:
    return isinstance(value, keras.optimizers.schedules.LearningRateSchedule)


def _takes_no_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    except ValueError:  # A built-in function need not have a signature.
        pass
    return True


def current_value(value: Any, iterations: Any) -> Any:
    """Return the value of a hyperparameter that may be a schedule.

    Args:
        value: A number, a variable, a Keras schedule, or a callable with no arguments.
        iterations: The number of updates made so far.

    Example:
        >>> schedule = keras.optimizers.schedules.PolynomialDecay(1.0, 4, 0.0)
        >>> float(tf_optzoo.hyperparameters.current_value(schedule, 1))
        0.75
    """
    if _is_schedule(value):
        return value(iterations)
    return value() if callable(value) else value


def is_on(value: Any) -> bool:
    """Whether a hyperparameter is, or may become, other than zero and `None`.

    Args:
        value: The optimizer's attribute.

    Example:
        >>> tf_optzoo.hyperparameters.is_on(keras.Variable(0.0))
        True
    """
    return varies(value) or bool(value)


def check_order(owner: Any, low: str, high: str) -> None:
    """Raise `ValueError` if two hyperparameters are numbers and the lower one is the greater.

    Args:
        owner: The optimizer or clipper that has both as attributes.
        low: The name of the lower one.
        high: The name of the higher one.

    Example:
        >>> tf_optzoo.hyperparameters.check_order(tf_optzoo.ProjectedGD(), "lower", "upper")
    """
    least, most = getattr(owner, low), getattr(owner, high)
    if isinstance(least, float) and isinstance(most, float) and most < least:
        raise invalid(high, f"at least {low}={least}", most)


def choice(*options: Any) -> Converter:
    def convert(name: str, value: Any) -> Any:
        if value not in options:
            raise invalid(name, "one of " + ", ".join(map(repr, options)), value)
        return options[options.index(value)]

    return convert


def sequence_of(kind: type) -> Converter:
    def convert(name: str, value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        if not all(isinstance(item, kind) for item in items):
            raise invalid(name, f"a list of `{kind.__name__}` objects", value)
        return tuple(items)

    return convert


real = Number("a number", lambda x: True)
non_negative = Number("a finite number, at least 0", lambda x: 0 <= x < math.inf)
positive = Number("a finite number above 0", lambda x: 0 < x < math.inf)
fraction = Number("a number in [0, 1)", lambda x: 0 <= x < 1)
unit_interval = Number("a number in [0, 1]", lambda x: 0 <= x <= 1)
count = Number("a whole number, at least 0", lambda x: x >= 0, int)
period = Number("a whole number, at least 1", lambda x: x >= 1, int)
scheduled = OrSchedule(non_negative)

Fraction: TypeAlias = Annotated[float, fraction]
UnitInterval: TypeAlias = Annotated[float, unit_interval]
NonNegative: TypeAlias = Annotated[float, non_negative]
Positive: TypeAlias = Annotated[float, positive]
Count: TypeAlias = Annotated[int, count]
Period: TypeAlias = Annotated[int, period]
Scheduled: TypeAlias = Annotated[NumberOrSchedule, scheduled]
ScheduledFraction: TypeAlias = Annotated[NumberOrSchedule, OrSchedule(fraction)]
ScheduledUnitInterval: TypeAlias = Annotated[NumberOrSchedule, OrSchedule(unit_interval)]
ScheduledPositive: TypeAlias = Annotated[NumberOrSchedule, OrSchedule(positive)]
ScheduledReal: TypeAlias = Annotated[NumberOrSchedule, OrSchedule(real)]


def converter_for(annotation: Any) -> Converter:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return arguments[1]
    if origin is Literal:
        return choice(*arguments)
    if len(arguments) == 2 and arguments[1] is type(None):
        return OrNone(converter_for(arguments[0]))
    if annotation is bool:
        return choice(False, True)
    return real if annotation is float else lambda name, value: value


def is_scheduled(convert: Converter) -> bool:
    return isinstance(convert.convert if isinstance(convert, OrNone) else convert, OrSchedule)


def is_continuous(convert: Converter) -> bool:
    if isinstance(convert, OrNone):
        return is_continuous(convert.convert)
    return is_scheduled(convert) or (isinstance(convert, Number) and convert.kind is float)


def serialize(value: Any) -> Any:
    if is_variable(value):
        return np.asarray(value.numpy()).item()
    if isinstance(value, tuple | list):
        return [serialize(item) for item in value]
    return keras.saving.serialize_keras_object(value)


def deserialize(value: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    if isinstance(value, list):
        return [deserialize(item, custom_objects) for item in value]
    if isinstance(value, dict) and "class_name" in value:
        return keras.saving.deserialize_keras_object(value, custom_objects=custom_objects)
    return value
