import json

import numpy as np
from tensorflow.python.keras import backend as K
from tensorflow.python.keras.layers import Dense, Input
from tensorflow.python.keras.models import Model


def batches():
    while True:
        yield np.array([[1.0, 2.0], [3.0, -1.0]]), np.array([[1.0], [-1.0]])


def loss(y_true, y_pred):
    return -K.mean(K.log(K.sigmoid(y_true * y_pred)))


K.set_floatx("float64")
x = Input(shape=(2,))
model = Model(x, Dense(1, kernel_initializer="ones")(x))
model.compile("adam", loss)
history = model.fit_generator(batches(), steps_per_epoch=2, epochs=2, verbose=0)
weights = model.get_weights()
print(json.dumps([history.history["loss"], [w.tolist() for w in weights], weights[0].itemsize]))
