"""The subcommand: its arguments, and the runs of the original and the port."""

import argparse
import contextlib
import io
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from ..catalog.api import V0, V1
from ..command.report import printable
from . import copies
from .comparison import NothingComparedError, Verdict, compare, other_input
from .recorder import recordings
from .script import recorder_script

_SHOWN_LINES = 15
_ONLY_INPUTS_DIFFER = (
    "With the original's inputs, the losses, gradients and weights are the same. "
    "So only the code that prepares the data, or its order, differs."
)
# Of both signs, since either may push a unit away from the point where it switches.
# The larger ones stand for the rounding that piles up in deep frozen layers, which are not nudged.
_NUDGES = (1e-5, -1e-5, 1e-4, -1e-4)


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a positive number, not {text}")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optzoo-migrate verify",
        usage="%(prog)s OLD NEW [options] -- SCRIPT [ARGUMENT ...]",
        description="Run a command in a copy of each tree, and compare the losses, gradients and "
        "weights of its first updates. Unlike porting, this runs the code.",
        epilog="Exit status: 0 the same; 1 different; 2 nothing was compared.",
    )
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="the original tree, or its recording")
    add("new", type=Path, metavar="NEW", help="the ported tree, or its recording")
    add("--old-python", metavar="PATH", help="the Python that has the old TensorFlow")
    add("--new-python", metavar="PATH", default=sys.executable, help="by default, this one")
    add("--directory", default=".", metavar="DIR", help="run in this folder of each tree")
    add("--updates", type=int, default=3, help="how many to record of OLD (default: 3)")
    add("--tolerance", type=_positive, default=1e-3, help="relative (default: 0.001)")
    add("--timeout", type=_positive, default=900, help="seconds for each run (default: 900)")
    add("--recorder", action="store_true", help="alone: print the script that makes a recording")
    return parser


@contextlib.contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn a request to end into an exception, so that children and copies are cleared away."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = [signal.signal(number, lambda got, _: sys.exit(128 + got)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _run(
    command: Sequence[str], folder: Path, environment: dict[str, str], log: Path, timeout: float
) -> None:
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            process.wait(timeout)
        finally:
            # For a group that has ended, macOS raises the second.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()


def _load(path: Path) -> dict[str, Any]:
    try:
        return recordings.load(path)
    except OSError as error:
        raise NothingComparedError(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise NothingComparedError(f"{path} is neither a folder nor a recording") from error


def _record(
    options: argparse.Namespace, tree: Path, python: str, arguments: list[str], work: Path
) -> Path:
    """Run the recorder in a copy of a tree, and return the recording's path."""
    if not (program := shutil.which(python)):
        raise NothingComparedError(f"{python} is not a program")
    trees, timeout = (options.old, options.new), options.timeout
    copy, recording, log = work / tree.resolve().name, work / ".npz", work / ".log"
    # Not beside the copy, whose name could hide a module that the script imports.
    script = work.with_name("recorder.py")
    command = [os.path.abspath(program), str(script), str(recording), *arguments]
    print(printable(f"Running in a copy of {tree}"), file=sys.stderr)
    try:
        script.write_text(recorder_script(), encoding="utf-8")
        copies.copy_tree(tree, copy, work.parent)
        _run(command, copy, copies.environment_for(copy, trees), log, timeout)
    except subprocess.TimeoutExpired as error:
        _show_end(log)
        raise NothingComparedError(f"{tree} ran past --timeout, {timeout:g} seconds") from error
    except OSError as error:
        raise NothingComparedError(f"{tree} could not be copied and run: {error}") from error
    # A thread's error shows only in the output.
    if not recording.exists() or (made := _load(recording))["error"] or not made["updates"]:
        _show_end(log)
    if not recording.exists():
        raise NothingComparedError(f"the run in {tree} ended without a recording")
    for module in made["imported"]:
        if copies.tree_of(Path(module), trees) not in (None, tree.resolve()):
            raise NothingComparedError(
                f"the run in {tree} imported {module}, of the other tree. Uninstall the project "
                "from that Python, or take its path out of the code"
            )
    return recording


def _show_end(log: Path) -> None:
    for line in log.read_text(errors="replace").splitlines()[-_SHOWN_LINES:]:
        print(printable(f"  | {line}"), file=sys.stderr)


def _suggest_options(original: dict[str, Any]) -> None:
    """The text of a program may hide its versions, which its recording knows."""
    release = original["tensorflow"] or ""
    wanted = [f"--from {version}" for version in (V0, V1) if release.startswith(version[:2])]
    if original.get("python", [3]) < [3]:
        wanted.append("--python 2")
    if re.match(r"2\.(\d|1[0-5])\.", release):
        wanted.append("--keras 2")
    if wanted:
        print(
            f"The original ran on TensorFlow {printable(release)}. If the port's report assumed "
            f"other versions, port it again with {' '.join(wanted)}.",
            file=sys.stderr,
        )
    if re.match(r"1\.|2\.[0-3]\.", keras := original.get("keras") or ""):
        print(
            f"The original ran on Keras {printable(keras)}, and the numbers of Keras changed until "
            f"2.4. Unless the project names that release alone, put keras=={printable(keras)} in "
            "its requirements.txt, in the place of any other, and port it again.",
            file=sys.stderr,
        )


def _judge_port(
    options: argparse.Namespace, original: dict[str, Any], arguments: list[str], work: Path
) -> tuple[Verdict, dict[str, Any]]:
    """Run the port, and again from nudged weights while its gradients may differ by rounding."""
    runs: list[dict[str, Any]] = []
    nudges = [0.0]
    while nudges:
        nudge = nudges.pop(0)
        nudged, folder = [f"--nudge={nudge}", *arguments], work.with_name(f"{work.name}{len(runs)}")
        runs.append(_load(_record(options, options.new, options.new_python, nudged, folder)))
        shutil.rmtree(folder, ignore_errors=True)
        if nudge:  # Only its gradients are read, and copies let its large file go.
            updates = [{"gradients": update["gradients"]} for update in runs[-1]["updates"]]
            runs[-1] = {"updates": deepcopy(updates)}
        elif not runs[0]["updates"]:
            _suggest_options(original)
        verdict = compare(original, runs[0], options.tolerance, runs[1:])
        if not nudge:
            nudges += _NUDGES if verdict.may_be_rounding else _NUDGES[-1:] * verdict.may_be_chaotic
        elif not verdict.may_be_rounding and not verdict.may_be_chaotic:
            break
    return verdict, runs[0]


def _verdict(options: argparse.Namespace, command: list[str], work: Path) -> Verdict:
    old, new = options.old, options.new
    command = [f"--directory={options.directory}", "--", *command]
    if old.is_dir():
        arguments = ["--updates", str(options.updates), *command]
        old = _record(options, old, options.old_python, arguments, work / "old")
    original = _load(old)
    if not original["updates"]:
        return compare(original, original, options.tolerance)
    if not new.is_dir():
        return compare(original, _load(new), options.tolerance)
    start = ["--updates", str(len(original["updates"])), "--start", str(old.resolve())]
    verdict, port = _judge_port(options, original, [*start, *command], work / "new")
    if not verdict.is_same and (found := other_input(original, port, options.tolerance)):
        # The data's order, or a library that prepares it, would hide whether the model is right.
        # They may not fit the port, which is no news beside the difference itself.
        with contextlib.suppress(NothingComparedError), contextlib.redirect_stderr(io.StringIO()):
            given = _judge_port(options, original, ["--inputs", *start, *command], work / "fed")[0]
            if given.is_same:
                return Verdict(False, (*found, *given.lines[:-1], _ONLY_INPUTS_DIFFER))
            verdict = Verdict(False, (*found, "With the original's inputs:", *given.lines))
    if not verdict.is_same:
        _suggest_options(original)
    return verdict


def main(argv: list[str]) -> int:
    if argv == ["--recorder"]:
        print(recorder_script(), end="")
        return 0
    split = argv.index("--") if "--" in argv else len(argv)
    parser, command = _parser(), argv[split + 1 :]
    options = parser.parse_args(argv[:split])
    if command and re.fullmatch(r"python[\d.]*", command[0]):
        del command[0]
    if options.recorder:
        parser.error("--recorder takes no other arguments")
    if options.updates < 1:
        parser.error(f"--updates must be at least 1, not {options.updates}")
    if (options.old.is_dir() or options.new.is_dir()) and not command:
        parser.error("give the script to run, and its arguments, after --")
    if options.old.is_dir() and not options.old_python:
        parser.error("--old-python is needed to run OLD")
    for tree in filter(Path.is_dir, (options.old, options.new)):
        is_outside = Path(options.directory).anchor or ".." in Path(options.directory).parts
        if is_outside or not (tree / options.directory).is_dir():
            parser.error(f"--directory must be a folder within {tree}, not {options.directory}")
    try:
        with _exiting_on_signals(), tempfile.TemporaryDirectory(prefix="optzoo-") as work:
            verdict = _verdict(options, command, Path(work))
    except NothingComparedError as error:
        print(printable(f"Nothing was compared: {error}"), file=sys.stderr)
        return 2
    print("\n".join(map(printable, verdict.lines)))
    return int(not verdict.is_same)
