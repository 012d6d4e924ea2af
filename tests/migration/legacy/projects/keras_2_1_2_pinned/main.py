import json

import numpy as np
from keras.layers import Dense
from keras.models import Sequential
from keras.optimizers import RMSprop

results = []
for optimizer in ("rmsprop", RMSprop(0.01), RMSprop(0.01, 0.9, 1e-6)):
    model = Sequential([Dense(1, input_dim=1, use_bias=False, kernel_initializer="zeros")])
    model.compile(optimizer, "mse")
    model.train_on_batch(np.array([[1e-4]]), np.array([[1e-4]]))
    results.append(model.get_weights()[0].item())
print(json.dumps(results))
