"""The ``optzoo-migrate`` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from . import report, run
from .project import PYTHONS, SOURCE_VERSIONS, TARGETS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optzoo-migrate",
        description="Port TensorFlow 0.x, 1.x and Keras 2 code to today's TensorFlow, keeping its "
        "numbers. With no mode, print a diff and change nothing.",
        epilog="Exit status: 0 done; 1 manual findings remain, or --check found changes; "
        "2 a file could not be handled.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="file, notebook or tree"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="change the files in place")
    mode.add_argument("--output", type=Path, metavar="DIR", help="write a ported copy under DIR")
    mode.add_argument("--check", action="store_true", help="only report, and exit 1 on any change")
    parser.add_argument(
        "--from",
        dest="source_version",
        choices=SOURCE_VERSIONS,
        default="auto",
        help="the TensorFlow that the code ran on: 0.12 for any 0.x, 1.15 for any 1.x",
    )
    parser.add_argument(
        "--target",
        choices=TARGETS,
        default="auto",
        help="auto is compat (tf.compat.v1) if the project builds a graph, else native",
    )
    parser.add_argument(
        "--python",
        choices=PYTHONS,
        default="auto",
        help="the Python that the code ran on, for files that do not show it",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="of the report")
    return parser


def _show(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    results, others = run.collect(options.paths, options.output)
    project = run.migrate(results, options.source_version, options.target, options.python)
    if options.write:
        run.write_in_place(results)
    elif options.output:
        run.write_copy([*results, *others], options.output)
        results += [result for result in others if result.error]

    writes = bool(options.write or options.output)
    shows_diff = not writes and not options.check
    if options.format == "json":
        _show(report.as_json(results, project, shows_diff))
    else:
        diffs = "".join(map(report.diff, results)) if shows_diff else ""
        _show(diffs + report.as_text(results, project, "ported" if writes else "would change"))
    failures = [result for result in results if result.error]
    for result in failures:
        print(f"{result.path}: error: {result.error}", file=sys.stderr)

    migrations = [result.migration for result in results if result.migration]
    needs_person = any(f.level == "manual" for migration in migrations for f in migration.findings)
    would_change = options.check and any(result.is_changed for result in results)
    return 2 if failures else int(needs_person or would_change)
