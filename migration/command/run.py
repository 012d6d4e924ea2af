"""Port a set of paths as one project. One file's failure never stops the others."""

import gc
import os
import signal
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

from ..analysis import pins
from ..analysis.survey import PORTED_MARK, Survey
from ..catalog.api import V0
from ..pipeline import port
from ..planning.helper_home import MODULE_SUFFIX, helper_home
from ..planning.project import Options, Plan, Project
from ..results import Migration, MigrationError, Port
from ..rewrite import helper_module
from ..source.notebook import Notebook
from ..source.text import MAX_CHARACTERS, Source, read_source, room_to_recurse
from . import files, history

Item = TypeVar("Item")
_CHARACTERS_PER_WORKER = 50_000


@dataclass
class FileResult:
    path: Path
    relative: Path  # where it goes under --output
    text: str = ""
    encoding: str = "utf-8"
    plan: Plan | None = None
    migration: Migration | None = None
    error: str | None = None
    is_reached: bool = True  # by the imports of the project's entry points
    helpers_for: Path | None = None  # marks the module of helpers, with a file whose mode it takes
    backup: Path | None = None  # where --output put a different file that was in the way

    @property
    def is_changed(self) -> bool:
        return self.migration is not None and self.migration.text != self.text

    @property
    def imported_helpers(self) -> tuple[str, ...]:
        return self.migration.imported_helpers if isinstance(self.migration, Port) else ()

    @property
    def model(self) -> Path:
        """Return the file whose mode and owner this one is written with."""
        return self.path if self.text or not self.helpers_for else self.helpers_for


@dataclass(frozen=True)
class Tree:
    """A project that is one folder, and its files that are not ported."""

    root: Path
    others: Sequence[FileResult]


@contextmanager
def _recording_errors(result: FileResult, action: str) -> Iterator[None]:
    try:
        yield
    except MigrationError as error:
        result.error = str(error)
    except OSError as error:
        result.error = f"cannot be {action}: {error.strerror or error}"
    except Exception as error:
        result.error = f"could not be {action}, which is a bug in optzoo-migrate: {error!r}"


def _with_progress(items: Sequence[Item], label: str) -> Iterable[Item]:
    if len(items) < 2 or not sys.stderr.isatty():
        return items
    from tqdm import tqdm  # slow to import

    return tqdm(items, desc=label, unit="file", delay=1, leave=False)


def collect(
    paths: Sequence[Path], output: Path | None
) -> tuple[list[FileResult], list[FileResult], list[Path]]:
    """Return the files to port, the other files of the trees, and their links and ignored paths."""
    code: dict[Path, FileResult] = {}
    others = []
    ignored: list[Path] = []

    def refuse(path: Path, error: OSError) -> None:
        code[path] = FileResult(path, path, error=f"cannot be read: {error.strerror}")

    for path in paths:
        if not path.is_dir():
            code.setdefault(path.resolve(), FileResult(path, Path(path.name)))
            continue
        prefix = Path(path.resolve().name if len(paths) > 1 else "")
        for found in files.walk(path, refuse, output and output.resolve(), ignored.append):
            result = FileResult(found, prefix / found.relative_to(path))
            if files.is_python(found):
                code.setdefault(found.resolve(), result)
            else:
                others.append(result)
    return sorted(code.values(), key=lambda result: result.path), others, ignored


def _key(result: FileResult) -> PurePath:
    """Return a file's place among the project's modules."""
    return PurePath(os.path.abspath(result.path))


@room_to_recurse()
def migrate(results: list[FileResult], options: Options, tree: Tree | None = None) -> Project:
    """Fill in each result's migration or error. A tree may gain the module of its helpers."""
    sources: dict[PurePath, Source] = {}
    notebooks: dict[Path, Notebook] = {}
    for result in _with_progress([result for result in results if not result.error], "reading"):
        with _recording_errors(result, "read"):
            if not stat.S_ISREG(result.path.stat().st_mode):
                raise MigrationError("not a regular file")
            result.text, result.encoding = files.read(result.path)
            if result.path.suffix.lower() == ".ipynb":
                notebook = notebooks[result.path] = Notebook(result.text)
                sources[_key(result)] = notebook.source
            else:
                sources[_key(result)] = read_source(result.text)
    module = _helper_module(results, tree) if tree else None
    if module:
        sources.pop(_key(module), None)
    project = Project(sources, options, _key(module) if module else None, _dating(tree))
    readable = [result for result in results if not result.error and result is not module]
    reached = project.files_that_run()
    paths = [_key(result) for result in readable]
    jobs = [(sources[path], project.surveys[path], project.plan(path)) for path in paths]
    with _ports(jobs) as ports:
        for index, result in enumerate(_with_progress(readable, "porting")):
            with _recording_errors(result, "ported"):
                result.plan, migration = jobs[index][2], ports[index]()
                result.is_reached = paths[index] in reached or result.path in notebooks
                if result.path in notebooks:
                    migration = notebooks[result.path].merge(migration)
                result.migration = migration
    if module:
        _fill(module, results, project)
    return project


def _dating(tree: Tree | None) -> pins.Dating | None:
    texts = {}
    for other in tree.others if tree else ():
        if pins.FILE_NAME.fullmatch(other.relative.as_posix()) and other.path.is_file():
            with suppress(OSError), other.path.open(errors="replace") as file:
                texts[other.relative.as_posix()] = file.read(MAX_CHARACTERS)
    return pins.dating(texts, history.last_change(tree.root) if tree else None)


def _helper_module(results: Sequence[FileResult], tree: Tree) -> FileResult | None:
    """Return the module that an earlier run wrote, or a new one if the tree has room for it."""
    for result in results:
        is_named_so = result.path.stem.endswith(MODULE_SUFFIX) and not result.error
        if is_named_so and result.text.lstrip("\ufeff").startswith(helper_module.OPENING):
            return result
    root = PurePath(os.path.abspath(tree.root))
    home = helper_home(root, {_key(result) for result in (*results, *tree.others)})
    if home is None or os.path.lexists(home):
        return None
    return FileResult(tree.root / home.relative_to(root), Path(home.relative_to(root)))


def _fill(module: FileResult, results: list[FileResult], project: Project) -> None:
    users = [result for result in results if result.imported_helpers]
    names = {name for result in users for name in result.imported_helpers}
    text = helper_module.with_helpers(
        module.text, names, not project.uses_graph, bool(project.keras2_reason)
    )
    module.migration = Migration(text)
    module.helpers_for = users[0].path if users else None
    if users:
        # It is written first, so that no file ever imports what is not there.
        results[:] = [module, *(result for result in results if result is not module)]


def _start_worker() -> None:
    # Ctrl-C reaches every process, and is the main one's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Frozen, what a worker starts with is not walked again by each collection.
    gc.freeze()


@contextmanager
def _ports(jobs: list[tuple[Source, Survey, Plan]]) -> Iterator[list[Callable[[], Migration]]]:
    """Yield a function for each source that returns its port; a long run uses every core."""
    characters = sum(len(source.code) for source, survey, _ in jobs if survey.needs_rewriter)
    workers = min(os.cpu_count() or 1, len(jobs), characters // _CHARACTERS_PER_WORKER)
    if workers < 2:
        yield [partial(port, *job) for job in jobs]
        return
    from concurrent.futures import ProcessPoolExecutor  # slow to import

    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        yield [pool.submit(port, *job).result for job in jobs]
    finally:
        pool.shutdown(cancel_futures=True)


def _require_helpers(result: FileResult, results: Sequence[FileResult]) -> None:
    if result.imported_helpers and results[0].error:
        raise MigrationError(f"not written, since it needs {results[0].path}")


def write_in_place(results: Sequence[FileResult], project: Project) -> None:
    for result in (result for result in results if result.is_changed):
        with _recording_errors(result, "written"):
            if result.path.exists() and not result.path.stat().st_mode & stat.S_IWUSR:
                raise MigrationError("cannot be written: it is read-only")
    pending = [result for result in results if result.is_changed and not result.error]
    # Porting removes the evidence of 0.12, which a later run needs for the files that are left.
    leaves_mark = project.versions == {V0} and any(result.error for result in results)
    for result in pending:
        assert result.migration
        if leaves_mark and not result.helpers_for and result.path.suffix.lower() != ".ipynb":
            text = result.migration.text
            newline = "\r\n" if "\r\n" in text else "\n"
            text += newline * (not text.endswith("\n")) + PORTED_MARK + newline
            result.migration = replace(result.migration, text=text)
        with _recording_errors(result, "written"):
            _require_helpers(result, results)
            data = result.migration.text.encode(result.encoding)
            files.write(result.path.resolve(), data, like=result.model, keeps_owner=True)


def write_copy(results: Sequence[FileResult], output: Path) -> None:
    """Write the whole tree under ``output``; what was not ported is copied as it is."""
    written: dict[Path, Path] = {}
    originals = {result.path.resolve() for result in results}
    for result in results:
        if not result.model.is_file():
            continue
        with _recording_errors(result, "written"):
            _require_helpers(result, results)
            destination = output / result.relative
            if written.setdefault(destination, result.path) != result.path:
                raise MigrationError(f"{destination} is already the port of {written[destination]}")
            if destination.resolve() in originals:
                raise MigrationError("--output would overwrite an input; use --write for that")
            if not destination.parent.resolve().is_relative_to(output.resolve()):
                raise MigrationError(f"{destination.parent} is a link out of {output}")
            is_ported = result.migration and result.is_changed
            content = (
                result.migration.text.encode(result.encoding)
                if result.migration and is_ported
                else result.path
            )
            result.backup = files.back_up(destination, unless=content)
            files.write(destination, content, like=result.model)
