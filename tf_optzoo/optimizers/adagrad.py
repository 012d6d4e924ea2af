from dataclasses import KW_ONLY

from ..hyperparameters import NonNegative, Scheduled
from ..parts import EpsilonMode, Optimizer, Shape, Slot, Step, Tensor, Tensors, root


class Adagrad(Optimizer):
    """Gives rarely updated weights larger steps, as a drop-in for Keras' `Adagrad`.

    Choose it for sparse features and embeddings. Its steps only ever shrink, so it can stall in a
    long run. It has the same arguments as Keras' class and gives the same results.

        v += g²
        w −= lr·g/√(v + epsilon)

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        initial_accumulator_value: The first value of the sum of squares `v`. Defaults to 0.1.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        epsilon_mode: `"inside"` adds `epsilon` under the root, as Keras does. `"outside"` divides
            by `√v + epsilon`, as PyTorch does. Defaults to `"inside"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adagrad(0.05), loss="mse")

    References:
        - Duchi et al., 2011, "Adaptive Subgradient Methods for Online Learning and Stochastic
          Optimization".
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adagrad.py)
    """

    learning_rate: Scheduled = 1e-3
    initial_accumulator_value: NonNegative = 0.1
    epsilon: Scheduled = 1e-7
    _: KW_ONLY
    epsilon_mode: EpsilonMode = "inside"

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {
            "sum_of_squares": Slot(
                self.initial_accumulator_value, nonnegative=True, factorable=True
            )
        }

    def ignores_zero_gradients(self) -> bool:
        return True

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        total = slots["sum_of_squares"] + gradient * gradient
        change = step.learning_rate * gradient / root(total, step.epsilon, self.epsilon_mode)
        return weight - change, {"sum_of_squares": total}
