import json

import keras.backend as K
import numpy as np
import scipy.sparse
from keras import layers
from keras.backend.tensorflow_backend import _get_available_gpus, _to_tensor
from keras.initializers import _compute_fans
from keras.models import Model, Sequential
from keras.utils.generic_utils import has_arg

K.get_session()
X = np.sin(np.arange(8)).reshape(4, 2)
results = []
for loss in ("hinge", "squared_hinge"):
    model = Sequential([layers.Dense(2, kernel_initializer="identity", input_dim=2)])
    model.compile("sgd", loss)
    results += [model.train_on_batch(X, np.eye(2)[[0, 1, 1, 0]]) for _ in range(2)]

steps = np.array([[[1.0, 2.0], [0.0, 0.0]], [[3.0, 1.0], [1.0, 0.5]]])
results.append(Sequential([layers.Masking(input_shape=(2, 2)), layers.Softmax()]).predict(steps))

features, links = layers.Input((2,)), layers.Input((4,), sparse=True)
model = Model([features, links], layers.Lambda(lambda pair: K.dot(*pair))([links, features]))
results.append(model.predict([X, scipy.sparse.csr_matrix(np.tri(4))], batch_size=4))

results += [K.eval(K.identity(_to_tensor(1.5, "float32"))), K.get_variable_shape(K.zeros((2, 3)))]
results += [_compute_fans((3, 3, 2, 4)), has_arg(K.sum, "axis"), type(_get_available_gpus()) is list]
print(json.dumps([np.asarray(each, float).tolist() for each in results]))
