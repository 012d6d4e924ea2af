import json

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import initializers, layers, optimizers, regularizers
from keras.models import Model, Sequential
from keras.preprocessing.image import ImageDataGenerator


def data(*shape):
    return np.random.RandomState(sum(shape)).rand(*shape).astype("float32")


def compiled(model, optimizer="sgd", loss="mse"):
    model.set_weights([data(*weight.shape) + 0.1 for weight in model.get_weights()])
    model.compile(optimizer, loss)
    return model


def trained(model, x, y, **options):
    losses = [float(model.train_on_batch(x, y, **options)) for _ in range(2)]
    return losses + [weight.tolist() for weight in model.get_weights()]


def in_order(loss, weights):
    """Keras 2.2 could update one weight while another's gradient still had to read it."""
    return tf.tuple(tf.gradients(loss, weights))


def line(**options):
    return Sequential([layers.Dense(2, input_dim=2, **options)])


tf.reset_default_graph()
K.gradients = in_order
x, y, results = data(4, 2), data(4, 2) ** 2, []
for shape in ((4, 2), (3, 2, 2, 2)):
    model = Sequential([layers.BatchNormalization(momentum=0.8, input_shape=shape[1:])])
    results.append(trained(compiled(model), data(*shape), data(*shape) ** 2))

critic = compiled(Sequential([layers.BatchNormalization(input_shape=(2,))]))
critic.trainable, noise = False, layers.Input((2,))
both = compiled(Model(noise, critic(line()(noise))))
results += [trained(critic, x, y)[:2], trained(both, x, y)[:2], critic.predict(x).tolist()]

rows = compiled(Sequential([layers.Embedding(3, 2)]), optimizers.SGD(0.1, momentum=0.9))
results += [trained(rows, np.array([[row]]), data(1, 1, 2)) for row in (1, 2)]

shared = initializers.RandomNormal()
results += [
    trained(compiled(line()), x, y, sample_weight=np.array([1.0, 0, 2, 0])),
    trained(compiled(line(activity_regularizer=regularizers.l1(0.1))), x, y),
    trained(compiled(line(), optimizers.SGD(0.1, clipnorm=0.1)), x, y),
    trained(compiled(line(), optimizers.SGD(0.1, 0.9, 0.0, True)), x, y),
    trained(compiled(line(), optimizers.RMSprop(0.01, 0.9, 1e-3)), x, y),
    trained(compiled(line(), loss="cosine_proximity"), x, y),
    int(np.allclose(K.eval(shared((2, 2))), K.eval(shared((2, 2))))),
]
moves = ImageDataGenerator(rotation_range=30, height_shift_range=0.3, zoom_range=0.2)
results.append(moves.random_transform(data(4, 5, 1), seed=1).tolist())
print(json.dumps(results))
