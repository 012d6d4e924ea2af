"""A port's environment: today's TensorFlow, and the other libraries near their old releases."""

import sys
from collections.abc import Collection

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..catalog import api
from ..verify.rounding import Recording
from . import index
from .environments import Setup
from .old_setups import OF_THE_FRAMEWORK

# TensorFlow 2.22 crashes on NumPy 1.26, which old libraries need. Python 3.10 has their wheels.
_FRAMEWORK = ("tensorflow==2.21.0", "tensorboard")
_OLDEST_PYTHON, _PYTHON_OF_TF_OPTZOO = (3, 10), (3, 11)
_PINS = {"tf-keras": "tf_keras==2.21.0", "tf-optzoo": "tf_optzoo"}
_REPLACED = {"keras", "pip", "setuptools", "tensorflow-addons", "tensorflow-cpu", "tensorflow-gpu"}


def _kept_packages(original: Recording) -> dict[str, str]:
    """Return the release of each library that the program imported, or that the table knows."""
    imports, floors = (
        set(original["imports"]) - sys.stdlib_module_names,
        api.table("packages")["floors"],
    )
    return {
        name: package["release"]
        for name, package in original["packages"].items()
        if name in floors or imports.intersection(package["modules"])
        if name not in OF_THE_FRAMEWORK | _REPLACED and "tensorflow" not in package["modules"]
    }


def untested_packages(original: Recording) -> set[str]:
    return _kept_packages(original).keys() - api.table("packages")["floors"].keys()


def new_setup(original: Recording, needed: Collection[str], raised: Collection[str]) -> Setup:
    """``needed`` are the rewrite's own requirements, and ``raised`` failed in their old release."""
    wanted = {canonicalize_name(Requirement(text).name): text for text in needed}
    python = _PYTHON_OF_TF_OPTZOO if "tf-optzoo" in wanted else _OLDEST_PYTHON
    python = max(python, (original["python"][0], original["python"][1]))
    floors = api.table("packages")["floors"]
    olds = dict.fromkeys(wanted.keys() & floors.keys(), "0") | _kept_packages(original)
    if "opencv-python" in olds:  # Both have the module cv2, and would write over each other.
        olds.pop("opencv-python-headless", None)
    lines = {str(name): _PINS.get(name, text) for name, text in wanted.items()}
    for name, old in ({"numpy": "0"} | olds).items():
        floor = floors.get(name, "0")
        # TensorFlow's own add-ons must be as new as it is.
        if name in raised or name.startswith(("tensorflow-", "tf-")):
            lines.setdefault(name, name)
        elif release := index.nearest(name, python, Version(old), floor):
            lines[name] = f"{name}=={release}"
    framework = *_FRAMEWORK, lines.pop("numpy")
    return Setup(python, framework, tuple(sorted(set(lines.values()) - set(framework))))
