from ..hyperparameters import Scheduled, ScheduledFraction
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, adam_scalars, average, root


class FTML(Optimizer):
    """Follow the Moving Leader, an adaptive optimizer that keeps half as much state as Adam.

    Choose it to reproduce a model that was trained with MXNet's `FTML`.

        v = beta_2·v + (1 − beta_2)·g²,  v̂ = v/(1 − beta_2^t)
        w −= lr·(1 − beta_1)/(1 − beta_1^t)·g/(√v̂ + epsilon)

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1. The paper computes each weight anew from two more running sums. This is the same update,
    but it also works at a learning rate of 0, and does not undo weight decay or constraints.

    Args:
        learning_rate: The size of the steps. Defaults to 0.0025.
        beta_1: How slowly old gradients are forgotten. The steps settle at `1 − beta_1` of their
            first size. Defaults to 0.6.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.FTML(2.5e-3), loss="mse")

    References:
        - Zheng and Kwok, 2017, "Follow the Moving Leader in Deep Learning".
        - [The implementation in MXNet](https://github.com/apache/mxnet/blob/master/python/mxnet/optimizer/ftml.py)
    """

    learning_rate: Scheduled = 2.5e-3
    beta_1: ScheduledFraction = 0.6
    beta_2: ScheduledFraction = 0.999
    epsilon: Scheduled = 1e-8

    supports_lazy = True
    is_elementwise = True
    supports_caution = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"second_moment": Slot(nonnegative=True, factorable=True)}

    def step_scalars(self, step: Step) -> Tensors:
        return adam_scalars(step.count, step.beta_1, step.beta_2, step.epsilon)

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        second = average(slots["second_moment"], gradient * gradient, step.beta_2)
        size = step.learning_rate * step.gain * (1 - step.beta_1)
        return weight - size * gradient / root(second, step.epsilon), {"second_moment": second}
