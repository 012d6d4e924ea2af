"""A matrix's step does not depend on the scale of its gradients."""

import numpy as np
import pytest

import tf_optzoo as zoo
from tests.engine.options.test_matrix_axes import moves, noise
from tests.support import assert_close
from tests.support.table import bind

KINDS = {
    "KLShampoo": zoo.KLShampoo,
    "Muon": zoo.Muon,
    "NorMuon": bind(zoo.NorMuon, coefficients="polar_express"),
}


def moved(name, gradients):
    return moves(KINDS[name](0.1, jit_compile=False), gradients)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("scale", [1e-12, pytest.param(1e-18, marks=pytest.mark.slow), 1e22])
def test_the_step_keeps_its_size(name, scale):
    gradients = noise(3, 6, 4)
    assert_close(moved(name, gradients * np.float32(scale)), moved(name, gradients), 1e-4)


@pytest.mark.parametrize("name", KINDS)
def test_no_gradient_moves_nothing(name):
    assert not moved(name, np.zeros((2, 6, 4), "float32")).any()
