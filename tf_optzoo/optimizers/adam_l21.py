from dataclasses import KW_ONLY
from typing import Annotated, Any

from .._engine import selection
from .._engine.groups import WEIGHTS, Group
from .._engine.hyperparameters import NonNegative
from .adam import Adam


class AdamL21(Adam):
    """`Adam` for fine-tuning, with a head whose output units a group lasso can switch off.

    Args:
        head: The head's layers, as for `Group`'s `match`.
        head_multiplier: The rate multiplier of the head's kernel and bias.
        group_lasso: The strength of the lasso on the head's kernel, as in `Group`.
    """

    _: KW_ONLY
    head: Annotated[Any, selection.checked]
    head_multiplier: NonNegative = 1.0
    group_lasso: NonNegative

    def _own_groups(self) -> list[Group]:
        return [
            Group(self.head, self.head_multiplier),
            Group(self.head, group_lasso=self.group_lasso, only=WEIGHTS),
        ]

    def _serialize(self, name: str) -> Any:
        if name == "head":
            return selection.to_config(self.head, self._trained())
        return super()._serialize(name)
