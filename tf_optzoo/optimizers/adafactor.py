import math
from typing import Annotated

from keras import ops

from ..hyperparameters import Number, NumberOrSchedule, OrSchedule, Scheduled, ScheduledPositive
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, length, shrink_factor, toward

_Exponent = Annotated[NumberOrSchedule, OrSchedule(Number("a number, at most 0", lambda x: x <= 0))]


def _root_mean_square(x: Tensor) -> Tensor:
    return length(x) / math.sqrt(max(math.prod(x.shape), 1))


class Adafactor(Optimizer):
    """An adaptive optimizer with almost no state, a drop-in for Keras' `Adafactor`.

    Choose it when Adam's state does not fit in memory. For a matrix it keeps one number for each
    row and each column, so 2,000 for a 1000 × 1000 kernel. Axes before the last two count separate
    matrices, and a vector keeps its whole second moment.

        b = 1 − t^beta_2_decay,  q = g² + epsilon_1
        R = b·R + (1 − b)·(the mean of q in each row),  and C likewise for each column
        u = g/√(R·C/mean(R))
        w −= min(lr, 1/√t)·max(epsilon_2, rms(w))·u/max(1, rms(u)/clip_threshold)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `rms` is the root mean square over a variable.

    Args:
        learning_rate: The size of a step relative to the weights. Defaults to 0.001.
        beta_2_decay: How fast the decay `b` of the averages approaches 1. Defaults to -0.8.
        epsilon_1: Keeps the denominator above zero. Defaults to 1e-30.
        epsilon_2: The smallest value that is used for `rms(w)`. Defaults to 0.001.
        clip_threshold: The largest root mean square of `u`. Defaults to 1.
        relative_step: It has no effect, as in Keras, where `1/√t` is always a limit.
            Defaults to `True`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adafactor(0.01), loss="mse")

    References:
        - Shazeer and Stern, 2018, "Adafactor: Adaptive Learning Rates with Sublinear Memory Cost",
          [arXiv 1804.04235](https://arxiv.org/abs/1804.04235).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adafactor.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_2_decay: _Exponent = -0.8
    epsilon_1: Scheduled = 1e-30
    epsilon_2: Scheduled = 1e-3
    clip_threshold: ScheduledPositive = 1.0
    relative_step: bool = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        if len(shape) < 2:
            return {"second_moment": Slot(nonnegative=True)}
        *batch, row, column = range(len(shape))
        return {
            "rows": Slot(axes=(*batch, row, None)),
            "columns": Slot(axes=(*batch, None, column)),
        }

    def step_scalars(self, step: Step) -> Tensors:
        return {
            "share": step.count**step.beta_2_decay,
            "size": ops.minimum(step.learning_rate, 1 / ops.sqrt(step.count)),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        square = gradient * gradient + step.epsilon_1
        if "second_moment" in slots:
            new = {"second_moment": toward(slots["second_moment"], square, step.share)}
            direction = gradient / ops.sqrt(new["second_moment"])
        else:
            new = {
                name: toward(slots[name], ops.mean(square, axis, keepdims=True), step.share)
                for name, axis in (("rows", -1), ("columns", -2))
            }
            # Each factor has its own root, because their product underflows for an idle row.
            overall = ops.sqrt(ops.mean(new["rows"], -2, keepdims=True))
            direction = gradient * (overall / ops.sqrt(new["rows"])) / ops.sqrt(new["columns"])
        size = step.size * ops.maximum(_root_mean_square(weight), step.epsilon_2)
        size = size * shrink_factor(_root_mean_square(direction), step.clip_threshold)
        return weight - size * direction, new
