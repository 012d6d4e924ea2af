import json

import keras.backend as K
import numpy as np
from keras import layers
from keras.models import Sequential
from keras.optimizers import SGD

X = np.sin(np.arange(24))
results = []
for shape in ((4, 6), (2, 2, 2, 3)):
    model = Sequential([layers.BatchNormalization(momentum=0.5, input_shape=shape[1:])])
    model.add(layers.Lambda(lambda x: K.sum(K.abs(x)), output_shape=(1,)))
    model.compile(SGD(0.0), lambda y_true, y_pred: y_pred)
    results += [model.train_on_batch(X.reshape(shape) * k, np.zeros(shape[0])) for k in (1, 2)]
    results += model.get_weights()[2:]
print(json.dumps([np.asarray(each, float).tolist() for each in results]))
