from keras import ops

from .._engine.hyperparameters import Fraction, NonNegative, Scheduled
from .._engine.types import Step, Tensor, Tensors
from ._parts import average
from .rectified_adam import RectifiedAdam


class AdaBelief(RectifiedAdam):
    """Adam that divides by the gradient's surprise, and not by its size.

        v = avg((g − m)²; beta_2) + ε

    Args:
        rectify: Start as `RectifiedAdam` does.

    Reference: Zhuang et al., 2020, arXiv 2010.07468.
    """

    learning_rate: Scheduled = 1e-3
    beta_1: Fraction = 0.9
    beta_2: Fraction = 0.999
    epsilon: NonNegative = 1e-14
    amsgrad: bool = False
    rectify: bool = True
    sma_threshold: NonNegative = 5.0

    def _rectifier(self, count: Tensor) -> tuple[Tensor, Tensor]:
        return super()._rectifier(count) if self.rectify else (count > 0, 1.0)

    def _moments(self, gradient: Tensor, slots: Tensors, step: Step) -> Tensors:
        momentum = average(slots["momentum"], gradient, self.beta_1)
        second = average(slots["second_moment"], ops.square(gradient - momentum), self.beta_2)
        return {"momentum": momentum, "second_moment": second + self.epsilon}
