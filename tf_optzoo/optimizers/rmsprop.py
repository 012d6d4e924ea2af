from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Unpack

from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, SharedArguments, is_on
from ..parts import EpsilonMode, Optimizer, Shape, Slot, Step, Tensor, Tensors, average, root


class RMSprop(Optimizer):
    """Divides each gradient by its recent size, as a drop-in for Keras' `RMSprop`.

    It is a common choice for recurrent networks and reinforcement learning. Without momentum it
    keeps half as much state as Adam.

        v = rho·v + (1 − rho)·g²
        d = momentum·d + lr·g/√(v + epsilon)
        w −= d

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        rho: The decay of the second moment `v`. Defaults to 0.9.
        momentum: The decay of the step `d`. Defaults to 0.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        centered: Whether to divide by the gradient's variance, `max(v − m², 0)`, instead of `v`.
            `m` is the moving average of `g`, with the decay `rho`. Defaults to `False`.
        epsilon_mode: `"inside"` adds `epsilon` under the root, as Keras does. `"outside"` divides
            by `√v + epsilon`, as PyTorch does. Defaults to `"inside"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.RMSprop(1e-3, momentum=0.9), loss="mse")

    References:
        - Hinton, 2012, "Overview of mini-batch gradient descent" (lecture slides).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/rmsprop.py)
    """

    learning_rate: Scheduled = 1e-3
    rho: ScheduledFraction = 0.9
    momentum: ScheduledFraction = 0.0
    epsilon: Scheduled = 1e-7
    centered: bool = False
    _: KW_ONLY
    epsilon_mode: EpsilonMode = "inside"

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        needed = {"second_moment": True, "mean": self.centered, "velocity": is_on(self.momentum)}
        # A variance is the small difference of the first two.
        precise = ("second_moment", "mean") if self.centered else ()
        kinds = {"second_moment": Slot(nonnegative=True, factorable=True)}
        return {
            name: Slot(full_precision=True) if name in precise else kinds.get(name, Slot())
            for name in needed
            if needed[name]
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        spread = average(slots["second_moment"], gradient * gradient, step.rho)
        new = {"second_moment": spread}
        if self.centered:
            new["mean"] = average(slots["mean"], gradient, step.rho)
            # On steady gradients, rounding takes the difference below zero.
            spread = ops.maximum(spread - new["mean"] * new["mean"], 0.0)
        change = step.learning_rate * gradient / root(spread, step.epsilon, self.epsilon_mode)
        if "velocity" in slots:
            change = new["velocity"] = step.momentum * slots["velocity"] + change
        return weight - change, new


class RMSpropCentered(RMSprop):
    """RMSprop with momentum that divides by the gradient's standard deviation.

    Choose it to follow the recipe that Graves used for recurrent networks.

        m = rho·m + (1 − rho)·g
        v = rho·v + (1 − rho)·g²
        d = momentum·d + lr·g/(√max(v − m², 0) + epsilon)
        w −= d

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of the steps. Defaults to 0.0001.
        rho: The decay of the averages `m` and `v`. Defaults to 0.95.
        momentum: The decay of the step `d`. Defaults to 0.9.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        epsilon_mode: `"outside"` adds `epsilon` after the root, and `"inside"` adds it under the
            root. Defaults to `"outside"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.RMSpropCentered(1e-4), loss="mse")

    References:
        - Graves, 2013, "Generating Sequences With Recurrent Neural Networks",
          [arXiv 1308.0850](https://arxiv.org/abs/1308.0850).
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/rmsprop.py)
    """

    learning_rate: Scheduled = 1e-4
    rho: ScheduledFraction = 0.95
    momentum: ScheduledFraction = 0.9
    epsilon: Scheduled = 1e-8
    _: KW_ONLY
    epsilon_mode: EpsilonMode = "outside"

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 1e-4,
            rho: Scheduled = 0.95,
            momentum: Scheduled = 0.9,
            epsilon: Scheduled = 1e-8,
            *,
            weight_decay: Scheduled | None = None,
            name: str | None = None,
            epsilon_mode: EpsilonMode = "outside",
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    centered = True
