from dataclasses import replace
from typing import Literal

from keras import ops

from ..hyperparameters import NonNegative, Scheduled, ScheduledFraction, is_on
from ..parts import (
    MOMENTS,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    average,
    proximal,
    root,
)


class Yogi(Optimizer):
    """Adam whose second moment changes slowly, so that its steps cannot suddenly grow.

    Try it when Adam diverges after a stretch of small gradients, as sparse data can cause.

        m = beta_1·m + (1 − beta_1)·g
        v += (1 − beta_2)·sign(g² − v)·g²
        w −= lr·√(1 − beta_2^t)/(1 − beta_1^t)·m/(√v + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1.

    Args:
        learning_rate: The size of the steps. Defaults to 0.01.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: How slowly the second moment `v` changes. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 0.001.
        l1_regularization_strength: An L1 penalty, applied after the step as in `ProximalAdagrad`.
            Defaults to 0.
        l2_regularization_strength: An L2 penalty, applied in the same way. Defaults to 0.
        initial_accumulator_value: The first value of `v`. Defaults to 1e-6.
        activation: `"sign"`, or `"tanh"` to use the smooth `tanh(10·x)` instead of `sign(x)`.
            Defaults to `"sign"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Yogi(0.01), loss="mse")

    References:
        - Zaheer et al., 2018, "Adaptive Methods for Nonconvex Optimization".
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/yogi.py)
    """

    learning_rate: Scheduled = 0.01
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-3
    l1_regularization_strength: Scheduled = 0.0
    l2_regularization_strength: Scheduled = 0.0
    initial_accumulator_value: NonNegative = 1e-6
    activation: Literal["sign", "tanh"] = "sign"

    supports_lazy = True
    is_elementwise = True
    supports_caution = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        second = {
            "second_moment": replace(
                MOMENTS["second_moment"], initial=self.initial_accumulator_value
            )
        }
        return MOMENTS | second if is_on(self.beta_1) else second

    def step_scalars(self, step: Step) -> Tensors:
        return adam_scalars(step.count, step.beta_1, step.beta_2, step.epsilon, "uncorrected")

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        square = gradient * gradient
        excess = square - slots["second_moment"]
        sign = ops.sign(excess) if self.activation == "sign" else ops.tanh(10 * excess)
        new = {"second_moment": slots["second_moment"] + (1 - step.beta_2) * sign * square}
        if "momentum" in slots:
            gradient = new["momentum"] = average(slots["momentum"], gradient, step.beta_1)
        rate = step.learning_rate * step.gain / root(new["second_moment"], step.epsilon)
        l1, l2 = step.l1_regularization_strength, step.l2_regularization_strength
        return proximal(weight - rate * gradient, rate, l1, l2), new
