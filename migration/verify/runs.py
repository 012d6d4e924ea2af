"""Run a program under the recorder, in a copy of its tree."""

import contextlib
import gc
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..command.report import printable
from . import copies
from .recorder import recordings
from .rounding import Recording
from .script import recorder_script
from .verdict import NothingComparedError

_SHOWN_LINES = 15


def say(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_end(log: str) -> None:
    for line in log.splitlines()[-_SHOWN_LINES:]:
        say(f"  | {line}")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="optzoo-") as folder:
        try:
            yield Path(folder)
        finally:
            gc.collect()  # Windows cannot delete a recording that is still mapped.


def run_alone(
    command: Sequence[str | Path], log: Path, timeout: float | None = None, **options: object
) -> int:
    """Run a command so that nothing which it starts outlives it."""
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, start_new_session=True, **streams, **options)  # type: ignore[call-overload]
        try:
            return process.wait(timeout)
        finally:
            # For a group that has ended, macOS raises the second.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()


def load(path: Path) -> Recording:
    try:
        return recordings.load(path) | {"path": path.resolve(), "log": ""}
    except OSError as error:
        raise NothingComparedError(f"{path} cannot be read: {error.strerror}") from error
    except recordings.OtherFormatError as error:
        raise NothingComparedError(f"{path} {error}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise NothingComparedError(f"{path} is neither a folder nor a recording") from error


@dataclass(frozen=True)
class Program:
    """A tree, and the Python that runs it."""

    tree: Path
    python: str | Path
    name: str


@dataclass
class Runner:
    """Runs one command, in whichever tree."""

    command: Sequence[str]
    directory: str
    timeout: float
    scratch: Path
    trees: list[Path]  # A run may import only from its own.
    settings: Mapping[str, str] = field(default_factory=dict)  # environment variables
    left_out: list[Path] = field(default_factory=list)  # of the copies
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def __post_init__(self) -> None:
        self.left_out.append(self.scratch)

    def record(self, program: Program, *options: str) -> Recording:
        tree = program.tree
        if not (python := shutil.which(program.python)):
            raise NothingComparedError(f"{program.python} is not a program")
        work = self.scratch / f"run{next(self._numbers)}"
        copy, path, log = (
            work / tree.resolve().name,
            work.with_suffix(".npz"),
            work.with_suffix(".log"),
        )
        # Not beside the copy, whose name could hide a module that the script imports.
        script = self.scratch / "recorder.py"
        options += (f"--directory={self.directory}", "--")
        options += tuple(copies.command_for(copy, self.trees, self.command))
        try:
            script.write_text(recorder_script(), encoding="utf-8")
            copies.copy_tree(tree, copy, self.left_out)
            settings = copies.environment_for(copy, self.trees, self.settings)
            command = [os.path.abspath(python), str(script), str(path), *options]
            run_alone(command, log, self.timeout, cwd=copy, env=settings)
        except subprocess.TimeoutExpired as error:
            show_end(log.read_text(errors="replace"))
            limit = f"--timeout, {self.timeout:g} seconds"
            raise NothingComparedError(f"{program.name} ran past {limit}") from error
        except OSError as error:
            raise NothingComparedError(f"{tree} could not be copied and run: {error}") from error
        finally:
            shutil.rmtree(work, ignore_errors=True)
        return self._checked(program, path, log.read_text(errors="replace"))

    def _checked(self, program: Program, path: Path, log: str) -> Recording:
        # A thread's error shows only in the output.
        if not path.exists() or (made := load(path))["error"] or not made["updates"]:
            show_end(log)
        if not path.exists():
            raise NothingComparedError(f"{program.name} ended without a recording")
        for module in made["imported"]:
            if copies.tree_of(Path(module), self.trees) not in (None, program.tree.resolve()):
                raise NothingComparedError(
                    f"{program.name} imported {module}, of the other tree. Uninstall the project "
                    "from that Python, or take its path out of the code"
                )
        return made | {"log": log}
