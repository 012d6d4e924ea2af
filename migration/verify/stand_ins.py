"""Compare what the recorder replays or switches off, and so what no later number can show."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .recorder.entries import paired, sketch
from .rounding import Recording
from .verdict import Difference, sides

Sketch = dict[str, Any]
_STANDARD_ERRORS = 6
# Chance could explain anything of a few values, so it is allowed to explain only this much.
_FEWEST, _LARGEST_CHANCE = 8, 0.25
_QUEUE_TOLERANCE = 0.01  # Image decoders differ by a little in each release.
# The standard deviation of a normal that is cut off at two. Keras 2.2.1 and TensorFlow 1.9
# began to divide by it in their variance-scaling initializers.
_TRUNCATION = 0.87962566


def _are_aligned(old: Sketch, new: Sketch) -> bool:
    """Tell whether two samples are of the same draws, so that chance explains no difference."""
    samples = [old["sample"], new["sample"]]
    is_varied = len(samples[0]) > 5 and all(np.ptp(sample) > 0 for sample in samples)
    return is_varied and np.corrcoef(samples)[0, 1] > 0.999


def _have_one_mean(old: Sketch, new: Sketch, floor: float) -> bool:
    error = math.sqrt(sum(each["deviation"] ** 2 / each["size"] for each in (old, new)))
    return abs(old["mean"] - new["mean"]) <= _STANDARD_ERRORS * error + floor


def _have_one_deviation(old: Sketch, new: Sketch) -> bool:
    low, high = sorted(each["deviation"] for each in (old, new))
    allowed = min(_STANDARD_ERRORS / math.sqrt(old["size"]), _LARGEST_CHANCE)
    return old["size"] >= _FEWEST and high <= low * math.exp(allowed)


def _described(each: Sketch) -> str:
    return f"a mean of {each['mean']:.4g} and a deviation of {each['deviation']:.4g}"


def _by_file(recording: Recording, kind: str) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    for site in recording["sites"]:
        if site["kind"] == kind:
            found.setdefault(site["place"].partition(":")[0], []).append(site)
    return found


def _text(site: dict[str, Any]) -> str:
    return site["place"].partition(" ")[2]


def _one_without_twin(sites: list[dict[str, Any]], others: list[dict[str, Any]]) -> str:
    texts = set(map(_text, others))
    return next((site for site in sites if _text(site) not in texts), sites[0])["place"]


class StandIns:
    def __init__(self, old: Recording, new: Recording) -> None:
        self._old, self._new = old, new
        self.notes: list[str] = []
        self.starts_otherwise = False

    def of_starting_weights(self) -> Iterator[Difference]:
        rescaled, redrawn = [], []
        for was, now in paired(*(each["updates"][0]["before"] for each in (self._old, self._new)))[
            0
        ]:
            old, new = was.get("own"), now.get("own")
            if not (old and new and now["trained"]):
                continue
            if np.allclose(old["sample"], new["sample"], 1e-3, 1e-7, equal_nan=True):
                continue
            self.starts_otherwise = True
            if np.allclose(old["sample"], np.multiply(new["sample"], _TRUNCATION), 1e-3, 1e-7):
                rescaled.append(now["name"])
            elif (
                not _are_aligned(old, new)
                and _have_one_mean(old, new, 0)
                and _have_one_deviation(old, new)
            ):
                redrawn.append(now["name"])
            else:
                what = f"{now['name']} starts with {_described(new)}, and had {_described(old)}"
                yield Difference(
                    ("in the starting weights", what, *sides(now["place"], was["place"]))
                )
        for names, words in (
            (rescaled, "starts 14% larger, since Keras and TensorFlow corrected its initializer"),
            (redrawn, "is drawn in another way, with the same mean and deviation"),
        ):
            self.notes += [f"{name} ({len(names)} in all) {words}." for name in names[:1]]

    def of_queues(self) -> Iterator[Difference]:
        for was, now in zip(self._old["queued"], self._new["queued"], strict=False):
            count = min(len(was["rows"]), len(now["rows"]))
            olds, news = (np.reshape(each["rows"][:count], (-1, 2)) for each in (was, now))
            floor = _QUEUE_TOLERANCE * olds[:, 1].mean() if count else 0
            if np.allclose(olds, news, 0, floor, equal_nan=True):
                continue
            for name, *columns in zip(("mean", "root mean square"), olds.T, news.T, strict=True):
                old, new = map(sketch, columns)
                is_off = _are_aligned(old, new) and not np.allclose(
                    columns[0], columns[1], 0, floor
                )
                if is_off or not _have_one_mean(old, new, floor):
                    what = f"its examples' {name} is {new['mean']:.4g}, and was {old['mean']:.4g}"
                    yield Difference(
                        ("in an input queue", what, *sides(now["place"], was["place"]))
                    )
            note = f"a queue's examples come in another order, with like statistics: {now['place']}"
            self.notes += [note] * (note not in self.notes)

    def of_shuffling(self) -> Iterator[Difference]:
        olds, news = (_by_file(each, "shuffle") for each in (self._old, self._new))
        for path in sorted(olds.keys() | news.keys()):
            was, now = olds.get(path, []), news.get(path, [])
            sizes = [Counter(site["detail"] for site in sites) for sites in (was, now)]
            if sizes[0] == sizes[1]:
                continue
            if len(was) == len(now):
                counts = [next(iter(one - other)) for one, other in (sizes, sizes[::-1])]
                place = next(site["place"] for site in now if site["detail"] == counts[1])
                what = f"the port shuffles {counts[1]} items, the original {counts[0]}"
            else:
                side, *both = ("original", was, now) if len(was) > len(now) else ("port", now, was)
                what, place = f"only the {side} shuffles", _one_without_twin(*both)
            yield Difference(("in shuffling", f"{what}: {place or 'in a library'}"))

    def of_order(self) -> Iterator[Difference]:
        changed = []
        for kind in ("set", "dictionary"):
            olds = _by_file(self._old, kind)
            for path, now in _by_file(self._new, kind).items():
                was = olds.get(path, [])
                if len(now) > len(was):
                    what = f"only the port depends on a {kind}'s order"
                    yield Difference(("in order", f"{what}: {_one_without_twin(now, was)}"))
                if kind == "dictionary" and self._old["python"] < [3]:
                    pairs = zip(was, now, strict=False)
                    changed += [
                        new["place"] for old, new in pairs if old["detail"] != new["detail"]
                    ]
        if changed:
            self.notes.append(
                "Python 2 ordered dictionaries otherwise at these lines, which were compared in "
                "sorted order. If one numbers words or classes, old checkpoints need the old "
                "numbers:" + "".join(f"\n  {place}" for place in changed)
            )
