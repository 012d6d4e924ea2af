"""The subcommand ``verify``, and the options that it shares with ``port``."""

import argparse
import math
import re
import sys
from pathlib import Path

from ..command.report import printable
from .comparison import compare
from .judge import Judge
from .runs import Program, Runner, load, say, scratch_folder
from .script import recorder_script
from .verdict import NothingComparedError, Status, Verdict

STATUSES = "1 different; 2 nothing was compared; 3 inconclusive."


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a positive number, not {text}")
    return float(text)


def parse(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """Add the options of a run, and read them. What follows ``--`` becomes ``command``."""
    add = parser.add_argument
    add("--old-python", metavar="PATH", help="the Python that has the old TensorFlow")
    add("--directory", default=".", metavar="DIR", help="run in this folder of each tree")
    add("--updates", type=int, default=3, help="how many to compare in full (default: 3)")
    add(
        "--seconds", type=_positive, default=120, help="how long the original trains (default: 120)"
    )
    add("--tolerance", type=_positive, default=1e-3, help="relative (default: 0.001)")
    add("--timeout", type=_positive, default=900, help="seconds for each run (default: 900)")
    split = argv.index("--") if "--" in argv else len(argv)
    options, command = parser.parse_args(argv[:split]), argv[split + 1 :]
    options.command = command[bool(command and re.fullmatch(r"python[\d.]*", command[0])) :]
    if options.updates < 1:
        parser.error(f"--updates must be at least 1, not {options.updates}")
    return options


def require_runnable(
    parser: argparse.ArgumentParser, options: argparse.Namespace, tree: Path
) -> None:
    if not options.command:
        parser.error("give the script to run, and its arguments, after --")
    is_outside = Path(options.directory).anchor or ".." in Path(options.directory).parts
    if is_outside or not (tree / options.directory).is_dir():
        parser.error(f"--directory must be a folder within {tree}, not {options.directory}")


def limits(options: argparse.Namespace) -> tuple[str, str]:
    """Return the recorder's options for the original. Its ports follow its recording."""
    return f"--updates={options.updates}", f"--seconds={options.seconds}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optzoo-migrate verify",
        usage="%(prog)s OLD NEW [options] -- SCRIPT [ARGUMENT ...]",
        description="Run a command in a copy of each tree, and compare its updates, evaluations "
        "and saved files.",
        epilog=f"Exit status: 0 the same; {STATUSES}",
    )
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="the original tree, or its recording")
    add("new", type=Path, metavar="NEW", help="the ported tree, or its recording")
    add("--new-python", metavar="PATH", default=sys.executable, help="by default, this one")
    add("--recorder", action="store_true", help="alone: print the script that makes a recording")
    return parser


def _verdict(options: argparse.Namespace, scratch: Path) -> Verdict:
    old, new = options.old, options.new
    runner = Runner(options.command, options.directory, options.timeout, scratch, [old, new])
    program = Program(old, options.old_python, "the original") if old.is_dir() else None
    if program:
        say(f"Running in a copy of {old}")
    original = runner.record(program, *limits(options)) if program else load(old)
    judge = Judge(runner, original, program, options.tolerance)
    if not new.is_dir():
        return compare(original, load(new), options.tolerance)
    say(f"Running in a copy of {new}")
    port = Program(new, options.new_python, "the port")
    return judge.verdict(port, judge.record(port), old if program else None)


def main(argv: list[str]) -> int:
    if argv == ["--recorder"]:
        print(recorder_script(), end="")
        return 0
    options = parse(parser := _parser(), argv)
    if options.recorder:
        parser.error("--recorder takes no other arguments")
    for tree in filter(Path.is_dir, (options.old, options.new)):
        require_runnable(parser, options, tree)
    if options.old.is_dir() and not options.old_python:
        parser.error("--old-python is needed to run OLD")
    with scratch_folder() as scratch:
        try:
            verdict = _verdict(options, scratch)
        except NothingComparedError as error:
            say(f"Nothing was compared: {error}")
            return Status.NOT_COMPARED
    print("\n".join(map(printable, verdict.lines)))
    return verdict.status
