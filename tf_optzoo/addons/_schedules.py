"""The cyclical schedules, saved under Addons' package name."""

import keras

from .. import schedules

_serializable = keras.saving.register_keras_serializable(package="Addons")


@_serializable
class CyclicalLearningRate(schedules.CyclicalLearningRate):
    """`tf_optzoo.schedules.CyclicalLearningRate`."""


@_serializable
class TriangularCyclicalLearningRate(schedules.TriangularCyclicalLearningRate):
    """`tf_optzoo.schedules.TriangularCyclicalLearningRate`."""


@_serializable
class Triangular2CyclicalLearningRate(schedules.Triangular2CyclicalLearningRate):
    """`tf_optzoo.schedules.Triangular2CyclicalLearningRate`."""


@_serializable
class ExponentialCyclicalLearningRate(schedules.ExponentialCyclicalLearningRate):
    """`tf_optzoo.schedules.ExponentialCyclicalLearningRate`."""
