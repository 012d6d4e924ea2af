import keras
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tf_optzoo
from tests.support.backend import assert_same_weights, network
from tests.support.selection import BACKEND, every_backend, tensorflow_only
from tf_optzoo.pruning import MagnitudePruning, layer_sparsity

pytestmark = every_backend

random = np.random.default_rng(0)
X, Y = random.normal(size=(16, 10)).astype("float32"), random.normal(size=(16, 5)).astype("float32")


def compiled_network(optimizer=None, **options):
    model = network(10, 20, 5)
    model.compile(optimizer or keras.optimizers.SGD(0.1, momentum=0.9), "mse", **options)
    return model


def fit(model, *callbacks, epochs=2, **options):
    """Four steps an epoch."""
    return model.fit(X, Y, 4, epochs, 0, list(callbacks), shuffle=False, **options).history


def zeros(model):
    return [layer.kernel.numpy() == 0 for layer in model.layers]


def sparsities(model):
    return [float(mask.mean()) for mask in zeros(model)]


class Watch(keras.callbacks.Callback):
    """Keeps the zeros that each step leaves, and those that each validation sees."""

    def __init__(self):
        super().__init__()
        self.steps, self.validations = [], []

    def on_train_batch_end(self, batch, logs=None):
        self.steps.append(zeros(self.model)[0])

    def on_test_end(self, logs=None):
        self.validations.append(sparsities(self.model))


class Interrupt(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            raise KeyboardInterrupt


def test_layer_sparsity():
    assert layer_sparsity("net/stem/kernel", 0.4, 0.8, {"head": 0.5}) == 0.4
    assert layer_sparsity("net/head/kernel", 0.4, 0.8, {"head": 0.5, "h.ad": 0.1}) == 0.25
    with pytest.raises(ValueError, match=r"'head' and 'kernel' each match 'net/head/kernel'"):
        layer_sparsity("net/head/kernel", 0.4, 0.8, {"head": 0.5, "kernel": 0.1})


def test_zeros_only_grow_and_follow_the_cubic_schedule():
    model, watch = compiled_network(), Watch()
    history = fit(model, MagnitudePruning(0.8, 2, 12, frequency=3), watch, epochs=4)
    updates = [2] * 5 + [5] * 3 + [8] * 3 + [11] + [12] * 4
    expected = [round(200 * 0.8 * (1 - (1 - (step - 2) / 10) ** 3)) for step in updates]
    assert [mask.sum() for mask in watch.steps] == expected
    assert all(b[a].all() for a, b in zip(watch.steps, watch.steps[1:], strict=False))
    assert history["sparsity"] == pytest.approx([0, 0.75, 0.8, 0.8], abs=0.005)
    assert all(layer.bias.numpy().all() for layer in model.layers)


def test_the_smallest_go_and_overrides_apply():
    model = compiled_network()
    magnitudes = np.abs(model.layers[0].kernel.numpy())
    fit(model, MagnitudePruning(0.5, 0, 0, overrides={"layer1": 0.2}))
    assert_array_equal(zeros(model)[0], magnitudes < np.median(magnitudes))
    assert sparsities(model) == [0.5, 0.2]


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: keras.optimizers.AdamW(0.05, use_ema=True),
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1)),
        lambda: tf_optzoo.LAMB(0.05),
        lambda: tf_optzoo.Lookahead(tf_optzoo.SGD(0.1), 3),
    ],
    ids=["keras_ema", "loss_scale", "lamb", "lookahead"],
)
def test_pruned_weights_stay_zero_under_any_optimizer(optimizer):
    model, watch = compiled_network(optimizer()), Watch()
    fit(model, MagnitudePruning(0.75, 1, 3, frequency=1), watch)
    assert sparsities(model) == [0.75, 0.75]
    for mask in watch.steps[3:]:
        assert_array_equal(mask, zeros(model)[0])


def test_masks_hold_within_an_execution_of_several_steps():
    plain = compiled_network()
    fused = compiled_network(steps_per_execution=2, jit_compile=BACKEND != "torch")
    for model in (plain, fused):
        fit(model, MagnitudePruning(0.75, 0, 6, frequency=2))
    assert_same_weights(fused, plain)


def test_steps_are_updates_under_gradient_accumulation():
    model = compiled_network(keras.optimizers.SGD(0.1, gradient_accumulation_steps=2))
    watch = Watch()
    fit(model, MagnitudePruning(0.5, 3, 3), watch)
    assert [mask.mean() for mask in watch.steps] == [0] * 6 + [0.5] * 2


def test_weights_that_start_at_zero_still_learn():
    model = compiled_network()
    model.layers[1].kernel.assign(np.zeros((20, 5)))
    fit(model, MagnitudePruning(0.5, 4, 8, frequency=2))
    assert sparsities(model) == [0.5, 0.5]


def test_a_model_that_the_first_batch_builds():
    model = keras.Sequential([keras.layers.Dense(5)])
    model.compile("sgd", "mse")
    fit(model, MagnitudePruning(0.5, 0, 2))
    assert sparsities(model) == [0.5]


@pytest.mark.parametrize("route", ["saved_model", "backup"])
def test_resuming_equals_never_stopping(route, tmp_path):
    def pruning():
        return MagnitudePruning(0.8, 0, 12, frequency=3)

    whole, stopped = compiled_network(), compiled_network()
    fit(whole, pruning(), epochs=4)
    if route == "backup":
        with pytest.raises(KeyboardInterrupt):
            fit(
                stopped,
                pruning(),
                keras.callbacks.BackupAndRestore(tmp_path),
                Interrupt(),
                epochs=4,
            )
        resumed = compiled_network()
        fit(resumed, pruning(), keras.callbacks.BackupAndRestore(tmp_path), epochs=4)
    else:
        fit(stopped, pruning(), keras.callbacks.ModelCheckpoint(tmp_path / "model.keras"))
        resumed = keras.saving.load_model(tmp_path / "model.keras")
        fit(resumed, pruning())
    assert sparsities(resumed) == [0.8, 0.8]
    assert_same_weights(resumed, whole, atol=1e-7)


def test_a_new_optimizer_keeps_the_masks_when_the_schedule_is_over():
    model, pruning = compiled_network(), MagnitudePruning(0.8, 0, 0)
    fit(model, pruning, epochs=1)
    before = zeros(model)[0]
    model.compile(keras.optimizers.SGD(0.5), "mse")
    fit(model, pruning, epochs=1)
    assert_array_equal(zeros(model)[0], before)


def test_training_without_the_callback_is_dense_even_after_an_interruption():
    model = compiled_network()
    with pytest.raises(KeyboardInterrupt):
        fit(model, MagnitudePruning(0.5, 0, 0), Interrupt(), epochs=3)
    assert sparsities(model) == [0.5, 0.5]
    fit(model, epochs=1)
    assert sparsities(model) == [0, 0]


def test_evaluation_weights_are_pruned_and_do_not_disturb_training():
    plain, averaged = (compiled_network(tf_optzoo.ScheduleFreeAdamW(0.05)) for _ in "ab")
    pruning, watch = MagnitudePruning(0.5, 0, 4, frequency=2), Watch()
    fit(plain, pruning)
    assert sparsities(plain) == [0.5, 0.5]
    plain.optimizer.use_training_weights()
    with plain.optimizer.evaluation_weights():
        assert sparsities(plain) == [0, 0]
        pruning.apply_masks()
        assert sparsities(plain) == [0.5, 0.5]
    fit(averaged, tf_optzoo.EvaluationWeights(), pruning, watch, validation_data=(X, Y))
    assert [*watch.validations, sparsities(averaged)] == [[0.5, 0.5]] * 3
    averaged.optimizer.use_training_weights()
    assert_same_weights(averaged, plain, atol=0)


@tensorflow_only
@pytest.mark.parametrize("optimizer", [keras.optimizers.SGD, tf_optzoo.SGD], ids=["keras", "own"])
def test_two_replicas_prune_as_one(optimizer, mirrored):
    one = compiled_network(optimizer(0.1))
    with mirrored.scope():
        two = compiled_network(optimizer(0.1))
    for model in (one, two):
        fit(model, MagnitudePruning(0.75, 0, 4, frequency=2))
    assert_same_weights(two, one)
    for copy in mirrored.experimental_local_results(two.layers[0].kernel.value):
        assert_array_equal(copy.numpy() == 0, zeros(one)[0])


@pytest.mark.skipif(BACKEND != "jax", reason="`keras.distribution` needs JAX")
def test_under_keras_distribution():
    plain = compiled_network()
    fit(plain, MagnitudePruning(0.75, 0, 4, frequency=2))
    with keras.distribution.DataParallel().scope():
        parallel = compiled_network()
        fit(parallel, MagnitudePruning(0.75, 0, 4, frequency=2))
    assert_same_weights(parallel, plain)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((80, 0, 1), "target_sparsity=80"),
        ((0.5, 5, 4), "at least begin_step=5"),
        ((0.5, 0, 1, 0), "frequency=0"),
        ((0.5, 0, 1, 1, ["layer0:0.5"]), "a dict"),
        ((0.5, 0, 1, 1, {"layer0": 1.5}), r"overrides\['layer0'\]=1.5"),
        ((0.5, 0, 1, 1, {"head": 0.1}), r"'head' matches no.*layer0/kernel"),
        ((0.5, 0, 1, 1, {"layer0": 0.1, "kernel": 0.2}), "'layer0' and 'kernel'"),
        ((0.5, 0, 1, 1, {"kernel": 0}), "nothing to prune"),
    ],
)
def test_a_mistake_is_named_before_any_weight_changes(arguments, message):
    model = compiled_network()
    with pytest.raises(ValueError, match=message):
        fit(model, MagnitudePruning(*arguments))
    assert_same_weights(model, compiled_network(), atol=0)


def test_two_pruning_callbacks_are_refused():
    with pytest.raises(RuntimeError, match="Use one `MagnitudePruning`"):
        fit(compiled_network(), MagnitudePruning(0.5, 0, 0), MagnitudePruning(0.6, 0, 0))
