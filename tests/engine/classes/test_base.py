"""What all optimizers and wrappers share."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import assert_close, compiled, fit, train, values, weights
from tests.support.selection import every_backend

pytestmark = every_backend

SCHEDULE = keras.optimizers.schedules.ExponentialDecay(0.05, 4, 0.5)


# On JAX, Keras' loss scaler works only through `stateless_apply`.
ON_JAX = keras.backend.backend() == "jax"
with_and_without_scaler = pytest.mark.parametrize("scaled", [False] if ON_JAX else [False, True])


@with_and_without_scaler
def test_reset_reaches_keras_own_inside_a_wrapper(scaled):
    def make():
        optimizer = zoo.Lookahead(keras.optimizers.Adagrad(SCHEDULE), 2)
        return zoo.LossScaleOptimizer(optimizer, 2.0, 1) if scaled else optimizer

    variables, optimizer = weights(), make()
    train(optimizer, variables, range(3))
    optimizer.reset()
    for variable, start in zip(variables, weights(), strict=True):
        variable.assign(start)
    assert_close(train(optimizer, variables, range(3)), train(make(), weights(), range(3)), 0)


def test_reuse_on_other_variables_is_refused_unless_the_first_are_frozen():
    optimizer, first, second = zoo.Adam(jit_compile=False), weights(), weights()
    train(optimizer, first, [0])
    with pytest.raises(ValueError, match="1 updates on other variables"):
        train(optimizer, second, [0])
    assert_close(values(second), values(weights()), 0)
    first[0].trainable = False
    assert np.abs(train(optimizer, second, [0]) - values(weights())).min() > 0


def test_reuse_on_a_model_of_the_same_shapes_is_refused():
    fit(first := compiled(zoo.Adam(jit_compile=False)), 1)
    with pytest.raises(ValueError, match="For a new model, make a new optimizer"):
        fit(compiled(first.optimizer), 1)


def test_a_fit_that_only_accumulates_warns_and_can_be_flushed():
    def make(**options):
        return compiled(zoo.Lookahead(zoo.Adam(0.05, clipnorm=0.1, **options), 1))

    model, whole = make(gradient_accumulation_steps=8), make()
    with pytest.warns(UserWarning, match=r"3 gradients have accumulated.*flush\(\)"):
        fit(model, 3)
    for _ in range(2):  # The second has nothing to do.
        model.optimizer.flush()
    fit(whole, 1, size=24)
    assert_close(values(model.weights), values(whole.weights))
    assert model.optimizer.iterations.numpy() == 1


@pytest.mark.parametrize(("options", "skipped"), [({}, 1), ({"clipnorm": 1.0}, 0)])
def test_a_gradient_whose_square_overflows_is_skipped_unless_clipped(options, skipped):
    weight, optimizer = keras.Variable([1.0]), zoo.Adam(0.1, skip_nonfinite=True, **options)
    for gradient in (1.0, 1e20, 1.0, 1.0):
        optimizer.apply([[gradient]], [weight])
    assert optimizer.skipped_updates.numpy() == skipped
    assert_close(weight.numpy(), [0.6 + 0.1 * skipped])


def test_lookahead_pulls_variables_that_train_in_turn():
    pair, optimizer = [keras.Variable([0.0]) for _ in range(2)], zoo.Lookahead(zoo.SGD(1.0), 6)
    optimizer.build(pair)
    for turn in range(12):
        optimizer.apply([[1.0]], [pair[turn % 2]])
    assert values(pair).tolist() == [-3, -3]
