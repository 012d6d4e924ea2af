from typing import TYPE_CHECKING, Unpack

from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, SharedArguments
from ..parts import (
    DecaysInRule,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    average,
    root,
    with_maximum,
)


class NovoGrad(DecaysInRule, Optimizer):
    """Momentum on gradients that are normalized layer by layer, with half of Adam's state.

    It was developed for speech models. Choose it for adaptive steps at the memory cost of SGD with
    momentum.

        v = ‖g‖² on the first update, and then beta_2·v + (1 − beta_2)·‖g‖²
        u = beta_1·u − lr·(g/(√v + epsilon) + weight_decay·w)
        w += u

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `‖g‖` is the L2 norm
    over one variable, so `v` is a single number.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the velocity `u`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        weight_decay: The strength of the weight decay, which is added to the normalized gradient.
            Defaults to `None`.
        grad_averaging: Whether to multiply what enters `u` by `1 − beta_1`, after the first update.
            Defaults to `False`.
        amsgrad: Whether to divide by the largest `v` so far, instead of the current one.
            Defaults to `False`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.NovoGrad(0.01, weight_decay=1e-3), loss="mse")

    References:
        - Ginsburg et al., 2019, "Stochastic Gradient Methods with Layer-wise Adaptive Moments for
          Training of Deep Networks", [arXiv 1905.11286](https://arxiv.org/abs/1905.11286).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/novograd.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-7
    weight_decay: Scheduled | None = None
    grad_averaging: bool = False
    amsgrad: bool = False

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 1e-3,
            beta_1: Scheduled = 0.9,
            beta_2: Scheduled = 0.999,
            epsilon: Scheduled = 1e-7,
            weight_decay: Scheduled | None = None,
            grad_averaging: bool = False,
            amsgrad: bool = False,
            *,
            name: str | None = None,
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    supports_lazy = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        scalar = Slot(shape=())
        slots = {"velocity": Slot(), "second_moment": scalar}
        return slots | {"max_second_moment": scalar} if self.amsgrad else slots

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        square = ops.sum(gradient * gradient)
        second = ops.where(step.first, square, average(slots["second_moment"], square, step.beta_2))
        second, new = with_maximum({"second_moment": second}, slots)
        rate = step.learning_rate
        if self.grad_averaging:
            rate = ops.where(step.first, rate, rate * (1 - step.beta_1))
        direction = gradient / root(second, step.epsilon) + step.weight_decay * weight
        velocity = step.beta_1 * slots["velocity"] - rate * direction
        return weight + velocity, new | {"velocity": velocity}
