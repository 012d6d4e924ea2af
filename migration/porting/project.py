"""Read a project for what its environment must hold."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath

from ..command import history, run
from ..planning.project import Options
from .declarations import Declarations
from .old_setups import Clues


def entry_point(folder: Path, command: Sequence[str]) -> Path | None:
    """Return the file that a command runs, if it is the project's."""
    if command[0] != "-m":
        return folder / command[0]
    module = folder.joinpath(*"".join(command[1:2]).split("."))
    return next(filter(Path.is_file, (module.with_suffix(".py"), module / "__main__.py")), None)


def clues_of(root: Path, output: Path, entry: Path | None, python: int | None) -> Clues:
    results, others, _ = run.collect([root], output, takes_ignored=True)
    tree = run.Tree(root, others)
    project, _ = run.planned(results, Options(), tree)
    start = PurePath(os.path.abspath(entry or root))
    paths = (
        project.files_reached_from([start])
        if start in project.surveys
        else project.files_that_run()
    )
    declarations = Declarations(tree.notes)
    modules = project.libraries(paths) - sys.stdlib_module_names
    packages = frozenset(filter(None, map(declarations.package_of, modules)))
    versions, dialect = project.evidence_of(paths)
    return Clues(declarations, history.changes(root), versions, python or dialect, packages)
