"""Small projects, ported with no options, against the numbers that the real old libraries gave.

Each is drawn from a way in which a public repository failed to run after porting.
"""

import json
import shutil
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from tf_optzoo_migration.cli import main

from ..running import LEGACY, flatten, last_value, run_program

PROJECTS = LEGACY / "projects"
NAMES = sorted(path.stem for path in PROJECTS.glob("*.json"))
# A pin that the report gives, and no rule, keeps these running.
NEED_PINS = {
    "v1_companions": ["networkx<3"],
    "v1_data_frames": ["pandas<3"],
    "v1_tables_and_pictures": ["pandas<3", "numpy<2.4"],
}


def port(name, folder):
    if (PROJECTS / name).is_dir():
        shutil.copytree(PROJECTS / name, folder)
    else:
        folder.mkdir()
        shutil.copy(PROJECTS / f"{name}.py", folder / "main.py")
    assert main([str(folder), "--write"]) in (0, 3), name
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_projects_give_the_recorded_numbers(name, tmp_path):
    for pin in map(Requirement, NEED_PINS.get(name, ())):
        if metadata.version(pin.name) not in pin.specifier:
            pytest.skip(f"it needs {pin}, under which .ci/installs runs it")
    result = flatten(last_value(run_program(port(name, tmp_path / name))))
    recorded = flatten(json.loads((PROJECTS / f"{name}.json").read_text())["result"])
    assert result == pytest.approx(recorded, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_second_run_changes_nothing(name, tmp_path):
    assert main([str(port(name, tmp_path / name)), "--check"]) == 0


@pytest.mark.parametrize("name", NEED_PINS)
def test_the_report_gives_the_pins(name, tmp_path, capsys):
    port(name, tmp_path / name)
    report = capsys.readouterr().out
    assert all(f'"{pin}"' in report for pin in NEED_PINS[name])
