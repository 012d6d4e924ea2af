from dataclasses import KW_ONLY

from ..hyperparameters import NonNegative, Selection
from ..parts import WEIGHTS, Group
from .adam import Adam


class AdamL21(Adam):
    """Adam for fine-tuning, with a penalty that can switch off whole output units of the head.

    Choose it to find out which units of a new layer are needed. After each of `Adam`'s updates, the
    weights `k` of each output unit of the head shrink together, at the head's learning rate `lr`.

        k = k·max(0, 1 − lr·group_lasso/‖k‖)

    `‖k‖` is their L2 norm. For the same penalty with another optimizer, use `Group`.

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
        head: The head's layers: a regular expression for their paths, a layer, or a list of layers.
        head_multiplier: A factor on the learning rate of the head's kernel and bias. Defaults to 1.
        group_lasso: The strength of the penalty on the head's kernel.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, name="head")])
        >>> model.compile(tf_optzoo.AdamL21(1e-3, head="head", group_lasso=0.01), loss="mse")

    References:
        - Kingma and Ba, 2014, "Adam: A Method for Stochastic Optimization",
          [arXiv 1412.6980](https://arxiv.org/abs/1412.6980).
        - [Adam in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adam.py)
    """

    _: KW_ONLY
    head: Selection
    head_multiplier: NonNegative = 1.0
    group_lasso: NonNegative

    def implied_groups(self) -> list[Group]:
        return [
            Group(self.head, self.head_multiplier),
            Group(self.head, group_lasso=self.group_lasso, only=WEIGHTS),
        ]
