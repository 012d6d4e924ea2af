import math

from keras import ops

from .._engine.hyperparameters import Count, Fraction, NonNegative, Scheduled
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors
from ._parts import MOMENTS, adam_scalars, correction, moments, root


class AdEMAMix(Optimizer):
    """Adam with a second, much slower momentum, which pays off in long runs.

        slow = avg(g; beta_3)
        w −= lr·(m̂ + alpha·slow)/(√v̂ + ε)

    Args:
        alpha: The weight of the slow momentum.
        warmup_steps: Over so many updates, `alpha` rises from 0, and the slow momentum's half-life
            from that of `beta_1`. The paper uses the length of the whole run.

    Reference: Pagliardini, Ablin and Grangier, 2024, arXiv 2409.03137.
    """

    learning_rate: Scheduled = 1e-3
    beta_1: Fraction = 0.9
    beta_2: Fraction = 0.999
    beta_3: Fraction = 0.9999
    alpha: NonNegative = 5.0
    epsilon: NonNegative = 1e-8
    warmup_steps: Count = 0

    supports_lazy = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return MOMENTS | {"slow_momentum": Slot()}

    def step_scalars(self, step: Step) -> Tensors:
        progress = ops.minimum(step.count / max(self.warmup_steps, 1), 1.0)
        start, end = (1 / math.log(beta) if beta else 0.0 for beta in (self.beta_1, self.beta_3))
        return adam_scalars(step.count, self.beta_1, self.beta_2, self.epsilon) | {
            "slow_share": -ops.expm1(-1 / ops.abs(start + progress * (end - start))),
            "slow_gain": self.alpha * progress * ops.sqrt(correction(self.beta_2, step.count)),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        new = moments(gradient, slots, self.beta_1, self.beta_2)
        slow = slots["slow_momentum"] + step.slow_share * (gradient - slots["slow_momentum"])
        direction = step.gain * new["momentum"] + step.slow_gain * slow
        change = step.learning_rate * direction / root(new["second_moment"], step.epsilon)
        return weight - change, new | {"slow_momentum": slow}
