"""Judge ports against one original, with as many further runs as the verdict needs."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path

from .comparison import compare, require_updates
from .coverage import never_ran
from .first_updates import other_input
from .rounding import LARGEST_EXCUSE, NUDGES, Recording, Spreads
from .runs import Program, Runner, say
from .verdict import NothingComparedError, Status, Verdict

_LARGEST_DOUBT = 0.5  # From here on, one more run shows whether the original repeats itself.
_ONLY_INPUTS_DIFFER = (
    "With the original's inputs, the first updates are the same. "
    "So only the code that prepares the data, or its order, differs."
)


def _runs_wanted(verdict: Verdict, spreads: Spreads) -> int:
    if verdict.size is not None and verdict.size < LARGEST_EXCUSE:
        return len(NUDGES)
    if verdict.size is None or verdict.status == Status.INCONCLUSIVE:
        return 0
    return 2 if verdict.size < _LARGEST_DOUBT else int(spreads.is_of_original)


class Judge:
    def __init__(
        self, runner: Runner, original: Recording, program: Program | None, tolerance: float
    ) -> None:
        """``program`` is the original's, if it can be run again."""
        require_updates(original, "original")
        self._runner, self._original, self._program = runner, original, program
        self._tolerance, self._spreads = tolerance, Spreads()

    def record(self, program: Program, *options: str) -> Recording:
        return self._runner.record(program, f"--start={self._original['path']}", *options)

    def verdict(self, port: Program, run: Recording, original_tree: Path | None) -> Verdict:
        inputs = other_input(self._original, run, self._tolerance)
        verdict = compare(self._original, run, self._tolerance, self._spreads)
        if not inputs or (verdict.size or 1) < LARGEST_EXCUSE:
            verdict = self._measured(verdict, port, run)
        if verdict.is_same:
            return replace(
                verdict, lines=(*never_ran(original_tree, port.tree, run["ran"]), *verdict.lines)
            )
        return self._with_original_inputs(verdict, port, inputs) if inputs else verdict

    def _measured(self, verdict: Verdict, port: Program, run: Recording) -> Verdict:
        """Perturb the original, or failing that the port, until rounding is told from a fault."""
        program, own, spreads = self._program, self._original, self._spreads
        if not program:
            program, own, spreads = port, run, Spreads(is_of_original=False)
        while spreads.runs < _runs_wanted(verdict, spreads):
            say(f"Running {program.name} from perturbed weights, to measure its rounding")
            spreads.add(own, self.record(program, f"--nudge={NUDGES[spreads.runs]}"))
            verdict = compare(self._original, run, self._tolerance, spreads)
        return verdict

    def _with_original_inputs(self, verdict: Verdict, port: Program, inputs: list[str]) -> Verdict:
        """The data's order, or a library that prepares it, hides whether the model is right."""
        say("Running the port on the original's inputs")
        original: Recording = self._original | {"later": [], "results": [], "written": {}}
        original |= {"is_cut": True, "error": None}
        # They may not fit the port, which is no news beside the difference itself.
        with contextlib.suppress(NothingComparedError), contextlib.redirect_stderr(io.StringIO()):
            run = self.record(port, "--inputs") | {"sites": original["sites"]}
            given = compare(original, run, self._tolerance, self._spreads)
            rest = ("With the original's inputs:", *given.lines)
            lines = (*inputs, *((_ONLY_INPUTS_DIFFER,) if given.is_same else rest))
            return Verdict(Status.DIFFERENT, lines)
        return verdict
