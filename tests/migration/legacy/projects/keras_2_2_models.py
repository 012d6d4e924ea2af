import json
import os

import keras.backend as K
import numpy as np
from keras.layers import Conv2D, Dense, Flatten, Input, Lambda, MaxPooling2D, UpSampling2D
from keras.models import Model, Sequential
from keras.optimizers import SGD
from keras.wrappers.scikit_learn import KerasClassifier, KerasRegressor
from sklearn.model_selection import cross_val_score

K.get_session()
X = np.arange(8, dtype="float32").reshape(4, 2) / 8
Y = np.eye(2)[[0, 1, 1, 0]]


def filled(model, scale=1):
    values = [np.cos(np.arange(w.size)).reshape(w.shape) for w in model.get_weights()]
    model.set_weights([scale * each for each in values])
    return model


def dense(activation=None, loss="mse", scale=1):
    model = filled(Sequential([Dense(2, activation=activation, input_dim=2)]), scale)
    model.compile("sgd", loss, metrics=["acc"])
    return model


def batches():
    while True:
        yield X, Y


model = dense()
results = [model.get_layer("dense_1").units]
model.save_weights("weights")
results.append(int(os.path.isfile("weights")))
os.remove("weights")
history = model.fit_generator(
    batches(), samples_per_epoch=3, validation_data=batches(), nb_val_samples=1.5, verbose=0
).history
results += [history["loss"], history["val_loss"]]
results.append(dense("sigmoid", "categorical_crossentropy").test_on_batch(X, Y))
results.append(dense("softmax", "binary_crossentropy").test_on_batch(X, Y))
results.append(dense("softmax", "categorical_crossentropy", 99).test_on_batch(X, Y))

start, shared = Input((2,)), SGD(0.1, momentum=0.9)
whole = Model(start, model(start))
model.compile(loss="mse", optimizer=shared)
whole.compile(loss="mae", optimizer=shared)
results += [each.train_on_batch(X, Y) for each in (model, whole) * 3]
results.append(whole.layers[0].output_shape[1])
summed = Lambda(lambda x: Dense(1, kernel_initializer="ones")(x))(start)
results.append(Model(start, summed).predict(X))

images = np.sin(np.arange(36)).reshape(4, 1, 3, 3)
larger = Sequential([UpSampling2D(interpolation="bilinear", input_shape=(1, 3, 3))])
results.append(larger.predict(images)[0])
first = Conv2D(2, 2, data_format="channels_first", input_shape=(1, 3, 3))
network = filled(Sequential([first, MaxPooling2D(data_format="channels_first"), Flatten()]))
network.compile("sgd", "mse")
results += [network.train_on_batch(images, Y) for _ in range(3)]

classifier = KerasClassifier(dense, activation="softmax", loss="categorical_crossentropy", verbose=0)
results.append(cross_val_score(classifier, X, np.array([3, 5, 3, 5]), cv=2))
results += [classifier.fit(X, np.array([3, 5, 3, 5])).history["loss"], classifier.predict(X - 1)]
results.append(cross_val_score(KerasRegressor(dense, epochs=2, verbose=0), X, Y, cv=2))
print(json.dumps([np.asarray(each).tolist() for each in results]))
