"""Compare two recordings, and find the first tensor that differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .recorder.recordings import is_statistic, paired, paired_inputs

Entry = dict[str, Any]
Update = dict[str, list[Entry]]
# Rounding leaves this much of the largest gradient in one that should be zero.
_GRADIENT_FLOOR = 1e-5
# A unit that rounding switches on or off changes gradients by far more than the rounding itself.
_SPREADS, _LARGEST_EXCUSE = 3, 0.05
_LARGEST_DOUBT = 0.5  # up to this distance, a note says whether rounding moves them as far
_NEARLY_ZERO = 1e-6  # what rounding may leave in a statistic that was exactly zero
_MEAN_FLOOR = 1e-5  # and in a mean that should be zero, as a share of the standard deviation
_ROUNDING = 4 * float(np.finfo(np.float32).eps)
_ANYTHING = np.finfo(np.float64).max


class NothingComparedError(Exception):
    """The recordings allow no verdict. The message says why."""


@dataclass(frozen=True)
class Verdict:
    is_same: bool
    lines: tuple[str, ...]
    may_be_rounding: bool = False  # the losses agree, and the gradients nearly do
    may_be_chaotic: bool = False  # they are too far apart to excuse, yet alike


def _largest(values: Any) -> float:
    values = np.abs(np.asarray(values, np.float64))
    return float(values[np.isfinite(values)].max(initial=0))


def _errors(old: Any, new: Any) -> np.ndarray:
    """Return how far apart each pair of values is. Equal infinities and NaNs are not apart."""
    old, new = np.asarray(old, np.float64), np.asarray(new, np.float64)
    with np.errstate(invalid="ignore"):
        distance = np.nan_to_num(np.abs(old - new), nan=np.inf, posinf=np.inf)
    return np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0.0, distance)


def _difference(what: str, old: Entry, new: Entry, allowed: Any) -> list[str]:
    """Describe how two tensors differ; nothing if they agree."""
    before, now = old["value"], new["value"]
    if before.shape != now.shape:
        detail = f"its shape is {now.shape}, and was {before.shape}"
    elif (excess := _errors(before, now) - allowed).max(initial=0) > 0:
        worst = int(np.argmax(excess))
        detail = f"a value is {now.flat[worst]:.7g}, and was {before.flat[worst]:.7g}"
    else:
        return []
    places = {"port": new["place"], "original": old["place"]}
    return [f"{what}: {detail}", *(f"  {side}: {at}" for side, at in places.items() if at)]


class _Comparison:
    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._blurred: dict[str, np.ndarray] = {}  # where rounding decides a weight's gradient
        self._carried: dict[str, list[Any]] = {}  # the values that passed in the update before
        self.counts: dict[str, int] = defaultdict(int)
        self.has_judged_a_weight = False
        self.may_be_rounding = False
        self.doubted = 0.0  # the distance between gradients that are too far apart to excuse
        self.excused = 0.0  # the largest distance between gradients that is put down to rounding

    def _allowed(self, entry: Entry) -> float:
        return self._tolerance * _largest(entry["value"])

    def differences(
        self, old: Update, new: Update, nudged: list[Update], is_first: bool
    ) -> Iterator[list[str]]:
        """Yield a description for each tensor, in the order in which they were computed."""
        pairs, lost, gained = paired(old["before"], new["before"])
        for side, entries in (("original", lost), ("port", gained)):
            for entry in entries:
                if entry["trained"] and (side == "original" or _gradients(new, entry["name"])):
                    shape = entry["value"].shape
                    what = f"only the {side} trains {entry['name']}, of shape {shape}"
                    yield [what, f"  {side}: {entry['place']}"]
        for was, now in pairs:
            if is_first and now["trained"]:
                yield _difference(f"the start of {now['name']}", was, now, self._allowed(was))
        if len(old["losses"]) != len(new["losses"]):
            yield [f"the port has {len(new['losses'])} losses, the original {len(old['losses'])}"]
        for was, now in zip(old["losses"], new["losses"], strict=True):
            self.counts["losses"] += 1
            if found := _difference("the loss", was, now, self._allowed(was)):
                yield self._first_step(old, new) + found
        for found in filter(None, self._of_gradients(old, new, nudged, pairs)):
            yield self._first_step(old, new) + found
        yield from self._of_weights(old, new)

    def _first_step(self, old: Update, new: Update) -> list[str]:
        """Find the first result of a line of the port that the original never computed."""
        known = defaultdict(list)
        for step in old["steps"]:
            known[step["value"].size].append(step)
        for step in new["steps"] if known else ():
            if step["is_result"] and not any(
                _errors(other["value"], step["value"]).max(initial=0) <= self._allowed(other)
                for other in known[step["value"].size]
            ):
                what = f"{step['name']} is the first result that the original does not have"
                return [what, f"  port: {step['place']}"]
        return []

    def _of_gradients(
        self, old: Update, new: Update, nudged: list[Update], pairs: list[tuple[Entry, Entry]]
    ) -> Iterator[list[str]]:
        largest = max(_largest(entry["value"]) for entry in old["gradients"])
        floor = _GRADIENT_FLOOR * largest
        distance = _distance(old, new, pairs)
        for was, now in pairs:
            olds, news = _gradients(old, was["name"]), _gradients(new, now["name"])
            if len(olds) != len(news):
                side = "port" if len(news) > len(olds) else "original"
                yield [
                    f"only the {side} has a gradient for {now['name']}",
                    f"  port: {now['place']}",
                ]
            for index, (before, after) in enumerate(zip(olds, news, strict=True)):
                self.counts["gradients"] += 1
                allowed = self._allowed(before) + floor
                what = f"the gradient of {now['name']}"
                found = _difference(what, before, after, allowed)
                if found and distance < _LARGEST_EXCUSE:
                    spread = _spread(after, index, nudged)
                    if 0 < _largest(after["value"]) < _SPREADS * spread:
                        # It is rounding alone, as for a bias before a batch normalization,
                        # and old kernels left far more of that.
                        allowed = self._tolerance * largest
                    found = _difference(what, before, after, allowed + _SPREADS * spread)
                    self.may_be_rounding, self.excused = bool(found), max(self.excused, distance)
                elif found and distance < _LARGEST_DOUBT:
                    self.doubted = distance
                yield found
                # Adam and its kin scale each value's step to one size, rounding errors included.
                error = _errors(before["value"], after["value"])
                is_blurred = error > 0.1 * self._tolerance * np.abs(before["value"])
                self._blurred[was["name"]] = is_blurred | self._blurred.get(was["name"], False)

    def _of_weights(self, old: Update, new: Update) -> Iterator[list[str]]:
        starts = {entry["name"]: entry["value"] for entry in old["before"]}
        if bool(old["steps"]) != bool(new["steps"]):
            old, new = (each if each["steps"] else _read_as_a_graph(each) for each in (old, new))
            starts = {name: start for name, start in starts.items() if not is_statistic(name)}
        pairs = paired(old["after"], new["after"])[0]
        at_once = _moved_by_the_update(old, new, pairs)
        variances = {
            entry["name"].replace("moving_variance", "moving_mean"): _largest(entry["value"])
            for entry in old["after"]
            if "moving_variance" in entry["name"]
        }
        for last in sorted(pairs, key=lambda pair: not pair[1]["trained"]):
            was, now = at_once.get(last[0]["name"], last)
            self.counts["weights"] += 1
            value = was["value"]
            change = _largest(value - starts.get(was["name"], 0))
            allowed = self._tolerance * change + _ROUNDING * np.nan_to_num(np.abs(value))
            if not was["trained"]:
                allowed = allowed if value.any() else _NEARLY_ZERO
                allowed = allowed + _MEAN_FLOOR * np.sqrt(variances.get(was["name"], 0))
                allowed = allowed + _errors(*self._carried.get(was["name"], [0, 0]))
                self._carried[was["name"]] = [entry["value"] for entry in last]
            for name, is_blurred in self._blurred.items():
                # An optimizer's slots are named after their weight.
                if f"/{name}/" in f"/{was['name']}/" and is_blurred.shape == value.shape:
                    allowed = np.where(is_blurred, _ANYTHING, allowed)
            self.has_judged_a_weight |= was["trained"] and bool(np.any(allowed < _ANYTHING))
            yield _difference(f"{now['name']} after the update", was, now, allowed)


def _moved_by_the_update(
    old: Update, new: Update, pairs: list[tuple[Entry, Entry]]
) -> dict[str, tuple[Entry, Entry]]:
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


def _distance(old: Update, new: Update, pairs: list[tuple[Entry, Entry]]) -> float:
    """Return the distance between two updates' whole gradients, relative to the original's."""
    apart = size = np.float64(0)
    for was, now in pairs:
        olds, news = _gradients(old, was["name"]), _gradients(new, now["name"])
        for before, after in zip(olds, news, strict=False):
            apart += np.square(_errors(before["value"], after["value"])).sum()
            size += np.square(before["value"], dtype=np.float64).sum()
    return float(np.sqrt(apart / size)) if size else np.inf


def _spread(gradient: Entry, index: int, nudged: list[Update]) -> float:
    """Return how far one of the port's gradients moves when its weights are nudged."""
    others = (_gradients(update, gradient["name"])[index : index + 1] for update in nudged)
    moves = (_errors(gradient["value"], other["value"]) for found in others for other in found)
    return max(map(_largest, moves), default=0)


def _doubt(distance: float, new: Update, nudged: list[Update]) -> list[str]:
    """Say so if the port's gradients are nearly as far from its own as from the original's."""
    own = [(entry, entry) for entry in new["before"]]
    moved = max((_distance(new, other, own) for other in nudged), default=0)
    if not 0 < distance < _SPREADS * moved:
        return []
    return [
        f"Note: this may be rounding. The losses agree and the whole gradient differs by "
        f"{distance:.0%}, but the port's own moves by {moved:.0%} when its weights change by "
        "0.01%. Verify a shallower model, or one that starts from trained weights."
    ]


def other_input(old: dict[str, Any], new: dict[str, Any], tolerance: float) -> list[str]:
    """Describe the first value that the port's graph was fed otherwise, if there is one."""
    for number, updates in enumerate(zip(old["updates"], new["updates"], strict=False), 1):
        for was, now in paired_inputs(*(update.get("inputs", ()) for update in updates)):
            allowed = tolerance * _largest(was["value"]) * (was["value"].dtype.kind == "f")
            if found := _difference(f"the input {now['name']}", was, now, allowed):
                return [f"Fed otherwise in update {number}:", *found]
    return []


def compare(
    old: dict[str, Any],
    new: dict[str, Any],
    tolerance: float,
    nudged: Sequence[dict[str, Any]] = (),
) -> Verdict:
    """``nudged`` holds recordings of the port from weights that differ only as by rounding."""
    for side, recording in (("original", old), ("port", new)):
        if not recording["updates"]:
            cause = recording["error"] or "it ended without taking the gradient of a variable"
            raise NothingComparedError(f"the {side} made no update: {cause}")
    if not all(np.isfinite(loss["value"]).all() for loss in old["updates"][0]["losses"]):
        raise NothingComparedError("the original's first loss is not finite")
    notes = []
    if names := new["replaced"]:
        notes.append(
            f"Note: {names[0]} ({len(names)} in all) would have started from other values, and "
            "was given the original's; compare the initializers."
        )
    if batches := [each for each in old["updates"][0].get("batches", ()) if each["is_queued"]]:
        notes.append(
            "Note: the port is given the original's batches from an input queue, so the code that "
            f"fills the queue is not compared: {batches[0]['place']}"
        )
    comparison = _Comparison(tolerance)
    for number, updates in enumerate(zip(old["updates"], new["updates"], strict=False), 1):
        others = [update for each in nudged for update in each["updates"][number - 1 : number]]
        if found := next(filter(None, comparison.differences(*updates, others, number == 1)), None):
            doubt = _doubt(comparison.doubted, updates[1], others)
            lines = (*notes, f"Different in update {number}:", *found, *doubt)
            return Verdict(False, lines, comparison.may_be_rounding, bool(comparison.doubted))
    done, wanted = len(new["updates"]), len(old["updates"])
    if done < wanted or (new["error"] and not old["error"]):
        ending = f"The port stopped after {done} of {wanted} updates: {new['error'] or 'it ended'}"
        return Verdict(False, (*notes, ending))
    if not comparison.has_judged_a_weight:
        raise NothingComparedError(
            "the losses and gradients agree, but no weight could be compared after an update. "
            "Either none was updated, or every gradient differs enough to change its step"
        )
    if old["error"]:
        notes.append(f"Note: the original stopped after {wanted} updates: {old['error']}")
    if comparison.excused:
        notes.append(
            f"Note: some gradients exceed the tolerance (all together differ by "
            f"{comparison.excused:.1g}), but the port's own move as much when its weights are "
            "rounded otherwise. Weights whose gradients differ were not compared."
        )
    counts = ", ".join(f"{count} {kind}" for kind, count in comparison.counts.items())
    same = f"The same, to a relative tolerance of {tolerance:g}: {wanted} updates, {counts}."
    return Verdict(True, (*notes, same))
