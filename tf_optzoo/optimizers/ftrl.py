from typing import Annotated

from keras import ops

from ..hyperparameters import NonNegative, Number, Scheduled
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, ratio_or

_Power = Annotated[float, Number("a number, at most 0", lambda x: x <= 0)]


class Ftrl(Optimizer):
    """Follow the Regularized Leader, for sparse linear models, as a drop-in for Keras' `Ftrl`.

    Choose it for wide models on sparse features, where its L1 penalty takes most weights to exactly
    zero. It computes each weight anew from its sums, so initial weights fade at once.

        n' = n + g²,  p = −learning_rate_power
        z += g + 2·shrinkage·w − (n'^p − n^p)·w/lr
        w = (clamp(z, −l1, l1) − z)/((n'^p + beta)/lr + 2·l2)

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `n` and `n'` are the
    sum of squared gradients before and after the update. At a learning rate of 0, as at the start
    of a warm-up, nothing changes, where Keras gives NaN.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        learning_rate_power: How fast the steps shrink; 0 keeps their size. Defaults to -0.5.
        initial_accumulator_value: Where the sum of squares `n` starts. Defaults to 0.1.
        l1_regularization_strength: The L1 penalty `l1`, which takes weights to zero. Defaults to 0.
        l2_regularization_strength: The L2 penalty `l2`, which holds the weights near zero.
            Defaults to 0.
        l2_shrinkage_regularization_strength: The L2 penalty `shrinkage`, which acts as part of the
            loss. Defaults to 0.
        beta: Makes the first steps smaller. Defaults to 0.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Ftrl(0.1, l1_regularization_strength=1e-3), loss="mse")

    References:
        - McMahan et al., 2013, "Ad Click Prediction: a View from the Trenches".
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/ftrl.py)
    """

    learning_rate: Scheduled = 1e-3
    learning_rate_power: _Power = -0.5
    initial_accumulator_value: NonNegative = 0.1
    l1_regularization_strength: Scheduled = 0.0
    l2_regularization_strength: Scheduled = 0.0
    l2_shrinkage_regularization_strength: Scheduled = 0.0
    beta: Scheduled = 0.0

    supports_lazy = True
    is_elementwise = True
    supports_caution = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # The weight is worked out from these two, so it would have their rounding errors.
        return {
            "sum_of_squares": Slot(self.initial_accumulator_value, full_precision=True),
            "linear": Slot(full_precision=True),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        rate, l1 = step.learning_rate, step.l1_regularization_strength
        total = slots["sum_of_squares"] + gradient * gradient
        power = -self.learning_rate_power
        # A general power takes several times as long as a root.
        before, after = (
            ops.sqrt(n) if power == 0.5 else n**power for n in (slots["sum_of_squares"], total)
        )
        shrunk = gradient + 2 * step.l2_shrinkage_regularization_strength * weight
        linear = slots["linear"] + shrunk - (after - before) / rate * weight
        curvature = (after + step.beta) / rate + 2 * step.l2_regularization_strength
        solved = ratio_or(0.0, ops.minimum(ops.maximum(linear, -l1), l1) - linear, curvature)
        new = {"sum_of_squares": total, "linear": linear}
        new = {name: ops.where(rate > 0, value, slots[name]) for name, value in new.items()}
        return ops.where(rate > 0, solved, weight), new
