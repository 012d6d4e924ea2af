"""Run each candidate until one verifies."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ..verify import copies
from ..verify.judge import Judge
from ..verify.rounding import Recording
from ..verify.runs import Program, Runner, say
from ..verify.verdict import NothingComparedError, Status, Verdict
from . import environments
from .candidates import Candidate
from .declarations import Declarations
from .environments import Setup
from .index import SetupError
from .new_setup import new_setup, untested_packages
from .original import failed_module, missing_package


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    setup: Setup
    python: Path
    verdict: Verdict


def _library_that_failed(run: Recording, original: Recording) -> str | None:
    """Return the library, kept in its old release, that could not be imported."""
    module = failed_module(run)
    return next((n for n, each in original["packages"].items() if module in each["modules"]), None)


class Search:
    def __init__(
        self,
        tree: Path,
        original: Recording,
        judge: Judge,
        runner: Runner,
        declarations: Declarations,
    ) -> None:
        self._tree, self._original, self._judge = tree, original, judge
        self._runner, self._declarations = runner, declarations
        self._added: set[str] = set()
        self._raised: set[str] = set()

    def first_that_verifies(self, candidates: list[Candidate]) -> Outcome:
        """Failing that, return the one that came nearest."""
        outcomes = []
        for candidate in (each for each in candidates if not each.obstacle):
            outcomes.append(outcome := self._tried(candidate))
            if outcome.verdict.is_same:
                return outcome
            candidate.obstacle = " ".join(line.strip() for line in outcome.verdict.lines[:4])
            say(f"Not verified: {candidate.obstacle}")
        order = (Status.INCONCLUSIVE, Status.DIFFERENT, Status.NOT_COMPARED)
        return min(reversed(outcomes), key=lambda each: order.index(each.verdict.status))

    def _environment(self, needed: set[str]) -> tuple[Setup, Path]:
        setup = new_setup(self._original, needed | self._added, self._raised)
        say(f"Preparing the port's environment: {setup}")
        try:
            return setup, environments.python_of(setup)
        except SetupError:
            if not (untested := untested_packages(self._original) - self._raised):
                raise
            say("Those releases do not go together, so pip chooses those that the table lacks")
            self._raised |= untested
            return self._environment(needed)

    def _mends(self, run: Recording) -> bool:
        """Change the environment, if that is what the port failed for."""
        failed = _library_that_failed(run, self._original)
        if failed and failed in untested_packages(self._original) - self._raised:
            self._raised.add(failed)
            return True
        package = missing_package(run, self._declarations)
        if not package or package in self._added or package.startswith(("tensorflow", "keras")):
            return False
        self._added.add(package)
        return True

    def _tried(self, candidate: Candidate) -> Outcome:
        tree = self._runner.scratch / "port" / self._tree.resolve().name
        shutil.rmtree(tree, ignore_errors=True)
        copies.copy_tree(self._tree, tree, self._runner.left_out)
        for path, text in candidate.texts.items():
            (tree / path).unlink(missing_ok=True)  # It may be read-only.
            (tree / path).write_bytes(text)
        while True:
            setup, python = self._environment(candidate.packages)
            say(f"Running the port on {candidate.name}")
            program = Program(tree, python, "the port")
            try:
                run = self._judge.record(program)
                if self._mends(run):
                    continue
                verdict = self._judge.verdict(program, run, self._tree)
            except NothingComparedError as error:
                verdict = Verdict(Status.NOT_COMPARED, (f"Nothing was compared: {error}",))
            return Outcome(candidate, setup, python, verdict)
