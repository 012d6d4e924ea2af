"""Which files of a project run when another does."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from ..analysis.survey import Survey

_NOT_A_PROGRAM = re.compile(r"setup|conf|conftest|test_.*|.*_test")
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


def entry_points(surveys: Mapping[PurePath, Survey], imports: Imports) -> set[PurePath]:
    """Return the files that are meant to be run, apart from tests and build scripts."""
    imported = {path for found in imports.values() for path in found}
    return {
        path
        for path, survey in surveys.items()
        if not _NOT_A_PROGRAM.fullmatch(path.stem)
        and (survey.has_main_guard or (survey.acts_on_import and path not in imported))
    }
