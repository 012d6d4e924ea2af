"""`fit` under Keras' JAX and PyTorch backends."""

import pickle

import keras
import pytest

import tf_optzoo as zoo
from tests.support import (
    assert_close,
    batches,
    draws,
    embedding_model,
    everything,
    fit,
    run_python,
    train,
    values,
    weights,
)
from tests.support.table import NATIVE, TABLE, VARIED

pytestmark = pytest.mark.backends("jax", "torch")

ON_JAX = keras.backend.backend() == "jax"


def fitted(make, count=8, size=8):
    model = embedding_model()
    model.compile(make(), "mse")
    fit(model, count, size=size)
    return model


def test_tensorflow_is_not_needed():
    code = (
        "import sys; sys.modules['tensorflow'] = None; import keras, tf_optzoo;"
        "w = keras.Variable([1.0]); tf_optzoo.SGD(0.5, clipnorm=1).apply([[2.0]], [w]); "
        "print(w.numpy())"
    )
    assert "[0.5]" in run_python("-c", code)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.rotating] * (n not in VARIED)) for n in NATIVE]
)
def test_fit_with_accumulation_equals_the_big_batch(name):
    small = fitted(lambda: TABLE[name](**everything(2), skip_nonfinite=True))
    big = fitted(lambda: TABLE[name](**everything(None)), count=4, size=16)
    assert small.optimizer.iterations.numpy() == 4
    assert_close(values(small.weights), values(big.weights), 2e-5)


def test_fit_gives_keras_numbers_and_resumes():
    resumed = pickle.loads(pickle.dumps(fitted(lambda: zoo.AdamW(0.01), count=4)))
    fit(resumed, 4, start=4)
    assert_close(
        values(resumed.weights), values(fitted(lambda: keras.optimizers.AdamW(0.01)).weights)
    )


@pytest.mark.parametrize("wrap", [keras.optimizers.LossScaleOptimizer, zoo.LossScaleOptimizer])
def test_loss_scaling_over_a_wrapper_over_keras_own(wrap):
    scaled = fitted(lambda: wrap(zoo.Lookahead(keras.optimizers.Adam(0.01), 3)))
    assert_close(values(scaled.weights), values(fitted(TABLE["Lookahead"]).weights))


def test_unfreezing():
    model, optimizer = embedding_model(), zoo.Adam(0.01)
    table, start = model.layers[0], values(model.layers[0].weights)
    table.trainable = False
    model.compile(optimizer, "mse")
    fit(model, 2)
    table.trainable = True
    model.compile(optimizer, "mse")
    if ON_JAX:
        with pytest.raises(ValueError, match=r"optimizer\.build"):
            model.train_on_batch(*batches(1)[0])
        optimizer.build(model.trainable_variables)
        model.compile(optimizer, "mse")
    fit(model, 1)
    assert_close(abs(values(table.weights) - start).max(), 0.01)


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_variables_whose_progress_differs_are_kept_apart():
    def run(jit_compile):
        variables, optimizer = weights(), zoo.DampedSGD(0.1, 0.9, jit_compile=jit_compile)
        optimizer.apply([None, *draws(9)[1:]], variables)
        return train(optimizer, variables, range(2))

    assert_close(run(True), run(False), 1e-6)
