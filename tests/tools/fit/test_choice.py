"""The tools on a model that keeps two optimizers, and logs no `loss`."""

import pickle

import keras
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tf_optzoo as zoo
from tests.support.models import X, flat, network
from tests.support.selection import BACKEND, every_backend, slow_on_tensorflow
from tf_optzoo.pruning import MagnitudePruning

pytestmark = [
    every_backend,
    pytest.mark.skipif(BACKEND == "jax", reason="its step has another form"),
]


class Pair(keras.Model):
    """Each of two kernels descends `½‖w − 3‖²` with its own optimizer."""

    def __init__(self):
        super().__init__()
        self.g, self.d = (self.add_weight((2, 2), "random_normal", name=name) for name in "gd")
        self.built = True

    def compile(self, g_optimizer, d_optimizer):
        super().compile(run_eagerly=True)
        self.g_optimizer, self.d_optimizer = g_optimizer, d_optimizer

    def train_step(self, data):
        logs = {}
        for name, optimizer in (("g", self.g_optimizer), ("d", self.d_optimizer)):
            weight = getattr(self, name)
            gradient = keras.ops.stop_gradient(weight - 3)
            optimizer.apply([gradient], [weight])
            logs[f"{name}_loss"] = keras.ops.sum(gradient**2) / 2
        return logs


def pair():
    model = Pair()
    model.compile(zoo.SGD(0.25, use_ema=True), keras.optimizers.SGD(0.1))
    return model


def test_the_callbacks_take_an_optimizer():
    model = pair()
    own, start = {"optimizer": model.g_optimizer}, flat([model.g])
    swap, diagnostics = zoo.EvaluationWeights(**own), zoo.Diagnostics(**own)
    pruning = MagnitudePruning(0.5, 2, 2, overrides={model.d.path: 0}, **own)
    history = model.fit(X, batch_size=8, verbose=0, callbacks=[swap, pruning, diagnostics]).history
    norm = np.linalg.norm(start - 3) * np.sqrt((1 + 0.75**2) / 2)
    assert history["grad_norm"] == pytest.approx([norm])
    assert (history["sparsity"], history["learning_rate"]) == ([0.5], [0.25])
    average = flat([model.g])
    model.g_optimizer.use_training_weights()
    assert np.all((flat([model.g]) > average) | (average == 0))


def test_without_one_they_say_what_to_pass():
    for callback in (zoo.EvaluationWeights(), zoo.Diagnostics()):
        with pytest.raises(ValueError, match="`optimizer=`"):
            pair().fit(X, verbose=0, callbacks=[callback])
    with pytest.raises(RuntimeError, match="`optimizer=`"):
        pair().fit(X, verbose=0, callbacks=[MagnitudePruning(0.5, 1, 1)])
    with pytest.raises(ValueError, match="`optimizer=`"):
        zoo.find_learning_rate(pair(), X, batch_size=1, metric="d_loss", steps=10, verbose=False)


@slow_on_tensorflow
def test_the_range_test_takes_a_metric_and_leaves_both_optimizers_alone():
    model = pair()
    start, optimizers = flat(model.weights), (model.g_optimizer, model.d_optimizer)
    options = {"optimizer": model.d_optimizer, "steps": 30, "lowest": 1e-2, "verbose": False}
    result = zoo.find_learning_rate(model, X, metric="d_loss", **options)
    shrinkage = (1 - np.array(result.learning_rates[:5])) ** 2
    assert np.divide(result.losses[1:6], result.losses[:5]) == pytest.approx(shrinkage, rel=1e-4)
    assert (model.g_optimizer, model.d_optimizer) == optimizers
    assert [optimizer.iterations.numpy() for optimizer in optimizers] == [0, 0]
    assert_array_equal(flat(model.weights), start)


@slow_on_tensorflow
def test_compare_takes_a_metric_and_the_arguments_of_compile():
    def make(rate):
        return {"g_optimizer": keras.optimizers.SGD(rate), "d_optimizer": keras.optimizers.SGD()}

    options = {"metric": "g_loss", "seeds": 2, "epochs": 3, "progress": False}
    result = zoo.compare(Pair, (X,), {"SGD": make}, **options)
    # The grid starts around SGD's default of 0.01, and widens until the best is inside it.
    assert [run.rate for run in result.runs[::2]] == [0.001, 0.01, 0.1, 1, 10]
    assert (len(result.runs), result.rows[0].best_rate, result.rows[0].at_edge) == (10, 1, False)


@pytest.mark.parametrize("make", [zoo.Diagnostics, lambda: MagnitudePruning(0.5, 0, 1)])
def test_a_callback_can_be_pickled_after_fit_and_used_again(make):
    def history(callback):
        (model := network()).compile(zoo.SGD(jit_compile=False), "mse")
        return model.fit(X, X[:, :2], shuffle=False, verbose=0, callbacks=[callback]).history

    expected = history(callback := make())
    assert history(pickle.loads(pickle.dumps(callback))) == expected
