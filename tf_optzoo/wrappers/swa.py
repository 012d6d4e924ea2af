from keras import ops

from ..hyperparameters import Count, Period
from ..parts import Averaging, Step, Tensors


class SWA(Averaging):
    """Stochastic weight averaging, which often generalizes better than the last weights do.

    Choose it for the last part of a run, at a constant or cyclical learning rate. It keeps the
    plain mean of evenly spaced snapshots of the weights.

        average += (w − average)/n

    Here `w` is a weight at snapshot number `n`. Keras evaluates, predicts and saves at the average,
    and `fit` leaves it in the model.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        start_averaging: The number of updates before the one that gives the first snapshot. Until
            then, the mean is the weights themselves. Defaults to 0.
        average_period: The number of updates between snapshots. Defaults to 10.
        name: The optimizer's name. Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SWA(tf_optzoo.Momentum(0.01), start_averaging=5000), loss="mse")

    References:
        - Izmailov et al., 2018, "Averaging Weights Leads to Wider Optima and Better
          Generalization", [arXiv 1803.05407](https://arxiv.org/abs/1803.05407).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/stochastic_weight_averaging.py)
    """

    start_averaging: Count = 0
    average_period: Period = 10

    def step_scalars(self, step: Step) -> Tensors:
        since, dtype = ops.maximum(step.iteration - 1 - self.start_averaging, 0), step.count.dtype
        snapshots = ops.cast(since // self.average_period, dtype)
        return {"share": ops.cast(since % self.average_period == 0, dtype) / (snapshots + 1)}
