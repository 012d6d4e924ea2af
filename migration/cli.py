"""The ``optzoo-migrate`` command."""

import argparse
import contextlib
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from .command import report, run
from .command.arguments import argument_parser
from .planning.project import Options

_SUBCOMMANDS = {"verify": "verify", "port": "porting"}


def _show(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _asks_for(subcommand: str, arguments: list[str]) -> bool:
    """Tell a subcommand from a folder to rewrite that happens to have its name."""
    if arguments[:1] != [subcommand]:
        return False
    has_sign = any(word in ("--", "--recorder") or word.endswith(".npz") for word in arguments)
    return has_sign or not os.path.exists(subcommand)


@contextlib.contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn a request to end into an exception, so that children and copies are cleared away."""
    is_main = threading.current_thread() is threading.main_thread()
    names = [name for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name) and is_main]
    numbers = [getattr(signal, name) for name in names]
    before = [signal.signal(number, lambda got, _: sys.exit(128 + got)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with _exiting_on_signals():
            for name, package in _SUBCOMMANDS.items():
                if _asks_for(name, arguments):  # NumPy is slow to import.
                    command = importlib.import_module(f".{package}.command", __package__)
                    return int(command.main(arguments[1:]))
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

    findings = [f for result in results for f in result.findings]
    needs_person = any(finding.level == "manual" for finding in findings)
    would_change = options.check and any(result.is_changed for result in results)
    if failures or needs_person or would_change:
        return 2 if failures else 1
    return 3 if any(finding.is_guess for finding in findings) else 0
