"""Name the rewritten lines of a port that its run never reached."""

import ast
import difflib
import itertools
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..command import files
from ..planning.helper_home import MODULE_SUFFIX
from ..results import MigrationError
from ..source import python2
from .recorder.sources import is_opening


def statement_starts(code: str) -> dict[int, int]:
    """Map each line to the first line of the innermost statement that holds it."""
    starts = {}
    for node in ast.walk(python2.parse(code)):  # outermost first
        if isinstance(node, ast.stmt):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            starts.update(dict.fromkeys(lines, 0 if is_opening(node) else node.lineno))
    return {line: start for line, start in starts.items() if start}


def _unreached(old: Path | None, new: Path, ran: Collection[int]) -> list[int]:
    before, code = files.read(old)[0] if old and old.is_file() else "", files.read(new)[0]
    if code == before:
        return []
    lines = code.splitlines()
    changes = difflib.SequenceMatcher(None, before.splitlines(), lines).get_opcodes()
    changed = (
        j + 1 for kind, _, _, start, end in changes if kind != "equal" for j in range(start, end)
    )
    starts = statement_starts(code.removeprefix("\ufeff"))
    return [n for n in changed if n in starts and starts[n] not in ran and lines[n - 1].strip()]


def _ranges(numbers: list[int]) -> Iterator[str]:
    for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def never_ran(old: Path | None, new: Path, ran: Mapping[str, list[int]]) -> list[str]:
    """Without the original's tree, any line may have been rewritten."""
    found = []
    for path in sorted(files.walk(new, lambda *_: None, None, lambda _: None, takes_ignored=True)):
        name = path.relative_to(new).as_posix()
        if path.suffix == ".py" and not path.stem.endswith(MODULE_SUFFIX):
            with suppress(MigrationError, SyntaxError, ValueError):
                if lines := _unreached(old and old / name, path, set(ran.get(name, ()))):
                    where = ", ".join(_ranges(lines)) if name in ran else "the whole file"
                    found.append(f"  {name}: {where}")
    heading = f"These {'rewritten ' * bool(old)}lines never ran, and are not verified:"
    return [heading, *found] if found else []
