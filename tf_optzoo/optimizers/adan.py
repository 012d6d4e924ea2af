from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction
from ..parts import (
    MOMENTS,
    DecaysInRule,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    average,
    root,
)


class Adan(DecaysInRule, Optimizer):
    """Adam with Nesterov momentum that it estimates from the change between gradients.

    Try it in place of AdamW when you can afford twice the state, for the chance of fewer epochs.

        Δ = g − g_previous, and 0 on the first update
        m = beta_1·m + (1 − beta_1)·g,                 m̂ = m/(1 − beta_1^t)
        d = beta_2·d + (1 − beta_2)·Δ,                 d̂ = d/(1 − beta_2^t)
        v = beta_3·v + (1 − beta_3)·(g + beta_2·Δ)²,   v̂ = v/(1 − beta_3^t)
        w = (w − lr·(m̂ + beta_2·d̂)/(√v̂ + epsilon))/(1 + lr·weight_decay)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. The betas are decays, as in the authors' code, so each is one minus the paper's.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.98.
        beta_2: The decay of `d`, the average change of the gradient. Defaults to 0.92.
        beta_3: The decay of the second moment `v`. Defaults to 0.99.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        weight_decay: The strength of the weight decay, which divides the weights after the step.
            Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adan(1e-3, weight_decay=0.02), loss="mse")

    References:
        - Xie et al., 2022, "Adan: Adaptive Nesterov Momentum Algorithm for Faster Optimizing Deep
          Models", [arXiv 2208.06677](https://arxiv.org/abs/2208.06677).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/_src/alias.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.98
    beta_2: ScheduledFraction = 0.92
    beta_3: ScheduledFraction = 0.99
    epsilon: Scheduled = 1e-8

    supports_lazy = True
    is_elementwise = True
    supports_caution = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # Rounding noise piles up in so slow a momentum.
        return MOMENTS | {
            "momentum": Slot(full_precision=True),
            "second_moment": Slot(nonnegative=True),  # A factored one would not bound the step.
            "difference": Slot(),
            "previous_gradient": Slot(),
        }

    def step_scalars(self, step: Step) -> Tensors:
        scalars = adam_scalars(step.count, step.beta_1, step.beta_3, step.epsilon)
        other = adam_scalars(step.count, step.beta_2, step.beta_3, step.epsilon)
        return scalars | {
            "difference_gain": step.beta_2 * other["gain"],
            "shrink": 1 / (1 + step.learning_rate * step.weight_decay),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        delta = gradient - ops.where(step.first, gradient, slots["previous_gradient"])
        ahead = gradient + step.beta_2 * delta
        new = {
            "momentum": average(slots["momentum"], gradient, step.beta_1),
            "difference": average(slots["difference"], delta, step.beta_2),
            "second_moment": average(slots["second_moment"], ahead * ahead, step.beta_3),
            "previous_gradient": gradient,
        }
        direction = step.gain * new["momentum"] + step.difference_gain * new["difference"]
        change = step.learning_rate * direction / root(new["second_moment"], step.epsilon)
        return (weight - change) * step.shrink, new
