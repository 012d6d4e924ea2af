from typing import Literal

from keras import ops

from ..hyperparameters import Scheduled
from ..parts import Optimizer, Step, Tensor, Tensors, as_matrix, length


class ConditionalGradient(Optimizer):
    """Frank-Wolfe steps, which draw the norm of each variable below a limit.

    Choose it to regularize by a constraint on the norm, instead of by a penalty.

        w = lr·w − (1 − lr)·lambda_·s

    Here `w` is a weight and `lr` is the learning rate. `s` is the gradient's direction, with a norm
    of 1.

    Args:
        learning_rate: The share of `w` that is **kept**, as in TensorFlow Addons. A value nearer to
            1 gives smaller steps, and 1 does not move. Defaults to 0.99.
        lambda_: The limit on each variable's norm. Defaults to 0.01.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-7.
        ord: The norm to limit. With `"fro"`, the Frobenius norm, `s = g/(‖g‖ + epsilon)`. With
            `"nuclear"`, `s` is the outer product of the gradient's top singular vectors.
            Defaults to `"fro"`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.ConditionalGradient(0.999, lambda_=10.0), loss="mse")

    References:
        - Ravi et al., 2018, [arXiv 1803.06453](https://arxiv.org/abs/1803.06453).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/conditional_gradient.py)
    """

    learning_rate: Scheduled = 0.99
    lambda_: Scheduled = 0.01
    epsilon: Scheduled = 1e-7
    ord: Literal["fro", "nuclear"] = "fro"

    supports_lazy = True
    supports_caution = False

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        if self.ord == "fro":
            vertex = gradient / (length(gradient) + step.epsilon)
        else:
            left, values, right = ops.svd(as_matrix(gradient), full_matrices=False)
            vertex = ops.sign(values[0]) * ops.reshape(left[:, :1] * right[:1], ops.shape(gradient))
        return step.learning_rate * weight - (1 - step.learning_rate) * step.lambda_ * vertex, {}
