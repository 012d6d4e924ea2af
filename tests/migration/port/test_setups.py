"""Which releases the original and the port are given."""

from datetime import date

import pytest
from tf_optzoo_migration.catalog.api import ANY_VERSION, OLD_VERSIONS
from tf_optzoo_migration.porting import index
from tf_optzoo_migration.porting.declarations import Declarations
from tf_optzoo_migration.porting.new_setup import new_setup
from tf_optzoo_migration.porting.old_setups import Clues, guesses
from tf_optzoo_migration.porting.original import failed_module, missing_package
from tf_optzoo_migration.porting.project import clues_of

from ..porting import tree


def guessed(texts=None, year=2018, versions=OLD_VERSIONS, python=None, packages=()):
    changes = [date(year, 2, 1)] if year else []
    return guesses(Clues(Declarations(texts or {}), changes, versions, python, frozenset(packages)))


@pytest.mark.parametrize(
    ("clues", "tensorflow", "python"),
    [
        ({}, "1.4.1", (3, 6)),
        ({"python": 2}, "1.4.1", (2, 7)),
        ({"texts": {"README.md": "Python 2.7 and TensorFlow 0.7"}}, "0.12.1", (2, 7)),
        ({"texts": {"setup.py": "['tensorflow-gpu==1.12.0']"}}, "1.12.0", (3, 6)),
        (
            {"texts": {"requirements.txt": "# tensorflow==1.12.0\ntensorflow>=1.12"}},
            "1.4.1",
            (3, 6),
        ),
        ({"year": 2022}, "1.15.5", (3, 7)),
        ({"year": 2022, "versions": ANY_VERSION}, "2.3.0", (3, 7)),
        (
            {"year": 2022, "texts": {"README": "Keras 2.1.2"}, "packages": ["keras"]},
            "1.4.1",
            (3, 6),
        ),
        ({"year": None, "versions": ANY_VERSION}, "2.15.0", (3, 11)),
    ],
)
def test_pins_come_first_and_then_the_date(clues, tensorflow, python):
    first = guessed(**clues)[0]
    assert (str(first.tensorflow.version), first.python) == (tensorflow, python)


def test_libraries_are_of_their_time_and_keras_fits_its_tensorflow():
    texts = {"requirements.txt": "tensorflow==1.12.0\nKeras==2.4.3\n"}
    setup = guessed(texts, 2020, packages=["keras", "tqdm"])[0].setup()
    assert setup.libraries == ("keras==2.2.4", "numpy<=1.13.3", "pillow<=4.3.0", "tqdm==4.19")
    assert {"tensorflow==1.12.0", "h5py<3", "protobuf<3.21"} <= set(setup.framework)


def test_a_machine_without_old_wheels_is_told_what_else_serves(monkeypatch):
    monkeypatch.setattr(index.Release, "has_wheel", lambda release, _: release.version.major == 2)
    with pytest.raises(index.SetupError, match=r"--old-python.*--recording"):
        guessed()


def test_only_known_or_declared_packages_of_the_command_s_files_are_installed(tmp_path):
    files = {
        "train.py": "import os, cv2, model, listed, mentioned, stranger\n",
        "model.py": "from yaml import load\nprint 1\n",
        "other.py": "import pandas\n",
        "requirements.txt": "listed>=1\nstranger-things\n",
        "README.md": "A stranger runs `pip install tqdm mentioned`.",
    }
    clues = clues_of(tree(tmp_path, files), tmp_path / "out", tmp_path / "train.py", None)
    assert clues.packages == {"opencv-python-headless", "pyyaml", "listed", "mentioned"}
    assert clues.python == 2


def test_a_port_s_libraries_stay_as_near_as_the_table_allows():
    releases = {"numpy": "1.13.3", "networkx": "2.0", "pillow": "10.0", "tqdm": "4.19"}
    releases |= {"keras": "2.1.2", "werkzeug": "0.12", "enum34": "1.1"}
    packages = {n: {"release": r, "modules": [n.rstrip("34")]} for n, r in releases.items()}
    original = {"python": [2, 7], "imports": ["enum", "keras", "tqdm"], "packages": packages}
    setup = new_setup(original, ["tf_slim"], ())
    assert (setup.python, setup.framework[-1]) == ((3, 10), "numpy==1.26.4")
    assert setup.libraries == ("networkx==2.5", "pillow==10.0", "tf_slim", "tqdm==4.19")
    assert "tqdm" in new_setup(original, [], ["tqdm"]).libraries
    assert new_setup(original, ["tf_optzoo"], ()).python == (3, 11)


def test_the_second_guess_doubts_the_readme():
    found = guessed({"README": "Keras 2.1.2"}, 2019, python=3, packages=["keras"])
    assert [each.setup().libraries[0] for each in found[:2]] == ["keras==2.1.2", "keras==2.2.4"]


def test_a_library_that_fails_to_import_is_named_so_that_it_gets_its_date():
    log = (
        'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
        '  File "/e/site-packages/imageio/core.py", line 3, in <module>\n'
        '  File "/tmp/recorder.py", line 9, in around\n'
    )
    assert failed_module({"log": log, "error": "ImportError"}) == "imageio"
    assert failed_module({"log": log, "error": None}) is None


@pytest.mark.parametrize(
    ("error", "package"),
    [
        ("ImportError: Missing optional dependency 'tables'.  Use pip or conda", "tables"),
        ("ImportError: Missing optional dependency 'xlrd'. Install xlrd >= 1.0.0", "xlrd"),
        ("ImportError: No module named configparser", "configparser"),
        ("ModuleNotFoundError: No module named 'my_helpers'", None),
    ],
)
def test_a_known_package_that_a_run_lacks_is_named(error, package):
    assert missing_package({"error": error}, Declarations({})) == package
