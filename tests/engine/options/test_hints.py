"""What the package says of groups from another model, and of arguments from other libraries."""

import re
import warnings

import keras
import numpy as np
import pytest
from keras import layers

import tf_optzoo as zoo
from tests.support.models import network
from tests.support.selection import every_backend

pytestmark = every_backend

HELPERS = {
    "matrix_groups": zoo.matrix_groups,
    "backbone": lambda model: zoo.matrix_groups(model, output=None),
    "layer_decay": zoo.layer_decay,
    "fine_tuning": lambda model: zoo.fine_tuning(model.layers[-1]),
}


def build_quietly(optimizer, variables):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        optimizer.build(variables)


@pytest.mark.parametrize("helper", HELPERS)
def test_the_groups_of_another_model_are_refused(helper):
    model = network()
    groups = [*zoo.matrix_groups(model), *HELPERS[helper](network())]
    with pytest.raises(ValueError, match="matches no trained variable") as caught:
        zoo.Muon(groups=groups).build(model.trainable_variables)
    assert not re.search(r"\d\.\d\d", str(caught.value))


def test_matrix_groups_of_the_same_body_under_another_head_are_refused():
    old = network()
    new = keras.Sequential([keras.Input((3,)), old.layers[0], layers.Dense(5)])
    with pytest.raises(ValueError, match="made from another model"):
        zoo.Muon(groups=zoo.matrix_groups(old)).build(new.trainable_variables)
    # More than the groups' model may be trained, or less.
    backbone = zoo.matrix_groups(old.layers[0], output=None)
    build_quietly(zoo.Muon(groups=backbone), new.trainable_variables)
    build_quietly(zoo.Muon(groups=zoo.matrix_groups(old)), old.layers[0].trainable_variables)


@pytest.mark.parametrize("other", ["clone", "frozen clone", "frozen teacher"])
def test_matrix_groups_finds_the_output_of_the_network_that_trains(other):
    class Diffusion(keras.Model):
        pass

    model = Diffusion()
    model.network = network()
    model.other = network(layers.Dense(4)) if "teacher" in other else network()
    model.other.trainable = "frozen" not in other
    optimizer, printed = zoo.Muon(groups=zoo.matrix_groups(model)), []
    build_quietly(optimizer, model.network.trainable_variables)
    optimizer.summary(printed.append)
    assert re.search(r"\(3, 4\) +Muon", printed[0])
    assert re.search(r"\(4, 2\) +AdamW", printed[0])


def test_the_usual_exclusions_need_not_all_match():
    optimizer, misspelt = zoo.AdamW(), zoo.AdamW()
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    build_quietly(optimizer, network().trainable_variables)
    misspelt.exclude_from_weight_decay(var_names=["bias", "kernal"])
    with pytest.warns(UserWarning, match="'kernal' matches no"):
        misspelt.build(network().trainable_variables)


MISTAKES = {
    "params": lambda w: zoo.Adam(params=[w]),
    "as the rate": lambda w: zoo.Adam([w]),
    "a matrix as the rate": lambda w: zoo.Adam(w),
    "PyTorch's groups": lambda w: zoo.Adam(groups=[{"params": [w]}]),
    "a group in a bad list": lambda w: zoo.Adam(groups=[zoo.Group([w]), 1]),
    "arrays": lambda w: zoo.Group([w.numpy(), w.value]),
    "matrix_groups": lambda w: zoo.matrix_groups([w]),
    "from_keras": lambda w: zoo.from_keras([w]),
    "get": lambda w: zoo.get([w]),
    "lbfgs": lambda w: zoo.lbfgs(lambda: 0, w),
    "find_learning_rate": lambda w: zoo.find_learning_rate([w], None),
    "sam": lambda w: zoo.SharpnessAwareMinimization([w]),
    "callback": lambda w: zoo.Diagnostics(optimizer=[w]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_no_message_prints_a_weight_s_values(mistake):
    with pytest.raises((TypeError, ValueError), match=r"\(2, 3\)|\[2, 3\]") as caught:
        MISTAKES[mistake](keras.Variable(np.full((2, 3), 0.625, "float32"), name="kernel"))
    assert "625" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "argument", "hint"),
    [
        ("AdamW", "betas", "Use `beta_1` and `beta_2`."),
        ("Adan", "betas", "Use `beta_1` and `beta_2` and `beta_3`."),
        ("Adam", "eps", "Use `epsilon`."),
        ("Adafactor", "eps", "Use `epsilon_1` and `epsilon_2`."),
        ("Lion", "b2", "Use `beta_2`."),
        ("Adam", "momentum", "Use `beta_1`."),
        ("RMSprop", "alpha", "Use `rho`."),
        ("RMSprop", "decay", "Use `rho` for optax's"),
        ("SGD", "decay", "InverseTimeDecay"),
        ("SGD", "dampening", "`DampedSGD`"),
        ("Muon", "beta", "Use `momentum`."),
        ("Muon", "ns_steps", "Use `newton_schulz_steps`."),
        ("AdamW", "mask", "`exclude_from_weight_decay`"),
        ("Adam", "mu_dtype", "Use `state_dtype`."),
        ("Adam", "fused", "Leave it out"),
        ("Adam", "nesterov", "`Nadam`"),
        ("Adam", "amsgard", "Use `amsgrad`."),
    ],
)
def test_an_argument_from_elsewhere_gets_the_right_hint(name, argument, hint):
    with pytest.raises(ValueError, match=re.escape(hint)):
        getattr(zoo, name)(**{argument: 0.9})


def test_an_argument_with_no_counterpart_gets_no_hint():
    with pytest.raises(ValueError, match=r"momentum=0\.9$"):
        zoo.Adagrad(momentum=0.9)
