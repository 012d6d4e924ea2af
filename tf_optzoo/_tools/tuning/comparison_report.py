"""The results of `compare`: runs, their summary, and its table and picture."""

import math
import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Run:
    """One training run of `compare`. The lists have an item for each epoch before any divergence.

    Attributes:
        optimizer: The optimizer's name.
        rate: The learning rate, or its peak under a schedule.
        seed: The random seed.
        steps: The number of training steps so far.
        seconds: The time spent in training steps so far, without the first one, which compiles.
        values: The value of the metric.
        diverged: Whether a loss or the metric stopped being finite.
    """

    optimizer: str
    rate: float
    seed: int
    steps: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    diverged: bool = False


@dataclass(frozen=True)
class Row:
    """One optimizer's result at its best learning rate.

    That is the one with the best mean, among those at which the fewest seeds diverged.

    Attributes:
        best_rate: That learning rate, or `None` if every run diverged.
        mean: The final metric's mean over seeds.
        spread: Its standard deviation.
        steps_to_target: The median over seeds, or `None` unless most reached the target.
        seconds_to_target: The same for the time.
        diverged: The number of this optimizer's runs that diverged, at any learning rate.
        at_edge: Whether the best learning rate is the lowest or highest of several. If so, try a
            wider range.
    """

    optimizer: str
    best_rate: float | None
    mean: float
    spread: float
    steps_to_target: float | None
    seconds_to_target: float | None
    diverged: int
    at_edge: bool


@dataclass(repr=False)
class Comparison:
    """Every run of `compare`. Printed, it is a Markdown table, best optimizer first.

    Attributes:
        runs: Each run that finished.
        metric: The key of `fit`'s logs that was judged by.
        higher_is_better: Whether a higher metric is better.
        target: The value of the metric to which steps and seconds are counted, or `None`.
        unfinished: The number of planned runs that an interruption left out.

    Example:
        >>> result = tf_optzoo.compare(
        ...     lambda: keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]),
        ...     (np.eye(2), np.ones(2)), [tf_optzoo.SGD],
        ...     loss="mse", rates=[0.3], seeds=1, epochs=2, progress=False,
        ... )
        >>> result.rows[0].optimizer, result.runs[0].steps
        ('SGD', [1, 2])
    """

    runs: list[Run]
    metric: str
    higher_is_better: bool
    target: float | None
    unfinished: int = 0

    @property
    def rows(self) -> list[Row]:
        """Each optimizer's result, best first."""
        rows = map(self._row, dict.fromkeys(run.optimizer for run in self.runs))
        return sorted(rows, key=lambda row: self._cost(row.mean))

    def _cost(self, value: float) -> float:
        return math.inf if math.isnan(value) else -value if self.higher_is_better else value

    def _finished(self, optimizer: str, rate: float | None) -> list[Run]:
        return [
            r for r in self.runs if (r.optimizer, r.rate) == (optimizer, rate) and not r.diverged
        ]

    def _row(self, optimizer: str) -> Row:
        own = [run for run in self.runs if run.optimizer == optimizer]
        diverged, rates = sum(run.diverged for run in own), sorted({run.rate for run in own})
        finals = {rate: [r.values[-1] for r in self._finished(optimizer, rate)] for rate in rates}
        usable = [rate for rate in rates if finals[rate]]
        if not usable:
            return Row(optimizer, None, math.nan, math.nan, None, None, diverged, False)
        failures = Counter(run.rate for run in own if run.diverged)
        best = min(usable, key=lambda r: (failures[r], self._cost(float(np.mean(finals[r])))))
        arrivals = np.median([self._arrival(run) for run in own if run.rate == best], axis=0)
        steps, seconds = (float(x) if math.isfinite(x) else None for x in arrivals)
        mean, spread = float(np.mean(finals[best])), float(np.std(finals[best]))
        at_edge = len(rates) > 1 and best in (rates[0], rates[-1])
        return Row(optimizer, best, mean, spread, steps, seconds, diverged, at_edge)

    def _arrival(self, run: Run) -> tuple[float, float]:
        for steps, seconds, value in zip(run.steps, run.seconds, run.values, strict=True):
            if self.target is not None and self._cost(value) <= self._cost(self.target):
                return steps, seconds
        return math.inf, math.inf

    def __repr__(self) -> str:
        def shown(value: float | None, style: str) -> str:
            return "–" if value is None else format(value, style)

        goal = [] if self.target is None else [f"steps to {self.target:g}", "seconds"]
        table = [["optimizer", "best learning rate", self.metric, *goal, "diverged runs"]]
        for row in self.rows:
            arrival = [shown(row.steps_to_target, ".0f"), shown(row.seconds_to_target, ".2f")]
            table.append(
                [
                    row.optimizer.replace("|", r"\|"),
                    shown(row.best_rate, "g") + " (edge)" * row.at_edge,
                    "diverged" if row.best_rate is None else f"{row.mean:.4g} ± {row.spread:.2g}",
                    *arrival[: len(goal)],
                    str(row.diverged),
                ]
            )
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        table.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in table]
        if self.unfinished:
            lines += ["", f"{len(self.runs)} of {len(self.runs) + self.unfinished} runs finished."]
        return "\n".join(lines)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw each optimizer's mean curve at its best learning rate, with the range over seeds.

        It returns the Matplotlib figure, and needs the `plot` extra.

        Args:
            path: A file to save the figure to. Defaults to `None`.
        """
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.5, 4), layout="constrained")
        axes = figure.subplots()
        for i, row in enumerate(row for row in self.rows if row.best_rate is not None):
            runs = self._finished(row.optimizer, row.best_rate)
            steps = max((run.steps for run in runs), key=len)
            # A run that a callback stopped early stays at its last value.
            curves = np.array([np.interp(steps, run.steps, run.values) for run in runs])
            label = f"{row.optimizer} ({row.best_rate:g})".replace("$", r"\$")
            style = ("-", "--", ":")[i // 10 % 3]  # There are ten colours.
            (line,) = axes.plot(steps, curves.mean(0), style, marker=".", label=label)
            axes.fill_between(
                steps, curves.min(0), curves.max(0), color=line.get_color(), alpha=0.12
            )
        if self.target is not None:
            axes.axhline(self.target, color="grey", linewidth=0.8)
        axes.set(xlabel="steps", ylabel=self.metric)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", frameon=False)
        if path is not None:
            figure.savefig(path, dpi=110)
        return figure
