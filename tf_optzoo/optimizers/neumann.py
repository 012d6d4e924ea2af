import math

from keras import ops

from ..hyperparameters import Count, Scheduled, ScheduledFraction, check_order
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, average, ratio_or


class Neumann(Optimizer):
    """An optimizer for very large batches that approximates Newton steps without a Hessian.

    It was designed for image classifiers with batches of up to 32,000 examples.

        δ = w − v,  s = ‖δ‖
        d = g + (alpha·s² − beta·N/s²)·δ/s
        m = μ·m − lr·d
        w += μ·m − lr·d
        v = w + gamma·(v − w)

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `v` is a moving
    average of the weights, and `‖δ‖` is the L2 norm over all `N` trained numbers. The momentum `μ`
    rises from `momentum_min` to `momentum_max` as `1 − 1/t`, where `t` counts the updates.

    The weights that train are one step ahead. Keras evaluates, predicts and saves at `w − μ·m`,
    and `fit` leaves that in the model.

    Args:
        learning_rate: The size of the steps. Defaults to 0.01.
        alpha: The strength of the cubic penalty, which pulls `w` towards `v`. Defaults to 1e-7.
        beta: The strength of the penalty that pushes `w` away from `v`. Defaults to 1e-5.
        gamma: The decay of the moving average `v`. Defaults to 0.99.
        momentum_min: The momentum `μ` of the first update. Defaults to 0.5.
        momentum_max: The value that `μ` approaches. Defaults to 0.9.
        burn_in_steps: The number of plain SGD updates before `t` starts. Defaults to 0.
        reset_period: With a value `K` above 0, updates 1, 1 + K, 1 + K + 2K and so on move nothing,
            and only reset `m` to `−lr·g`. Defaults to 0.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Neumann(0.01, burn_in_steps=500), loss="mse")

    References:
        - Krishnan et al., 2017, [arXiv 1712.03298](https://arxiv.org/abs/1712.03298), Algorithm 2.
        - [Neumann Optimizer: A Practical Optimization Algorithm for Deep Neural Networks](https://deepai.org/publication/neumann-optimizer-a-practical-optimization-algorithm-for-deep-neural-networks)
    """

    learning_rate: Scheduled = 0.01
    alpha: Scheduled = 1e-7
    beta: Scheduled = 1e-5
    gamma: ScheduledFraction = 0.99
    momentum_min: ScheduledFraction = 0.5
    momentum_max: ScheduledFraction = 0.9
    burn_in_steps: Count = 0
    reset_period: Count = 0

    supports_caution = False

    def check(self) -> None:
        check_order(self, "momentum_min", "momentum_max")

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # `v` starts at zero: started at `w`, the repulsion explodes on the second update.
        return {"velocity": Slot(), "anchor": Slot(full_precision=True)}

    def whole_model_state(self) -> dict[str, Slot]:
        return {"pull": Slot(), "momentum": Slot()}

    def step_scalars(self, step: Step) -> Tensors:
        t = step.iteration - self.burn_in_steps
        progress = 1 - 1 / ops.cast(ops.maximum(t, 1), step.count.dtype)
        starts = (
            [1 + self.reset_period * (2**k - 1) for k in range(32)] if self.reset_period else []
        )
        resets = ops.convert_to_tensor([s for s in starts if s < 2**31] or [-(2**31)], t.dtype)
        return {
            "momentum": step.momentum_min + (step.momentum_max - step.momentum_min) * progress,
            "burning_in": t < 1,
            "resets": ops.any(resets == t),
        }

    def measure(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        square = ops.sum(ops.square(weight - slots["anchor"]))
        return {"square": square, "size": ops.full_like(square, math.prod(weight.shape))}

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        square = totals["square"]
        force = step.alpha * square - step.beta * ratio_or(0.0, totals["size"], square)
        return {"pull": ratio_or(0.0, force, ops.sqrt(square)), "momentum": step.momentum}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        descent = step.learning_rate * (gradient + step.state["pull"] * (weight - slots["anchor"]))
        velocity = step.momentum * slots["velocity"] - descent
        moved = weight + step.momentum * velocity - descent
        anchor = average(slots["anchor"], moved, step.gamma)
        plain = -step.learning_rate * gradient
        if self.reset_period:
            moved = ops.where(step.resets, weight, moved)
            velocity = ops.where(step.resets, plain, velocity)
            anchor = ops.where(step.resets, slots["anchor"], anchor)
        if self.burn_in_steps:
            moved = ops.where(step.burning_in, weight + plain, moved)
            velocity = ops.where(step.burning_in, slots["velocity"], velocity)
            anchor = ops.where(step.burning_in, slots["anchor"], anchor)
        return moved, {"velocity": velocity, "anchor": anchor}

    def evaluation_weight(self, weight: Tensor, slots: Tensors, state: Tensors) -> Tensor:
        return weight - state["momentum"] * slots["velocity"]
