from typing import TYPE_CHECKING, Unpack

from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, SharedArguments
from ..parts import Step, Tensor, Tensors, average
from .rectified_adam import RectifiedAdam


class AdaBelief(RectifiedAdam):
    """Adam that takes larger steps where the gradient is steady, and smaller where it is noisy.

    It divides by the gradient's distance from its average, instead of by its size. Try it where
    Adam trains quickly but generalizes worse than SGD.

        m = beta_1·m + (1 − beta_1)·g,                   m̂ = m/(1 − beta_1^t)
        v = beta_2·v + (1 − beta_2)·(g − m)² + epsilon,  v̂ = v/(1 − beta_2^t)
        w −= lr·r·m̂/(√v̂ + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `r` is the warm-up factor of `RectifiedAdam`, or 1 without `rectify`.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-14.
        amsgrad: Whether to divide by the largest `v` so far. Defaults to `False`.
        rectify: Whether to warm up as `RectifiedAdam` does, starting with plain momentum steps.
            Defaults to `True`.
        sma_threshold: With `rectify`, the effective number of gradients from which the steps are
            adaptive. Defaults to 5.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdaBelief(1e-3), loss="mse")

    References:
        - Zhuang et al., 2020, "AdaBelief Optimizer: Adapting Stepsizes by the Belief in Observed
          Gradients", [arXiv 2010.07468](https://arxiv.org/abs/2010.07468).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/adabelief.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-14
    amsgrad: bool = False
    rectify: bool = True
    sma_threshold: Scheduled = 5.0

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 1e-3,
            beta_1: Scheduled = 0.9,
            beta_2: Scheduled = 0.999,
            epsilon: Scheduled = 1e-14,
            amsgrad: bool = False,
            rectify: bool = True,
            sma_threshold: Scheduled = 5.0,
            *,
            weight_decay: Scheduled | None = None,
            name: str | None = None,
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    algorithm = "AdaBelief"

    def step_scalars(self, step: Step) -> Tensors:
        return super().step_scalars(step) | {"floor": step.epsilon}

    def _rectifier(self, step: Step) -> tuple[Tensor, Tensor]:
        return super()._rectifier(step) if self.rectify else (step.count > 0, 1.0)

    def _moments(self, gradient: Tensor, slots: Tensors, step: Step) -> Tensors:
        momentum = average(slots["momentum"], gradient, step.beta_1)
        second = average(slots["second_moment"], ops.square(gradient - momentum), step.beta_2)
        return {"momentum": momentum, "second_moment": second + step.floor}
