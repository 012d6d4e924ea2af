"""Weights to evaluate that are not the ones trained."""

import pickle

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import (
    assert_close,
    batches,
    embedding_model,
    evaluated,
    fit,
    train,
    values,
    weights,
)
from tests.support.selection import every_backend, slow_on_tensorflow
from tests.support.table import TABLE

pytestmark = every_backend

MAKERS = {name: TABLE[name] for name in ("Neumann", "ScheduleFreeAdamW", "SWA", "MovingAverage")}
MAKERS["EMA"] = lambda: zoo.Adam(0.01, use_ema=True)
MAKERS["Lookahead over Neumann"] = lambda: zoo.Lookahead(zoo.Neumann())
each = pytest.mark.parametrize(
    "make",
    [
        pytest.param(m, id=n, marks=() if n in ("Neumann", "EMA") else slow_on_tensorflow)
        for n, m in MAKERS.items()
    ],
)


def test_neumann_evaluates_behind_its_look_ahead():
    weight, optimizer = keras.Variable([1.0]), zoo.Neumann(0.1, alpha=0, beta=0)
    optimizer.apply([[1.0]], [weight])
    assert_close([*weight.numpy(), *evaluated(optimizer, [weight])], [0.85, 0.9])


@each
def test_the_block_swaps_and_always_swaps_back(make):
    variables, optimizer = weights(), make()
    assert_close(evaluated(optimizer, variables), values(variables), 0)
    trained = train(optimizer, variables, range(7))
    with (
        pytest.raises(RuntimeError, match="inside `evaluation_weights"),
        optimizer.evaluation_weights(),
    ):
        inside = values(variables)
        assert_close(evaluated(optimizer, variables), inside, 0)
        assert_close(values(variables), inside, 0)
        train(optimizer, variables, [7])
    assert np.abs(inside - trained).max() > 1e-3
    assert_close(values(variables), trained, 0)


@each
def test_fit_validates_ends_and_goes_on(make):
    def compiled():
        model = embedding_model()
        model.compile(make(), "mse")
        return model

    held_out, straight, model = batches(1, start=9)[0], compiled(), compiled()
    for batch in batches(4) * 3:
        straight.train_on_batch(*batch)
    callbacks = [zoo.EvaluationWeights()]
    history = fit(model, 4, epochs=2, validation_data=held_out, callbacks=callbacks).history
    assert_close(model.evaluate(*held_out, verbose=0), history["val_loss"][-1])
    for resumed in (pickle.loads(pickle.dumps(model)), model):
        fit(resumed, 4, callbacks=callbacks)
        assert_close(values(resumed.weights), evaluated(straight.optimizer, straight.weights))

    predicted = straight.predict(held_out[0], callbacks=callbacks, verbose=0)
    assert_close(predicted, model.predict(held_out[0], verbose=0))
    model.optimizer.use_training_weights()
    assert_close(values(model.weights), values(straight.weights))


def test_weights_assigned_after_fit_are_kept():
    variables, optimizer = weights(), zoo.Neumann()
    train(optimizer, variables, range(2))
    optimizer.use_evaluation_weights()
    variables[2].assign([1.0, 2.0, 3.0])
    optimizer.use_training_weights()
    assert variables[2].numpy().tolist() == [1, 2, 3]


def test_the_callback_needs_one_of_our_optimizers():
    model = embedding_model()
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="needs a model compiled with a tf_optzoo"):
        fit(model, 1, callbacks=[zoo.EvaluationWeights()])


def test_refresh_batch_norm():
    live, frozen = (
        keras.layers.BatchNormalization(),
        keras.layers.BatchNormalization(trainable=False),
    )
    model = keras.Sequential([keras.Input((2,)), keras.Sequential([live]), frozen])
    data = np.random.default_rng(0).normal(3, 2, (10, 2)).astype("float32")
    zoo.refresh_batch_norm(model, data, batch_size=6)
    assert_close(live.moving_mean.numpy(), data.mean(0))
    assert_close(live.moving_variance.numpy(), 0.6 * data[:6].var(0) + 0.4 * data[6:].var(0))
    assert live.momentum == 0.99
    assert not frozen.moving_mean.numpy().any()
    with pytest.raises(ValueError, match="no batch"):
        zoo.refresh_batch_norm(model, [])


@pytest.mark.parametrize(
    "make", [lambda: zoo.ScheduleFreeAdamW(0.5), lambda: zoo.Lookahead(zoo.SGD(1.0), 2)]
)
def test_evaluated_and_pulled_weights_meet_their_constraint(make):
    weight, optimizer = keras.Variable([1.0, 0.0]), make()
    weight.constraint = keras.constraints.UnitNorm()
    for _ in range(4):
        optimizer.apply([[1.0, -1.0]], [weight])
    assert_close(np.linalg.norm(evaluated(optimizer, [weight])), 1.0)
