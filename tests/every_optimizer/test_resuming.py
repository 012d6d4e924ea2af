"""A saved run of each optimizer goes on as the unbroken one would have."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import evaluated, everything, fit, run_python, train, values, weights
from tests.support.replicas import outcome
from tests.support.resuming import FORMATS, first_half
from tests.support.table import TABLE, rows

# Every optimizer resumes in `test_resuming_at_any_step`; these try each format.
KINDS_OF_STATE = ["Lookahead", "Neumann", "Prodigy", "NovoGrad", "Muon", "SWA", "addons.AdamW"]


@pytest.mark.slow
def test_resuming_in_a_new_process(tmp_path):
    names, expected = KINDS_OF_STATE, {}
    for name in names:
        (tmp_path / name).mkdir()
        model = first_half(name, tmp_path / name)
        fit(model, 5, start=5)
        expected[name] = outcome(model, model.optimizer)
    run_python("-m", "tests.support.resuming", tmp_path)
    for name in names:
        resumed = np.load(tmp_path / name / "resumed.npz")
        for kind in FORMATS:
            np.testing.assert_allclose(
                resumed[kind], expected[name], 0, 1e-6, err_msg=f"{name}, {kind}"
            )


@rows(TABLE)
def test_resuming_at_any_step(make):
    options = everything(3) | {"groups": [], "jit_compile": False}
    whole, optimizer = weights(), make(**options)
    snapshots = []
    for step in range(12):
        snapshots.append((pickle.dumps(optimizer), [v.numpy() for v in whole]))
        train(optimizer, whole, [step])

    @settings(derandomize=True, deadline=None, max_examples=3, database=None)
    @given(st.integers(0, 11))
    def resumes(stop):
        # Unbuilt, and pickled again: the state must wait for the build, and stay savable.
        resumed, variables = copy.deepcopy(pickle.loads(snapshots[stop][0])), weights()
        for variable, value in zip(variables, snapshots[stop][1], strict=True):
            variable.assign(value)
        np.testing.assert_array_equal(train(resumed, variables, range(stop, 12)), values(whole))
        np.testing.assert_array_equal(evaluated(resumed, variables), evaluated(optimizer, whole))

    resumes()
