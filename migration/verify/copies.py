"""The copy of a tree in which a program runs, and keeping the program's imports within it."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ..command import files


def copy_tree(
    tree: Path,
    copy: Path,
    left_out: Iterable[Path],
    copy_file: Callable[[str, str], object] = shutil.copy2,
) -> None:
    """Copy links as their targets. One to a folder around it stays a link, or is left out."""
    tree, loops = tree.resolve(), dict[Path, Path]()
    left_out = [path.resolve() for path in left_out]

    def passed_over(folder: str, names: list[str]) -> list[str]:
        around = {path.resolve(): path for path in (Path(folder), *Path(folder).parents)}
        paths = [Path(folder, name) for name in names]
        targets = {path: path.resolve() for path in paths if os.path.exists(path)}
        loops.update({path: around[to] for path, to in targets.items() if to in around})
        return [
            path.name
            for path in paths
            if targets.get(path) in (None, *left_out, *around) or files.is_foreign(path)
        ]

    shutil.copytree(tree, copy, ignore=passed_over, copy_function=copy_file, dirs_exist_ok=True)
    for link, target in loops.items():
        if target.is_relative_to(tree) and not os.path.lexists(copy / link.relative_to(tree)):
            (copy / link.relative_to(tree)).symlink_to(copy / target.relative_to(tree), True)


def tree_of(path: Path, trees: Iterable[Path]) -> Path | None:
    """The innermost of the trees that holds an absolute path, since one may lie in the other."""
    holders = [tree.resolve() for tree in trees if path.is_relative_to(tree.resolve())]
    return max(holders, default=None)


def environment_for(
    copy: Path, trees: Iterable[Path], settings: Mapping[str, str]
) -> dict[str, str]:
    """This environment, in which `PYTHONPATH` names the copy in place of either tree."""

    def moved(entry: str) -> str:
        path = Path(entry).resolve()
        if os.path.isabs(entry) and (tree := tree_of(path, trees)):
            own = copy / path.relative_to(tree)
            return str(own) if own.exists() else entry
        return entry

    environment = {**os.environ, **settings}
    if entries := environment.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(map(moved, entries.split(os.pathsep)))
    return environment
