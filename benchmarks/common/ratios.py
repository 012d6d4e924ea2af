"""The share of the baseline's steps or seconds that reaches its loss, with a 95% interval."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

SHARES = (0.2, 0.25, 0.3, 0.35, 0.42, 0.5, 0.6, 0.7, 0.85, 1.0)


class Ratio(NamedTuple):
    """An estimate, half the width of the interval of its logarithm, and the samples behind it."""

    value: float
    margin: float
    samples: tuple[float, ...] = ()

    @property
    def interval(self) -> tuple[float, float]:
        return self.value * math.exp(-self.margin), self.value * math.exp(self.margin)

    def times(self, other: "Ratio") -> "Ratio":
        """The product with an independent estimate."""
        return Ratio(self.value * other.value, math.hypot(self.margin, other.margin))

    def over(self, other: "Ratio") -> "Ratio":
        """The quotient by an estimate from the same seeds, in which their common noise cancels."""
        return geometric_mean(np.divide(self.samples, other.samples))

    def __str__(self) -> str:
        return "{:.2f} ({:.2f}–{:.2f})".format(self.value, *self.interval)


def geometric_mean(ratios: Sequence[float] | np.ndarray) -> Ratio:
    """Student's interval, on the logarithms."""
    logarithms = np.log(ratios)
    margin = stats.t.ppf(0.975, len(ratios) - 1) * stats.sem(logarithms)
    return Ratio(math.exp(logarithms.mean()), float(margin), tuple(ratios))


def steps_ratio(
    losses_after: Callable[[int], np.ndarray], targets: np.ndarray, steps: int, guess: float
) -> Ratio | str:
    """The share of `steps` at which the loss meets the target, or the bound that it lies beyond.

    Losses and targets are paired by seed. The two run lengths whose mean losses lie around the mean
    target give the slope of the loss against the logarithm of the steps. That slope turns each
    seed's distance from its own target into a ratio.
    """
    if not np.isfinite(targets).all():
        return "AdamW diverged"
    lengths = sorted({max(1, round(share * steps)) for share in SHARES})
    index = int(np.argmin([abs(length - guess * steps) for length in lengths]))
    gaps: dict[int, np.ndarray] = {}
    while index not in gaps:
        if index < 0:
            return f"below {lengths[0] / steps:.2f}"
        if index == len(lengths):
            return "not reached"
        gaps[index] = losses_after(lengths[index]) - targets
        last, index = index, index + (1 if gaps[index].mean() > 0 else -1)
    short, long = sorted((last, index))
    if not np.isfinite(gaps[short]).all():
        return f"at most {lengths[long] / steps:.2f}"
    fall, span = gaps[short].mean() - gaps[long].mean(), math.log(lengths[long] / lengths[short])
    way = gaps[short].mean() / fall
    distances = gaps[short] + way * (gaps[long] - gaps[short])
    return geometric_mean(lengths[short] / steps * np.exp(span * (way + distances / fall)))
