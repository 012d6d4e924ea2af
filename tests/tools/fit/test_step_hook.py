"""Pruning and diagnostics in one training step."""

import contextlib

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tf_optzoo as zoo
from tests.support.models import X, Y, flat, network
from tests.support.selection import BACKEND, every_backend, slow_on_tensorflow, tensorflow_only
from tf_optzoo.pruning import MagnitudePruning

pytestmark = every_backend

SLOW_ON_TENSORFLOW = [pytest.mark.slow] * (BACKEND == "tensorflow")
jax_only = pytest.mark.skipif(BACKEND != "jax", reason="needs JAX")


def compiled(optimizer=None, **options):
    model = network()
    model.compile(optimizer or zoo.SGD(0.1), "mse", **options)
    return model


def fit(model, *callbacks, y=Y, epochs=2):
    return model.fit(X, y, 4, epochs, 0, list(callbacks), shuffle=False).history


def both():
    return [MagnitudePruning(0.5, 0, 4, frequency=2), zoo.Diagnostics()]


def sparsity(model):
    return np.mean(flat([layer.kernel for layer in model.layers]) == 0)


@pytest.fixture(scope="module")
def reference():
    model = compiled()
    return fit(model, *both()), flat(model.weights)


def assert_same_run(model, history, reference):
    assert history["sparsity"] == [0.5, 0.5]
    assert_allclose(history["grad_norm"], reference[0]["grad_norm"], rtol=1e-4)
    assert_allclose(flat(model.weights), reference[1], atol=1e-5)


@pytest.mark.parametrize("steps", [1, pytest.param(2, marks=SLOW_ON_TENSORFLOW)])
def test_the_order_of_the_callbacks_does_not_matter(steps, reference):
    model = compiled(steps_per_execution=steps)
    assert_same_run(model, fit(model, *reversed(both())), reference)


@jax_only
@pytest.mark.parametrize("sharded", [False, True])
def test_under_keras_distribution_with_several_steps_in_a_call(sharded, reference):
    distribution, devices = keras.distribution.DataParallel(), keras.distribution.list_devices()[:2]
    if sharded:
        mesh = keras.distribution.DeviceMesh((1, len(devices)), ["batch", "model"], devices)
        layouts = keras.distribution.LayoutMap(mesh)
        layouts[".*kernel"] = (None, "model")
        distribution = keras.distribution.ModelParallel(layout_map=layouts, batch_dim_name="batch")
    with distribution.scope():
        model = compiled(zoo.LossScaleOptimizer(zoo.SGD(0.1)), steps_per_execution=2)
        assert_same_run(model, fit(model, *both()), reference)


@tensorflow_only
@pytest.mark.slow
def test_on_two_replicas_under_a_loss_scaler(mirrored, reference):
    with mirrored.scope():
        model = compiled(zoo.LossScaleOptimizer(zoo.SGD(0.1)))
    history = fit(model, *both())
    assert_same_run(model, history, reference)
    assert history["skipped"] == [0, 0]


def test_the_step_is_traced_once_and_sees_only_the_optimizer_s_own_variables():
    model, seen = compiled(jit_compile=BACKEND != "torch"), []
    train_step = model.train_step

    def noting(*arguments):
        seen.append(len(model.optimizer.variables))
        return train_step(*arguments)

    model.optimizer.build(model.trainable_variables)
    model.train_step, count = noting, len(model.optimizer.variables)
    fit(model, *both())
    assert set(seen) == {count}
    assert BACKEND == "torch" or len(seen) <= 2
    with zoo.Diagnostics().watch(model.optimizer):
        assert len(model.optimizer.variables) == count


@slow_on_tensorflow
def test_an_error_just_before_a_step_leaves_no_masks_for_the_next_fit():
    class Failing(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            raise KeyboardInterrupt

    model = compiled()
    with pytest.raises(KeyboardInterrupt):
        fit(model, MagnitudePruning(0.5, 0, 0), Failing())
    model.fit(X, Y, verbose=0)
    assert np.all(model.layers[1].kernel.numpy())


@pytest.mark.parametrize("scaled", [True, pytest.param(False, marks=SLOW_ON_TENSORFLOW)])
def test_skipped_is_the_share_of_batches_that_were_lost(scaled):
    # A scaler drops the bad batch alone. `skip_nonfinite` drops the one before it too.
    y = np.where(np.arange(16)[:, None] == 5, np.float32("inf"), Y)
    optimizer = zoo.SGD(0.1, gradient_accumulation_steps=2, skip_nonfinite=not scaled)
    model = compiled(zoo.LossScaleOptimizer(optimizer, 2.0) if scaled else optimizer)
    with contextlib.nullcontext() if scaled else pytest.warns(UserWarning, match="step 2 "):
        history = fit(model, zoo.Diagnostics(), y=y, epochs=1)
    assert history["skipped"] == [0.25 if scaled else 0.5]


@jax_only
def test_the_measures_of_fit_stay_on_the_device(monkeypatch):
    monkeypatch.setattr("jax.debug.callback", None)
    for optimizer in (zoo.Lookahead(zoo.SGD()), zoo.LossScaleOptimizer(zoo.SGD())):
        assert fit(compiled(optimizer), zoo.Diagnostics(), epochs=1)["grad_norm"][0] > 0


@jax_only
def test_a_jax_loop_of_your_own_is_measured():
    import jax

    weight, optimizer = keras.Variable([1.0, 1.0]), zoo.LossScaleOptimizer(zoo.SGD(0.1), 1.0)
    optimizer.build([weight])
    with zoo.Diagnostics().watch(optimizer) as diagnostics:
        step = jax.jit(optimizer.stateless_apply)
        weights, state = [weight.value], [v.value for v in optimizer.variables]
        for gradient in ([3.0, 4.0], [4.0, 3.0], [0.0, 5.0], [np.inf, 0.0]):
            weights, state = step(state, [np.float32(gradient)], weights)
    logs = diagnostics.read()
    assert (logs["grad_norm"], logs["skipped"], diagnostics.read()) == (5, 0.25, {})


@jax_only
def test_an_update_inside_a_conditional_of_your_own_is_measured(reference):
    model = compiled()
    train_step = model.train_step

    def conditional(state, data):
        def run():
            return train_step(state, data)

        return keras.ops.cond(data[0][0, 0] > 0, run, run)

    model.train_step = conditional
    assert_same_run(model, fit(model, *both()), reference)


@slow_on_tensorflow
def test_averages_are_saved_as_sparse_as_the_log_says_when_pruning_is_listed_first(tmp_path):
    model = compiled(zoo.MovingAverage(zoo.SGD(0.1)))
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")
    history = fit(model, both()[0], zoo.EvaluationWeights(), saving)
    assert history["sparsity"][-1] == sparsity(keras.saving.load_model(saving.filepath)) == 0.5


def test_pruning_refuses_lora_unless_it_is_spared():
    model = network()
    model.layers[0].enable_lora(2)
    model.compile(keras.optimizers.SGD(), "mse", run_eagerly=True)
    with pytest.raises(ValueError, match=f"{model.layers[0].name}' has LoRA"):
        fit(model, MagnitudePruning(0.5, 0, 0))
    history = fit(model, MagnitudePruning(0.5, 0, 0, overrides={"lora_": 0}), epochs=1)
    assert history["sparsity"] == [np.mean(model.layers[1].kernel.numpy() == 0)] == [0.5]


@slow_on_tensorflow
def test_pruning_s_settings_take_effect_during_a_run():
    def assign(epoch, logs):
        pruning.target_sparsity = [0.75, 0.25, 0.25][epoch]

    model, pruning = compiled(), MagnitudePruning(0.5, 0, 0)
    history = fit(model, pruning, keras.callbacks.LambdaCallback(on_epoch_end=assign), epochs=3)
    assert history["sparsity"] == [0.5, 0.75, 0.25]
    assert np.mean(model.layers[1].kernel.numpy() == 0) == 0.25
    with pytest.raises(ValueError, match="frequency=0"):
        pruning.frequency = 0
