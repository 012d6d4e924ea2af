from ..hyperparameters import Scheduled, ScheduledFraction, ScheduledPositive
from ..parts import DecaysInRule, Optimizer, Shape, Slot, Step, Tensor, Tensors, length, trust_ratio


class LARS(DecaysInRule, Optimizer):
    """Momentum SGD with each variable's step scaled to its norm, for very large batches.

    Choose it to train a convolutional network with batches of thousands of images.

        d = g + weight_decay·w
        u = momentum·u − lr·trust_coefficient·(‖w‖/‖d‖)·d
        w += u

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `‖·‖` is the L2 norm
    over one variable. The factor `trust_coefficient·‖w‖/‖d‖` is 1 where either norm is 0, and for a
    `Group` with `layer_adaptation=False`. `‖d‖` follows Optax; the paper has
    `‖g‖ + weight_decay·‖w‖`.

    Args:
        learning_rate: The size of the steps. Defaults to 1.
        momentum: The decay of the velocity `u`. Defaults to 0.9.
        trust_coefficient: The size of a step relative to the weights, at a learning rate of 1.
            Defaults to 0.001.
        nesterov: Whether to use Nesterov momentum, as in `SGD`. Defaults to `False`.
        weight_decay: The strength of the weight decay, which is added to the gradient.
            Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.LARS(1.0, weight_decay=1e-4), loss="mse")

    References:
        - You et al., 2017, "Large Batch Training of Convolutional Networks",
          [arXiv 1708.03888](https://arxiv.org/abs/1708.03888).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/_src/alias.py)
    """

    learning_rate: Scheduled = 1.0
    momentum: ScheduledFraction = 0.9
    trust_coefficient: ScheduledPositive = 1e-3
    nesterov: bool = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"velocity": Slot()}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        direction, rate = gradient + step.weight_decay * weight, step.learning_rate
        if step.layer_adaptation:
            # ‖u‖ as in optax. The paper has its upper bound, ‖g‖ + weight_decay·‖w‖.
            rate = rate * trust_ratio(length(weight), length(direction), step.trust_coefficient)
        velocity = step.momentum * slots["velocity"] - rate * direction
        change = step.momentum * velocity - rate * direction if self.nesterov else velocity
        return weight + change, {"velocity": velocity}
