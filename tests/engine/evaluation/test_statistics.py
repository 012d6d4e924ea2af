"""Batch normalization's statistics belong to the weights that are judged."""

import pickle

import keras
import numpy as np
import pytest
from keras import layers, ops
from numpy.testing import assert_array_equal

import tf_optzoo as zoo
from tests.support import assert_close, values
from tests.support.selection import BACKEND, every_backend, tensorflow_only
from tf_optzoo._engine.backends import differentiation
from tf_optzoo._engine.evaluation.sample import Sample

pytestmark = every_backend
X = np.random.default_rng(0).normal(1, 1, (32, 3)).astype("float32")
Y = X.sum(1, keepdims=True)
FAR = (X + 100, Y)
QUIET = {"verbose": 0, "shuffle": False}


def averaging():
    return zoo.SWA(zoo.SGD(0.05, jit_compile=False), average_period=1)


def network(optimizer=None, kind=keras.Sequential):
    keras.utils.set_random_seed(0)
    middle = [layers.BatchNormalization(), layers.Dropout(0.2)]
    model = kind([keras.Input((3,)), layers.Dense(4), *middle, layers.Dense(1)])
    model.compile(optimizer or averaging(), "mse")
    return model


def assert_statistics_fit(model):
    kernel, bias = model.layers[0].get_weights()
    assert_close(model.layers[1].moving_mean.numpy(), (X @ kernel + bias).mean(0), 1e-4)


class Halves(keras.utils.PyDataset):
    def __len__(self):
        return 2

    def __getitem__(self, i):
        return X[i::2], Y[i::2]


def dataset():
    return pytest.importorskip("tensorflow").data.Dataset.from_tensor_slices((X, Y)).batch(16)


def loader():
    import torch

    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    return torch.utils.data.DataLoader(rows, 16)


DATA = {
    "split": lambda: {
        "x": np.concatenate([X, FAR[0]]).astype("float64"),
        "y": np.concatenate([Y, Y]),
        "batch_size": 16,
        "validation_split": 0.5,
    },
    "PyDataset": lambda: {"x": Halves(), "validation_data": FAR},
    "generator": lambda: {"x": (Halves()[i] for i in range(2)), "steps_per_epoch": 2},
    "loader": lambda: {"x": loader() if BACKEND == "torch" else dataset()},
}


@pytest.mark.parametrize("kind", DATA)
def test_they_come_from_the_training_data(kind):
    model = network()
    model.fit(**DATA[kind](), **QUIET)
    assert_statistics_fit(model)


def test_measuring_them_changes_nothing_of_the_training():
    def fitted(optimizer):
        (model := network(optimizer)).fit(X, Y, 8, 3, verbose=0, validation_data=FAR)
        return model

    plain, model = fitted(averaging().inner_optimizer), fitted(averaging())
    model.optimizer.use_training_weights()
    assert_array_equal(values(model.variables), values(plain.variables))


def test_after_train_on_batch_and_with_the_callback():
    model = network()
    for i in range(2):
        model.train_on_batch(*Halves()[i])
    assert_statistics_fit(pickle.loads(pickle.dumps(model)))
    model = network(zoo.SGD(0.05, use_ema=True, ema_momentum=0.5, jit_compile=False))
    model.fit(X, Y, 16, callbacks=[zoo.EvaluationWeights()], **QUIET)
    assert_statistics_fit(model)


def test_with_no_data_the_weights_stay_with_their_statistics():
    model = network()
    for _ in range(3):
        model.optimizer.apply(
            [ops.ones(v.shape) for v in model.trainable_weights], model.trainable_weights
        )
    assert_close(model.predict(X, verbose=0), ops.convert_to_numpy(model(X)))


@pytest.mark.backends("tensorflow", "torch")
def test_a_model_s_own_step_and_optimizers():
    class Pair(keras.Sequential):
        def train_step(self, data):
            x, y = data

            def loss():
                return ops.mean((self(x - 5, training=True) - y) ** 2)

            gradients = differentiation.weight_gradients(self, loss)
            self.parts[0].apply(gradients[:2], self.trainable_variables[:2])
            self.parts[1].apply(gradients[2:], self.trainable_variables[2:])
            return {"loss": ops.zeros(())}

    def run(first, *epochs):
        model = network("sgd", Pair)
        model.parts = [first, keras.optimizers.SGD(0.05)]
        for count in epochs:
            model.fit(X + 5, Y, 16, count, **QUIET)
        return model

    model, plain = run(averaging(), 1, 1), run(averaging().inner_optimizer, 2)
    assert_statistics_fit(model)
    assert np.abs(values(model.weights[:1]) - values(plain.weights[:1])).max() > 1e-3
    model.parts[0].use_training_weights()
    assert_array_equal(values(model.weights), values(plain.weights))


@pytest.mark.backends("jax")
def test_a_model_s_own_step_on_jax():
    class Shifted(keras.Sequential):
        def train_step(self, state, data):
            return super().train_step(state, (data[0] - 5, data[1]))

    model = network(kind=Shifted)
    model.fit(X + 5, Y, 16, **QUIET)
    assert_statistics_fit(model)


@tensorflow_only
def test_on_two_replicas(mirrored):
    with mirrored.scope():
        model = network()
    model.fit(mirrored.experimental_distribute_dataset(dataset()), **QUIET)
    kernel, bias = model.layers[0].get_weights()
    for copy in mirrored.experimental_local_results(model.layers[1].moving_mean.value):
        assert_close(copy.numpy(), (X[np.r_[:8, 16:24]] @ kernel + bias).mean(0), 1e-4)


@pytest.mark.parametrize(("rows", "read"), [(100, 100), (1000, 256), (16000, 1600), (99999, 2048)])
def test_the_sample_is_a_tenth_of_an_epoch_within_limits(rows, read):
    given = dict.fromkeys(["y", "sample_weight", "validation_split", "steps_per_epoch"])
    sample, model = Sample(), keras.Sequential()
    sample.draw_from(model, given | {"x": np.arange(rows), "batch_size": 32})
    seen = np.concatenate([x for x, _, _ in sample.batches(model)])
    assert len(set(seen)) == read
    assert abs(seen.mean() / rows - 0.5) < 0.1
