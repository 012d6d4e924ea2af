"""Record the first updates of a TensorFlow program, for `optzoo-migrate verify`.

    python recorder.py OUT.npz [--updates 3] [--start OLD.npz] -- train.py --epochs 1

Run it in the project's top folder. It needs only NumPy, and runs on Python 2.7 and 3, with
TensorFlow 0.12 or later. The recording holds arrays, and one JSON text that describes them.
"""

# This one file travels to old machines, so it keeps to what Python 2.7 can parse.
# mypy: allow-untyped-defs
# ruff: noqa: B905, UP004, UP031

import argparse
import ast
import collections
import glob
import json
import linecache
import mmap
import multiprocessing
import os
import pkgutil
import pydoc
import random
import re
import runpy
import struct
import sys
import tempfile
import threading
import time
import traceback
import weakref
import zipfile

if __name__ == "__main__":
    # NumPy's vectorized sorts break ties in another order than its old one.
    os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V3 X86_V4 AVX2 AVX512F AVX512_SKX")

import numpy as np

FORMAT = 1
PYTHON = list(sys.version_info[:2])
LIBRARIES = ("tensorflow", "keras", "tf_keras", "tf_slim")
BUILTINS = sys.modules.get("__builtin__") or sys.modules["builtins"]
MAX_STEPS = 5000  # tensors of one forward pass
MAX_BATCHES = 64  # replayed tensors between two updates
STEP_SAMPLE = 503  # values of each
LARGE = 2**20  # bytes, from which an array is kept on the disk
# Their values are the weights themselves, which an update may overwrite before they are read.
NOT_A_STEP = re.compile("Var|ReadVariable|Identity|Const|Placeholder|Ref|Switch|Enter")
# The threads that fill a queue race, and the others draw in ways that a table cannot stand for.
REPLAYED = re.compile("^QueueDequeue|CandidateSampler|^Random(Gamma|Poisson)|DistortedBoundingBox")


def loaded(name):
    return sys.modules.get("tensorflow.python." + name)


def wrap(owner, name, around):
    """Replace a function, if there is one, by `around(function, ...)`."""
    plain = getattr(owner, name, None)
    if plain is not None:
        setattr(owner, name, lambda *args, **kwargs: around(plain, *args, **kwargs))
    return plain is not None


# Recordings


def mapped_members(path):
    """Return an .npz file's large arrays without reading them, which np.load cannot do."""
    found = {}
    with open(path, "rb") as file, zipfile.ZipFile(path) as archive:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for member in archive.infolist():
            if member.compress_type == zipfile.ZIP_STORED and member.file_size >= LARGE:
                # A member's header ends in the lengths of the two fields that follow it.
                file.seek(member.header_offset + 26)
                file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
                np.lib.format.read_magic(file)
                shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
                flat = np.frombuffer(pages, dtype, int(np.prod(shape)), file.tell())
                found[member.filename[:-4]] = flat.reshape(shape, order="CF"[is_fortran])
    return found


def load(path):
    """Return a recording's description, with each entry's array under "value"."""
    with np.load(path, allow_pickle=False) as arrays:
        index = json.loads(arrays["index"].item())
        if index["format"] != FORMAT:
            raise ValueError("it has format %r, and this is format %d" % (index["format"], FORMAT))
        values = mapped_members(path)
        values.update((key, arrays[key]) for key in set(arrays.files) - set(values))
    for update in index["updates"]:
        for entries in update.values():
            for entry in entries:
                entry["value"] = values[entry["array"]]
    return index


def last_name(name):
    return re.sub(r"([_#]\d+)+$", "", name.rpartition("/")[2])


def is_close(old, new):
    return np.allclose(old, new, 1e-3, 1e-6)


def paired(old, new):
    """Pair variables by name. Those that were renamed go by their kind, shape and order."""

    def kind(entry):
        last = last_name(entry["name"])
        is_telling = entry["trained"] or last.startswith(("moving", "running"))
        return is_telling and last

    def unnumbered(entry):
        return re.sub(r"[_#]\d+(?=/|#|$)", "", entry["name"])

    old, new, pairs = list(old), list(new), []
    keys = [unnumbered, kind, lambda entry: entry["trained"]]
    # Standalone Keras numbered its layers from 1, so equal names may belong to different layers.
    names = [set(entry["name"] for entry in side if entry["trained"]) for side in (old, new)]
    if names[0] <= names[1] or names[1] <= names[0]:
        keys.insert(0, lambda entry: entry["name"])
    for key in keys:
        waiting = {}
        for entry in old:
            waiting.setdefault((key(entry), entry["value"].shape), []).append(entry)
        for entry in new:
            partners = key(entry) and waiting.get((key(entry), entry["value"].shape))
            if partners:
                pairs.append((partners.pop(0), entry))
        taken = set(id(entry) for pair in pairs for entry in pair)
        old, new = ([entry for entry in side if id(entry) not in taken] for side in (old, new))
    return pairs, old, new


def paired_inputs(old, new):
    """Placeholders have no telling names, so those of one type and rank go by their order."""
    waiting = {}
    for each in old:
        waiting.setdefault((each["value"].dtype, each["value"].ndim), []).append(each)
    for each in new:
        partners = waiting.get((each["value"].dtype, each["value"].ndim))
        if partners:
            yield partners.pop(0), each


class Recording(object):
    def __init__(self, path, limit, start, nudge, replays_inputs):
        self.path, self.limit, self.replays_inputs = os.path.abspath(path), limit, replays_inputs
        original = load(start) if start else {"updates": [], "python": PYTHON}
        self.start = original["updates"]
        self.sorts_dicts = original.get("python", [3, 6]) < [3, 6]
        self.updates, self.replaced, self.on_disk = [], [], {}
        for update in self.start if nudge else ():
            for each in update["before"]:
                signs = np.random.RandomState(0).choice([-1, 1], each["value"].shape)
                each["value"] = (each["value"] * (1 + nudge * signs)).astype(each["value"].dtype)
            self.spilled(update["before"])
        self.read_weights = None  # a function, while the last update's weights can still be read
        self.lock = threading.RLock()
        self.process = os.getpid()

    def is_forked(self):
        """A worker that recorded would end itself, and leave its parent waiting."""
        return os.getpid() != self.process

    def originals(self, kind="before"):
        """Return the original's starting weights, batches or inputs for the next update."""
        number = len(self.updates)
        return self.start[number].get(kind, []) if number < len(self.start) else []

    def spilled(self, entries):
        """Move large arrays to a file: a few updates hold many times a model's own memory."""
        moved = []
        with tempfile.TemporaryFile(dir=os.path.dirname(self.path)) as file:
            for each in (each for each in entries if each["value"].nbytes >= LARGE):
                last = self.on_disk.get(each["name"])
                if last is not None and np.array_equal(last, each["value"]):
                    each["value"] = last
                else:
                    moved.append((each, file.tell()))
                    file.write(each["value"].tobytes())
            file.flush()
            pages = moved and mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for each, start in moved:
            flat = np.frombuffer(pages, each["value"].dtype, each["value"].size, start)
            each["value"] = self.on_disk[each["name"]] = flat.reshape(each["value"].shape)
        return entries

    def end_update(self):
        if self.read_weights:
            self.updates[-1]["after"] = self.spilled(self.read_weights())

    def stop_if_full(self):
        if len(self.updates) >= self.limit:
            self.finish(None)

    def finish(self, error):
        """Save, and end the process at once: the program may have endless threads."""
        arrays, keys = {}, {}
        for update in self.updates:
            for entries in update.values():
                for entry in entries:
                    value = entry.pop("value")
                    key = keys.get(entry["name"])
                    if key is None or not np.array_equal(arrays[key], value):
                        key = keys[entry["name"]] = "array%d" % len(arrays)
                        arrays[key] = value
                    entry["array"] = key
        index = dict(format=FORMAT, updates=self.updates, replaced=self.replaced, error=error)
        for name in ("tensorflow", "keras"):
            index[name] = getattr(sys.modules.get(name), "__version__", None)
        index["python"] = PYTHON
        with open(self.path, "wb") as file:
            np.savez(file, index=np.array(json.dumps(index), "U"), **arrays)
        for child in multiprocessing.active_children():
            child.terminate()
        sys.stdout.flush()
        sys.stderr.write("recorded %d updates in %s\n" % (len(self.updates), self.path))
        sys.stderr.flush()
        os._exit(0 if self.updates and not error else 1)


def is_statistic(name):
    return last_name(name).startswith("moving")


def entry(name, value, place, **more):
    return dict(more, name=name, value=np.array(value), place=place or "")


def dense(gradient, shape):
    if not hasattr(gradient, "indices"):
        return np.asarray(gradient)
    values = np.asarray(gradient.values)
    whole = np.zeros(shape, values.dtype)
    np.add.at(whole, np.asarray(gradient.indices), values)
    return whole


# The program's lines


class Lines(object):
    """Finds the line of the program that is running."""

    def __init__(self):
        self.root = os.path.realpath(os.getcwd()) + os.sep
        # This file may have been put beside the program.
        self.known, self.own = {}, {__file__: False}

    def now(self):
        frame = sys._getframe()
        while frame:
            key = frame.f_code.co_filename, frame.f_lineno
            if key not in self.known:
                self.known[key] = frame.f_globals is not globals() and self.describe(*key)
            if self.known[key]:
                return self.known[key]
            frame = frame.f_back
        return ""

    def is_own(self, filename):
        if filename not in self.own:
            path = os.path.realpath(filename)
            is_foreign = re.search(r"site-packages|_tf_compat\.py$", path)
            self.own[filename] = path.startswith(self.root) and not is_foreign
        return self.own[filename]

    def describe(self, filename, number):
        if not self.is_own(filename):
            return ""
        path = os.path.realpath(filename)
        lines = linecache.getlines(path)[: number or 0]
        # A helper's inner steps have no counterpart in the original, so its caller stands for it.
        outermost = [line for line in lines if re.match(r"[^\s#)]", line)]
        if not outermost or outermost[-1].startswith(("def _", "class _")):
            return ""
        text = "%s:%d: %s" % (path[len(self.root) :], number, lines[-1].strip())
        return text.decode("utf-8", "replace") if isinstance(text, bytes) else text


# Randomness


def fix_python_randomness():
    """Give the program the same draws in every Python, however many its libraries take."""

    def apart(spare):
        def around(plain, *args, **kwargs):
            caller = sys._getframe(2).f_globals.get("__name__", "")
            is_library = caller.startswith(LIBRARIES) and "preprocessing.image" not in caller
            return (spare if is_library else plain)(*args, **kwargs)

        return around

    def choice(self, items):
        return items[int(self.random() * len(items))]

    def randrange(self, start, stop=None, step=1):
        start, stop = (0, start) if stop is None else (start, stop)
        return start + step * int(self.random() * -((start - stop) // step))

    def steady(seed):
        is_clock = isinstance(seed, (int, float)) and abs(seed - time.time()) < 86400
        return 0 if seed is None or is_clock else seed

    def some(self, items, k):
        return sorted(items, key=lambda _: self.random())[:k]

    # Python's own take other draws in each release.
    methods = dict(choice=choice, randrange=randrange, sample=some, shuffle=lambda *_: None)
    methods["randint"] = lambda self, a, b: randrange(self, a, b + 1)
    for name, method in methods.items():
        setattr(random.Random, name, method)
        setattr(random, name, method.__get__(random._inst))
    np.random.shuffle = lambda *_: None
    np.random.permutation = lambda x: np.array(x) if np.ndim(x) else np.arange(x)
    wrap(random, "randint", apart(random.Random(0).randint))
    for name in ("randint", "normal", "uniform"):
        wrap(np.random, name, apart(getattr(np.random.RandomState(0), name)))
    for module in (random, np.random):
        wrap(module, "seed", lambda plain, seed=None: plain(steady(seed)))
        module.seed(0)
    wrap(random.Random, "seed", lambda plain, self, a=None, **_: plain(self, steady(a)))
    if hasattr(os, "register_at_fork"):  # Python seeds each child from the system.
        os.register_at_fork(after_in_child=lambda: random.seed(0))

    def entropy(plain, count):
        is_seed = "seed" in sys._getframe(2).f_globals.get("__name__", "")
        return b"\1" * count if is_seed else plain(count)

    # Each file system lists a folder in its own order.
    for module, name in ((os, "listdir"), (glob, "glob")):
        wrap(module, name, lambda plain, *args, **kwargs: sorted(plain(*args, **kwargs)))
    # Gym's environments and NumPy's unseeded generators take their seeds from the system.
    wrap(os, "urandom", entropy)
    for name in ("bit_generator", "_bit_generator"):
        wrap(sys.modules.get("numpy.random." + name), "randbits", lambda plain, count: 0)


def is_tensor(item):
    return any(map(is_tensor, item)) if isinstance(item, tuple) else hasattr(item, "get_shape")


class AnySet(type):
    def __instancecheck__(cls, value):
        return isinstance(value, set)


class SortedSet(AnySet("Set", (set,), {})):  # type: ignore[misc]
    def __iter__(self):
        items = list(set.__iter__(self))
        try:
            # To compare two tensors or variables would add an operation to the graph.
            return iter(items if any(map(is_tensor, items)) else sorted(items))
        except TypeError:
            return iter(items)

    def __reduce__(self):
        return set, (list(self),)


def fix_order_of_sets(lines):
    """Each Python hashes in its own way, and programs number their words by `list(set(...))`."""

    def kept_sorted(plain, *args):
        result = plain(*args)
        return SortedSet(result) if isinstance(result, set) else result

    def with_sorted_sets(plain, name, *args, **kwargs):
        importer = (args[0] if args else None) or {}
        if "set" not in importer and lines.is_own(importer.get("__file__") or os.sep):
            importer["set"] = SortedSet
        return plain(name, *args, **kwargs)

    for name in ("__or__", "__and__", "__sub__", "union", "intersection", "difference", "copy"):
        wrap(SortedSet, name, kept_sorted)
    wrap(BUILTINS, "__import__", with_sorted_sets)


class SortedDict(collections.Counter, collections.OrderedDict):  # type: ignore[misc]
    pass


def is_sortable(key):
    is_tuple = isinstance(key, tuple) and all(map(is_sortable, key))
    return is_tuple or isinstance(key, (int, float, bytes, type(b"".decode()), np.generic))


def in_order(value):
    """Return a sorted copy of a dictionary that has no order of its own, and all else as it is."""
    is_unordered = type(value) in (dict, collections.defaultdict, collections.Counter)
    if not is_unordered or not all(map(is_sortable, value)):
        return value
    ordered = SortedDict()
    try:
        for key in sorted(value):
            ordered[key] = value[key]
    except TypeError:
        return value
    return ordered


def iterating_in_order(tree):
    """Pass whatever a module iterates over through `in_order`."""

    def ordered(node):
        if type(node).__name__ == "Starred":
            return node
        call = ast.parse("_optzoo_in_order()").body[0].value
        for part in ast.walk(call):
            ast.copy_location(part, node)
        call.args = [node]
        return call

    # A test of membership needs no order, and must stay quick.
    tests = (node for node in ast.walk(tree) if isinstance(node, ast.Compare))
    searched = set(part for node in tests for part in node.comparators)
    for node in list(ast.walk(tree)):
        if isinstance(node, (ast.For, ast.comprehension)):
            node.iter = ordered(node.iter)
        elif isinstance(node, ast.Call) and node not in searched:
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            if re.match(r"(iter)?(items|keys|values)$|most_common$", name):
                if hasattr(node.func, "value"):
                    node.func.value = ordered(node.func.value)
                node.args = [ordered(each) for each in node.args]
            elif re.match(r"(list|tuple|enumerate|zip|sorted|m(in|ax))$", name):
                node.args = [ordered(each) for each in node.args]
    return tree


def compiled(path, sorts_dicts=True):
    with open(path, "rb") as file:
        tree = compile(file.read(), path, "exec", ast.PyCF_ONLY_AST, True)
    return compile(iterating_in_order(tree) if sorts_dicts else tree, path, "exec", 0, True)


def fix_order_of_dicts(lines):
    """Before Python 3.6 a dictionary's order came from hashes, and later it cannot be had."""

    def is_module(path):
        return path.endswith(".py") and not path.endswith("__init__.py") and lines.is_own(path)

    def get_code(plain, loader, name=None):
        path = loader.get_filename(name) or ""
        return compiled(path) if is_module(path) else plain(loader, name)

    class Python2Importer(object):
        def find_module(self, name, folders=None):
            for folder in sys.path if folders is None else folders:
                loader = pkgutil.ImpImporter(folder or ".").find_module(name)
                if loader:
                    self.path = loader.filename
                    return self if is_module(self.path) else None

        def load_module(self, name):
            module = sys.modules.setdefault(name, type(sys)(name))
            module.__file__ = self.path
            try:
                exec(compiled(self.path), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
            return sys.modules[name]

    BUILTINS._optzoo_in_order = in_order
    if PYTHON < [3]:
        wrap(pkgutil.ImpLoader, "get_code", get_code)
        sys.meta_path.append(Python2Importer())
    else:
        wrap(__import__("importlib.machinery").machinery.SourceFileLoader, "get_code", get_code)


def fix_tensorflow_randomness(tf):
    """Make each random number a function of its position, and turn shuffling off."""
    uniform = np.random.RandomState(0).uniform(0.001, 0.999, 100003)

    def noise(table, shape, dtype):
        sizes = tf.cast(shape, tf.int32)
        places = tf.range(tf.reduce_prod(sizes)) % len(table)
        drawn = tf.reshape(tf.gather(tf.constant(table, dtype), places), sizes)
        if not hasattr(drawn, "numpy"):
            drawn.set_shape(loaded("framework.tensor_util").constant_value_as_shape(sizes))
        return drawn

    def floats(table):
        def around(plain, shape, *args, **kwargs):
            given = [arg for arg in args if isinstance(arg, (tf.DType, str))]
            return noise(table, shape, kwargs.get("dtype") or (given or [tf.float32])[0])

        return around

    def integers(plain, shape, minval, maxval, *args, **kwargs):
        spread = noise(uniform, shape, tf.float64) * tf.cast(maxval - minval, tf.float64)
        return minval + tf.cast(spread, minval.dtype)

    def likeliest(plain, logits, num_samples, *args, **kwargs):
        best = tf.tile(tf.expand_dims(tf.argmax(logits, 1), 1), [1, num_samples])
        return tf.cast(best, kwargs.get("output_dtype") or tf.int64)

    def unshuffled(plain, value, *args, **kwargs):
        return tf.convert_to_tensor(value)

    bell = floats(3 * uniform - 1.5)
    draws = dict(random_uniform=floats(uniform), truncated_normal=bell, random_normal=bell)
    for name, around in draws.items():
        for spelling in ("stateless_%s_v2" % name, "stateless_" + name):
            wrap(loaded("ops.gen_stateless_random_ops_v2"), spelling, around)
            wrap(loaded("ops.gen_stateless_random_ops"), spelling, around)
    draws.update(random_standard_normal=bell, random_uniform_int=integers, multinomial=likeliest)
    draws["random_shuffle"] = unshuffled
    wrap(loaded("ops.gen_stateless_random_ops_v2"), "stateless_shuffle", unshuffled)
    for name, around in draws.items():
        for spelling in (name, "_" + name):
            wrap(loaded("ops.gen_random_ops"), spelling, around)
    for name in ("Dataset", "DatasetV1", "DatasetV2"):
        datasets = getattr(loaded("data.ops.dataset_ops"), name, None)
        wrap(datasets, "shuffle", lambda plain, dataset, *args, **kwargs: dataset)

    def in_order(plain, dataset, buffer_size, *args, **kwargs):
        return plain(dataset, 1, *args, **kwargs)

    wrap(loaded("ops.gen_dataset_ops"), "shuffle_and_repeat_dataset", in_order)


# Graphs


def flattened(nested):
    if isinstance(nested, dict):
        nested = list(nested.values())
    if isinstance(nested, (list, tuple)):
        return [leaf for part in nested for leaf in flattened(part)]
    return [nested]


def operations_of(graph, items):
    parts = [getattr(item, "values", None) if hasattr(item, "indices") else item for item in items]
    found = [graph.as_graph_element(part) for part in parts if part is not None]
    return [getattr(element, "op", element) for element in found]


def needed_for(operations, fed):
    """Return the operations that run for these, given those whose results are fed."""
    needed, pending = set(), list(operations)
    while pending:
        operation = pending.pop()
        if operation not in needed:
            needed.add(operation)
            if operation not in fed:
                pending += [tensor.op for tensor in operation.inputs] + operation.control_inputs
    return needed


class GraphWatcher(object):
    """An update is a run of a session that computes the gradient of a variable."""

    def __init__(self, tf, recording, lines):
        self.tf, self.recording = tf, recording
        self.derivations = []  # each call of tf.gradients: its losses, and gradients by name
        self.plans, self.drawn, self.session = {}, {}, None
        self.batches, self.thread = [], threading.current_thread()  # since the last update
        sessions = loaded("client.session").BaseSession
        self.plain_run = sessions.run
        wrap(sessions, "run", lambda plain, *args, **kwargs: self.run(*args, **kwargs))
        wrap(sessions, "_make_callable_from_options", self.callable_for_keras)
        wrap(sessions, "close", self.close)
        if tf.__version__ >= "2":
            wrap(sessions, "__init__", self.without_fusions)

        def with_place(plain, *args, **kwargs):
            operation = plain(*args, **kwargs)
            operation.recorded_place = lines.now()
            return operation

        wrap(tf.Graph, "_create_op_internal", with_place) or wrap(tf.Graph, "create_op", with_place)
        homes = [loaded("ops.gradients_util"), loaded("ops.gradients_impl")]
        if not any(wrap(home, "_GradientsHelper", self.derive) for home in homes):
            for home in (sys.modules["tensorflow"], loaded("ops.gradients")):
                wrap(home, "gradients", self.derive)

    def without_fusions(self, plain, session, target="", graph=None, config=None):
        """With oneDNN, maximum(x, a * x) becomes one operation even if the product is fetched."""
        own = self.tf.ConfigProto()
        own.CopyFrom(config or loaded("eager.context").context().config)
        options = own.graph_options.rewrite_options
        options.remapping = options.OFF
        plain(session, target, graph, own)

    def derive(self, plain, ys, xs, *args, **kwargs):
        gradients = plain(ys, xs, *args, **kwargs)
        names = [getattr(x, "name", "").partition(":")[0] for x in flattened(xs)]
        variables = self.tf.get_default_graph().get_collection("variables")
        if set(names).isdisjoint(variable.op.name for variable in variables):
            return gradients
        if sum(gradient is not None for gradient in gradients) > 1:
            # Old Keras could update one weight while another's gradient still had to read it.
            gradients = self.tf.tuple(gradients)
        found = [pair for pair in zip(names, gradients) if pair[1] is not None]
        self.derivations.append(([y for y in flattened(ys) if hasattr(y, "op")], found))
        self.plans.clear()
        return gradients

    def callable_for_keras(self, plain, session, options):
        feeds, fetches = list(options.feed), list(options.fetch)
        if not self.plan(session.graph, fetches + list(options.target), feeds)[0]:
            return plain(session, options)
        wanted = [fetches, list(options.target)]

        def call(*values, **_):
            for name, value in zip(feeds, values):
                # Keras' way of feeding checks no shape, and programs came to rely on that.
                tensor = session.graph.as_graph_element(name)
                if not tensor.get_shape().is_compatible_with(np.shape(value)):
                    tensor._shape_val = self.tf.TensorShape(None)
            return self.run(session, wanted, dict(zip(feeds, values)))[0]

        return call

    def plan(self, graph, fetches, feeds):
        """Return an update's losses, gradients and steps, or nothing; and what the run draws."""
        ends = operations_of(graph, fetches) if self.derivations else []
        key = frozenset(ends), frozenset(operations_of(graph, feeds) if ends else ())
        if key not in self.plans:
            needed, fed = needed_for(*key), key[1]
            variables = dict((v.op.name, v) for v in graph.get_collection("variables"))
            # Releases differ in which gradients they summarize.
            used = needed_for([end for end in ends if not end.type.endswith("Summary")], fed)
            losses, gradients = [], []
            for ys, found in self.derivations:
                found = [
                    (variables[name], gradient)
                    for name, gradient in found
                    if name in variables and gradient.op in used
                    if graph.is_fetchable(gradient.op)
                ]
                # Gradients that are fed, as from other processes, come without their loss.
                if any(gradient.op not in fed for _, gradient in found):
                    losses += [y for y in ys if graph.is_fetchable(y.op)]
                gradients += found
            self.plans[key] = gradients and (losses, gradients, self.steps(graph, losses, fed))
            needed |= needed_for([loss.op for loss in losses], fed)
            self.drawn[key] = [
                tensor
                for operation in sorted(needed - fed, key=lambda operation: operation._id)
                if REPLAYED.search(operation.type) and graph.is_fetchable(operation)
                for tensor in operation.outputs
                if tensor.dtype != self.tf.string and graph.is_feedable(tensor)
            ]
        return self.plans[key], self.drawn[key]

    def steps(self, graph, losses, fed):
        """Return the forward pass's tensors in order, each with whether its line hands it on."""
        forward = needed_for([loss.op for loss in losses], fed)
        steps = []
        for operation in sorted(forward, key=lambda operation: operation._id):
            is_inner = operation._control_flow_context is not None and operation.type != "Exit"
            is_step = operation in fed or not NOT_A_STEP.match(operation.type)
            if is_inner or not is_step or not graph.is_fetchable(operation):
                continue
            for tensor in operation.outputs:
                users = [user for user in tensor.consumers() if user in forward]
                is_number = tensor.dtype.is_floating or (
                    operation in fed and tensor.dtype.is_integer
                )
                if is_number and (users or any(tensor is loss for loss in losses)):
                    is_result = not users or any(place(u) != place(operation) for u in users)
                    steps.append((tensor, is_result))
        return steps[:MAX_STEPS]

    def weights(self, session):
        trained = set(name for _, found in self.derivations for name, _ in found)
        variables = session.graph.get_collection("variables")
        found = self.read(session, [v for v in variables if v.dtype.base_dtype.is_floating])
        return [
            entry(v.op.name, value, place(v.op), trained=v.op.name in trained) for v, value in found
        ]

    def read(self, session, variables):
        """Pair those that have a value with it, in few runs: each new one searches the graph."""
        try:
            return list(zip(variables, self.plain_run(session, variables))) if variables else []
        except (self.tf.errors.FailedPreconditionError, self.tf.errors.NotFoundError):
            half = len(variables) // 2
            parts = (variables[:half], variables[half:]) if half else ()
            return [pair for part in parts for pair in self.read(session, part)]

    def replay(self, session):
        """Start from the original's weights, so that rounding errors do not pile up."""
        recording, own = self.recording, self.weights(session)
        number = len(recording.updates)
        variables = dict((v.op.name, v) for v in session.graph.get_collection("variables"))
        assigns, feeds = [], {}
        for old, new in paired(recording.originals(), own)[0]:
            if new["trained"]:
                if not number and not is_close(old["value"], new["value"]):
                    recording.replaced.append(new["name"])
                # After init_from_checkpoint, the initializer is the assignment's result.
                assign = variables[new["name"]].initializer
                assign = getattr(assign, "op", assign)
                if assign.inputs[1].name in feeds:  # Two variables start from one tensor.
                    self.plain_run(session, assign, {assign.inputs[1]: old["value"]})
                else:
                    assigns.append(assign)
                    feeds[assign.inputs[1].name] = old["value"]
                new["value"] = old["value"]
        if assigns:
            self.plain_run(session, assigns, feeds)
        return own

    def without_races(self, session, feed_dict):
        """Keras 2.2 reads its weights as it changes them, and BERT its step. Let it read first."""
        raced = [
            v
            for v in session.graph.get_collection("variables")
            if last_name(v.op.name) in ("iterations", "global_step")
            or (hasattr(v, "_keras_shape") and v.op.type != "VarHandleOp")
        ]
        feeds = dict(feed_dict or {})
        for variable, value in self.read(session, raced):
            if variable.op.type != "VarHandleOp":
                feeds[variable.value()] = value
            for user in variable.op.outputs[0].consumers():
                is_early_read = user.type == "ReadVariableOp" and not user.control_inputs
                if is_early_read and session.graph.is_feedable(user.outputs[0]):
                    feeds[user.outputs[0]] = value
        return feeds

    def inputs(self, session, losses, feeds):
        """Return what the losses are fed. If asked to, put the original's values in its place."""
        fed = set(operations_of(session.graph, flattened(list(feeds))))
        used = sorted(fed & needed_for([y.op for y in losses], fed), key=lambda op: op._id)
        tensors = [
            op.outputs[0]
            for op in used
            if op.type.startswith("Placeholder") and session.graph.is_fetchable(op)
            if op.outputs[0].dtype != self.tf.string
        ]
        values = self.plain_run(session, tensors, feeds) if tensors else []
        own = [entry(each.name, value, place(each.op)) for each, value in zip(tensors, values)]
        originals = self.recording.originals("inputs") if self.recording.replays_inputs else []
        for old, new in paired_inputs(originals, own):
            shape = session.graph.get_tensor_by_name(new["name"]).get_shape()
            if shape.is_compatible_with(old["value"].shape):
                feeds[new["name"]] = new["value"] = old["value"]
        return own

    def run_on_batches(self, session, fetches, drawn, feed_dict, *args, **kwargs):
        """Run with the original's values in the place of the drawn tensors, and record them."""
        feeds = dict(feed_dict or {})
        for tensor, old in zip(drawn, self.recording.originals("batches")[len(self.batches) :]):
            if tensor.get_shape().is_compatible_with(old["value"].shape):
                feeds[tensor] = old["value"]
        result, values = self.plain_run(session, [fetches, drawn], feeds, *args, **kwargs)
        self.batches += [
            entry(tensor.name, value, place(tensor.op), is_queued="Queue" in tensor.op.type)
            for tensor, value in zip(drawn, values)
        ]
        return result

    def run(self, session, fetches, feed_dict=None, *args, **kwargs):
        recording = self.recording
        plan, drawn = self.plan(session.graph, flattened(fetches), flattened(list(feed_dict or ())))
        if not plan or recording.is_forked():
            # What this run takes from a queue may be fed to the next update.
            if (
                drawn
                and threading.current_thread() is self.thread
                and len(self.batches) < MAX_BATCHES
            ):
                return self.run_on_batches(session, fetches, drawn, feed_dict, *args, **kwargs)
            return self.plain_run(session, fetches, feed_dict, *args, **kwargs)
        losses, gradients, steps = plan
        with recording.lock:
            recording.end_update()
            recording.stop_if_full()
            update = {"before": recording.spilled(self.replay(session))}
            wanted = [fetches, losses, [pair[1] for pair in gradients], [pair[0] for pair in steps]]
            feed_dict = self.without_races(session, feed_dict)
            update["inputs"] = self.inputs(session, losses, feed_dict)
            result, at_losses, at_gradients, at_steps = self.run_on_batches(
                session, wanted, drawn, feed_dict, *args, **kwargs
            )
            update["batches"], self.batches = self.batches, []
            update["losses"] = [entry(y.name, v, place(y.op)) for y, v in zip(losses, at_losses)]
            update["gradients"] = [
                entry(v.op.name, dense(value, v.get_shape().as_list()), place(v.op))
                for (v, _), value in zip(gradients, at_gradients)
            ]
            update["steps"] = [
                entry(tensor.name, sample(value), place(tensor.op), is_result=is_result)
                for (tensor, is_result), value in zip(steps, at_steps)
            ]
            recording.spilled(update["gradients"])
            del at_gradients, at_steps
            recording.updates.append(update)
            recording.read_weights, self.session = lambda: self.weights(session), session
            recording.end_update()
            update["at_once"] = [dict(e) for e in update["after"] if is_statistic(e["name"])]
        return result

    def close(self, plain, session):
        if session is self.session:
            self.recording.end_update()
            self.recording.read_weights = self.session = None
        return plain(session)


def place(operation):
    return getattr(operation, "recorded_place", "")


def sample(value):
    return np.ravel(value)[:: 1 + np.size(value) // STEP_SAMPLE]


# Eager execution


class TapeWatcher(object):
    """An update starts when a tape gives the gradient of a variable."""

    def __init__(self, recording, lines):
        self.recording, self.lines = recording, lines
        self.variables, self.trained = [], set()
        self.own_results = {}  # of the last update, where the original's have replaced them
        self.unclaimed = {}  # the original's starting weights, by their kind and shape
        trained = set(each["name"] for update in recording.start for each in update["gradients"])
        for each in recording.originals():
            kind = last_name(each["name"]), each["value"].shape
            if each["name"] in trained or kind in self.unclaimed:
                self.unclaimed.setdefault(kind, []).append(each["value"])
        if not wrap(loaded("eager.imperative_grad"), "imperative_grad", self.derive):
            return
        wrap(loaded("ops.resource_variable_ops").ResourceVariable, "_init_from_args", self.create)
        wrap(loaded("eager.backprop").GradientTape, "__enter__", self.replay)

    def create(self, plain, variable, *args, **kwargs):
        plain(variable, *args, **kwargs)
        if hasattr(variable.handle, "numpy") and variable.dtype.is_floating:
            # Now that the program is known to be eager, its tf.function must be so too.
            functions = loaded("eager.def_function")
            if not self.variables and hasattr(functions, "run_functions_eagerly"):
                functions.run_functions_eagerly(True)
            name = variable.name.partition(":")[0]
            count = sum(other.partition("#")[0] == name for other, _, _ in self.variables)
            name += "#%d" % (count + 1) if count else ""
            self.variables.append((name, weakref.ref(variable), self.lines.now()))
            if not self.recording.updates and loaded("eager.context").executing_eagerly():
                self.give_start(name, variable)

    def give_start(self, name, variable):
        """The first forward pass may follow at once, so a weight is paired as it is made."""
        own = variable.numpy()
        waiting = self.unclaimed.get((last_name(name), np.shape(own)))
        if waiting:
            close = next((i for i, value in enumerate(waiting) if is_close(value, own)), None)
            self.recording.replaced += [name] * (close is None)
            variable.assign(waiting.pop(close or 0).astype(own.dtype))

    def replay(self, plain, tape):
        """Go on from the original's weights, so that rounding errors do not pile up."""
        recording = self.recording
        if recording.read_weights == self.results and loaded("eager.context").executing_eagerly():
            starts = dict((each["name"], each["value"]) for each in recording.updates[-1]["before"])
            variables = dict(each[:2] for each in self.living())
            # The forward pass after the last update still moves statistics that are compared.
            last = recording.start[-1].get("after", []) if recording.start else []
            olds = [each for each in recording.originals() or last if each["trained"]]
            for old, new in paired(olds, self.weights(only_trained=True))[0]:
                name, value = new["name"], new["value"]
                if name not in self.own_results and not np.array_equal(value, starts.get(name)):
                    self.own_results[name] = new
                    variables[name].assign(old["value"].astype(value.dtype))
        return plain(tape)

    def results(self):
        return [self.own_results.get(each["name"], each) for each in self.weights()]

    def living(self):
        found = [(name, reference(), line) for name, reference, line in self.variables]
        return [each for each in found if each[1] is not None]

    def weights(self, only_trained=False):
        # Keras keeps its metrics and settings in scalars, differently in each version.
        # numpy() has already copied each value, and entry() would copy it again.
        return [
            dict(name=name, value=np.asarray(v.numpy()), place=line, trained=name in self.trained)
            for name, v, line in self.living()
            if name in self.trained or (len(v.shape) and not only_trained)
        ]

    def derive(self, plain, tape, target, sources, *args, **kwargs):
        gradients = plain(tape, target, sources, *args, **kwargs)
        owners = dict((id(each[1].handle), each) for each in self.living())
        pairs = [(owners.get(id(source)), g) for source, g in zip(sources, gradients)]
        pairs = [(owner, g) for owner, g in pairs if owner and g is not None]
        recording = self.recording
        if not pairs or not all(hasattr(y, "numpy") for y in target) or recording.is_forked():
            return gradients
        with recording.lock:
            recording.end_update()
            recording.stop_if_full()
            self.trained.update(owner[0] for owner, _ in pairs)
            update = {"before": recording.spilled(self.weights()), "steps": []}
            update["losses"] = [entry("loss", loss.numpy(), self.lines.now()) for loss in target]
            update["gradients"] = [
                entry(name, dense(gradient, tuple(variable.shape.as_list())), line)
                for (name, variable, line), gradient in pairs
            ]
            recording.spilled(update["gradients"])
            recording.updates.append(update)
            # They are read after the program's own references may have gone.
            self.kept, recording.read_weights = self.living(), self.results
            self.own_results = {}
        return gradients


# The program


def after_tensorflow_is_imported(action, lines):
    """Leave the import to the program, which may first set the environment."""
    depth, waiting = [], [action]

    def without_draws(plain, name, *args, **kwargs):
        """Some libraries draw random numbers as they load, and not in each release."""
        states = random.getstate(), np.random.get_state()
        module = plain(name, *args, **kwargs)
        path = getattr(module, "__dict__", {}).get("__file__")
        if name.startswith(LIBRARIES) or (path and not lines.is_own(path)):
            random.setstate(states[0])
            np.random.set_state(states[1])
        return module

    def around(plain, name, *args, **kwargs):
        if name in sys.modules and not (waiting and name.startswith(LIBRARIES)):
            return plain(name, *args, **kwargs)
        if not name.startswith(LIBRARIES):
            return without_draws(plain, name, *args, **kwargs)
        depth.append(name)
        try:
            module = without_draws(plain, name, *args, **kwargs)
        finally:
            depth.pop()
        tf = sys.modules.get("tensorflow")
        is_half_made = getattr(getattr(tf, "__spec__", None), "_initializing", False)
        if waiting and not depth and hasattr(tf, "__version__") and not is_half_made:
            waiting.pop()(tf)
        return module

    # Python 2's pydoc.locate tells a missing module by the depth of the traceback.
    vars(pydoc)["__import__"] = BUILTINS.__import__
    wrap(BUILTINS, "__import__", around)


def run_program(command, sorts_dicts):
    if command[0] == "-m":
        sys.argv, sys.path[0] = command[1:], os.getcwd()
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
        # Python 2's runpy would empty the module while the program's threads still use it.
        sys.modules["optzoo_recorder"], program = sys.modules["__main__"], type(sys)("__main__")
        sys.modules["__main__"], program.__file__ = program, command[0]
        exec(compiled(command[0], sorts_dicts), vars(program))
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", help="the recording to write")
    parser.add_argument("--updates", type=int, default=3, help="how many to record")
    parser.add_argument("--start", help="the original's recording, whose weights are loaded")
    parser.add_argument("--nudge", type=float, default=0, help="a relative change to those weights")
    parser.add_argument("--inputs", action="store_true", help="feed the original's inputs too")
    parser.add_argument("--directory", default=".", help="the folder to run the program in")
    if "--" not in sys.argv[:-1]:
        parser.error("give the program and its arguments after --")
    split = sys.argv.index("--")
    options = parser.parse_args(sys.argv[1:split])
    recording = Recording(
        options.output, options.updates, options.start, options.nudge, options.inputs
    )
    lines = Lines()
    os.chdir(options.directory)

    def watch(tf):
        fix_tensorflow_randomness(tf)
        GraphWatcher(getattr(tf.compat, "v1", tf), recording, lines)
        TapeWatcher(recording, lines)

    sys.dont_write_bytecode = True
    fix_python_randomness()
    after_tensorflow_is_imported(watch, lines)
    fix_order_of_sets(lines)
    if recording.sorts_dicts:
        fix_order_of_dicts(lines)
    error = None
    try:
        run_program(sys.argv[split + 1 :], recording.sorts_dicts)
    except SystemExit as exit:
        error = "it exited with %s" % (exit.code,) if exit.code else None
    except Exception:
        traceback.print_exc()
        error = traceback.format_exc().strip().splitlines()[-1]
    if not recording.is_forked():
        with recording.lock:
            recording.end_update()
            recording.finish(error)


if __name__ == "__main__":
    main()
