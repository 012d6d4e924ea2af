"""Turn text into Python 3, or refuse it."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..results import MigrationError
from . import python2

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 100
MAX_BRANCHES = 1000
_RECURSION_LIMIT = 20_000
_BYTE_ORDER_MARK = "\ufeff"
_TOO_DEEP = (
    f"nested too deeply; the limit is {MAX_DEPTH} levels, or {MAX_BRANCHES:,} branches of one if"
)


@dataclass(frozen=True)
class Source:
    original: str
    plain: str  # with neither a byte-order mark nor CRLF
    code: str  # as Python 3
    newline: str
    python: int | None
    has_true_division: bool
    has_absolute_import: bool

    def restore(self, code: str) -> str:
        """Give ported code the original's line endings and byte-order mark."""
        if code == self.plain:
            return self.original
        mark = _BYTE_ORDER_MARK if self.original.startswith(_BYTE_ORDER_MARK) else ""
        return mark + code.replace("\n", self.newline)


def _chain_length(node: ast.AST) -> int:
    """Count the links of a chain that is flat in ``ast`` and nested in LibCST."""
    if isinstance(node, ast.BoolOp):
        return len(node.values)
    if isinstance(node, ast.alias):
        return node.name.count(".")
    return (node.module or "").count(".") if isinstance(node, ast.ImportFrom) else 0


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Each `elif`, and each of several adjacent strings, is one level deeper in LibCST's tree."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _parse(code: str) -> ast.Module:
    tree = python2.parse(code)
    # LibCST recurses, in Rust as well as in Python, so depth is refused before it sees the text.
    pending: list[tuple[ast.AST, int, int]] = [(tree, 0, 1)]
    while pending:
        node, depth, branches = pending.pop()
        if max(depth + 1, _chain_length(node)) > MAX_DEPTH or branches > MAX_BRANCHES:
            raise MigrationError(_TOO_DEEP)
        for child in ast.iter_child_nodes(node):
            is_elif = isinstance(node, ast.If) and isinstance(child, ast.If)
            is_elif = is_elif and node.orelse == [child]  # type: ignore[attr-defined]
            pending.append((child, depth + (not is_elif), branches + is_elif))
    return tree


def parse_either_python(text: str) -> tuple[str, ast.Module]:
    """Return the text as Python 3, and its tree."""
    try:
        try:
            tree = _parse(text)
            if not python2.prints_to_file(tree, text):
                return text, tree
            raise SyntaxError("print >> is Python 2")
        except SyntaxError as error:
            if "too many" in error.msg:
                raise MigrationError(_TOO_DEEP) from error
            try:
                code = python2.convert(text)
                return code, _parse(code)
            except (MigrationError, SyntaxError):
                where = f"line {error.lineno}: " if error.lineno else ""
                raise MigrationError(f"neither Python 3 nor 2: {where}{error.msg}") from error
    except (RecursionError, MemoryError) as error:
        raise MigrationError(_TOO_DEEP) from error


def read_source(text: str) -> Source:
    if len(text) > MAX_CHARACTERS:
        raise MigrationError(f"{len(text):,} characters of code; the limit is {MAX_CHARACTERS:,}")
    plain = text.removeprefix(_BYTE_ORDER_MARK)
    newline = "\n"
    if "\r" in plain and plain.count("\n") in (0, plain.count("\r\n")):
        newline = "\r\n" if "\n" in plain else "\r"
        plain = plain.replace(newline, "\n")
    code, tree = parse_either_python(plain)
    return Source(
        original=text,
        plain=plain,
        code=code,
        newline=newline,
        python=2 if code != plain else python2.dialect(tree, code),
        has_true_division="division" in python2.future_features(tree),
        has_absolute_import="absolute_import" in python2.future_features(tree),
    )
