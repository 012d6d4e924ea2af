"""Files from before the matrix axes were corrected."""

import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.engine.saving.release_0_1 import SAVED, compiled, flat_weights, slots_of, train
from tests.support import assert_close

KINDS = ["keras", "weights", "checkpoint", "checkpoint_when_built"]


def opened(name, kind):
    folder, model = SAVED / name, compiled(name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if kind == "keras":
            model = keras.saving.load_model(folder / "model.keras")
        elif kind == "weights":
            model.load_weights(folder / "model.weights.h5")
        else:
            if kind == "checkpoint_when_built":
                model.optimizer.build(model.trainable_variables)
            checkpoint = tf.train.Checkpoint(model=model, optimizer=model.optimizer)
            checkpoint.read(str(folder / "checkpoint")).expect_partial()
        model.optimizer.build(model.trainable_variables)
    assert sum("has been converted" in str(warning.message) for warning in caught) == 1
    assert int(model.optimizer.iterations) == 4
    return model, slots_of(model.optimizer), dict(np.load(folder / "slots.npz"))


@pytest.mark.parametrize("kind", KINDS)
def test_muon_keeps_kernels_and_converts_biases(kind):
    _, new, old = opened("Muon", kind)
    for name in ("attention_query_kernel_buffer", "head_kernel_buffer", "head_bias_second_moment"):
        np.testing.assert_array_equal(new[name], old[name])
    momentum = new["attention_value_bias_momentum"]
    assert_close(momentum, 0.05 * old["attention_value_bias_buffer"], 1e-7)
    size = np.abs(momentum) / np.sqrt(new["attention_value_bias_second_moment"] / (1 - 0.999**4))
    assert 0.1 < size.max() < 1


@pytest.mark.parametrize("kind", KINDS)
def test_soap_joins_the_bases_of_a_kernel_and_undoes_those_of_a_bias(kind):
    _, new, old = opened("SOAP", kind)
    query, bias = "attention_query_kernel_", "attention_value_bias_"
    for name in ("momentum", "second_moment", "basis_0", "covariance_0"):
        np.testing.assert_array_equal(new[query + name], old[query + name])
    assert_close(new[query + "basis_1_2"], np.kron(old[query + "basis_1"], old[query + "basis_2"]))
    left, right = old[bias + "basis_0"] ** 2, old[bias + "basis_1"] ** 2
    expected = left @ old[bias + "second_moment"] @ right.T
    if kind == "checkpoint_when_built":  # TensorFlow fills a slot that exists after the conversion.
        expected = old[bias + "second_moment"]
    np.testing.assert_allclose(new[bias + "second_moment"], expected, rtol=1e-5)


@pytest.mark.slow
def test_soap_takes_the_saved_runs_next_step_on_every_kernel():
    model, _, _ = opened("SOAP", "keras")
    train(model, 1)
    expected = np.load(SAVED / "SOAP" / "next_weights.npz")
    for path, weight in flat_weights(model).items():
        assert_close(weight, expected[path], 1e-5 if path.endswith("kernel") else 0.05)
