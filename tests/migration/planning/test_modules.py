"""Which of a project's modules an import means."""

import subprocess
import sys

import pytest

from ..porting import run, tree, write


def test_a_projects_own_module_is_not_taken_for_a_lost_one(tmp_path):
    script = write(tmp_path / "a.py", "import parser\nparser.run()\n")
    assert run(script) == 1
    write(tmp_path / "parser.py", "def run(): pass\n")
    assert run(tmp_path) == 0


def test_a_python_2_package_runs_both_imported_and_as_scripts(tmp_path):
    write(tmp_path / "nets/__init__.py", "")
    write(tmp_path / "nets/sizes.py", "WIDTH = 3\n")
    write(tmp_path / "nets/model.py", "from sizes import WIDTH\n")
    write(tmp_path / "nets/train.py", "import model\nprint model.WIDTH\n")
    write(tmp_path / "main.py", "from nets import model\nprint model.WIDTH\n")
    assert run(tmp_path, "--write") == run(tmp_path, "--check") == 0
    for script in ("main.py", "nets/train.py"):
        assert subprocess.check_output([sys.executable, tmp_path / script]).strip() == b"3"


@pytest.mark.parametrize(
    "line",
    [
        "from utils.utils import size",
        "from utils import utils; size = utils.size",
        "import utils.utils; size = utils.utils.size",
        "from utils import size",  # as only Python 2 could
    ],
)
def test_a_package_may_hold_a_module_of_its_own_name(tmp_path, line):
    files = {
        "main.py": "from utils.loader import size\nprint(size)\n",
        "utils/__init__.py": "",
        "utils/utils.py": "size = 3\n",
        "utils/loader.py": line + "\n",
    }
    assert run(tree(tmp_path, files), "--write", "--from", "1.15") == 0
    assert subprocess.check_output([sys.executable, "main.py"], cwd=tmp_path, text=True) == "3\n"
