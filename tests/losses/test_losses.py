import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

import tf_optzoo
from tests.losses import reference
from tests.support.backend import array, assert_same_weights, compiled, gradient, needs_xla, network
from tests.support.selection import every_backend, tensorflow_only
from tf_optzoo import losses

pytestmark = every_backend

random = np.random.default_rng(0)
X, OTHER = (2 * random.normal(size=(2, 8, 4))).astype("float32")
VALUES = random.normal(size=8).astype("float32")
CHOICES = np.array([0, 3, 1, 2, 2, 0, 3, 1])
PAIRS = np.column_stack([CHOICES, VALUES]).astype("float32")
YOLO = losses.YoloV1Loss(2, 4, lambda_coordinate=3.0, lambda_no_object=0.25)
TRUTH = YOLO.encode(CHOICES, random.uniform(0.2, 0.8, (8, 4)))
CELLS = random.uniform(-0.1, 1, (8, 2 * 2 * 14)).astype("float32")
seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)

# The function, its reference, and the point at which to compare them.
FUNCTIONS = {
    "smooth_l1": (lambda x: losses.smooth_l1(x, 1.5), lambda x: reference.smooth_l1(x, 1.5), X),
    "cosine": (
        lambda x: losses.cosine_similarity(x, OTHER),
        lambda x: reference.cosine_similarity(x, OTHER),
        X,
    ),
    "q_learning": (
        lambda x: losses.q_learning_loss(x, CHOICES, VALUES),
        lambda x: reference.q_learning(x, CHOICES, VALUES),
        X,
    ),
    "policy_gradient": (
        lambda x: losses.cross_entropy_reward_loss(x, CHOICES, VALUES),
        lambda x: reference.policy_gradient(x, CHOICES, VALUES),
        X,
    ),
    "logit_matching": (
        lambda x: losses.logit_matching_loss(x, OTHER),
        lambda x: reference.logit_matching(x, OTHER),
        X,
    ),
    "sigmoid": (
        lambda x: losses.sigmoid_distillation_loss(x, OTHER, CHOICES, 2.0, 0.3),
        lambda x: reference.sigmoid_distillation(x, OTHER, CHOICES, 2.0, 0.3),
        X,
    ),
    "yolo": (lambda x: YOLO(TRUTH, x), lambda x: reference.yolo(TRUTH, x, 4, 3.0, 0.25), CELLS),
}
each_function = pytest.mark.parametrize(
    ("function", "expected", "x"), FUNCTIONS.values(), ids=FUNCTIONS
)

# The loss, `y_true`, `y_pred`, and the reference value.
CLASSES = [
    (losses.SmoothL1Loss(1.5), OTHER, X, reference.smooth_l1(X - OTHER, 1.5).mean()),
    (losses.QLearningLoss(), PAIRS, X, reference.q_learning(X, CHOICES, VALUES)),
    (losses.CrossEntropyRewardLoss(), PAIRS, X, reference.policy_gradient(X, CHOICES, VALUES)),
    (losses.LogitMatchingLoss(2.0), OTHER, X, reference.logit_matching(X / 2, OTHER / 2)),
    (losses.SigmoidLabelLoss(2.0), CHOICES, X, reference.sigmoid_distillation(X, X, CHOICES, 2, 1)),
    (YOLO, TRUTH, CELLS, reference.yolo(TRUTH, CELLS, 4, 3.0, 0.25)),
]
each_class = pytest.mark.parametrize(
    ("loss", "y_true", "y_pred", "expected"), CLASSES, ids=[type(c[0]).__name__ for c in CLASSES]
)


@each_function
def test_value_and_gradient(function, expected, x):
    exact = x.astype("float64")
    assert_allclose(array(function(x)), expected(exact), rtol=1e-5, atol=1e-6)
    differences = reference.finite_differences(expected, exact)
    assert_allclose(gradient(function, x), differences, rtol=1e-4, atol=1e-5)


@needs_xla
@each_function
def test_under_xla(function, expected, x):
    assert_allclose(array(compiled(function)(x)), expected(x), rtol=1e-5, atol=1e-6)
    assert_allclose(gradient(compiled(function), x), gradient(function, x), atol=1e-5)


@each_function
@pytest.mark.parametrize("scale", [0, 1e-30, 1e15])
def test_degenerate_input_stays_finite(function, expected, x, scale):
    assert np.isfinite(array(function(x * np.float32(scale)))).all()
    assert np.isfinite(gradient(function, x * scale)).all()


@each_function
def test_half_precision_does_not_overflow(function, expected, x):
    half = (x * 1000).astype("float16")
    assert_allclose(array(function(half)), array(function(half.astype("float32"))), rtol=1e-6)


@each_class
def test_class_survives_saving(loss, y_true, y_pred, expected, tmp_path):
    assert_allclose(array(loss(y_true, y_pred)), expected, rtol=1e-5)
    model = network(4, y_pred.shape[1])
    model.compile("sgd", loss)
    model.optimizer.build(model.trainable_variables)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras").loss
    assert loaded.get_config() == loss.get_config()
    assert_allclose(array(loaded(y_true, y_pred)), expected, rtol=1e-5)


@each_class
def test_class_weighs_each_example(loss, y_true, y_pred, expected):
    weighted = loss(y_true, y_pred, sample_weight=np.eye(8)[3])
    alone = array(loss(y_true[3:4], y_pred[3:4])) / (1 if loss.reduction == "sum" else 8)
    assert_allclose(array(weighted), alone, rtol=1e-5)


@pytest.mark.slow
@tensorflow_only
@each_class
def test_two_replicas_train_as_one(loss, y_true, y_pred, expected, mirrored):
    def trained():
        model = network(4, y_pred.shape[1])
        model.compile(keras.optimizers.SGD(0.05), loss)
        return model, model.fit(X, y_true, 8, 2, verbose=0, shuffle=False).history["loss"]

    one, history = trained()
    with mirrored.scope():
        two, mirrored_history = trained()
    assert history[1] < history[0]
    assert_allclose(mirrored_history, history, rtol=1e-5)
    assert_same_weights(two, one)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: losses.q_learning_loss(X, CHOICES, x[:, 0]),
        lambda x: losses.cross_entropy_reward_loss(X, CHOICES, x[:, 0]),
        lambda x: losses.logit_matching_loss(X, x),
        lambda x: losses.sigmoid_distillation_loss(X, x, CHOICES, 2.0, 0.3),
    ],
)
def test_no_gradient_reaches_targets_rewards_or_teacher(function):
    assert not gradient(function, OTHER).any()


@pytest.mark.parametrize(
    "actions", [np.eye(4)[CHOICES], np.eye(4, dtype=bool)[CHOICES], CHOICES[:, None], CHOICES * 1.0]
)
def test_forms_of_actions(actions):
    loss = losses.q_learning_loss(X, actions, VALUES[:, None])
    assert_allclose(array(loss), reference.q_learning(X, CHOICES, VALUES), rtol=1e-5)


def test_a_time_axis_counts_as_batch():
    loss = losses.q_learning_loss(X.reshape(2, 4, 4), CHOICES.reshape(2, 4), VALUES.reshape(2, 4))
    assert_allclose(array(loss), reference.q_learning(X, CHOICES, VALUES), rtol=1e-5)


def test_an_empty_batch_costs_nothing():
    assert float(losses.q_learning_loss(X[:0], CHOICES[:0], VALUES[:0])) == 0


def test_forbidden_actions_may_score_minus_infinity():
    scores = np.array([[1.0, -np.inf, 1.0]], "float32")
    assert_array_equal(
        gradient(lambda x: losses.q_learning_loss(x, [0], [3.0]), scores), [[-4, 0, 0]]
    )
    policy = gradient(lambda x: losses.cross_entropy_reward_loss(x, [0], [2.0]), scores)
    assert_allclose(policy, [[-1, 0, 1]], atol=1e-6)


def test_huge_logits_give_exact_values():
    logits = np.array([[1e30, -1e30]], "float32")
    assert_allclose(array(losses.cross_entropy_reward_loss(logits, [1], [1.0])), 2e30, rtol=1e-6)
    assert float(losses.sigmoid_distillation_loss(logits, -logits, [0], 1.0, 1.0)) == 0
    assert_array_equal(gradient(losses.smooth_l1, logits), [[1, -1]])


def test_smooth_l1_does_not_broadcast_a_column_against_a_row():
    for y_true, y_pred in [(VALUES, VALUES[:, None] + 2), (VALUES[:, None], VALUES + 2)]:
        assert float(losses.SmoothL1Loss()(y_true, y_pred)) == pytest.approx(1.5)


@seeded
@given(arrays("int32", (2, 3), elements=st.integers(-9, 9)), st.integers(-30, 36))
def test_cosine_similarity_ignores_scale(vectors, exponent):
    a, b = vectors.astype("float32")
    similarity = float(losses.cosine_similarity(a * np.float32(10.0**exponent), b))
    expected = reference.cosine_similarity(a, b) if a.any() and b.any() else 0
    assert -1 <= similarity <= 1
    assert similarity == pytest.approx(expected, abs=1e-6)


def test_a_zero_vector_gets_no_gradient():
    assert not gradient(lambda x: losses.cosine_similarity(x, OTHER), 0 * X).any()


@seeded
@given(arrays("int32", (2, 4), elements=st.integers(-1, 6)))
def test_box_iou(boxes):
    a, b = (boxes / 4).astype("float32")
    assert float(losses.box_iou(a, b)) == pytest.approx(reference.iou(a, b), abs=1e-6)
    assert np.isfinite(gradient(lambda x: losses.box_iou(x, b), a)).all()


def test_yolo_takes_shaped_predictions_and_trains_every_confidence():
    shaped = CELLS.reshape(8, 2, 2, 14)
    assert float(YOLO(TRUTH, shaped)) == float(YOLO(TRUTH, CELLS))
    slopes = gradient(lambda x: YOLO(TRUTH, x), shaped)
    assert slopes[..., 4:6].all()
    responsible = slopes[..., 6:].reshape(8, 4, 2, 4).any(axis=-1)
    assert_array_equal(responsible.sum(axis=2), TRUTH[:, 8:])
    assert responsible.any(axis=(0, 1)).all(), "each of the two boxes wins somewhere"


@pytest.mark.parametrize("emptied", [slice(6, 8), slice(None)], ids=["box", "image"])
def test_yolo_with_nothing_to_find(emptied):
    truth = TRUTH.copy()
    truth[:, emptied] = 0
    for cells in (CELLS, 0 * CELLS):
        expected = reference.yolo(truth, cells, 4, 3.0, 0.25)
        assert_allclose(array(YOLO(truth, cells)), expected, rtol=1e-5)
        assert np.isfinite(gradient(lambda x: YOLO(truth, x), cells)).all()


def test_yolo_encodes_and_decodes():
    loss, box = losses.YoloV1Loss(), [1.0, 0.2, 0.25, 0.5]
    truth = loss.encode([11], [box])
    assert truth.shape == (1, 73)
    assert_array_equal(np.flatnonzero(truth[0]), [11, 20, 21, 22, 23, 24 + 1 * 7 + 6])
    perfect = np.zeros((1, 7, 7, 30), "float32")
    perfect[0, 1, 6, [11, 21]], perfect[0, 1, 6, 26:] = 1, box
    assert float(loss(truth, perfect)) == 0
    for decoded, expected in zip(loss.decode(perfect), ([11], [box], [1]), strict=True):
        assert_allclose(array(decoded), expected)


@pytest.mark.parametrize(
    ("call", "shapes"),
    [
        (lambda: losses.cosine_similarity(X, OTHER[:, :1]), ["(8, 4)", "(8, 1)"]),
        (lambda: losses.cosine_similarity(X, OTHER[:3]), ["(8, 4)", "(3, 4)"]),
        (lambda: losses.q_learning_loss(X, CHOICES[:1], VALUES), ["(8, 4)", "(1,)"]),
        (lambda: losses.q_learning_loss(X, np.eye(8, 3), VALUES), ["(8, 4)", "(8, 3)"]),
        (lambda: losses.q_learning_loss(X, CHOICES, VALUES[:1]), ["(8, 4)", "(1,)"]),
        (lambda: losses.q_learning_loss(VALUES, CHOICES, VALUES), ["(8,)"]),
        (lambda: losses.cross_entropy_reward_loss(X, CHOICES, X.T), ["(8, 4)", "(4, 8)"]),
        (lambda: losses.logit_matching_loss(X, OTHER[:1]), ["(8, 4)", "(1, 4)"]),
        (lambda: losses.sigmoid_distillation_loss(X, X, [0], 1, 0.5), ["(8, 4)", "(1,)"]),
        (lambda: losses.SmoothL1Loss()(VALUES, X), ["(8, 4)", "(8,)"]),
        (lambda: losses.QLearningLoss()(VALUES, X), ["(8, 4)", "(8,)"]),
        (lambda: losses.box_iou(PAIRS, PAIRS), ["(8, 2)"]),
        (lambda: YOLO(TRUTH, CELLS[:, 1:]), ["(8, 12)", "(8, 55)"]),
        (lambda: YOLO(TRUTH[:, 1:], CELLS), ["(8, 11)", "(8, 56)"]),
        (lambda: YOLO(TRUTH[:1], CELLS), ["(1, 12)", "(8, 56)"]),
        (lambda: YOLO.encode([0], X), ["(1,)", "(8, 4)"]),
    ],
)
def test_a_misfit_names_the_shapes(call, shapes):
    with pytest.raises(ValueError, match="shape") as error:
        call()
    assert all(shape in str(error.value) for shape in shapes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.smooth_l1(X, 0), "delta=0"),
        (lambda: losses.SmoothL1Loss(-1), "delta=-1"),
        (lambda: losses.sigmoid_distillation_loss(X, X, CHOICES, 0, 0.5), "temperature=0"),
        (lambda: losses.sigmoid_distillation_loss(X, X, CHOICES, 1, 2), "hard_weight=2"),
        (lambda: losses.sigmoid_distillation_loss(X, X, CHOICES + 1, 1, 1), r"`labels`.*: 4"),
        (lambda: losses.SigmoidDistillation(-2.0), "temperature=-2"),
        (lambda: losses.LogitMatchingLoss(float("nan")), "temperature=nan"),
        (lambda: losses.noisy_teacher(X, 1.5, 1), "probability=1.5"),
        (lambda: losses.NoisyTeacher(0.5, -1), "stddev=-1"),
        (lambda: losses.q_learning_loss(X, CHOICES + 1, VALUES), r"`actions`.*\[0, 4\).*: 4"),
        (lambda: losses.cross_entropy_reward_loss(X, CHOICES - 1, VALUES), r"`actions`.*: -1"),
        (lambda: losses.QLearningLoss()(PAIRS[:, ::-1].copy(), X), "whole numbers"),
        (lambda: losses.q_learning_loss(X, np.full((8, 4), 0.25), VALUES), "one-hot"),
        (lambda: losses.YoloV1Loss(grid=0), "grid=0"),
        (lambda: YOLO.encode([4], [[0.5] * 4]), "labels=4"),
        (lambda: YOLO.encode([0], [[16, 16, 8, 8]]), "fractions of the image"),
    ],
)
def test_a_bad_value_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@tensorflow_only
def test_a_bad_action_stops_fit_before_it_changes_a_weight():
    import tensorflow as tf

    model = network(4, 3)
    model.compile(tf_optzoo.SGD(), losses.QLearningLoss(), jit_compile=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"`actions`.*\[0, 3\).*\[3\]"):
        model.fit(X, PAIRS, verbose=0)
    assert_same_weights(model, network(4, 3), atol=0)


@needs_xla
def test_a_bad_action_gives_nan_under_xla():
    loss = compiled(lambda actions: losses.q_learning_loss(X, actions, VALUES))
    assert np.isfinite(array(loss(ops.convert_to_tensor(CHOICES))))
    assert np.isnan(array(loss(ops.convert_to_tensor(CHOICES + 1))))


def test_functions_work_in_a_functional_model():
    a, b = keras.Input((4,)), keras.Input((4,))
    model = keras.Model([a, b], losses.cosine_similarity(a, b))
    assert_allclose(array(model([X, OTHER])), reference.cosine_similarity(X, OTHER), atol=1e-6)
