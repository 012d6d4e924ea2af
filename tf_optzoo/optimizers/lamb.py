import math

from keras import ops

from .._engine.hyperparameters import (
    EpsilonMode,
    Fraction,
    NonNegative,
    Positive,
    Scheduled,
    invalid,
)
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors
from ._parts import MOMENTS, DecaysInRule, adam_scalars, length, moments, root, trust_ratio


class LAMB(DecaysInRule, Optimizer):
    """Adam with each tensor's step scaled to that tensor's norm, for large batches.

        u = m̂/denominator + weight_decay·w
        w −= lr·(‖w‖/‖u‖)·u,  with a ratio of 1 where either norm is 0

    The decay is inside the ratio, as in the paper; Keras' `Lamb` has it outside. The paper's
    early version is `bias_correction=False, lower_bound=1e-3, upper_bound=10`.

    Args:
        bias_correction: As for `Adam`.
        epsilon_mode: As for `Adam`.
        lower_bound: The least value that `‖w‖` counts as.
        upper_bound: The greatest.

    Reference: You et al., 2019, arXiv 1904.00962.
    """

    learning_rate: Scheduled = 1e-3
    beta_1: Fraction = 0.9
    beta_2: Fraction = 0.999
    epsilon: NonNegative = 1e-6
    weight_decay: Scheduled | None = None
    bias_correction: bool = True
    epsilon_mode: EpsilonMode = "outside"
    lower_bound: NonNegative | None = None
    upper_bound: Positive | None = None

    def check(self) -> None:
        if (self.upper_bound or math.inf) < (self.lower_bound or 0):
            raise invalid(
                "upper_bound", f"at least lower_bound={self.lower_bound}", self.upper_bound
            )

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return MOMENTS

    def step_scalars(self, step: Step) -> Tensors:
        return adam_scalars(
            step.count,
            self.beta_1,
            self.beta_2,
            self.epsilon,
            self.epsilon_mode,
            self.bias_correction,
        )

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        new = moments(gradient, slots, self.beta_1, self.beta_2)
        denominator = root(new["second_moment"], step.epsilon, self.epsilon_mode)
        direction = step.gain * new["momentum"] / denominator + step.weight_decay * weight
        rate = step.learning_rate
        if step.layer_adaptation:
            size = ops.maximum(length(weight), self.lower_bound or 0.0)
            size = ops.minimum(size, self.upper_bound or math.inf)
            rate = rate * trust_ratio(size, length(direction))
        return weight - rate * direction, new
