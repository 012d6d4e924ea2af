from typing import TYPE_CHECKING, Unpack

from keras import ops

from ..hyperparameters import (
    Scheduled,
    ScheduledFraction,
    ScheduledPositive,
    SharedArguments,
    check_order,
)
from ..parts import (
    MOMENTS,
    DecaysInRule,
    EpsilonMode,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    moments,
    root,
    trust_ratio,
)


class LAMB(DecaysInRule, Optimizer):
    """Adam with each variable's step scaled to that variable's norm, for very large batches.

    Choose it to train a transformer with batches of thousands of examples.

        m = beta_1·m + (1 − beta_1)·g,   m̂ = m/(1 − beta_1^t)
        v = beta_2·v + (1 − beta_2)·g²,  v̂ = v/(1 − beta_2^t)
        u = m̂/(√v̂ + epsilon) + weight_decay·w
        w −= lr·(‖w‖/‖u‖)·u

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `‖·‖` is the L2 norm over one variable. The trust ratio `‖w‖/‖u‖` is 1 where either norm
    is 0, and for a `Group` with `layer_adaptation=False`.

    The paper's early version is `bias_correction=False, lower_bound=1e-3, upper_bound=10`.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-6.
        weight_decay: The strength of the weight decay. It is inside the trust ratio, as in the
            paper, where Keras' `Lamb` has it outside. Defaults to `None`.
        bias_correction: Whether to use `m̂` and `v̂` instead of `m` and `v`. Defaults to `True`.
        epsilon_mode: Where `epsilon` goes, as in `Adam`. Defaults to `"outside"`.
        lower_bound: The smallest value that is used for `‖w‖`. Defaults to `None`.
        upper_bound: The largest value that is used for `‖w‖`. Defaults to `None`.

    Example:
        >>> biases = tf_optzoo.Group("bias", weight_decay=0.0, layer_adaptation=False)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.LAMB(2e-3, weight_decay=0.01, groups=[biases]), loss="mse")

    References:
        - You et al., 2019, "Large Batch Optimization for Deep Learning: Training BERT in 76
          minutes", [arXiv 1904.00962](https://arxiv.org/abs/1904.00962).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/_src/alias.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-6
    weight_decay: Scheduled | None = None
    bias_correction: bool = True
    epsilon_mode: EpsilonMode = "outside"
    lower_bound: Scheduled | None = None
    upper_bound: ScheduledPositive | None = None

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 1e-3,
            beta_1: Scheduled = 0.9,
            beta_2: Scheduled = 0.999,
            epsilon: Scheduled = 1e-6,
            weight_decay: Scheduled | None = None,
            bias_correction: bool = True,
            epsilon_mode: EpsilonMode = "outside",
            lower_bound: Scheduled | None = None,
            upper_bound: Scheduled | None = None,
            *,
            name: str | None = None,
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    is_costly = True

    def check(self) -> None:
        check_order(self, "lower_bound", "upper_bound")

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return MOMENTS

    def step_scalars(self, step: Step) -> Tensors:
        return adam_scalars(
            step.count,
            step.beta_1,
            step.beta_2,
            step.epsilon,
            self.epsilon_mode,
            self.bias_correction,
        )

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        direction, new = self._direction(gradient, weight, slots, step)
        rate = step.learning_rate
        if step.layer_adaptation:
            squares = step.row_totals or _squares(weight, direction)
            size = ops.sqrt(squares["weight"])
            if step.lower_bound is not None:
                size = ops.maximum(size, step.lower_bound)
            if step.upper_bound is not None:
                size = ops.minimum(size, step.upper_bound)
            rate = rate * trust_ratio(size, ops.sqrt(squares["direction"]))
        return weight - rate * direction, new

    def row_sums(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        return _squares(weight, self._direction(gradient, weight, slots, step)[0])

    def _direction(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        new = moments(gradient, slots, step.beta_1, step.beta_2)
        denominator = root(new["second_moment"], step.epsilon, self.epsilon_mode)
        return step.gain * new["momentum"] / denominator + step.weight_decay * weight, new


def _squares(weight: Tensor, direction: Tensor) -> Tensors:
    return {"weight": ops.sum(weight * weight), "direction": ops.sum(direction * direction)}
