"""Small projects, ported with no options, against the numbers that the real old libraries gave.

Each is drawn from a way in which a public repository failed to run after porting.
"""

import json
import shutil

import pytest
from tf_optzoo_migration.cli import main

from ..running import LEGACY, flatten, last_value, run_program

PROJECTS = LEGACY / "projects"
NAMES = sorted(path.stem for path in PROJECTS.glob("*.json"))


def port(name, folder):
    if (PROJECTS / name).is_dir():
        shutil.copytree(PROJECTS / name, folder)
    else:
        folder.mkdir()
        shutil.copy(PROJECTS / f"{name}.py", folder / "main.py")
    assert main([str(folder), "--write"]) == 0, name
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_projects_give_the_recorded_numbers(name, tmp_path):
    result = flatten(last_value(run_program(port(name, tmp_path / name))))
    recorded = flatten(json.loads((PROJECTS / f"{name}.json").read_text())["result"])
    assert result == pytest.approx(recorded, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_second_run_changes_nothing(name, tmp_path):
    assert main([str(port(name, tmp_path / name)), "--check"]) == 0
