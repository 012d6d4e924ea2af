import numpy as np
from keras.layers.core import Dense, Dropout
from keras.layers.recurrent import LSTM
from keras.models import Sequential
from keras.optimizers import SGD

model = Sequential([LSTM(3, input_shape=(4, 2)), Dropout(0.25), Dense(2, activation="softmax")])
model.compile(SGD(lr=0.1, momentum=0.9), "sparse_categorical_crossentropy")
model.fit(np.random.randn(32, 4, 2), np.random.randint(2, size=32), batch_size=8, nb_epoch=5)
