"""Patterns that select variables."""

import contextlib
import warnings

import pytest

import tf_optzoo as zoo
from tests.support import weights
from tests.support.selection import every_backend

pytestmark = every_backend


@contextlib.contextmanager
def no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


def test_exclusions_that_match_nothing_warn():
    for arguments in ({"var_names": ["head"]}, {"var_list": weights()}):
        optimizer = zoo.AdamW()
        optimizer.exclude_from_weight_decay(**arguments)
        with pytest.warns(UserWarning, match="no trained variable"):
            optimizer.build(weights())


@pytest.mark.parametrize(
    ("pattern", "names", "warns"),
    [
        ("head", ["head", "multi_head_attention"], True),
        ("head", ["head_dense", "multi_head_attention"], True),
        (r"\bhead\b", ["head", "multi_head_attention"], False),
        ("dense", ["dense", "dense_1"], False),
        ("attention", ["self_attention", "cross_attention"], False),
    ],
)
def test_a_word_that_strays_into_other_names_warns(pattern, names, warns):
    variables = weights(shapes={f"{name}/kernel": (1,) for name in names})
    with pytest.warns(UserWarning, match="but also 'multi_head") if warns else no_warning():
        zoo.SGD(groups=[zoo.Group(pattern, 2.0)]).build(variables)
