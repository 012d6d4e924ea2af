from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, invalid, is_on
from ..parts import (
    MOMENTS,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    correction,
    moments,
    ratio_or,
)


class MSVAG(Optimizer):
    """Momentum SGD that shortens the step of each weight whose gradient is noisy.

    Try it where SGD generalizes better than Adam. It adapts to the variance of the gradient as Adam
    does, but keeps the gradient's size.

        m = beta·m + (1 − beta)·g,   m̂ = m/(1 − beta^t)
        v = beta·v + (1 − beta)·g²,  v̂ = v/(1 − beta^t)
        ρ = min(0.9999, (1 − beta)(1 + beta^t)/((1 + beta)(1 − beta^t)))
        s = max(v̂ − m̂², 0)/(1 − ρ)
        w −= eta·(lr·m̂²/(m̂² + ρ·s)·m̂ + weight_decay_rate·w)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `s` estimates the variance of the gradient, and `ρ·s` that of `m̂`.

    Args:
        learning_rate: The size of the steps. Defaults to 0.1.
        beta: The decay of the averages `m` and `v`. Defaults to 0.9.
        eta: A factor on the whole step. Defaults to 1.
        weight_decay_rate: Chainer's weight decay, which the learning rate does not multiply. It
            cannot be combined with `weight_decay`. Defaults to 0.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.MSVAG(0.1), loss="mse")

    References:
        - Balles and Hennig, 2017, "Dissecting Adam: The Sign, Magnitude and Variance of Stochastic
          Gradients", [arXiv 1705.07774](https://arxiv.org/abs/1705.07774).
        - [The authors' code](https://github.com/lballes/msvag)
    """

    learning_rate: Scheduled = 0.1
    beta: ScheduledFraction = 0.9
    eta: Scheduled = 1.0
    weight_decay_rate: Scheduled = 0.0

    supports_lazy = True
    is_elementwise = True

    def check(self) -> None:
        if is_on(self.weight_decay_rate) and self.weight_decay is not None:
            expected = f"None with weight_decay_rate={self.weight_decay_rate}"
            raise invalid("weight_decay", expected, self.weight_decay)

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # The variance is the small difference of the two, which factors would lose.
        return MOMENTS | {"second_moment": Slot(nonnegative=True)}

    def step_scalars(self, step: Step) -> Tensors:
        filled = correction(step.beta, step.count)
        rho = ops.minimum((1 - step.beta) * (2 - filled) / ((1 + step.beta) * filled), 0.9999)
        # One sample has no variance: the formula would give rounding error times 1e4.
        odds = ops.where(step.count == 1, ops.zeros_like(rho), rho / (1 - rho))
        return {"gain": 1 / filled, "odds": odds}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        new = moments(gradient, slots, step.beta, step.beta)
        mean = step.gain * new["momentum"]
        signal = mean * mean
        noise = step.odds * ops.maximum(step.gain * new["second_moment"] - signal, 0.0)
        change = step.learning_rate * ratio_or(0.0, signal, signal + noise) * mean
        return weight - step.eta * (change + step.weight_decay_rate * weight), new
