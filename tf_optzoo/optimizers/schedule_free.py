from typing import Annotated

from keras import ops

from ..hyperparameters import (
    Count,
    Number,
    NumberOrSchedule,
    OrSchedule,
    Scheduled,
    ScheduledFraction,
    current_value,
)
from ..parts import (
    DecaysInRule,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    adam_scalars,
    average,
    ratio_or,
    root,
)

_Interpolation = Annotated[
    NumberOrSchedule, OrSchedule(Number("a number in (0, 1)", lambda x: 0 < x < 1))
]


class ScheduleFreeAdamW(DecaysInRule, Optimizer):
    """AdamW that needs no learning rate schedule, because it averages its weights instead.

    Choose it when you do not know in advance how long you will train.

        v = beta_2·v + (1 − beta_2)·g²,  v̂ = v/(1 − beta_2^t)
        z −= lr·(g/(√v̂ + epsilon) + weight_decay·w)
        x = the weighted mean of all z so far
        w = (1 − beta_1)·z + beta_1·x

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. `z` starts at the initial weight, and each `z` counts in the mean by the square of the
    highest learning rate until then.

    The model trains at `w`, but is better at `x`. Keras evaluates, predicts and saves at `x`,
    and `fit` leaves that in the model.

    Args:
        learning_rate: The size of the steps. Defaults to 0.0025.
        beta_1: The share of the mean `x` in the weights that train. It acts like a momentum.
            Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        warmup_steps: The number of updates over which the learning rate rises linearly.
            Defaults to 0.
        weight_decay: The strength of the weight decay, which is part of the step of `z`.
            Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.ScheduleFreeAdamW(2.5e-3, warmup_steps=100), loss="mse")

    References:
        - Defazio et al., 2024, "The Road Less Scheduled",
          [arXiv 2405.15682](https://arxiv.org/abs/2405.15682).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/contrib/_schedule_free.py)
    """

    learning_rate: Scheduled = 2.5e-3
    beta_1: _Interpolation = 0.9
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-8
    warmup_steps: Count = 0

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {
            "iterate": Slot(full_precision=True),
            "second_moment": Slot(nonnegative=True, factorable=True),
        }

    def whole_model_state(self) -> dict[str, Slot]:
        return {"highest_rate": Slot(), "total": Slot(), "share": Slot()}

    def step_scalars(self, step: Step) -> Tensors:
        warm_up = ops.minimum(step.count / max(self.warmup_steps, 1), 1.0)
        scalars = adam_scalars(step.count, 0.0, step.beta_2, step.epsilon)
        return scalars | {"learning_rate": step.learning_rate * warm_up}

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        highest = ops.maximum(step.state["highest_rate"], step.learning_rate)
        total = step.state["total"] + highest * highest
        share = ratio_or(0.0, highest * highest, total)
        return {"highest_rate": highest, "total": total, "share": share}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        second = average(slots["second_moment"], gradient * gradient, step.beta_2)
        direction = step.gain * gradient / root(second, step.epsilon) + step.weight_decay * weight
        descent, share = step.learning_rate * direction, step.state["share"]
        iterate = ops.where(step.first, weight, slots["iterate"])
        # `x` is implied by `y` and `z`, so it needs no slot.
        weight = weight + share * (iterate - weight) - (1 - step.beta_1 * (1 - share)) * descent
        return weight, {"iterate": iterate - descent, "second_moment": second}

    def evaluation_weight(self, weight: Tensor, slots: Tensors, state: Tensors) -> Tensor:
        beta = ops.cast(current_value(self.beta_1, self.iterations), weight.dtype)
        return weight + (1 - 1 / beta) * (slots["iterate"] - weight)
