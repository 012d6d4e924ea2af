from typing import TYPE_CHECKING, Unpack

from ..clipping import Clipper
from ..hyperparameters import Scheduled, ScheduledFraction, ScheduledPositive, SharedArguments
from ._soft_clip import SoftNormClip
from .damped_sgd import DampedSGD


class MomentumClip(DampedSGD):
    """Momentum SGD with gradient clipping built in, for models whose gradients can explode.

    It suits recurrent networks, and equals PyTorch's `clip_grad_norm_` followed by its `SGD`.

        b = momentum·b + g·min(1, clip/(‖g‖ + 1e-6))
        w −= lr·b

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `‖g‖` is the L2 norm
    of all gradients together.

    Args:
        learning_rate: The size of the steps. Defaults to 0.01.
        momentum: The decay of the buffer `b`. Defaults to 0.9.
        nesterov: Whether to use Nesterov momentum, as in `DampedSGD`. Defaults to `False`.
        clip: The largest norm of all gradients together. Defaults to 1.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.MomentumClip(0.1, clip=5.0), loss="mse")

    References:
        - Pascanu et al., 2012, "On the difficulty of training Recurrent Neural Networks",
          [arXiv 1211.5063](https://arxiv.org/abs/1211.5063).
        - [The clipping in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/nn/utils/clip_grad.py)
    """

    learning_rate: Scheduled = 0.01
    momentum: ScheduledFraction = 0.9
    nesterov: bool = False
    clip: ScheduledPositive = 1.0

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            learning_rate: Scheduled = 0.01,
            momentum: Scheduled = 0.9,
            nesterov: bool = False,
            clip: Scheduled = 1.0,
            *,
            weight_decay: Scheduled | None = None,
            name: str | None = None,
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    dampening = 0.0

    def implied_clippers(self) -> list[Clipper]:
        return [SoftNormClip(self.clip)]
