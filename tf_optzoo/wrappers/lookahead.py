from keras import ops

from ..hyperparameters import Period, ScheduledUnitInterval
from ..parts import Step, Tensor, Tensors, Wrapper, toward


class Lookahead(Wrapper):
    """Steadies any optimizer by pulling its weights back towards a slow copy every few updates.

    Choose it when training is noisy or sensitive to the learning rate. It keeps one more copy of
    the weights. Around `RectifiedAdam`, it is known as Ranger.

        slow += slow_step_size·(w − slow)
        w = slow

    Here `w` is a weight after the wrapped optimizer's update, and `slow` starts as a copy of it.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        sync_period: The number of updates between pulls. Defaults to 6.
        slow_step_size: The share of the way to `w` that the slow weights move. Defaults to 0.5.
        name: The optimizer's name. Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Lookahead(tf_optzoo.RectifiedAdam(1e-3)), loss="mse")

    References:
        - Zhang et al., 2019, "Lookahead Optimizer: k steps forward, 1 step back",
          [arXiv 1907.08610](https://arxiv.org/abs/1907.08610).
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/lookahead.py)
    """

    sync_period: Period = 6
    slow_step_size: ScheduledUnitInterval = 0.5

    slot_name = "slow"
    is_elementwise = True

    def step_scalars(self, step: Step) -> Tensors:
        return {"syncs": step.iteration % self.sync_period == 0}

    def follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        slow = ops.where(step.syncs, toward(slot, weight, step.slow_step_size), slot)
        return ops.where(step.syncs, slow, weight), slow

    def moves_weights(self, step: Step) -> Tensor:
        return step.syncs
