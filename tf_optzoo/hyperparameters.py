"""Types for declaring the hyperparameters of your own optimizer. Each checks its value.

A `Scheduled` type also takes a Keras schedule, a variable or a callable, and can be assigned during
training. Read it from `step`. The others are constants, which a formula reads from `self`.

| range | constant | may change |
|---|---|---|
| any number | `float` | `ScheduledReal` |
| at least 0 | `NonNegative` | `Scheduled` |
| above 0 | `Positive` | `ScheduledPositive` |
| [0, 1) | `Fraction` | `ScheduledFraction` |
| [0, 1] | `UnitInterval` | `ScheduledUnitInterval` |
| a whole number from 0, or from 1 | `Count`, `Period` | |

`Selection` takes what a `Group`'s `match` does. `bool`, `Literal[...]` and `X | None` are checked
too. `Number` and `OrSchedule` make further types. `SharedArguments` is for type checkers, as the
`**kwargs` of an `__init__` of your own.
"""

from ._engine.classes.optimizer import SharedArguments
from ._engine.options.checks import (
    Count,
    Fraction,
    NonNegative,
    Number,
    NumberOrSchedule,
    OrSchedule,
    Period,
    Positive,
    Scheduled,
    ScheduledFraction,
    ScheduledPositive,
    ScheduledReal,
    ScheduledUnitInterval,
    UnitInterval,
    check_order,
    current_value,
    invalid,
    is_on,
)
from ._engine.options.selection import Selection

__all__ = [
    "Count",
    "Fraction",
    "NonNegative",
    "Number",
    "NumberOrSchedule",
    "OrSchedule",
    "Period",
    "Positive",
    "Scheduled",
    "ScheduledFraction",
    "ScheduledPositive",
    "ScheduledReal",
    "ScheduledUnitInterval",
    "Selection",
    "SharedArguments",
    "UnitInterval",
    "check_order",
    "current_value",
    "invalid",
    "is_on",
]
