import math

import keras
import numpy as np
import pytest
import scipy.optimize
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer

import tf_optzoo
from tests.support.models import X, Y, flat, network
from tests.support.selection import BACKEND, every_backend, tensorflow_only
from tf_optzoo._tools.minimize import quasi_newton
from tf_optzoo._tools.minimize.line_search import Trial, strong_wolfe

pytestmark = every_backend


def lbfgs(*arguments, **options):
    return tf_optzoo.lbfgs(*arguments, **{"verbose": False} | options)


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    if BACKEND == "tensorflow" or request.param == "float32":
        yield request.param
        return
    keras.config.set_x64_mode("explicit_x64")
    yield request.param
    keras.config.set_x64_mode("off")


def variable(value, dtype="float32"):
    return keras.Variable(np.array(value, dtype), dtype=dtype)


def rosenbrock(w):
    x = w.value
    return ops.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def scipy_s(function, gradient, start):
    return scipy.optimize.minimize(function, start, jac=gradient, method="L-BFGS-B")


@pytest.mark.parametrize("size", [2, 20])
def test_rosenbrock_takes_about_scipy_s_evaluations(size, dtype):
    start = np.resize([-1.2, 1.0], size)
    w = variable(start, dtype)
    result = lbfgs(lambda: rosenbrock(w), [w])
    peer = scipy_s(scipy.optimize.rosen, scipy.optimize.rosen_der, start)
    assert_allclose(w.numpy(), 1, atol=1e-4)
    assert result.evaluations <= 1.2 * peer.nfev
    assert result.history == sorted(result.history, reverse=True)
    assert len(result.history) == result.iterations + 1


def test_logistic_regression_takes_about_scipy_s_evaluations(dtype):
    x, labels = load_breast_cancer(return_X_y=True)
    signed = np.c_[(x - x.mean(0)) / x.std(0), np.ones(len(x))] * (2 * labels - 1)[:, None]
    peer = scipy_s(
        lambda w: np.logaddexp(0, -signed @ w).mean() + 1e-3 * w @ w,
        lambda w: -signed.T @ (1 / (1 + np.exp(signed @ w))) / len(x) + 2e-3 * w,
        np.zeros(31),
    )
    w, rows = variable(np.zeros(31), dtype), ops.convert_to_tensor(signed.astype(dtype))

    def loss():
        margins = ops.sum(rows * w.value, axis=1)
        return ops.sum(ops.softplus(-margins)) / len(x) + 1e-3 * ops.sum(w.value * w.value)

    result = lbfgs(loss, [w])
    assert result.loss == pytest.approx(peer.fun, rel=1e-5)
    assert result.evaluations <= 1.2 * peer.nfev


def test_it_reaches_the_precision_of_its_type_and_says_so(dtype):
    w = variable([-1.2, 1.0], dtype)
    result = lbfgs(lambda: rosenbrock(w) + 1, [w], gradient_tolerance=0, loss_tolerance=0)
    assert result.reason in ("no_progress", "gradient_tolerance")
    assert_allclose(w.numpy(), 1, atol=10 * np.finfo(dtype).eps ** 0.5)
    assert result.evaluations < 70


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_iterations": 3}, "max_iterations"),
        ({"max_seconds": 1e-9}, "max_seconds"),
        ({"loss_tolerance": 0.1}, "loss_tolerance"),
        ({"gradient_tolerance": 5.0}, "gradient_tolerance"),
    ],
)
def test_the_reason(options, reason):
    w = variable([-1.2, 1.0])
    result = lbfgs(lambda: rosenbrock(w), [w], run_eagerly=True, history_size=2, **options)
    assert (result.reason, result.converged) == (reason, reason.endswith("tolerance"))
    assert result.iterations == options.get("max_iterations", result.iterations)
    assert result.loss == pytest.approx(scipy.optimize.rosen(w.numpy()), rel=1e-5)
    assert result.largest_gradient == pytest.approx(
        abs(scipy.optimize.rosen_der(w.numpy())).max(), rel=1e-3
    )


def test_it_backs_off_from_a_loss_that_is_not_finite():
    w = variable([0.01])  # The first step has the length 1, and leaves the logarithm's domain.
    result = lbfgs(lambda: ops.sum(1000 * w - ops.log(w)), [w])
    assert w.numpy() == pytest.approx(1e-3, rel=1e-2)
    assert np.isfinite(result.history).all()


def test_the_best_weights_survive_ctrl_c():
    w, seen = variable([-1.2, 1.0]), []

    def loss():
        if len(seen) == 12:
            raise KeyboardInterrupt
        seen.append(float(ops.convert_to_numpy(ops.stop_gradient(rosenbrock(w)))))
        return rosenbrock(w)

    if BACKEND == "jax":
        pytest.skip("JAX hides the values while it takes a gradient")
    with pytest.raises(KeyboardInterrupt):
        lbfgs(loss, [w], run_eagerly=True)
    assert scipy.optimize.rosen(w.numpy()) == pytest.approx(min(seen), rel=1e-5)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_model_is_traced_once_and_only_its_listed_variables_move(jit_compile, capsys):
    model, calls = network(keras.layers.BatchNormalization()), []
    head, others = model.weights[-2:], flat(model.weights[:-2])

    def loss():
        calls.append(None)
        return ops.mean((model(X, training=True) - ops.convert_to_tensor(Y)) ** 2)

    result = tf_optzoo.lbfgs(loss, [*head, variable(7.0)], jit_compile=jit_compile)
    assert_array_equal(flat(model.weights[:-2]), others)
    hidden = ops.convert_to_numpy(model.layers[0](X))
    residual = np.linalg.lstsq(np.c_[hidden, np.ones(len(X))], Y, rcond=None)[1].sum()
    assert result.loss == pytest.approx(residual / Y.size, rel=1e-4)
    assert len(calls) == (result.evaluations if BACKEND == "torch" else 1)
    assert "L-BFGS" in capsys.readouterr().err


@tensorflow_only
def test_mirrored_raw_and_sparse_variables(mirrored):
    import tensorflow as tf

    with mirrored.scope():
        table, raw = variable([[0.0], [0.0], [9.0]]), tf.Variable(0.0)
    lbfgs(lambda: ops.sum((tf.gather(table, [0, 1]) - raw) ** 2) + (raw - 2) ** 2, [table, raw])
    for copy in mirrored.experimental_local_results(table.value):
        assert_allclose(copy.numpy()[:, 0], [2, 2, 9], atol=1e-4)
    assert raw.numpy() == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("first_step", [1e-3, 0.1, 10, 1000])
@pytest.mark.parametrize(
    ("loss", "slope"),
    [
        (lambda t: -t / (t * t + 2), lambda t: (t * t - 2) / (t * t + 2) ** 2),
        (lambda t: (t - 3) ** 4, lambda t: 4 * (t - 3) ** 3),
        (lambda t: math.cos(t + 0.1) + t * t / 50, lambda t: t / 25 - math.sin(t + 0.1)),
    ],
)
def test_the_line_search_meets_the_strong_wolfe_conditions(loss, slope, first_step):
    def evaluate(step):
        return Trial(step, loss(step), slope(step))

    step = strong_wolfe(evaluate, evaluate(0.0), first_step, 0.0).step
    assert loss(step) <= loss(0) + 1e-4 * step * slope(0)
    assert abs(slope(step)) <= 0.9 * abs(slope(0))


def test_mistakes_are_named():
    w = variable([1.0, 2.0])
    bounded = keras.layers.Dense(1, kernel_constraint="non_neg")
    bounded.build((1, 1))
    mistakes = [
        (1.0, [w], {}, "a function of no arguments"),
        (lambda: w * 2, [w], {}, r"scalar.*\(2,\)"),
        (lambda: None, [w], {}, "gives None"),
        (lambda: ops.sum(w), w, {}, "a list of one or more variables"),
        (lambda: ops.sum(w), [np.ones(2)], {}, "a list of one or more variables"),
        (lambda: ops.sum(w), [variable(1, "float16")], {}, "is float16"),
        (lambda: ops.sum(w), bounded.weights, {}, "constraint"),
        (lambda: ops.sum(w), [w], {"history_size": 0}, "history_size=0"),
    ]
    if BACKEND != "jax":  # JAX gives zeros where there is no gradient.
        mistakes.append((lambda: 1.0, [w], {}, "no gradient"))
    if BACKEND == "torch":
        mistakes.append((lambda: ops.sum(w), [variable([1], "float64")], {}, "set_x64_mode"))
    for loss, variables, options, message in mistakes:
        with pytest.raises(ValueError, match=message):
            lbfgs(loss, variables, **options)
    with pytest.raises(FloatingPointError, match="loss is nan at the start"):
        lbfgs(lambda: ops.sum(ops.log(-w)), [w])
    assert_array_equal(w.numpy(), [1, 2])


def test_a_pair_of_negative_curvature_is_not_remembered():
    # Along this step the slope has steepened, as where a search ends on a concave stretch.
    points = map(ops.convert_to_tensor, np.float32([[0, 0], [-1, 0], [1, 0], [-2, 0]]))
    empty = ops.zeros((2, 2))
    memory = quasi_newton._Memory(empty, empty, ops.zeros((2,)), ops.ones(()))
    memory, direction, slope = quasi_newton._advance(memory, *points)
    assert (ops.convert_to_numpy(direction).tolist(), float(slope)) == ([2, 0], -4)
    assert not ops.any(memory.steps)


def test_it_starts_afresh_when_the_memory_misleads(monkeypatch):
    monkeypatch.setattr(quasi_newton, "_times_inverse_hessian", lambda _, gradient: -gradient)
    w = variable([0.0, 0.0])
    result = lbfgs(lambda: (w[0] - 3) ** 2 + 2 * (w[1] + 1) ** 2, [w], run_eagerly=True)
    assert result.converged
    assert_allclose(w.numpy(), [3, -1], atol=1e-4)
