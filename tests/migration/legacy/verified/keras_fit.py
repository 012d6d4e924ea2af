import keras
import numpy as np
from keras.callbacks import LearningRateScheduler, ModelCheckpoint

x = np.random.randn(32, 3).astype("float32")


def noisy_batches():
    while True:
        yield x + np.random.randn(32, 3), x[:, :1]


model = keras.Sequential([keras.layers.Dense(8, input_shape=(3,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(), "mse", metrics=["mae"])
callbacks = [LearningRateScheduler(lambda epoch: 0.1 * 0.5**epoch), ModelCheckpoint("best.h5")]
model.fit(x, x[:, :1], 8, 3, callbacks=callbacks, validation_data=(x[:8], x[:8, 1:2]))
model.fit_generator(noisy_batches(), 2, 2, validation_data=noisy_batches(), validation_steps=2)
print(model.predict(x[:4] * 2))
