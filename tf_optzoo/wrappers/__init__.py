"""Optimizers that wrap another: one of this package's, or one of Keras' own."""

import keras

from .._engine.classes.loss_scale import LossScaleOptimizer
from .lookahead import Lookahead
from .moving_average import MovingAverage
from .swa import SWA

__all__ = ["SWA", "Lookahead", "LossScaleOptimizer", "MovingAverage"]

for _name in __all__:
    keras.saving.register_keras_serializable("tf_optzoo")(globals()[_name])
