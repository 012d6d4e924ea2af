"""The network that the optimizer examples train on the digits."""

import keras


def digits_network() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((64,)),
            keras.layers.Dense(128, "relu", name="body"),
            keras.layers.Dense(10, "softmax", name="head"),
        ]
    )
