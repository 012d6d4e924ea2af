from keras import ops

from ..hyperparameters import Count, ScheduledUnitInterval
from ..parts import Averaging, Step, Tensors


class MovingAverage(Averaging):
    """Keeps an exponential moving average of the weights, which often validates better.

    Choose it over `use_ema=True` to start the average late or to warm up its decay. It does not
    change how the wrapped optimizer trains.

        average = average_decay·average + (1 − average_decay)·w

    Here `w` is a weight after each update. Keras evaluates, predicts and saves at the average, and
    `fit` leaves it in the model.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        average_decay: The decay of the average. Defaults to 0.99.
        start_step: The number of updates before averaging starts. Until then, the average equals
            the weights. Defaults to 0.
        dynamic_decay: Whether to limit the decay to `(1 + k)/(10 + k)`, `k` updates after the
            start, so that early weights fade quickly. Defaults to `False`.
        name: The optimizer's name. Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.MovingAverage(tf_optzoo.Adam(), 0.999), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/moving_average.py)
    """

    average_decay: ScheduledUnitInterval = 0.99
    start_step: Count = 0
    dynamic_decay: bool = False

    def step_scalars(self, step: Step) -> Tensors:
        since = ops.cast(step.iteration - 1 - self.start_step, step.count.dtype)
        share = 9 / (10 + since) if self.dynamic_decay else ops.zeros_like(since)
        share = ops.maximum(share, 1 - step.average_decay)
        return {"share": ops.where(since < 0, ops.ones_like(since), share)}
