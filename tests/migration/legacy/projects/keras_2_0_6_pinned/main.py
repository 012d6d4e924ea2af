import json

import numpy as np
from keras import layers
from keras.models import Sequential
from keras.optimizers import SGD

X = np.sin(np.arange(24))
results = []
for shape in ((4, 6), (2, 2, 2, 3)):
    model = Sequential([layers.BatchNormalization(momentum=0.5, input_shape=shape[1:])])
    model.compile(SGD(0.0), "mse")
    results += [model.train_on_batch(X.reshape(shape) * k, np.ones(shape)) for k in (1, 2)]
    results += model.get_weights()[2:]

steps = X[:12].reshape(2, 3, 2) * np.array([[[1], [1], [0]]])
cell = layers.GRU(1, return_sequences=True, kernel_initializer="ones", recurrent_initializer="ones")
model = Sequential([layers.Masking(input_shape=(3, 2)), layers.Bidirectional(cell)])
results.append(model.predict(steps))
print(json.dumps([np.asarray(each, float).tolist() for each in results]))
