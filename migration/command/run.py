"""Port a set of paths as one project. One file's failure never stops the others."""

import gc
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import TypeVar

from ..analysis import pins
from ..analysis.facts import Facts
from ..analysis.survey import PORTED_MARK, Survey
from ..catalog.api import V0
from ..pipeline import port
from ..planning.helper_home import BUILD_SCRIPTS, MODULE_SUFFIX, helper_home
from ..planning.project import Options, Plan, Project
from ..results import Finding, Migration, MigrationError, Port
from ..rewrite import helper_module
from ..source.notebook import Notebook
from ..source.text import Source, read_source, room_to_recurse
from . import files, history

Item = TypeVar("Item")
_CHARACTERS_PER_WORKER = 50_000


@dataclass
class FileResult:
    path: Path
    relative: Path  # where it goes under --output
    text: str = ""
    encoding: str = "utf-8"
    notebook: Notebook | None = None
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
    def ported(self) -> bytes:
        return (self.migration.text if self.migration else self.text).encode(self.encoding)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.migration.findings if self.migration else ()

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
    facts: Facts | None = None

    @cached_property
    def notes(self) -> dict[str, str]:
        """Return the texts that may name the project's libraries, by their paths."""
        paths = {other.relative.as_posix(): other.path for other in self.others}
        texts = {}
        for name, path in (paths | {"setup.py": self.root / "setup.py"}).items():
            if pins.FILE_NAME.fullmatch(name) and path.is_file():
                with suppress(OSError):
                    texts[name] = files.read_note(path)
        return texts

    def dating(self) -> pins.Dating | None:
        if self.facts:
            return self.facts.dating
        return pins.dating(self.notes, next(iter(history.changes(self.root)), None))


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
    paths: Sequence[Path], output: Path | None, takes_ignored: bool = False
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
        skipped = output and output.resolve()
        for found in files.walk(path, refuse, skipped, ignored.append, takes_ignored):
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
def planned(
    results: Sequence[FileResult], options: Options, tree: Tree | None
) -> tuple[Project, FileResult | None]:
    """Read each file, or fill in its error. Return the project, and the module of its helpers."""
    sources: dict[PurePath, Source] = {}
    for result in _with_progress([result for result in results if not result.error], "reading"):
        with _recording_errors(result, "read"):
            if not stat.S_ISREG(result.path.stat().st_mode):
                raise MigrationError("not a regular file")
            result.text, result.encoding = files.read(result.path)
            if result.path.suffix.lower() == ".ipynb":
                result.notebook = Notebook(result.text)
                sources[_key(result)] = result.notebook.source
            else:
                sources[_key(result)] = read_source(result.text)
    module = _helper_module(results, tree) if tree else None
    if module:
        sources.pop(_key(module), None)
    facts, home = tree and tree.facts, _key(module) if module else None
    if tree and facts:
        root = PurePath(os.path.abspath(tree.root))
        facts = facts._replace(divisions={str(root / p): d for p, d in facts.divisions.items()})
    return Project(sources, options, home, tree.dating() if tree else None, facts or None), module


@room_to_recurse()
def migrate(results: list[FileResult], options: Options, tree: Tree | None = None) -> Project:
    """Fill in each result's migration or error. A tree may gain the module of its helpers."""
    project, module = planned(results, options, tree)
    readable = [result for result in results if not result.error and result is not module]
    reached = project.files_that_run()
    paths = [_key(result) for result in readable]
    jobs = [(project.sources[path], project.surveys[path], project.plan(path)) for path in paths]
    with _ports(jobs) as ports:
        for index, result in enumerate(_with_progress(readable, "porting")):
            with _recording_errors(result, "ported"):
                result.plan, migration = jobs[index][2], ports[index]()
                result.is_reached = paths[index] in reached or bool(result.notebook)
                if result.notebook:
                    migration = result.notebook.merge(migration)
                result.migration = migration
    if module:
        _fill(module, results, project)
    return project


def _helper_module(results: Sequence[FileResult], tree: Tree) -> FileResult | None:
    """Return the module that an earlier run wrote, or a new one if the tree has room for it."""
    for result in results:
        is_named_so = result.path.stem.endswith(MODULE_SUFFIX) and not result.error
        if is_named_so and helper_module.OPENING in result.text:
            return result
    root = PurePath(os.path.abspath(tree.root))
    build_text = "\n".join(text for name, text in tree.notes.items() if name in BUILD_SCRIPTS)
    home = helper_home(root, {_key(result) for result in (*results, *tree.others)}, build_text)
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


def _end_with_parent() -> None:
    import multiprocessing  # slow to import

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker() -> None:
    # Ctrl-C reaches every process, and is the main one's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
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
    import multiprocessing  # slow to import
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        yield [pool.submit(port, *job).result for job in jobs]
    except BaseException:
        # A pool that was stopped as it started would never tell its workers to end.
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        raise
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
    for result in (result for result in results if result.is_changed and not result.error):
        with _recording_errors(result, "written"):
            _require_helpers(result, results)
    pending = [result for result in results if result.is_changed and not result.error]
    # Porting removes the evidence of 0.12, which a later run needs for the files that are left.
    leaves_mark = project.versions == {V0} and any(result.error for result in results)
    # Every file is staged first, so that a full disk leaves the project as it was.
    with ExitStack() as stack:
        staged = []
        for result in pending:
            with _recording_errors(result, "written"):
                data = _marked(result) if leaves_mark else result.ported
                path = result.path.resolve()
                staged.append(stack.enter_context(files.staged(path, data, result.model, True)))
        if failed := next((each for each in pending if each.error), None):
            for result in (each for each in pending if not each.error):
                result.error = f"not written, since {failed.path} could not be"
            return
        for result, put_in_place in zip(pending, staged, strict=True):
            with _recording_errors(result, "written"):
                put_in_place()


def _marked(result: FileResult) -> bytes:
    assert result.migration
    text = result.migration.text
    if not result.helpers_for and result.path.suffix.lower() != ".ipynb":
        newline = "\r\n" if "\r\n" in text else "\n"
        text += newline * (not text.endswith("\n")) + PORTED_MARK + newline
    return text.encode(result.encoding)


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
            content = result.ported if result.is_changed else result.path
            result.backup = files.back_up(destination, unless=content)
            files.write(destination, content, like=result.model)
