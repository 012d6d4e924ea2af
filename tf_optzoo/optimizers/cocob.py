from typing import Annotated

from keras import ops

from ..hyperparameters import Number, NumberOrSchedule, OrSchedule, Scheduled
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors

Caution = Annotated[NumberOrSchedule, OrSchedule(Number("a number, at least 1", lambda x: x >= 1))]


class COCOB(Optimizer):
    """An optimizer with no learning rate to tune, which treats training as betting on coins.

    Choose it for a first result on a small model. Each weight bets a share of what it has won so
    far. That takes five numbers of state for each weight.

        L = max(L, |g|),  G += |g|,  S += g,  R = max(R − g·bet, 0)
        bet = −S·(R + L)/(L·max(G + L, alpha·L))
        w = w₀ + bet

    Here `w` is a weight and `g` is its gradient. `w₀` is the initial weight, `L` is the largest
    gradient so far, `G` and `S` are sums of gradients, and `R` is the winnings.

    Args:
        learning_rate: A factor on each change of the weights. Leave it at 1. Defaults to 1.
        alpha: How cautious the first bets are. A larger value gives smaller first steps.
            Defaults to 100.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.COCOB(), loss="mse")

    References:
        - Orabona and Tommasi, 2017, "Training Deep Networks without Learning Rates Through Coin
          Betting", [arXiv 1705.07795](https://arxiv.org/abs/1705.07795).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/contrib/_cocob.py)
    """

    learning_rate: Scheduled = 1.0
    alpha: Caution = 100.0

    supports_lazy = True
    is_elementwise = True
    supports_caution = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # The weight is worked out from these, so it would have their rounding errors.
        names = ("absolute_sum", "gradient_sum", "bet", "reward")
        zeros = dict.fromkeys(names, Slot(full_precision=True))
        return {"largest": Slot(1e-8, full_precision=True)} | zeros

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        largest = ops.maximum(slots["largest"], ops.abs(gradient))
        new = {
            "largest": largest,
            "absolute_sum": slots["absolute_sum"] + ops.abs(gradient),
            "gradient_sum": slots["gradient_sum"] + gradient,
            "reward": ops.maximum(slots["reward"] - gradient * slots["bet"], 0.0),
        }
        share = new["gradient_sum"] / ops.maximum(
            new["absolute_sum"] + largest, step.alpha * largest
        )
        bet = -share * (new["reward"] + largest) / largest
        return weight + step.learning_rate * (bet - slots["bet"]), new | {"bet": bet}
