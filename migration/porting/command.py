"""The subcommand ``port``."""

import argparse
import os
from pathlib import Path

from packaging.utils import InvalidName, canonicalize_name

from ..command import run
from ..command.report import printable
from ..verify import command as verify
from ..verify.judge import Judge
from ..verify.runs import Program, Runner, load, say, scratch_folder
from ..verify.verdict import NothingComparedError, Status
from . import environments, output
from .candidates import candidates
from .declarations import Declarations
from .index import SetupError
from .original import record_original
from .project import clues_of, entry_point
from .search import Search

# A plot's window would wait for its user, and a GPU rounds in its own way.
_SETTINGS = {"MPLBACKEND": "agg", "CUDA_VISIBLE_DEVICES": "-1", "PYTHONUNBUFFERED": "1"}


def _package(text: str) -> str:
    try:
        return canonicalize_name(text, validate=True)
    except InvalidName as error:
        raise argparse.ArgumentTypeError(f"must be a package's name, not {text}") from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optzoo-migrate port",
        usage="%(prog)s PROJECT --output DIR [options] -- SCRIPT [ARGUMENT ...]",
        description="Install a project's old libraries, run its command, rewrite it by what the "
        "run showed, and verify the port. This installs packages and runs the project's code.",
        epilog=f"Exit status: 0 verified; {verify.STATUSES}",
    )
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT", help="the original tree, which is not changed")
    add("--output", type=Path, metavar="DIR", required=True, help="where the port is written")
    add("--recording", type=Path, metavar="FILE", help="of the original, in the place of a run")
    add("--python", type=int, choices=(2, 3), help="the original's, if it runs on both")
    help_ = "a package that the original needs and does not declare; may be repeated"
    add(
        "--with",
        dest="more",
        action="append",
        type=_package,
        default=[],
        metavar="NAME",
        help=help_,
    )
    return parser


def _settings(tree: Path) -> dict[str, str]:
    """A project with a build script expects to be installed."""
    is_package = any((tree / name).exists() for name in ("setup.py", "pyproject.toml"))
    roots = [str(root) for root in (tree, tree / "src") if is_package and root.is_dir()]
    path = os.pathsep.join(filter(None, [*roots, os.environ.get("PYTHONPATH")]))
    return _SETTINGS | environments.ISOLATED | {"PYTHONPATH": path}


def _port(options: argparse.Namespace, scratch: Path) -> tuple[Status, list[str]]:
    tree, destination = options.project.resolve(), options.output.resolve()
    runner = Runner(
        options.command, options.directory, options.timeout, scratch, [tree], _settings(tree)
    )
    runner.left_out.append(destination)
    notes = run.Tree(tree, run.collect([tree], destination)[1]).notes
    program: Program | None = None
    if options.recording:
        original = load(options.recording)
    elif options.old_python:
        say(f"Running the original: {' '.join(options.command)}")
        program = Program(tree, options.old_python, "the original")
        original = runner.record(program, *verify.limits(options))
    else:
        say(f"Environments are kept in {environments.home()}")
        entry = entry_point(tree / options.directory, options.command)
        clues = clues_of(tree, destination, entry, options.python)
        program, original = record_original(
            tree, clues, set(options.more), runner, verify.limits(options)
        )
    judge = Judge(runner, original, program, options.tolerance)
    say("Rewriting")
    found = candidates(tree, destination, original)
    outcome = Search(tree, original, judge, runner, Declarations(notes)).first_that_verifies(found)
    backups = output.write(outcome, tree, destination, notes)
    lines = [f"{path}: holds the different file that was in the way" for path in backups]
    return outcome.verdict.status, [
        *lines,
        *output.report(outcome, found, original, program, options.output),
    ]


def main(argv: list[str]) -> int:
    options = verify.parse(parser := _parser(), argv)
    tree, destination = options.project, options.output
    if not tree.is_dir():
        parser.error(f"{tree} is not a folder")
    verify.require_runnable(parser, options, tree)
    if (entry := entry_point(tree / options.directory, options.command)) and not entry.is_file():
        parser.error(f"there is no script {entry}")
    if tree.resolve().is_relative_to(destination.resolve()) or destination.is_file():
        parser.error("--output must be a folder that does not hold the project")
    is_inside = destination.resolve().is_relative_to(tree.resolve()) and any(destination.glob("*"))
    if is_inside and not (destination / output.MARK).exists():
        parser.error(f"--output would write into {destination}, which is part of the project")
    with scratch_folder() as scratch:
        try:
            status, lines = _port(options, scratch)
        except (NothingComparedError, SetupError, OSError) as error:
            for line in f"Not ported: {error}".split("\n"):
                say(line)
            return Status.NOT_COMPARED
    print("\n".join(map(printable, lines)))
    return status
