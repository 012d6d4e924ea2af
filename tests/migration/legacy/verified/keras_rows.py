import numpy as np
from keras.layers.embeddings import Embedding
from keras.models import Sequential
from keras.backend import get_session

model = Sequential([Embedding(3, 2, embeddings_initializer="ones")])
model.compile("nadam", "mse")
for row in (1, 2, 2, 1):
    model.train_on_batch(np.array([[row]]), np.zeros((1, 1, 2)))
get_session().close()
