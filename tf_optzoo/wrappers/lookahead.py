from keras import ops

from .._engine.hyperparameters import Period, UnitInterval
from .._engine.types import Step, Tensor, Tensors
from .._engine.wrapper import Wrapper


class Lookahead(Wrapper):
    """Every few updates, pull the weights back towards a slow copy of them.

        slow += slow_step_size·(w − slow),  w = slow

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras'.
        sync_period: The number of updates between pulls.
        slow_step_size: How far the slow weights move.

    Reference: Zhang et al., 2019, arXiv 1907.08610.
    """

    sync_period: Period = 6
    slow_step_size: UnitInterval = 0.5

    _slot_name = "slow"

    def _step_scalars(self, done: Tensor, dtype: str) -> Tensors:
        return {"syncs": (done + 1) % self.sync_period == 0}

    def _follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        slow = ops.where(step.syncs, slot + self.slow_step_size * (weight - slot), slot)
        return ops.where(step.syncs, slow, weight), slow
