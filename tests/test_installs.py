"""What differs between installs: versions, devices, Keras 2 beside Keras 3, and type checkers."""

import gc
import inspect
import re
import subprocess
import sys
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.graphs import compiled_calls
from tests.support import ROOT, draws, embedding_model, fit, train, weights
from tests.table import TABLE
from tf_optzoo._engine.backends.tensorflow import tracing


def test_an_old_keras_gets_one_sentence(monkeypatch):
    monkeypatch.setattr(keras, "__version__", "3.8.0")
    with pytest.raises(ImportError, match=r"needs Keras 3\.12 or later, and Keras 3\.8\.0"):
        exec((ROOT / "tf_optzoo" / "_requirements.py").read_text("utf-8"), {})


def test_keras_2_objects_are_told_of_keras_3():
    old = pytest.importorskip("tf_keras")
    for make in (
        lambda: zoo.addons.optimizers.LAMB(old.optimizers.schedules.CosineDecay(0.1, 10)),
        lambda: zoo.Lookahead(old.optimizers.Adam()),
        lambda: zoo.Group(old.layers.Dense(1)),
        lambda: zoo.from_keras(old.optimizers.Adam()),
        lambda: old.Sequential().compile(zoo.Adam()),
    ):
        with pytest.raises((TypeError, ValueError), match="Keras 3"):
            make()


def test_complex_weights_are_refused():
    with pytest.raises(TypeError, match="wave is complex"):
        zoo.SGD().build([tf.Variable([1j], name="wave")])


@pytest.mark.parametrize(("jit_compile", "compiles"), [("auto", False), (True, True)])
def test_auto_uses_no_xla_where_keras_would_not(monkeypatch, jit_compile, compiles):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.processor", lambda: "arm")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: ["a Metal GPU"])
    variables, optimizer = weights(), zoo.Lookahead(zoo.Adam(jit_compile=jit_compile))
    step = tf.function(lambda: optimizer.apply(draws(1), variables))
    assert bool(compiled_calls(step.get_concrete_function().graph)) == compiles


@pytest.mark.parametrize("devices", [("/CPU:1", None), (None, "/CPU:1")])
@pytest.mark.slow
def test_an_optimizer_made_on_one_device_trains_on_another(devices):
    with tf.device(devices[0]):
        model = embedding_model()
        model.compile(zoo.Lookahead(zoo.Prodigy(global_clipnorm=1.0)), "mse", jit_compile=False)
    with tf.device(devices[1]):
        fit(model, 1)
    assert model.optimizer.iterations.numpy() == 1


def test_new_optimizers_and_new_values_compile_nothing_more():
    def run(beta):
        optimizer = zoo.LAMB(beta / 9, beta, gradient_accumulation_steps=2, clipnorm=beta)
        train(optimizer, weights(), [0])
        optimizer.beta_2 = beta
        return weakref.ref(optimizer)

    run(0.9)
    compiled = len(tracing._COMPILED)
    references = [run(beta) for beta in (0.8, 0.7)]
    gc.collect()
    assert len(tracing._COMPILED) == compiled
    assert [reference() for reference in references] == [None, None]


def test_rules_that_differ_in_what_they_close_over_share_no_kernel():
    def stepped(factor):
        class Scaled(zoo.Optimizer):
            def update(self, gradient, weight, slots, step):
                return weight * factor, slots

        weight = keras.Variable([1.0])
        Scaled().apply([[0.0]], [weight])
        return weight.numpy()[0]

    factors = [np.float32(3), np.nextafter(np.float32(3), np.float32(4))]
    assert [stepped(factor) for factor in factors] == factors


def test_a_number_can_be_assigned_inside_a_traced_step():
    weight, optimizer = keras.Variable([0.0]), zoo.Momentum(1.0)
    optimizer.build([weight])

    @tf.function
    def step(momentum):
        optimizer.momentum = momentum
        optimizer.apply([[1.0]], [weight])

    for momentum in (0.5, 0.25):
        step(tf.constant(momentum))
    assert (weight.numpy(), optimizer.momentum) == (-2.25, 0.25)


@pytest.mark.slow
def test_type_checkers_see_the_real_arguments(tmp_path):
    pytest.importorskip("mypy")
    names = [name.replace("addons.", "addons.optimizers.") for name in TABLE]
    lines = [f"reveal_type(tf_optzoo.{name})" for name in names]
    lines += ['tf_optzoo.Adam(beta1="x")', 'tf_optzoo.Adam(beta_1="x")']
    lines += ["tf_optzoo.LAMB(0.1, lambda: 0.9, weight_decay=0.1, clipnorm=1)"]
    (tmp_path / "use.py").write_text("\n".join(["import tf_optzoo", *lines]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"error: .*\[(.*)\]", report) == ["call-arg", "arg-type"], report
    for name, seen in zip(names, re.findall(r'Revealed type is "def \((.*)"', report), strict=True):
        signature = inspect.signature(eval(f"zoo.{name}")).parameters
        positional = re.findall(r"(?:^|, )(\w+): ", re.split(r", \*", seen)[0])
        assert positional == list(signature)[: len(positional)], name
        assert positional, name
        assert (
            all(re.search(rf"\b{argument}\b", seen) for argument in signature)
            or "kwargs" in signature
        )
