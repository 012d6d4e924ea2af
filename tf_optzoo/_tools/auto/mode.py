"""Whether the weights that count are the average, or those that train.

Large steps pay only where an average smooths them, and the average is seen only where Keras says
when it evaluates. A GAN would not bear them either, since each network sees the other's weights.
"""

from collections.abc import Callable

import keras
import numpy as np

from ..._engine.backends.active import Backend
from ..._engine.evaluation.averages import listeners_of
from ..._engine.evaluation.judge import optimizers_in
from ..._engine.evaluation.listening import Listener
from ..._engine.evaluation.model_hook import is_trained_by_keras
from ..._engine.evaluation.statistics import has_own_step
from ..._engine.state.optimizer_state import OptimizerState


class Mode(Listener):
    """Sets the state `averaged`. It is 1 in `fit`, if that has no other optimizer."""

    def __init__(self, state: OptimizerState, has_average: Callable[[], bool]) -> None:
        self._state, self.has_average = state, has_average
        self._is_averaged = False
        self._published: tuple[bool, int] | None = None

    def before_training(self, model: keras.Model, in_fit: bool) -> None:
        self._is_averaged = in_fit and self._is_alone(model) and self.has_average()

    def _is_alone(self, model: keras.Model) -> bool:
        is_compiled = self in listeners_of(model.optimizer)
        if not has_own_step(model):
            return is_compiled
        # A GAN's `compile` calls Keras' own, which makes an optimizer that is never used.
        others = [each for each in optimizers_in(model) if each is not model.optimizer]
        return len(others) == (0 if is_compiled else 1)

    def before_epoch(self) -> None:
        self.publish()

    def before_update(self) -> None:
        if self._is_averaged and not is_trained_by_keras():
            self._is_averaged = False
        if self._published != (self._is_averaged, self._state.held.loads):
            self.publish()

    def publish(self) -> None:
        if (variable := self._state.ledger.state_of("rule").get("averaged")) is not None:
            self._published = self._is_averaged, self._state.held.loads
            with self._state.backend.outside_trace():
                Backend.assign_everywhere(variable, np.array(self._is_averaged, variable.dtype))
