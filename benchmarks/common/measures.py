"""Time and memory, as rows of a table."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping

from benchmarks.common import resident
from benchmarks.common.updates import Update

TIME_COLUMNS = ("contender", "ms", "time over the first (quartiles)", "first step, s")
MEMORY_COLUMNS = ("contender", "peak MB, first step", "peak MB, later")


def _timed(call: Update) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def times(makers: Mapping[str, Callable[[], Update]], rounds: int) -> Iterator[list[str]]:
    updates, first = {}, {}
    for name, make in makers.items():
        updates[name] = make()
        first[name] = _timed(updates[name])
    samples: dict[str, list[float]] = {name: [] for name in updates}
    for _, (name, call) in itertools.product(range(rounds), updates.items()):
        call()  # The last contender's threads may still be spinning.
        samples[name].append(_timed(call))
    baseline = next(iter(samples.values()))
    for name, own in samples.items():
        ratios = [seconds / base for seconds, base in zip(own, baseline, strict=True)]
        low, ratio, high = statistics.quantiles(ratios, n=4)
        median = f"{statistics.median(own) * 1e3:.2f}"
        yield [name, median, f"{ratio:.2f} ({low:.2f}–{high:.2f})", f"{first[name]:.1f}"]


def memory(name: str, make: Callable[[], Update]) -> list[str]:
    resident.restart_peak()
    before = resident.now()
    update, peaks = make(), []
    for steps in (1, 3):
        for _ in range(steps):
            update()
        peaks.append(f"{resident.peak() - before:.0f}")
        resident.restart_peak()
    return [name, *peaks]
