"""The table and the plot of `suite.py`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common.figures import markdown_table, new_figure, save
from benchmarks.common.ratios import Ratio


@dataclass
class Row:
    """One task. `adam`, `adamw` and `recipe` have a test loss for each seed."""

    task: str
    is_held_out: bool
    steps: int
    adam: np.ndarray
    adamw: np.ndarray
    recipe: np.ndarray
    step_ratio: Ratio | str
    slowdown: Ratio | None = None
    machine: str = ""

    def excess(self, losses: np.ndarray) -> np.ndarray:
        """In per cent of tuned AdamW's loss on the same seed."""
        return 100 * (losses / self.adamw - 1)


def table(rows: list[Row]) -> str:
    header = ["task", "steps", "tuned AdamW's loss", "`Adam()`, %", "`recipe`, %"]
    header += ["steps to AdamW's loss", "time of a step", "seconds to AdamW's loss"]
    parts = [f"Timed on {rows[0].machine}.\n"]
    for title, is_held_out in (("Set aside", True), ("Calibration", False)):
        own = [_cells(row) for row in rows if row.is_held_out == is_held_out]
        parts.append(f"{title}:\n\n{markdown_table(header, own)}")
    return "\n".join(parts)


def _cells(row: Row) -> list[object]:
    excesses = [
        f"{x.mean():+.1f} ± {x.std(ddof=1):.1f}" for x in map(row.excess, (row.adam, row.recipe))
    ]
    slowdown = f"{row.slowdown.value:.2f}×" if row.slowdown else ""
    steps = row.step_ratio
    seconds = steps.times(row.slowdown) if isinstance(steps, Ratio) and row.slowdown else ""
    loss = f"{row.adamw.mean():.4g}"
    return [row.task, row.steps, loss, *excesses, row.step_ratio, slowdown, seconds]


def plot(rows: list[Row], path: Path) -> None:
    """A mark for each seed."""
    figure, rows = new_figure(8, 6.5), sorted(rows, key=lambda row: not row.is_held_out)
    axes = figure.subplots()
    axes.axvline(0, color="gray", linestyle="--", label="AdamW after ten trials")
    places = np.repeat(range(len(rows)), len(rows[0].adamw))
    for label, field, marker in (("recipe", "recipe", "o"), ("keras Adam()", "adam", "x")):
        excess = np.concatenate([row.excess(getattr(row, field)) for row in rows])
        axes.scatter(excess, places, marker=marker, alpha=0.7, label=label)
    held_out = sum(row.is_held_out for row in rows)
    axes.axhspan(-0.5, held_out - 0.5, color="gray", alpha=0.15, label="set aside")
    axes.set_yticks(range(len(rows)), [row.task for row in rows])
    axes.set_xscale("symlog", linthresh=5, linscale=1.5)
    axes.set_xticks(ticks := [-20, -5, -2, 0, 2, 5, 20, 100], map(str, ticks))
    axes.set(xlabel="test loss above tuned AdamW's, %", ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=4)
    save(figure, path)
