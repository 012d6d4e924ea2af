"""Turning an optimizer's measures on, and collecting them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras

from ...._engine.classes.base import innermost_last
from ...._engine.classes.configurable import state_of
from ...._engine.classes.optimizer import Optimizer
from ...._engine.options.checks import shown
from ...._engine.options.selection import path_of
from ...._engine.state.report import Report, Tally
from ..step_hook import Addition, Function, replaced


class Meter(Addition):
    """The measures of an optimizer, which has one rule inside it or several."""

    def __init__(self, optimizer: keras.optimizers.Optimizer) -> None:
        self.optimizer = optimizer
        self.is_scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
        self._states = [state_of(x) for x in innermost_last(optimizer) if isinstance(x, Optimizer)]
        if not self._states:
            raise ValueError(
                "`Diagnostics` needs a tf_optzoo optimizer. If the model keeps optimizers of its "
                f"own, pass one as `optimizer=`. Received: {shown(optimizer)}"
            )

    @property
    def tallies(self) -> list[Tally]:
        """One for each rule that has been built."""
        return [state.tally for state in self._states if state.tally]

    def variables(self) -> list[list[tuple[int, str, bool]]]:
        """For each tally, its variables in the model's order: row, path, and whether trained."""
        return [
            [(e.row, path_of(e.variable), not e.frozen) for e in state.ledger.in_model_order]
            for state in self._states
            if state.tally
        ]

    def take(self) -> list[Report]:
        """Return each tally's report, and start the next."""
        return [tally.take() for tally in self.tallies]

    @contextlib.contextmanager
    def on(self) -> Iterator[None]:
        """Updates that are run or traced in this block are measured."""
        before = [state.reports for state in self._states]
        try:
            for state in self._states:
                state.reports = True
                state.prepare_tally()
            with contextlib.ExitStack() as stack:
                for owner, name, method in self._replacements():
                    stack.enter_context(replaced(owner, name, method))
                yield
        finally:
            for state, reports in zip(self._states, before, strict=True):
                state.reports = reports

    def call(self, function: Function, *arguments: Any) -> Any:
        with self.on():
            return function(*arguments)

    def _replacements(self) -> Iterator[tuple[Any, str, Function]]:
        if not self.is_scaled:
            return
        check_finite = self.optimizer.check_finite

        def counted(gradients: Any) -> Any:
            self._count_offer()
            return check_finite(gradients)

        yield self.optimizer, "check_finite", counted

    def _count_offer(self) -> None:
        """A loss scaler drops a batch that overflows before the rule sees it."""
        for tally in self.tallies[:1]:
            tally.offers.assign(tally.offers + 1)
