from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Unpack

from ..hyperparameters import Scheduled, ScheduledFraction, SharedArguments
from ..parts import (
    MOMENTS,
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
    with_maximum,
)


class Adam(Optimizer):
    """Adapts the step of every weight to its gradients, as a drop-in for Keras' `Adam`.

    It is a safe first choice for most models. It has the same arguments as Keras' class and gives
    the same results.

        m = beta_1·m + (1 − beta_1)·g
        v = beta_2·v + (1 − beta_2)·g²
        w −= lr·√(1 − beta_2^t)/(1 − beta_1^t)·m/(√v + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. The factor with `t` is the bias correction, which makes up for `m` and `v` starting at
    zero.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        amsgrad: Whether to divide by the largest `v` so far. Defaults to `False`.
        bias_correction: Whether to apply the bias correction. Defaults to `True`.
        epsilon_mode: Where `epsilon` goes. With `c = 1 − beta_2^t`, the denominator is
            `(√v + epsilon)/√c` for `"uncorrected"` (Keras), `√(v/c) + epsilon` for `"outside"` (the
            paper and PyTorch), and `√(v/c + epsilon)` for `"inside"`. Defaults to `"uncorrected"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adam(1e-3), loss="mse")
        >>> history = model.fit(np.ones((8, 4)), np.ones(8), epochs=2, verbose=0)

    References:
        - Kingma and Ba, 2014, "Adam: A Method for Stochastic Optimization",
          [arXiv 1412.6980](https://arxiv.org/abs/1412.6980).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adam.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-7
    amsgrad: bool = False
    _: KW_ONLY
    bias_correction: bool = True
    epsilon_mode: EpsilonMode = "uncorrected"

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return MOMENTS | {"max_second_moment": Slot(nonnegative=True)} if self.amsgrad else MOMENTS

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
        second, new = with_maximum(moments(gradient, slots, step.beta_1, step.beta_2), slots)
        size = step.learning_rate * step.gain
        return weight - size * new["momentum"] / root(second, step.epsilon, self.epsilon_mode), new


class AdamW(Adam):
    """Adam with decoupled weight decay, a drop-in for Keras' `AdamW`.

    It is the standard choice for transformers and for fine-tuning. It has the same arguments as
    Keras' class and gives the same results.

        m = beta_1·m + (1 − beta_1)·g
        v = beta_2·v + (1 − beta_2)·g²
        w −= lr·weight_decay·w
        w −= lr·√(1 − beta_2^t)/(1 − beta_1^t)·m/(√v + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. The factor with `t` is the bias correction, which makes up for `m` and `v` starting at
    zero.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        weight_decay: The strength of the weight decay, which the learning rate multiplies.
            Defaults to 0.004.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        amsgrad: Whether to divide by the largest `v` so far. Defaults to `False`.
        bias_correction: Whether to apply the bias correction. Defaults to `True`.
        epsilon_mode: Where `epsilon` goes. With `c = 1 − beta_2^t`, the denominator is
            `(√v + epsilon)/√c` for `"uncorrected"` (Keras), `√(v/c) + epsilon` for `"outside"` (the
            paper and PyTorch), and `√(v/c + epsilon)` for `"inside"`. Defaults to `"uncorrected"`.

    Example:
        >>> no_decay = tf_optzoo.Group("bias", weight_decay=0.0)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(1e-3, weight_decay=0.05, groups=[no_decay]), loss="mse")

    References:
        - Loshchilov and Hutter, 2017, "Decoupled Weight Decay Regularization",
          [arXiv 1711.05101](https://arxiv.org/abs/1711.05101).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adamw.py)
    """

    learning_rate: Scheduled = 1e-3
    weight_decay: Scheduled = 0.004
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-7
    amsgrad: bool = False


class AMSGrad(Adam):
    """Adam that divides by the largest second moment so far, and so never forgets a spike.

    Try it when Adam fails to converge because large gradients are rare.

        m = beta_1·m + (1 − beta_1)·g
        v = beta_2·v + (1 − beta_2)·g²
        v_max = max(v_max, v)
        w −= lr·m/(1 − beta_1^t)/(√(v_max/(1 − beta_2^t)) + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1.

    Args:
        learning_rate: The size of the steps. Defaults to 0.002.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        bias_correction: Whether to divide `m` and `v_max` by the terms with `t`.
            Defaults to `True`.
        epsilon_mode: Where `epsilon` goes, as in `Adam`. Defaults to `"outside"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AMSGrad(1e-3), loss="mse")

    References:
        - Reddi et al., 2018, "On the Convergence of Adam and Beyond".
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/adam.py)
    """

    learning_rate: Scheduled = 2e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-8
    bias_correction: bool = True
    _: KW_ONLY
    epsilon_mode: EpsilonMode = "outside"

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 2e-3,
            beta_1: Scheduled = 0.9,
            beta_2: Scheduled = 0.999,
            epsilon: Scheduled = 1e-8,
            bias_correction: bool = True,
            *,
            weight_decay: Scheduled | None = None,
            name: str | None = None,
            epsilon_mode: EpsilonMode = "outside",
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    amsgrad = True
