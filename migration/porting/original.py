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
from .index import SetupError
from .old_setups import Clues, Guess, guesses

_MAX_GUESSES = 4
_MISSING = re.compile(
    r"No module named '?(\w+)|(?:import|[iI]nstall|dependency) [`']?(pydot|xlrd|openpyxl|PIL|h5py)"
)
# No other release would mend these.
_OF_THE_COMMAND = re.compile(r"FileNotFoundError|IOError|OSError|urllib|it exited with 2")


def missing_package(recording: Recording, declarations: Declarations) -> str | None:
    found = _MISSING.search(recording["error"] or "")
    return declarations.package_of(found[1] or found[2]) if found else None


def _built(guess: Guess, more: set[str]) -> Path:
    setup = guess.setup(more)
    say(f"Preparing the original's environment: {setup}")
    try:
        return environments.python_of(setup)
    except SetupError:
        say("Those releases do not go together, so pip chooses the libraries' releases")
        held = ("keras", "numpy", "tensorflow")
        names = (
            name if name.startswith(held) else name.partition("<")[0] for name in setup.libraries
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
        package = missing_package(recording, guess.clues.declarations)
        if not package or package in more | guess.clues.packages:
            return program, recording
        more.add(package)


def record_original(
    tree: Path, clues: Clues, more: set[str], runner: Runner, limits: Sequence[str]
) -> tuple[Program, Recording]:
    failures = []
    for guess in guesses(clues)[:_MAX_GUESSES]:
        try:
            program, recording = _attempt(guess, more, tree, runner, limits)
            require_updates(recording, "original")
        except (SetupError, NothingComparedError) as error:
            name = "TensorFlow {} on Python {}.{}".format(guess.tensorflow.version, *guess.python)
            failures.append(f"With {name}, {error}")
            say(failures[-1])
            if _OF_THE_COMMAND.search(str(error)) or "--timeout" in str(error):
                break
        else:
            return program, recording
    advice = (
        "Mend the command or its data, name a missing package with --with, or give --old-python."
    )
    raise NothingComparedError("\n  ".join(["the original does not train.", *failures, advice]))
