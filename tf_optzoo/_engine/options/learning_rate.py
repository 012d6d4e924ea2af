"""The learning rate, which stays where Keras keeps it."""

from typing import Any

import numpy as np
from keras import ops

from ..backends.active import is_variable
from ..keras_private import KerasOptimizer, replace_rate, stored_rate
from ..types import Variable
from . import checks


class LearningRate:
    def __init__(self, optimizer: KerasOptimizer, given: Any) -> None:
        self._optimizer = optimizer
        self._given = given
        if is_variable(given):
            replace_rate(optimizer, given)

    @property
    def source(self) -> Any:
        """A variable, a schedule or a callable."""
        return stored_rate(self._optimizer)

    @property
    def variable(self) -> Variable:
        return self.source if is_variable(self.source) else None

    @property
    def is_users_variable(self) -> bool:
        return is_variable(self._given) and self.source is self._given

    def exact(self) -> float:
        """The variable's value, with the digits that float32 dropped from what was given."""
        value, given = np.asarray(self.variable.numpy()), self._given
        is_current = isinstance(given, float) and value.dtype.type(given) == value
        return given if is_current else value.item()

    def assign(self, value: Any) -> None:
        if is_variable(value) or not ops.is_tensor(value):
            value = checks.scheduled("learning_rate", value)
        if callable(value):
            replace_rate(self._optimizer, value)
        elif self.variable is None:
            raise TypeError(
                "The learning rate is a schedule or a callable, so it cannot be set to a number. "
                "To set it during training, make the optimizer with a number."
            )
        else:
            self.variable.assign(value)
        if isinstance(value, float) and not self.is_users_variable:
            self._given = value

    def widen(self, wider: Variable) -> None:
        replace_rate(self._optimizer, wider)

    def get_config(self) -> Any:
        return checks.serialize(self.source) if self.variable is None else self.exact()
