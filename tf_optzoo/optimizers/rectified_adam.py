from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction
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
    with_maximum,
)


class RectifiedAdam(Optimizer):
    """Adam that needs no warm-up, also known as RAdam.

    Choose it when Adam is unstable in its first updates and you do not want to tune a warm-up. It
    takes plain momentum steps until the second moment has seen enough gradients.

        m = beta_1·m + (1 − beta_1)·g,   m̂ = m/(1 − beta_1^t)
        v = beta_2·v + (1 − beta_2)·g²,  v̂ = v/(1 − beta_2^t)
        N = 2/(1 − beta_2) − 1,  n = N − 2·t·beta_2^t/(1 − beta_2^t)
        r = √((n − 4)(n − 2)·N/((N − 4)(N − 2)·n))
        w −= lr·r·m̂/(√v̂ + epsilon) once n ≥ sma_threshold, and lr·m̂ until then

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `n` is the effective number of gradients in `v`, and `N` is its limit.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        amsgrad: Whether to divide by the largest `v` so far. Defaults to `False`.
        sma_threshold: The effective number of gradients from which the steps are adaptive.
            Defaults to 5.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.RectifiedAdam(1e-3), loss="mse")

    References:
        - Liu et al., 2019, "On the Variance of the Adaptive Learning Rate and Beyond",
          [arXiv 1908.03265](https://arxiv.org/abs/1908.03265).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/rectified_adam.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-7
    amsgrad: bool = False
    sma_threshold: Scheduled = 5.0

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return MOMENTS | {"max_second_moment": Slot(nonnegative=True)} if self.amsgrad else MOMENTS

    def _rectifier(self, step: Step) -> tuple[Tensor, Tensor]:
        """Whether the step is adaptive, and its factor."""
        count = step.count
        filled, limit = correction(step.beta_2, count), 2 / (1 - step.beta_2) - 1
        size = limit - 2 * count * (1 - filled) / filled
        square = (size - 4) * (size - 2) * limit / ((limit - 4) * (limit - 2) * size)
        return (size >= step.sma_threshold) & (size > 4), ops.sqrt(square)

    def step_scalars(self, step: Step) -> Tensors:
        scalars = adam_scalars(step.count, step.beta_1, step.beta_2, step.epsilon)
        adaptive, factor = self._rectifier(step)
        gain = ops.where(
            adaptive, factor * scalars["gain"], 1 / correction(step.beta_1, step.count)
        )
        return scalars | {"adaptive": adaptive, "gain": gain}

    def _moments(self, gradient: Tensor, slots: Tensors, step: Step) -> Tensors:
        return moments(gradient, slots, step.beta_1, step.beta_2)

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        second, new = with_maximum(self._moments(gradient, slots, step), slots)
        change = step.learning_rate * step.gain * new["momentum"]
        return weight - ops.where(step.adaptive, change / root(second, step.epsilon), change), new
