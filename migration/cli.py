"""The ``optzoo-migrate`` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .command import report, run
from .command.arguments import argument_parser
from .planning.project import Options


def _show(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _asks_to_verify(arguments: list[str]) -> bool:
    """Tell the subcommand from a folder to port that happens to be called verify."""
    if arguments[:1] != ["verify"]:
        return False
    has_sign = any(word in ("--", "--recorder") or word.endswith(".npz") for word in arguments)
    return has_sign or not os.path.exists("verify")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        if _asks_to_verify(arguments):
            from .verify import command  # NumPy is slow to import

            return command.main(arguments[1:])
        return _run(argument_parser().parse_args(arguments))
    except KeyboardInterrupt:
        print("interrupted; each file is either ported or as it was", file=sys.stderr)
        return 130


def _run(options: argparse.Namespace) -> int:
    results, others, ignored = run.collect(options.paths, options.output)
    is_tree = len(options.paths) == 1 and options.paths[0].is_dir()
    project = run.migrate(
        results,
        Options(options.source_version, options.target, options.python, options.keras),
        run.Tree(options.paths[0], others) if is_tree else None,
    )
    if options.write:
        run.write_in_place(results, project)
    elif options.output:
        run.write_copy([*results, *others], options.output)
        results += [result for result in others if result.error or result.backup]
        if note := report.not_copied(ignored, options.output):
            print(note, file=sys.stderr)

    writes = bool(options.write or options.output)
    shows_diff = not writes and not options.check
    if options.format == "json":
        _show(report.as_json(results, project, shows_diff))
    else:
        diffs = "".join(map(report.diff, results)) if shows_diff else ""
        _show(diffs + report.as_text(results, project, "ported" if writes else "would change"))
    failures = [result for result in results if result.error]
    for result in failures:
        print(report.printable(f"{result.path}: error: {result.error}"), file=sys.stderr)

    migrations = [result.migration for result in results if result.migration]
    needs_person = any(f.level == "manual" for migration in migrations for f in migration.findings)
    would_change = options.check and any(result.is_changed for result in results)
    return 2 if failures else int(needs_person or would_change)
