from keras import ops

from .._engine.hyperparameters import Count, UnitInterval
from .._engine.types import Tensor
from .._engine.wrapper import Averaging


class MovingAverage(Averaging):
    """Keep an exponential moving average of the weights, to evaluate at.

    Reach it through `evaluation_weights()` or the `EvaluationWeights` callback.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras'.
        average_decay: The average's decay.
        start_step: For so many updates, the average is the weights themselves.
        dynamic_decay: Limit the decay to `(1 + k)/(10 + k)`, `k` updates after the start.
    """

    average_decay: UnitInterval = 0.99
    start_step: Count = 0
    dynamic_decay: bool = False

    def _least_share(self) -> float:
        return 1 - self.average_decay

    def _share(self, done: Tensor, dtype: str) -> Tensor:
        since = ops.cast(done - self.start_step, dtype)
        share = 9 / (10 + since) if self.dynamic_decay else ops.zeros_like(since)
        return ops.where(since < 0, ops.ones_like(since), ops.maximum(share, self._least_share()))
