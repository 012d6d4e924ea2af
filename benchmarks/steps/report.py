"""The tables and the plot of `to_loss.py`."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common.figures import markdown_table, new_figure, save
from benchmarks.common.ratios import Ratio
from benchmarks.common.search import FACTORS, Tuned


@dataclass
class Row:
    """One optimizer at one batch size. `steps` and `targets`, a loss for each seed, are AdamW's."""

    optimizer: str
    batch_size: int
    steps: int
    tuned: Tuned
    targets: np.ndarray
    step_ratio: Ratio | str = "1"
    time_ratio: Ratio | None = None
    step_seconds: float = math.nan
    compilation: float = math.nan
    machine: str = ""


def tables(title: str, rows: list[Row]) -> str:
    rows = sorted(rows, key=lambda row: row.batch_size)
    muon = {row.batch_size: row.step_ratio for row in rows if row.optimizer == "Muon"}
    ratios = ["steps, over AdamW's", "seconds, over AdamW's", "steps, over Muon's"]
    results = markdown_table(
        ["batch", "optimizer", *ratios, "ms a step", "seconds to compile"],
        (_result(row, muon.get(row.batch_size)) for row in rows),
    )
    names = [name for name in FACTORS if any(name in row.tuned.settings for row in rows)]
    settings = markdown_table(
        ["batch", "optimizer", *names, "trials", "at an edge"],
        (
            [row.batch_size, row.optimizer]
            + [f"{row.tuned.settings[n]:.3g}" if n in row.tuned.settings else "" for n in names]
            + [row.tuned.trials, ", ".join(row.tuned.edges) or "none"]
            for row in rows
        ),
    )
    return f"# {title}\n\nTimed on {rows[0].machine}.\n\n{results}\n{settings}"


def _result(row: Row, muon: Ratio | str | None) -> list[object]:
    ratios = [row.step_ratio, row.time_ratio or ""]
    if row.optimizer == "AdamW":
        loss = f"{row.targets.mean():.3f} ± {row.targets.std(ddof=1):.3f}"
        ratios = [f"1: {row.steps} steps, to {loss}", f"1: {row.steps * row.step_seconds:.1f} s"]
    if isinstance(row.step_ratio, Ratio) and isinstance(muon, Ratio) and row.optimizer != "Muon":
        ratios.append(row.step_ratio.over(muon))
    else:
        ratios.append("")
    times = f"{1000 * row.step_seconds:.1f}", f"{row.compilation:.1f}"
    return [row.batch_size, row.optimizer, *ratios, *times]


def plot(title: str, rows: list[Row], path: Path) -> None:
    """Each ratio against the batch size, with its interval."""
    figure = new_figure(8, 3.4)
    sizes = sorted({row.batch_size for row in rows})
    names = list(dict.fromkeys(row.optimizer for row in rows if row.optimizer != "AdamW"))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, field, unit in zip(
        panels, ("step_ratio", "time_ratio"), ("Steps", "Seconds"), strict=True
    ):
        axes.axhline(1, color="gray", linestyle="--", label="AdamW")
        for index, name in enumerate(names):
            ratios = {r.batch_size: getattr(r, field) for r in rows if r.optimizer == name}
            known = {size: r for size, r in ratios.items() if isinstance(r, Ratio)}
            values = np.array([ratio.value for ratio in known.values()])
            ends = np.reshape([ratio.interval for ratio in known.values()], (-1, 2)).T
            style = {"marker": "osD^v"[index % 5], "capsize": 3, "label": name}
            axes.errorbar(list(known), values, np.abs(ends - values), **style)
        axes.set(xscale="log", xlabel="batch size", title=f"{unit} to AdamW's loss, over AdamW's")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    panels[0].set_ylim(bottom=0)
    panels[0].legend(loc="lower left")
    figure.suptitle(f"{title}, with 95% intervals")
    save(figure, path)
