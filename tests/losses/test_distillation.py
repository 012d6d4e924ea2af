import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.losses import reference
from tests.support.backend import array, assert_same_weights, compiled, needs_xla, network
from tests.support.selection import BACKEND, every_backend, tensorflow_only
from tf_optzoo import losses

pytestmark = every_backend

X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")
LABELS = np.arange(8) % 3
MODES = {
    "logits": losses.LogitMatching,
    "noisy": lambda: losses.NoisyTeacher(0.5, 0.3, seed=1),
    "sigmoid": lambda: losses.SigmoidDistillation(2.0),
}


def distiller(mode, hard_weight=0.0, rate=0.1, **options):
    teacher, student = network(4, 3, seed=5), network(4, 3)
    model = keras.distillation.Distiller(teacher, student, mode, student_loss_weight=hard_weight)
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(rate), getattr(mode, "label_loss", cross_entropy), **options)
    return model


def fit(model, epochs):
    return model.fit(X, LABELS, 8, epochs, verbose=0, shuffle=False).history["total_loss"]


def test_noise_is_one_factor_a_row():
    logits = np.tile(np.array([1, -2, 4], "float32"), (40_000, 1))
    factors = array(losses.noisy_teacher(logits, 0.25, 0.1, seed=3)) / logits
    assert (factors == factors[:, :1]).all()
    changed = factors[factors[:, 0] != 1, 0]
    assert len(changed) / len(logits) == pytest.approx(0.25, abs=0.01)
    assert changed.mean() == pytest.approx(1, abs=0.005)
    assert changed.std() == pytest.approx(0.1, abs=0.005)


def test_noise_at_the_ends_of_its_range():
    assert_array_equal(array(losses.noisy_teacher(X, 0, 1.0)), X)
    assert_array_equal(array(losses.noisy_teacher(X, 1, 0.0)), X)
    assert (array(losses.noisy_teacher(X, 1, 1.0, seed=0)) != X).all()


@needs_xla
def test_noise_compiles():
    noisy = compiled(lambda x: losses.noisy_teacher(x, 1, 1.0, seed=0))
    assert (array(noisy(X)) != X).all()
    assert_array_equal(array(noisy(X)), array(noisy(X)))


def test_logit_matching_through_fit():
    model = distiller(losses.LogitMatching(), rate=0.5)
    teacher = array(model.teacher(X))
    expected = reference.logit_matching(array(model.student(X)), teacher)
    history = fit(model, 10)
    assert history[0] == pytest.approx(expected, rel=1e-5)
    assert history[-1] < history[0] / 10
    assert_array_equal(array(model.teacher(X)), teacher)


def test_the_sigmoid_mode_and_its_label_loss_add_up_to_the_formula():
    model = distiller(losses.SigmoidDistillation(2.0), hard_weight=0.3)
    logits = array(model.student(X)), array(model.teacher(X))
    expected = reference.sigmoid_distillation(*logits, LABELS, 2.0, 0.3)
    assert fit(model, 1)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("jit_compile", [False] if BACKEND == "torch" else [False, True])
def test_the_noisy_teacher_draws_anew_at_each_step_and_follows_its_seed(jit_compile):
    first, second = (
        fit(distiller(MODES["noisy"](), rate=0.0, jit_compile=jit_compile), 4) for _ in range(2)
    )
    assert len(set(first)) == 4
    assert first == second


def test_outputs_of_a_nested_model_add_up():
    loss = losses.LogitMatching().compute_loss({"a": X, "b": X}, {"a": 0 * X, "b": 3 * X})
    assert_allclose(array(loss), 5 * reference.logit_matching(X, 0), rtol=1e-5)


@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_a_distiller_survives_saving(mode, tmp_path):
    model = distiller(mode())
    fit(model, 1)
    model.save(tmp_path / "distiller.keras")
    loaded = keras.saving.load_model(tmp_path / "distiller.keras", compile=False)
    (before,), (after,) = model.distillation_losses, loaded.distillation_losses
    assert (type(after), after.get_config()) == (type(before), before.get_config())
    assert_same_weights(loaded.student, model.student, atol=0)


@pytest.mark.slow
@tensorflow_only
@pytest.mark.parametrize(
    "mode",
    [MODES["logits"], MODES["sigmoid"], lambda: losses.NoisyTeacher(1.0, 1e-7)],
    ids=["logits", "sigmoid", "noisy"],
)
def test_two_replicas_distill_as_one(mode, mirrored):
    one = distiller(mode(), 0.3)
    fit(one, 2)
    with mirrored.scope():
        two = distiller(mode(), 0.3)
    fit(two, 2)
    assert_same_weights(two.student, one.student)


def test_an_assigned_temperature_reaches_both_terms():
    mode = losses.SigmoidDistillation(2.0)
    mode.temperature = 4.0
    assert (mode.get_config(), mode.label_loss.temperature) == ({"temperature": 4}, 4)
    with pytest.raises(ValueError, match="temperature"):
        mode.temperature = 0
