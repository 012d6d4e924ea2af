"""Optimizers that wrap another: one of this package's, or one of Keras' own."""

from .lookahead import Lookahead
from .loss_scale import LossScaleOptimizer
from .moving_average import MovingAverage
from .swa import SWA

__all__ = ["SWA", "Lookahead", "LossScaleOptimizer", "MovingAverage"]
