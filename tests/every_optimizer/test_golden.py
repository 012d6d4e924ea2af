"""Trajectories recorded from other implementations."""

import pytest

import tf_optzoo
from tests.golden.replay import CASES, replay
from tests.support.selection import every_backend

pytestmark = every_backend


@pytest.mark.parametrize("name", CASES)
def test_recorded_trajectory(name):
    replay(CASES[name])


@pytest.mark.parametrize("name", [name for name in CASES if "fine_tuning" in CASES[name]])
def test_fine_tuning_gives_the_recorded_groups(name):
    replay(CASES[name], groups=tf_optzoo.fine_tuning(**CASES[name]["fine_tuning"]))
