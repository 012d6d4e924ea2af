"""What a run had around it: its libraries, and the files that it wrote."""

# ruff: noqa: UP004

import os
import re
import sys

from .entries import last_name
from .patching import PYTHON, as_text, loaded

METADATA = re.compile(r"([\w.]+)-(\d[\w.+!]*?)(-py[\d.]+)?\.(dist|egg)-info$")
# Caches, graphs and TensorBoard's files, which each release writes in its own way.
INCIDENTAL = re.compile(
    r"\.(pyc|meta|pbtxt)$|tfevents|plugins/profile|_temp[_/]|\.tempstate|\.tmp\w+$"
)


def modules_outside(root):
    """The files that were imported from neither the program's tree nor Python's libraries."""
    usual = tuple(os.path.realpath(each) + os.sep for each in (root, os.path.dirname(os.__file__)))
    scopes = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    names = (scope.get("__file__") for scope in scopes if scope is not globals())
    paths = (os.path.realpath(name) for name in names if name and "-packages" + os.sep not in name)
    return sorted({path for path in paths if not path.startswith(usual)})


def loaded_packages():
    """Return the release and the top modules of each distribution that was imported."""
    found = {}
    for folder in (each for each in reversed(sys.path) if os.path.isdir(each)):
        for match in filter(None, map(METADATA.match, os.listdir(folder))):
            listing = os.path.join(folder, match.group(0), "top_level.txt")
            modules = [match.group(1).lower()]
            if os.path.isfile(listing):
                with open(listing) as file:
                    modules = file.read().split()
            if any(sys.modules.get(module) for module in modules):
                name = re.sub(r"[_.]+", "-", match.group(1).lower())
                found[name] = dict(release=match.group(2), modules=modules)
    return found


def saved_shapes(path):
    """Return the shape of each array in a checkpoint or an HDF5 file, by its name."""
    if path.endswith(".index") and loaded("training.training"):
        reader = loaded("training.training").NewCheckpointReader(path[: -len(".index")])
        return reader.get_variable_to_shape_map()
    shapes, h5py = {}, sys.modules.get("h5py")
    if h5py and h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            file.visititems(lambda name, item: shapes.update({name: getattr(item, "shape", None)}))
    return shapes


def saved_arrays(path):
    try:
        shapes = saved_shapes(path)
    except Exception:  # It holds nothing that the program could read back.
        return []
    names = ((re.sub(r":\d+$|/\.ATTRIBUTES.*", "", name), shape) for name, shape in shapes.items())
    return sorted([last_name(name), list(map(int, shape))] for name, shape in names if shape)


class Surroundings(object):
    def __init__(self, lines):
        self.root = lines.root
        self.before = self.changes()

    def changes(self):
        paths = (os.path.join(at, name) for at, _, names in os.walk(self.root) for name in names)
        return dict((path, os.path.getmtime(path)) for path in paths if os.path.isfile(path))

    def written(self):
        """Return the arrays in one file of each kind. Names may hold a time, a step or a loss."""
        kinds = {}
        for path, changed in sorted(self.changes().items()):
            name = as_text(path[len(self.root) :]).replace(os.sep, "/")
            if self.before.get(path) != changed and not INCIDENTAL.search(name):
                name = re.sub(r"\.(index|data-\d+-of-\d+)$", "", name)
                kind = re.sub(r"[0-9a-f]{8,}|-?\d+(\.\d+)?", "#", name)
                found = kinds.setdefault(kind, dict(is_new=False, arrays=[]))
                found["is_new"] |= path not in self.before
                found["arrays"] = found["arrays"] or saved_arrays(path)
        return kinds

    def report(self):
        found = dict(python=PYTHON, imported=modules_outside(self.root))
        for name in ("tensorflow", "keras"):
            found[name] = getattr(sys.modules.get(name), "__version__", None)
        return dict(found, packages=loaded_packages(), written=self.written())
