"""The copy of a tree in which a program runs, and keeping the program's imports within it."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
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


def moved(text: str, copy: Path, trees: Iterable[Path]) -> str:
    """Name the copy in the place of either tree, if this is an absolute path into one."""
    path = Path(os.path.realpath(text)) if os.path.isabs(text) else None
    tree = path and tree_of(path, trees)
    return str(copy / path.relative_to(tree)) if path and tree else text


def command_for(copy: Path, trees: Sequence[Path], command: Iterable[str]) -> list[str]:
    """So that an argument such as --logdir=/project/logs does not write into the original."""
    parts = (word.partition("=") if word.startswith("-") else ("", "", word) for word in command)
    return [name + sign + moved(value, copy, trees) for name, sign, value in parts]


def environment_for(
    copy: Path, trees: Sequence[Path], settings: Mapping[str, str]
) -> dict[str, str]:
    """This environment, in which `PYTHONPATH` names the copy in place of either tree."""
    environment = {**os.environ, **settings}
    if entries := environment.get("PYTHONPATH"):
        pairs = ((entry, moved(entry, copy, trees)) for entry in entries.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(b if os.path.exists(b) else a for a, b in pairs)
    return environment
