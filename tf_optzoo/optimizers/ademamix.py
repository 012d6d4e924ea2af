from keras import ops

from ..hyperparameters import Count, Scheduled, ScheduledFraction
from ..parts import (
    MOMENTS,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    correction,
    moments,
    root,
)


class AdEMAMix(Optimizer):
    """Adam with a second, much slower momentum, which pays off in long runs.

    Choose it for runs of tens of thousands of updates, and set `warmup_steps`. It keeps one more
    number for each weight than Adam does.

        m = beta_1·m + (1 − beta_1)·g,   m̂ = m/(1 − beta_1^t)
        v = beta_2·v + (1 − beta_2)·g²,  v̂ = v/(1 − beta_2^t)
        s = beta_3·s + (1 − beta_3)·g
        w −= lr·(m̂ + alpha·s)/(√v̂ + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        beta_3: The decay of the slow momentum `s`. Defaults to 0.9999.
        alpha: The weight of the slow momentum. Defaults to 5, as in Optax. The authors' PyTorch
            code defaults to 2.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        warmup_steps: The number of updates over which `alpha` rises from 0, and the half-life of
            `s` rises from that of `m`. The paper uses the length of the whole run. Defaults to 0.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.AdEMAMix(1e-3, warmup_steps=50_000, weight_decay=0.1)
        >>> model.compile(optimizer, loss="mse")

    References:
        - Pagliardini et al., 2024, "The AdEMAMix Optimizer: Better, Faster, Older",
          [arXiv 2409.03137](https://arxiv.org/abs/2409.03137).
        - [The authors' code](https://github.com/apple/ml-ademamix)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    beta_3: ScheduledFraction = 0.9999
    alpha: Scheduled = 5.0
    epsilon: Scheduled = 1e-8
    warmup_steps: Count = 0

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # Rounding noise piles up in so slow a momentum.
        return MOMENTS | {"slow_momentum": Slot(full_precision=True)}

    def step_scalars(self, step: Step) -> Tensors:
        progress = ops.minimum(step.count / max(self.warmup_steps, 1), 1.0)
        start, end = (1 / ops.log1p(-step.one_minus(beta)) for beta in ("beta_1", "beta_3"))
        return adam_scalars(step.count, step.beta_1, step.beta_2, step.epsilon) | {
            "slow_share": -ops.expm1(-1 / ops.abs(start + progress * (end - start))),
            "slow_gain": step.alpha * progress * ops.sqrt(correction(step.beta_2, step.count)),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        new = moments(gradient, slots, step.beta_1, step.beta_2)
        slow = slots["slow_momentum"] + step.slow_share * (gradient - slots["slow_momentum"])
        direction = step.gain * new["momentum"] + step.slow_gain * slow
        change = step.learning_rate * direction / root(new["second_moment"], step.epsilon)
        return weight - change, new | {"slow_momentum": slow}
