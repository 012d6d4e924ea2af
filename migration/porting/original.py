"""Find an environment in which the original trains, and record it there."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..verify.comparison import require_updates
from ..verify.rounding import Recording
from ..verify.runs import Program, Runner, say
from ..verify.verdict import NothingComparedError
from . import environments
from .declarations import Declarations
from .index import SetupError, dotted
from .old_setups import OF_THE_FRAMEWORK, Clues, Guess, guesses

_MAX_GUESSES = 4
_MISSING = re.compile(
    r"(?:No module named|Missing optional dependency) '?(\w+)"
    r"|(?:import|[iI]nstall) [`']?(pydot|xlrd|openpyxl|PIL|h5py)"
)
# No other release would mend these.
_OF_THE_COMMAND = re.compile(r"FileNotFoundError|IOError|OSError|urllib|exited with 2|--timeout")
_FRAME = re.compile(r'File "(.*?)", line \d+, in (.*)')
_STRANGER = re.compile(r"No module named (?!'?(tensorflow|keras))")


def missing_package(recording: Recording, declarations: Declarations) -> str | None:
    found = _MISSING.search(recording["error"] or "")
    return declarations.package_of(found[1] or found[2]) if found else None


def failed_module(recording: Recording) -> str | None:
    """Return the library in whose import a run failed, if it did."""
    frames = _FRAME.findall(recording["log"].rpartition("Traceback (most recent")[2])
    paths = [path for path, function in frames if function == "<module>" and recording["error"]]
    return next(iter(re.findall(r"-packages.(\w+)", "".join(paths[-1:]))), None)


def _built(guess: Guess, more: set[str]) -> Path:
    setup = guess.setup(more)
    say(f"Preparing the original's environment: {setup}")
    try:
        return environments.python_of(setup)
    except SetupError:
        say("Those releases do not go together, so pip chooses the libraries' releases")
        held = ("keras", "numpy", "tensorflow")
        names = (
            name if name.startswith(held) else re.split("[<=]", name)[0] for name in setup.libraries
        )
        return environments.python_of(
            environments.Setup(setup.python, setup.framework, tuple(names))
        )


def _attempt(
    guess: Guess, more: set[str], tree: Path, runner: Runner, limits: Sequence[str]
) -> tuple[Program, Recording]:
    """Run the original, again with each package that it turns out to need."""
    while True:
        program = Program(tree, _built(guess, more), "the original")
        say(f"Running the original: {' '.join(runner.command)}")
        recording = runner.record(program, *limits)
        declarations, failed = guess.clues.declarations, failed_module(recording)
        # What another library brought along is as new as the Python allows, until it is named.
        found = missing_package(recording, declarations), failed and declarations.package_of(failed)
        wanted = (
            set(filter(None, found)) - more - guess.clues.packages - {"numpy", *OF_THE_FRAMEWORK}
        )
        if not wanted:
            return program, recording
        more |= wanted


def record_original(
    tree: Path, clues: Clues, more: set[str], runner: Runner, limits: Sequence[str]
) -> tuple[Program, Recording]:
    failures, partial_runs = [], []
    for guess in guesses(clues)[:_MAX_GUESSES]:
        try:
            program, recording = _attempt(guess, more, tree, runner, limits)
            require_updates(recording, "original")
            if not recording["error"]:
                return program, recording
            partial_runs.append((program, recording))
            cause = f"the original trained and then failed: {recording['error']}"
        except (SetupError, NothingComparedError) as error:
            cause = str(error)
        name = f"TensorFlow {guess.tensorflow.version} on Python {dotted(guess.python)}"
        failures.append(f"With {name}, {cause}")
        say(failures[-1])
        is_repeated = sum(each.endswith(cause) for each in failures) > 1
        if _OF_THE_COMMAND.search(cause) or (
            is_repeated and (partial_runs or _STRANGER.search(cause))
        ):
            break
    if partial_runs:
        return partial_runs[0]
    advice = (
        "Mend the command or its data, name a missing package with --with, or give --old-python."
    )
    raise NothingComparedError("\n  ".join(["the original does not train.", *failures, advice]))
