import json

import numpy as np
import scipy.sparse
from keras import backend as K
from keras import layers
from keras.callbacks import Callback
from keras.layers.merge import _Merge
from keras.layers.recurrent import Recurrent
from keras.legacy import interfaces
from keras.models import Model, Sequential
from keras.optimizers import Optimizer


def data(*shape):
    return np.random.RandomState(sum(shape)).rand(*shape).astype("float32")


def compiled(model, optimizer="sgd", loss="mse"):
    model.set_weights([data(*weight.shape) + 0.1 for weight in model.get_weights()])
    model.compile(optimizer, loss)
    return model


def trained(model, x, y, **options):
    losses = [float(model.train_on_batch(x, y, **options)) for _ in range(2)]
    return losses + [weight.tolist() for weight in model.get_weights()]


class Pooled(layers.Layer):
    def build(self, shape):
        self.scale = self.add_weight((shape[-1],), initializer="ones", name="scale")
        self.shift = K.variable(np.ones(shape[1:]) / np.sqrt(shape[-1]))
        self.trainable_weights = [self.scale]

    def call(self, x):
        return K.reshape(x * self.scale + self.shift, K.stack([K.shape(x)[0], -1]))

    def compute_output_shape(self, shape):
        return shape[0], shape[1] * shape[2]


class Leaky(Recurrent):
    def __init__(self, **options):
        super().__init__(**options)
        self.name, self.units, self.states = "leaky", 2, [None]

    def build(self, shape):
        self.kernel = self.add_weight(name="kernel", shape=(2, 2), initializer="ones")

    def step(self, x, states):
        state = K.tanh(K.dot(x, self.kernel) + 0.5 * states[0])
        return state, [state]


class Blend(_Merge):
    def _merge_function(self, inputs):
        return 0.3 * inputs[0] + inputs[1]


class Halved(Optimizer):
    @interfaces.legacy_get_updates_support
    def get_updates(self, loss, params):
        self.weights = [K.zeros(K.int_shape(weight)) for weight in params]
        for index, gradient in enumerate(self.get_gradients(loss, params)):
            speed = 0.5 * self.weights[index] + gradient
            self.updates.append(K.update(self.weights[index], speed))
            self.updates.append(K.update_sub(params[index], 0.1 * speed))
        return self.updates


class Counter(Callback):
    def on_epoch_end(self, epoch, logs=None):
        results.append([len(part) for part in self.validation_data[:3]])


def batches():
    while True:
        yield [x, y]


x, y, results = data(4, 2), data(4, 2) ** 2, []
steps = layers.Input((3, 2))
pooled = Pooled()(steps)
model = Model(steps, Blend()([pooled, layers.Dense(6, trainable=False)(pooled)]))
results += [trained(compiled(model, Halved()), data(4, 3, 2), data(4, 6)), pooled._keras_shape[1]]
model.layers.pop()
model.layers[-1].name = "last"
results.append(model.get_layer("last").units)

model = compiled(Sequential([layers.Dense(2, input_dim=2)]))
model.fit(x, y, verbose=0, callbacks=[Counter()], validation_data=(x[:3], y[:3]))
model.fit_generator(batches(), 2, verbose=0)
results += [model.predict_classes(x).tolist(), model.predict_proba(x).tolist()]

features, links = layers.Input((2,)), layers.Input((4,), sparse=True)
mixed = layers.Lambda(lambda pair: K.dot(*pair))([links, layers.Dense(2)(features)])
model = compiled(Model([features, links], mixed))
graph = [x, scipy.sparse.csr_matrix(np.tril(data(4, 4)))]
model.fit(graph, y, batch_size=4, shuffle=False, verbose=0)
results.append(model.predict(graph, batch_size=4).tolist())
for options in ({"go_backwards": True}, {"return_sequences": True}):
    results.append(compiled(Model(steps, Leaky(**options)(steps))).predict(data(2, 3, 2)).tolist())
words = layers.Input((None,))
model = Model(words, layers.Embedding(3, 2)(words))
model.add_loss(K.mean(K.reshape(model.output, [K.shape(words)[0], -1]) ** 2))
results.append(trained(compiled(model, loss=None), np.array([[0, 2]]), None))
model = compiled(Sequential([layers.Dense(2, input_dim=2)]))
model.metrics_names.append("top")
model.metrics_tensors.append(K.max(model.output))
model.metrics_tensors += [K.min(model.output)]
model.metrics_names += ["bottom"]
history = model.fit(x, y, batch_size=2, shuffle=False, verbose=0).history
results += [history["top"], history["bottom"], np.array(model.test_on_batch(x, y)).tolist()]
print(json.dumps(results))
