"""The package, installed as a user installs it."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, run_python


@pytest.mark.slow
def test_a_wheel_holds_everything_and_trains(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    run_python("-m", "pip", "install", "--no-deps", "--target", site, source)
    for folder, package in (("tf_optzoo", "tf_optzoo"), ("migration", "tf_optzoo_migration")):
        wanted = [p for p in (source / folder).rglob("*") if p.suffix in (".py", ".typed", ".json")]
        wanted = [p for p in wanted if "tablegen" not in p.parts]  # A tool for maintainers.
        assert [
            p for p in wanted if not (site / package / p.relative_to(source / folder)).exists()
        ] == []
    code = (
        "import keras, tf_optzoo; w = keras.Variable(1.0); tf_optzoo.SGD(0.25).apply([2.0], [w]);"
        "print(tf_optzoo.__file__, w.numpy())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True)
    assert output.split() == [str(site / "tf_optzoo" / "__init__.py"), "0.5"]
