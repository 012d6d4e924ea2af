"""The line search of `lbfgs`, for a step that meets the strong Wolfe conditions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 40


@dataclass(frozen=True)
class Trial:
    """The loss and its slope after a step along the line, with whatever the caller keeps of it."""

    step: float
    loss: float
    slope: float
    point: Any = None

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.loss) and math.isfinite(self.slope)


def strong_wolfe(
    evaluate: Callable[[float], Trial], start: Trial, step: float, resolution: float
) -> Trial:
    """Return a trial that lowers the loss enough, and where the slope has flattened.

    If there is none to be found, return the lowest trial that lowers the loss enough, or `start`.

    Args:
        evaluate: Gives the trial at a step.
        start: The trial at step 0. Its slope is negative.
        step: The first step to try.
        resolution: The smallest change of the loss that rounding lets one see.
    """
    best = start
    bound: Trial | None = None  # Once there is one, a minimum lies between it and `best`.
    for _ in range(_MOST_TRIALS):
        trial, previous = evaluate(step), best
        if bound and (trial.loss, trial.slope) == (best.loss, best.slope):
            break  # The steps are too close for the variables' type to tell apart.
        enough = trial.loss <= start.loss + _DECREASE * step * start.slope
        if not (trial.is_finite and enough and trial.loss < best.loss):
            bound = trial
        elif abs(trial.slope) <= -_CURVATURE * start.slope:
            return trial
        else:
            if trial.slope * (trial.step - best.step) >= 0:
                bound = best
            best = trial
        if bound is None:
            step = _beyond(previous, best)
        elif abs((bound.step - best.step) * start.slope) <= resolution:
            break
        else:
            step = _between(best, bound)
    return best


def _beyond(previous: Trial, last: Trial) -> float:
    stride, minimum = last.step - previous.step, _cubic_minimum(previous, last)
    farthest = last.step + 4 * stride
    return (
        min(max(minimum, last.step + 1.1 * stride), farthest) if minimum > last.step else farthest
    )


def _between(best: Trial, bound: Trial) -> float:
    width = bound.step - best.step
    if not bound.is_finite:
        # Back off fast until a step is finite. After that, close in on the edge.
        return best.step + width * (0.5 if best.step else 0.1)
    fraction = (_cubic_minimum(best, bound) - best.step) / width if width else math.nan
    # Away from both ends, so that the interval always shrinks.
    return best.step + width * (0.5 if math.isnan(fraction) else min(max(fraction, 0.1), 0.9))


def _cubic_minimum(a: Trial, b: Trial) -> float:
    """The step at the minimum of the cubic with both trials' losses and slopes, or NaN."""
    width = b.step - a.step
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
    discriminant = bend * bend - a.slope * b.slope
    if discriminant < 0:
        return math.nan
    root = math.copysign(math.sqrt(discriminant), width)
    denominator = b.slope - a.slope + 2 * root
    return b.step - width * (b.slope + root - bend) / denominator if denominator else math.nan
