"""Which files of a project run when another does."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath

Imports = Mapping[PurePath, set[PurePath]]


def reached_from(starts: Iterable[PurePath], imports: Imports) -> set[PurePath]:
    """Return these files, and all that they import, directly or not."""
    reached: set[PurePath] = set()
    pending = list(starts)
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += imports.get(path, ())
    return reached
