"""What each of two PyTorch processes checks about an overflow that only the second one has."""

import keras
import numpy as np

import tf_optzoo as zoo
from tests.support import values


def assert_skipped(x, y):
    layer = keras.layers.Dense(2, kernel_initializer="ones", dtype="mixed_float16")
    model = keras.Sequential([keras.Input((1,)), layer])
    model.dtype_policy = "mixed_float16"
    model.compile(zoo.SGD(0.1), "mse")
    model.train_on_batch(np.float32([x]), np.float32([y]))
    assert values(model.weights).tolist() == [1, 1, 0, 0]
    assert model.optimizer.dynamic_scale.numpy() == 2**14
