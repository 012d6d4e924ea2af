"""What the reports share. Matplotlib is imported late, so that workers do without it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    head, *lines = ("| " + " | ".join(map(str, cells)) + " |\n" for cells in [header, *rows])
    return "".join([head, "|---" * len(header) + "|\n", *lines])


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def save(figure: Any, path: Path) -> None:
    """The same figure gives the same file."""
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "fixed", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
