"""Types for declaring the hyperparameters of your own optimizer. Each checks its value.

`bool`, `float`, `Literal[...]` and `X | None` are checked too.
"""

from ._engine.hyperparameters import (
    Count,
    Fraction,
    NonNegative,
    Period,
    Positive,
    Scheduled,
    UnitInterval,
)

__all__ = ["Count", "Fraction", "NonNegative", "Period", "Positive", "Scheduled", "UnitInterval"]
