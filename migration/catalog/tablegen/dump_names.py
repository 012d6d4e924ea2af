"""Write the names of some packages as JSON. Runs on Python 2.7 and later.

Usage: python dump_names.py OUT.json SUBJECT

SUBJECT is stdlib, numpy, companions, tensorflow, tf.keras, keras, tf_keras or
tf_keras.api._v1.keras.

Each dotted name maps to ``[identity, origin, parameters, positional]``. Names of one object share
an identity, the origin is where the object was defined, and the last counts the parameters that
can be passed by position. The last two are null where Python cannot tell.
"""

# mypy: allow-untyped-defs

import importlib
import inspect
import json
import os
import pkgutil
import sys
import warnings

STANDARD = """abc argparse array ast asyncio asyncore audioop base64 binascii bisect cgi codecs
collections commands compiler configparser contextlib copy csv datetime decimal distutils
distutils.dir_util distutils.spawn distutils.util distutils.version errno exceptions formatter
fractions functools gc gettext glob gzip hashlib heapq html imghdr imp importlib inspect io
itertools json locale logging math md5 multiprocessing new numbers operator os os.path parser
pickle pipes platform plistlib popen2 random re sets sha shutil sndhdr statvfs string struct
subprocess sys tarfile telnetlib tempfile threading time timeit traceback types typing unittest
urllib uu warnings zipfile"""
NUMERIC = """numpy numpy.fft numpy.lib numpy.linalg numpy.random numpy.testing scipy scipy.linalg
scipy.misc scipy.ndimage scipy.signal scipy.sparse scipy.sparse.linalg scipy.special scipy.stats
scipy.sparse.linalg.eigen.arpack"""
COMPANIONS = """h5py matplotlib matplotlib.cm matplotlib.mlab matplotlib.pyplot networkx pandas
PIL.Image scipy.io scipy.signal.windows sklearn"""
SKLEARN = """base cluster cross_validation datasets datasets.base datasets.samples_generator
decomposition externals externals.joblib externals.six feature_extraction.text grid_search
linear_model linear_model.logistic manifold manifold.t_sne metrics metrics.classification
metrics.cluster metrics.pairwise metrics.ranking metrics.regression mixture model_selection
multiclass neighbors preprocessing preprocessing.data preprocessing.label svm utils
utils.class_weight utils.extmath utils.linear_assignment_"""

names = {}  # type: dict
identities = {}  # type: dict


def parameters(value):
    """Return the parameters' names, with those of the base classes that **kwargs reaches."""
    owners = inspect.getmro(value) if inspect.isclass(value) else [value]
    found = []
    for owner in owners:
        function = vars(owner).get("__init__") if inspect.isclass(owner) else owner
        if function is None:
            continue
        try:
            listed = list(inspect.signature(function).parameters.values())
        except (AttributeError, TypeError, ValueError):
            return None
        found += [p.name for p in listed if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        if not any(p.kind == p.VAR_KEYWORD for p in listed) or owner is object:
            break
        found.append("**")
    return [name for name in found if name != "self"]


def positional(value):
    try:
        kinds = [p.kind for p in inspect.signature(value).parameters.values()]
    except (AttributeError, TypeError, ValueError):
        return None
    is_open = inspect.Parameter.VAR_POSITIONAL in kinds
    return None if is_open else sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)


def describe(name, value):
    is_definition = inspect.isclass(value) or inspect.isroutine(value)
    origin = "module" if inspect.ismodule(value) else None
    if is_definition:
        origin = ".".join(str(getattr(value, part, "")) for part in ("__module__", "__name__"))
    # Holding the value keeps its address from being used again.
    identity = identities.setdefault(id(value), (len(identities), value))[0]
    names[name] = [identity, origin, None, None]
    if callable(value):
        names[name][2:] = parameters(value), positional(value)


def members(path, module):
    describe(path, module)
    for name in dir(module):
        try:
            value = getattr(module, name)
            if not name.startswith("__") and type(value).__module__ != "__future__":
                describe(path + "." + name, value)
                yield path + "." + name, value
        except Exception:  # A lazy attribute may fail in any way.
            continue


def walk(path, module, depth, packages):
    for name, value in list(members(path, module)):
        is_own = inspect.ismodule(value) and value.__name__.startswith(packages)
        last = name.rpartition(".")[2]
        if is_own and depth and last not in ("src", "contrib", "compat") and last[0] != "_":
            walk(name, value, depth - 1, packages)


def dump_modules(paths):
    for path in paths:
        try:
            list(members(path, importlib.import_module(path)))
        except ImportError:
            continue


def dump_tensorflow():
    import tensorflow as tf

    if hasattr(tf, "contrib"):
        dir(tf.contrib)
        walk("tensorflow", tf, 2, ("tensorflow.", "tensorflow_core.", "tensorflow_estimator."))
    for path, module in sorted(sys.modules.items()):
        path = path.replace("tensorflow_core", "tensorflow")
        if module and path.startswith(("tensorflow.python", "tensorflow.contrib")):
            list(members(path, module))
    root = os.path.dirname(tf.__file__)
    for folder, _, _ in os.walk(root):
        package = "tensorflow" + folder[len(root) :].replace(os.sep, ".")
        if package.startswith(("tensorflow.python", "tensorflow.core")):
            for _, name, _ in pkgutil.iter_modules([folder]):
                names.setdefault(package + "." + name, [-1, "module", None])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    output, subject = sys.argv[1:]
    if subject in ("stdlib", "numpy"):
        dump_modules((STANDARD if subject == "stdlib" else NUMERIC).split())
    elif subject == "companions":
        dump_modules(NUMERIC.split() + COMPANIONS.split())
        dump_modules("sklearn." + name for name in SKLEARN.split())
    elif subject == "tensorflow":
        dump_tensorflow()
    elif subject == "tf.keras":
        walk("keras", importlib.import_module("tensorflow").keras, 3, ("keras", "tensorflow"))
    else:
        walk("keras", importlib.import_module(subject), 3, (subject.split(".")[0],))
    with open(output, "w") as out:
        json.dump(names, out)
