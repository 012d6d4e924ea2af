import json

import numpy as np
from keras import backend as K
from keras.layers import GRU, BatchNormalization
from keras.models import Sequential

x = np.sin(np.arange(48, dtype="float32")).reshape(4, 4, 3) + 1
model = Sequential(
    [BatchNormalization(input_shape=(4, 3)), GRU(2), BatchNormalization(trainable=False)]
)
model.layers[1].set_weights(
    [np.cos(np.arange(w.size)).reshape(w.shape) for w in model.layers[1].get_weights()]
)
model.compile("sgd", "mse")
weights = np.array([1.0, 0.0, 2.0, 1.0])
losses = [float(model.train_on_batch(x, x[:, 0, :2], sample_weight=weights)) for _ in range(2)]
statistics = K.get_session().run(model.layers[0].moving_mean)
print(json.dumps([losses, statistics.tolist(), model.predict(x).tolist()]))
