"""Take the source of helpers out of ``runtime/``, to write it into a ported file."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..catalog import api


@dataclass(frozen=True)
class Helper:
    source: str
    summary: str  # the docstring's first line, by which a file is known to have it already
    uses: tuple[str, ...]
    imports: tuple[str, ...]  # the modules that it imports for itself
    tensorflow: str  # the canonical name of what it calls `tf`


def _imports(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


@cache
def helpers() -> dict[str, Helper]:
    """Return every helper by its name, which starts with an underscore."""
    found = {}
    for path in sorted((Path(__file__).parents[1] / "runtime").rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        tensorflow = api.COMPAT if "import tensorflow.compat.v1 as tf" in text else "tf"
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names = {
                    n.id: None
                    for n in ast.walk(node)
                    if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
                }
                first = min(part.lineno for part in (node, *node.decorator_list))
                found[node.name] = Helper(
                    source="\n".join(text.split("\n")[first - 1 : node.end_lineno]),
                    summary=(ast.get_docstring(node) or "").splitlines()[0],
                    uses=tuple(name for name in names if re.match("_[^_]", name)),
                    imports=tuple(_imports(node)),
                    tensorflow=tensorflow,
                )
    return found


def with_dependencies(names: Iterable[str]) -> list[str]:
    """Return these helpers and those that they use, each after what it needs."""
    ordered: dict[str, None] = {}
    for name in names:
        needed = (other for other in helpers()[name].uses if other != name)
        ordered |= dict.fromkeys([*with_dependencies(needed), name])
    return list(ordered)


def source_of(name: str, local_name: Callable[[str], str], spell: Callable[[str], str]) -> str:
    """Return a helper's source, with the file's own names for TensorFlow and for helpers."""
    helper = helpers()[name]
    source = re.sub(
        r"(?<![\w.\"])_\w+",
        lambda m: local_name(m[0]) if m[0] in helpers() else m[0],
        helper.source,
    )
    lines = source.split("\n")
    roots = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Name) and n.id == "tf"]
    for root in sorted(roots, key=lambda node: -node.col_offset):
        line = lines[root.lineno - 1]
        start, end = line[: root.col_offset], line[root.end_col_offset :]
        lines[root.lineno - 1] = start + spell(helper.tensorflow) + end
    return "\n".join(lines)
