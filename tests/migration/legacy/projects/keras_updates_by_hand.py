import json

import keras.backend as K
import numpy as np
from keras.initializers import Constant
from keras.layers import Dense, Input
from keras.models import Model
from keras.optimizers import RMSprop

state = Input(shape=(3,))
critic = Model(state, Dense(1, kernel_initializer=Constant(0.2))(state))
critic._make_predict_function()
returns = K.placeholder(shape=(None, 1))
error = K.mean(K.tf.squared_difference(returns, critic.output))
changes = RMSprop(lr=0.05).get_updates(critic.trainable_weights, [], error)
train = K.function([state, returns], [error], updates=changes)
x = np.random.RandomState(0).randn(8, 3)
for _ in range(4):
    train([x, x.sum(1, keepdims=True)])
print(json.dumps(critic.predict(x).tolist()))
