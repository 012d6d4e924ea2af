"""Compare the losses, gradients and weights of the updates that were recorded in full."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .recorder.entries import is_statistic, paired, paired_inputs
from .rounding import (
    EPSILON,
    SPREADS,
    Entry,
    Gauge,
    Recording,
    Spreads,
    distance_of,
    errors,
    largest,
)
from .verdict import Difference, sides

Update = dict[str, list[Entry]]
Pairs = list[tuple[Entry, Entry]]
# Rounding leaves this much of the largest gradient in one that should be zero.
_GRADIENT_FLOOR = 1e-5
_NEARLY_ZERO = 1e-6  # what rounding may leave in a statistic that was exactly zero
_MEAN_FLOOR = 1e-5  # and in a mean that should be zero, as a share of the standard deviation
_ANYTHING = np.finfo(np.float64).max


class FirstUpdates:
    def __init__(self, gauge: Gauge) -> None:
        self._gauge, self._tolerance, self._number = gauge, gauge.tolerance, 0
        self._blurred: dict[str, np.ndarray] = {}  # where rounding decides a weight's gradient
        self._carried: dict[str, list[Any]] = {}  # the values that passed in the update before
        self.counts: dict[str, int] = defaultdict(int)
        self.has_judged_a_weight = False

    def differences(self, old: Recording, new: Recording) -> Iterator[Difference]:
        """Yield what differs, in the order in which it was computed."""
        for self._number, updates in enumerate(zip(old["updates"], new["updates"], strict=False)):
            for found in filter(None, self._of_update(*updates)):
                yield replace(found, lines=(f"in update {self._number + 1}", *found.lines))

    def _allowed(self, entry: Entry) -> float:
        return self._tolerance * largest(entry["value"])

    def _spread(self, kind: str, was: Entry, now: Entry) -> float:
        return self._gauge.spreads.of(*((self._number, kind, e["name"]) for e in (was, now)))

    def _of_update(self, old: Update, new: Update) -> Iterator[Difference | None]:
        pairs, lost, gained = paired(old["before"], new["before"])
        for side, entries in (("original", lost), ("port", gained)):
            for entry in entries:
                if entry["trained"] and (side == "original" or _gradients(new, entry["name"])):
                    shape = entry["value"].shape
                    what = f"only the {side} trains {entry['name']}, of shape {shape}"
                    yield Difference((what, f"  {side}: {entry['place']}"))
        for was, now in pairs:
            if not self._number and now["trained"]:
                what = f"the start of {now['name']}"
                yield self._gauge.of_tensors(what, was, now, self._allowed(was))
        if len(old["losses"]) != len(new["losses"]):
            counts = f"the port has {len(new['losses'])} losses, the original {len(old['losses'])}"
            yield Difference((counts,))
        for found in filter(None, self._of_losses_and_gradients(old, new, pairs)):
            yield replace(found, lines=(*self._first_step(old, new), *found.lines))
        yield from self._of_weights(old, new)

    def _first_step(self, old: Update, new: Update) -> list[str]:
        """Find the first result of a line of the port that the original never computed."""
        known = defaultdict(list)
        for step in old["steps"]:
            known[step["value"].size].append(step)
        for step in new["steps"] if known else ():
            if step["is_result"] and not any(
                errors(other["value"], step["value"]).max(initial=0) <= self._allowed(other)
                for other in known[step["value"].size]
            ):
                what = f"{step['name']} is the first result that the original does not have"
                return [what, f"  port: {step['place']}"]
        return []

    def _of_losses_and_gradients(
        self, old: Update, new: Update, pairs: Pairs
    ) -> Iterator[Difference | None]:
        for was, now in zip(old["losses"], new["losses"], strict=True):
            self.counts["losses"] += 1
            spread = self._spread("losses", was, now)
            yield self._gauge.of_tensors("the loss", was, now, self._allowed(was), spread)
        top, distance = (
            max(largest(e["value"]) for e in old["gradients"]),
            _distance(old, new, pairs),
        )
        # Rounding may break a tie anywhere, and then moves other gradients in each run.
        is_as_unsteady = distance <= SPREADS * self._gauge.spreads.of((self._number, "whole"))
        for was, now in pairs:
            olds, news = _gradients(old, was["name"]), _gradients(new, now["name"])
            if len(olds) != len(news):
                side = "port" if len(news) > len(olds) else "original"
                what = f"only the {side} has a gradient for {now['name']}"
                yield Difference((what, *sides(now["place"], "")))
            for before, after in zip(olds, news, strict=True):
                self.counts["gradients"] += 1
                allowed = self._allowed(before) + _GRADIENT_FLOOR * top
                spread = self._spread("gradients", before, after)
                if largest(before["value"]) < SPREADS * spread:
                    # It is rounding alone, as for a bias before a batch normalization,
                    # and each release's kernels leave another amount of that.
                    allowed = self._tolerance * top
                what = f"the gradient of {now['name']}"
                found = self._gauge.of_tensors(what, before, after, allowed, spread, distance)
                yield replace(found, is_doubtful=True) if found and is_as_unsteady else found
                # Adam and its kin scale each value's step to one size, rounding errors included.
                error = errors(before["value"], after["value"])
                is_blurred = error > 0.1 * self._tolerance * np.abs(before["value"])
                self._blurred[was["name"]] = is_blurred | self._blurred.get(was["name"], False)

    def _of_weights(self, old: Update, new: Update) -> Iterator[Difference | None]:
        starts = {entry["name"]: entry["value"] for entry in old["before"]}
        if bool(old["steps"]) != bool(new["steps"]):
            old, new = (each if each["steps"] else _read_as_a_graph(each) for each in (old, new))
            starts = {name: start for name, start in starts.items() if not is_statistic(name)}
        pairs = paired(old["after"], new["after"])[0]
        at_once = _moved_by_the_update(old, new, pairs)
        variances = {
            entry["name"].replace("moving_variance", "moving_mean"): largest(entry["value"])
            for entry in old["after"]
            if "moving_variance" in entry["name"]
        }
        for last in sorted(pairs, key=lambda pair: not pair[1]["trained"]):
            was, now = at_once.get(last[0]["name"], last)
            self.counts["weights"] += 1
            value = was["value"]
            change = largest(value - starts.get(was["name"], 0))
            allowed = self._tolerance * change + 4 * EPSILON * np.nan_to_num(np.abs(value))
            if not was["trained"]:
                allowed = allowed if value.any() else _NEARLY_ZERO
                allowed = allowed + _MEAN_FLOOR * np.sqrt(variances.get(was["name"], 0))
                allowed = allowed + errors(*self._carried.get(was["name"], [0, 0]))
                self._carried[was["name"]] = [entry["value"] for entry in last]
            for name, is_blurred in self._blurred.items():
                # An optimizer's slots are named after their weight.
                if f"/{name}/" in f"/{was['name']}/" and is_blurred.shape == value.shape:
                    allowed = np.where(is_blurred, _ANYTHING, allowed)
            self.has_judged_a_weight |= was["trained"] and bool(np.any(allowed < _ANYTHING))
            apart = np.where(allowed < _ANYTHING, errors(value, now["value"]), 0)
            size = float(apart.max(initial=0)) / max(change, 1e-30)
            what, spread = f"{now['name']} after the update", self._spread("after", was, now)
            yield self._gauge.of_tensors(what, was, now, allowed, spread, size)


def _moved_by_the_update(old: Update, new: Update, pairs: Pairs) -> dict[str, tuple[Entry, Entry]]:
    """Pair the statistics as an update left them, before later runs moved them by other weights."""
    starts = {entry["name"]: entry["value"] for entry in old["before"]}
    # They keep their partners: only the trained weights show whether layers were renumbered.
    olds, news = ({entry["name"]: entry for entry in u.get("at_once", [])} for u in (old, new))
    early = ((olds.get(was["name"]), news.get(now["name"])) for was, now in pairs)
    return {
        was["name"]: (was, now)
        for was, now in early
        if was and now and not np.array_equal(was["value"], starts.get(was["name"], []))
    }


def _read_as_a_graph(update: Update) -> Update:
    """Eager code is read at its gradients, when the forward pass has moved the statistics."""
    early = {entry["name"]: entry for entry in update["before"] if is_statistic(entry["name"])}
    return update | {"after": [early.get(entry["name"], entry) for entry in update["after"]]}


def _gradients(update: Update, name: str) -> list[Entry]:
    return [entry for entry in update["gradients"] if entry["name"] == name]


def _distance(old: Update, new: Update, pairs: Pairs) -> float:
    """Return the distance between two updates' whole gradients, relative to the original's."""
    return distance_of(
        pair
        for was, now in pairs
        for pair in zip(_gradients(old, was["name"]), _gradients(new, now["name"]), strict=False)
    )


def other_input(old: Recording, new: Recording, tolerance: float) -> list[str]:
    """Describe the first value that the port's graph was fed otherwise, if there is one."""
    gauge = Gauge(tolerance, Spreads())
    for number, updates in enumerate(zip(old["updates"], new["updates"], strict=False), 1):
        for was, now in paired_inputs(*(update.get("inputs", ()) for update in updates)):
            allowed = tolerance * largest(was["value"]) * (was["value"].dtype.kind == "f")
            if found := gauge.of_tensors(f"the input {now['name']}", was, now, allowed):
                return [f"Fed otherwise in update {number}:", *found.lines]
    return []
