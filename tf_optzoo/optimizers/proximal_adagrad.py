from keras import ops

from ..hyperparameters import NonNegative, Scheduled
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, proximal, ratio_or


class ProximalAdagrad(Optimizer):
    """Adagrad with L1 and L2 penalties that take weights to exactly zero.

    Choose it to train a sparse model. An L1 penalty in the loss only brings weights near zero.

        v += g²,  r = lr/√v,  p = w − r·g
        w = sign(p)·max(|p| − r·l1, 0)/(1 + r·l2)

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `r` is the weight's
    own step size, and `p` is where plain Adagrad would go.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        initial_accumulator_value: The first value of the sum of squares `v`. Defaults to 0.1.
        l1_regularization_strength: The L1 penalty `l1`. Defaults to 0.
        l2_regularization_strength: The L2 penalty `l2`. Defaults to 0.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> optimizer = tf_optzoo.ProximalAdagrad(0.1, l1_regularization_strength=1e-3)
        >>> model.compile(optimizer, loss="mse")

    References:
        - Duchi and Singer, 2009, "Efficient Learning using Forward-Backward Splitting".
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/proximal_adagrad.py)
    """

    learning_rate: Scheduled = 1e-3
    initial_accumulator_value: NonNegative = 0.1
    l1_regularization_strength: Scheduled = 0.0
    l2_regularization_strength: Scheduled = 0.0

    supports_lazy = True
    is_elementwise = True
    supports_caution = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {
            "sum_of_squares": Slot(
                self.initial_accumulator_value, nonnegative=True, factorable=True
            )
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        total = slots["sum_of_squares"] + gradient * gradient
        rate = ratio_or(0.0, step.learning_rate, ops.sqrt(total))
        l1, l2 = step.l1_regularization_strength, step.l2_regularization_strength
        return proximal(weight - rate * gradient, rate, l1, l2), {"sum_of_squares": total}
