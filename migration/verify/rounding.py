"""Measure how far rounding moves each number, and judge differences by that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .verdict import Difference, sides

Entry = dict[str, Any]
Recording = dict[str, Any]
# Of both signs, since either may push a unit away from the point where it switches.
# The larger ones stand for the rounding that piles up in deep frozen layers, which are not nudged.
NUDGES = (1e-5, -1e-5, 1e-4, -1e-4)
# A unit that rounding switches on or off changes gradients by far more than the rounding itself.
SPREADS, LARGEST_EXCUSE = 3, 0.05
EPSILON = float(np.finfo(np.float32).eps)


def largest(values: Any) -> float:
    values = np.abs(np.asarray(values, np.float64))
    return float(values[np.isfinite(values)].max(initial=0))


def errors(old: Any, new: Any) -> np.ndarray:
    """Return how far apart each pair of values is. Equal infinities and NaNs are not apart."""
    old, new = np.asarray(old, np.float64), np.asarray(new, np.float64)
    with np.errstate(invalid="ignore"):
        distance = np.nan_to_num(np.abs(old - new), nan=np.inf, posinf=np.inf)
    return np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0.0, distance)


def distance_of(pairs: Iterable[tuple[Entry, Entry]]) -> float:
    """Return the distance between two lists of tensors, relative to the first."""
    apart = size = np.float64(0)
    for old, new in (pair for pair in pairs if pair[0]["value"].shape == pair[1]["value"].shape):
        apart += np.square(errors(old["value"], new["value"])).sum()
        size += np.square(old["value"], dtype=np.float64).sum()
    return float(np.sqrt(apart / size)) if size else np.inf


def later_series(recording: Recording) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the later updates' losses and the lengths of their steps, each with its scale."""
    losses, matrices, vectors, weights = np.reshape(recording["later"], (-1, 4)).T
    # Adam turns the gradient of a bias before a normalization, which is rounding, into a step.
    steps = np.sqrt(np.where(matrices > 0, matrices, vectors))
    usual = np.median(np.abs(losses)) if len(losses) else 0
    return {
        "the loss": (losses, np.maximum(np.abs(losses), usual)),
        "the length of the step": (steps, steps + 100 * EPSILON * np.sqrt(weights)),
    }


def relative_errors(old: Any, new: Any, scale: Any) -> np.ndarray:
    return errors(old, new) / np.maximum(np.nan_to_num(scale, posinf=0), 1e-30)


def result_errors(old: list[float], new: list[float]) -> np.ndarray:
    """Compare two digests, each of which begins with its array's size."""
    if old[0] != new[0]:
        return np.array([np.inf])
    return relative_errors(old[1:], new[1:], largest(old[1:]))


def _moves(own: Recording, nudged: Recording) -> Iterator[tuple[Any, float]]:
    for number, (update, other) in enumerate(zip(own["updates"], nudged["updates"], strict=False)):
        yield (
            (number, "whole"),
            distance_of(zip(update["gradients"], other["gradients"], strict=False)),
        )
        for kind in ("losses", "gradients", "after"):
            for one, two in zip(update.get(kind, ()), other.get(kind, ()), strict=False):
                # A nudge flips some of Adam's steps, so it could excuse any trained weight.
                if one["value"].shape == two["value"].shape and not one.get("trained"):
                    yield (number, kind, one["name"]), largest(errors(one["value"], two["value"]))
    count = min(len(own["later"]), len(nudged["later"]))
    for (name, (values, scale)), (others, _) in zip(
        later_series(own).items(), later_series(nudged).values(), strict=True
    ):
        yield name, largest(relative_errors(values[:count], others[:count], scale[:count]))
    for one, two in zip(own["results"], nudged["results"], strict=False):
        for part in one["values"].keys() & two["values"].keys():
            moved = result_errors(one["values"][part], two["values"][part])
            yield (one["place"], part), float(moved.max())
    for kind in ("later", "results"):
        yield kind, abs(len(own[kind]) - len(nudged[kind]))


class Spreads:
    """How far each number of a recording moves in runs whose weights differ as by rounding.

    Only the original's can excuse a difference. The port's can show that one is real.
    """

    def __init__(self, is_of_original: bool = True) -> None:
        self.is_of_original, self.runs = is_of_original, 0
        self._moves: dict[Any, float] = defaultdict(float)

    def add(self, own: Recording, nudged: Recording) -> None:
        self.runs += 1
        for key, move in _moves(own, nudged):
            self._moves[key] = max(self._moves[key], move)

    def of(self, in_original: Any, in_port: Any = None) -> float:
        return self._moves[in_original if self.is_of_original or in_port is None else in_port]


class Gauge:
    """Decides whether a difference counts."""

    def __init__(self, tolerance: float, spreads: Spreads) -> None:
        self.tolerance, self.spreads = tolerance, spreads
        self.excused = 0.0  # the largest relative difference that was put down to rounding

    def judge(
        self, lines: tuple[str, ...], excess: float, spread: float, size: float
    ) -> Difference | None:
        if excess <= 0:
            return None
        is_within = excess <= SPREADS * spread
        if is_within and size < LARGEST_EXCUSE and self.spreads.is_of_original:
            self.excused = max(self.excused, size)
            return None
        return Difference(lines, size, is_within)

    def of_tensors(
        self,
        what: str,
        old: Entry,
        new: Entry,
        allowed: Any,
        spread: float = 0,
        size: float | None = None,
    ) -> Difference | None:
        before, now, places = old["value"], new["value"], sides(new["place"], old["place"])
        if before.shape != now.shape:
            return Difference(
                (f"{what}: its shape is {now.shape}, and was {before.shape}", *places)
            )
        if not before.size:
            return None
        apart = errors(before, now)
        worst = int(np.argmax(excess := apart - allowed))
        line = f"{what}: a value is {now.flat[worst]:.7g}, and was {before.flat[worst]:.7g}"
        if size is None:
            size = float(apart.flat[worst]) / max(largest(before), 1e-30)
        return self.judge((line, *places), float(excess.flat[worst]), spread, size)
