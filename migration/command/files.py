"""Find, read and write files."""

import contextlib
import filecmp
import io
import itertools
import json
import os
import re
import shutil
import tempfile
import tokenize
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..results import MigrationError
from . import history

_SUFFIXES = (".py", ".pyw", ".ipynb")
_SHEBANG = re.compile(rb"(\xef\xbb\xbf)?#![^\r\n]*\bpython[\d.]*\s")
_BACKUP = re.compile(r"~$|\.py\.|\.(bak|orig)$")
MAX_BYTES = {".py": 2_000_000, ".ipynb": 100_000_000}
_SKIPPED_FOLDERS = {
    ".git",
    ".hg",
    ".ipynb_checkpoints",
    "__pycache__",
    "node_modules",
    "site-packages",
}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate", "Scripts/activate")

IgnoreFiles = list[tuple[Path, Any]]


def _with_ignore_file(folder: Path, outer: IgnoreFiles) -> IgnoreFiles:
    path = folder / ".gitignore"
    if path.is_symlink() or not path.is_file():
        return outer
    from pathspec import GitIgnoreSpec  # a single file needs none, and starts sooner

    lines = path.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    # Git passes over a pattern that ends in a lone backslash.
    lines = [line for line in lines if not line.rstrip().replace("\\\\", "").endswith("\\")]
    return [*outer, (folder.resolve(), GitIgnoreSpec.from_lines(lines))]


def _is_ignored(path: Path, ignore_files: IgnoreFiles) -> bool:
    for folder, spec in reversed(ignore_files):
        relative = path.resolve().relative_to(folder).as_posix() + "/" * path.is_dir()
        verdict = spec.check_file(relative).include
        if verdict is not None:
            return verdict
    return False


def walk(
    root: Path,
    on_error: Callable[[Path, OSError], None],
    skip: Path | None,
    on_ignored: Callable[[Path], None],
    takes_ignored: bool = False,
) -> Iterator[Path]:
    """Yield a tree's files, apart from links, ignored files, environments and ``skip``."""
    tracked = cache(lambda: history.tracked(root))

    def is_left(path: Path, ignore_files: IgnoreFiles) -> bool:
        return not takes_ignored and _is_ignored(path, ignore_files) and path not in tracked()

    ignore_files: IgnoreFiles = []
    above = list(root.resolve().parents)
    top = next((i for i, folder in enumerate(above) if (folder / ".git").exists()), -1)
    if not (root / ".git").exists():
        for folder in reversed(above[: top + 1]):
            ignore_files = _with_ignore_file(folder, ignore_files)
    if _is_ignored(root, ignore_files):
        ignore_files = []  # it was asked for by name
    pending = [(root, ignore_files)]
    while pending:
        folder, ignore_files = pending.pop()
        try:
            ignore_files = _with_ignore_file(folder, ignore_files)
            entries = sorted(folder.iterdir())
        except OSError as error:
            on_error(folder, error)
            continue
        for path in entries:
            if path.is_symlink() or is_left(path, ignore_files):
                on_ignored(path)
            elif path.is_file():
                yield path
            elif path.is_dir() and path.resolve() != skip and not is_foreign(path):
                pending.append((path, ignore_files))


def is_foreign(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)
    return is_environment or folder.name in _SKIPPED_FOLDERS


def is_python(path: Path) -> bool:
    """Tell a Python file by its suffix, or a script by its first line."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if _BACKUP.search(path.name):
        return False
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError:
        return False
    # A zipped application has such a line too.
    return bool(_SHEBANG.match(start)) and b"\0" not in start


def read(path: Path) -> tuple[str, str]:
    """Return a file's text, with its line endings as they are, and its encoding."""
    limit = MAX_BYTES.get(path.suffix.lower(), MAX_BYTES[".py"])
    if (size := path.stat().st_size) > limit:
        raise MigrationError(f"{size:,} bytes; the limit is {limit:,}")
    data = path.read_bytes()
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return data.decode(encoding), encoding
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise MigrationError(f"cannot be decoded: {error}; save it as UTF-8") from error


def read_note(path: Path) -> str:
    """Return the start of a list of requirements or a README. PowerShell writes UTF-16."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES[".py"])
    return data.decode(json.detect_encoding(data), errors="replace")


def back_up(path: Path, unless: bytes | Path) -> Path | None:
    """Keep a copy of a file that is about to be replaced, unless it has that content already."""
    if not path.is_file():
        return None
    is_file = isinstance(unless, Path)
    if filecmp.cmp(path, unless, shallow=False) if is_file else path.read_bytes() == unless:
        return None
    names = (path.with_name(f"{path.name}.~{number}~") for number in itertools.count(1))
    return Path(shutil.copy2(path, next(name for name in names if not os.path.lexists(name))))


def write(path: Path, content: bytes | Path, like: Path) -> None:
    """Replace ``path`` in one step with bytes or a copy of a file, in the mode of ``like``."""
    with staged(path, content, like, keeps_owner=False) as put_in_place:
        put_in_place()


@contextlib.contextmanager
def staged(
    path: Path, content: bytes | Path, like: Path, keeps_owner: bool
) -> Iterator[Callable[[], None]]:
    """Write beside ``path``, and yield the function that replaces it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".optzoo-")
    try:
        with os.fdopen(descriptor, "wb") as temporary:
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source:
                shutil.copyfileobj(source, temporary)
            temporary.flush()
            os.fsync(descriptor)
        if keeps_owner and hasattr(os, "chown"):
            # Only root may give a file away; anyone may give it to a group of their own.
            for owner in (-1, like.stat().st_uid):
                with contextlib.suppress(PermissionError):
                    os.chown(name, owner, like.stat().st_gid)
        shutil.copymode(like, name)
        yield lambda: os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
