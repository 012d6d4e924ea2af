"""Training weights, while evaluation weights are in the model."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import assert_close, evaluated, train, values, weights
from tests.support.selection import every_backend

pytestmark = every_backend


def test_restored_best_weights_stay_the_ones_to_evaluate():
    variables, optimizer = weights(), zoo.SGD(0.1, use_ema=True)
    train(optimizer, variables, range(3))
    optimizer.use_evaluation_weights()
    for variable, best in zip(variables, weights(), strict=True):
        variable.assign(best)
    assert_close(evaluated(optimizer, variables), values(weights()), 0)
    trained = train(optimizer, variables, [3])
    assert np.abs(evaluated(optimizer, variables) - trained).max() > 0.01


@pytest.mark.parametrize("assignments", [0, 1], ids=["going in", "coming out"])
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_an_interrupted_swap_loses_no_weight(monkeypatch, assignments, after):
    weight, optimizer = keras.Variable([1.0]), zoo.ScheduleFreeAdamW(0.1, jit_compile=False)
    for _ in range(4):
        optimizer.apply([[1.0]], [weight])
    trained, average = weight.numpy(), evaluated(optimizer, [weight])
    assign, turns = keras.Variable.assign, iter(range(99))

    def interrupted(self, value):
        strikes = next(turns) == assignments
        if after or not strikes:
            assign(self, value)
        if strikes:
            raise KeyboardInterrupt

    monkeypatch.setattr(keras.Variable, "assign", interrupted)
    with pytest.raises(KeyboardInterrupt):
        evaluated(optimizer, [weight])
    assert evaluated(optimizer, [weight]) == average
    optimizer.use_training_weights()
    assert weight.numpy() == trained
