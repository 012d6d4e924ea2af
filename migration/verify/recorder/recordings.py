"""Write and read a recording, and pair its entries with another's."""

# ruff: noqa: UP004, UP031

import json
import mmap
import multiprocessing
import os
import re
import struct
import sys
import tempfile
import threading
import zipfile

import numpy as np

from .patching import PYTHON

FORMAT = 1
LARGE = 2**20  # bytes, from which an array is kept on the disk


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
        self.process, self.root = os.getpid(), os.getcwd()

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
        index["python"], index["imported"] = PYTHON, modules_outside(self.root)
        with open(self.path, "wb") as file:
            np.savez(file, index=np.array(json.dumps(index), "U"), **arrays)
        for child in multiprocessing.active_children():
            child.terminate()
        sys.stdout.flush()
        sys.stderr.write("recorded %d updates in %s\n" % (len(self.updates), self.path))
        sys.stderr.flush()
        os._exit(0 if self.updates and not error else 1)


def modules_outside(root):
    """The files that were imported from neither the program's tree nor Python's libraries."""
    usual = tuple(os.path.realpath(each) + os.sep for each in (root, os.path.dirname(os.__file__)))
    scopes = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    names = (scope.get("__file__") for scope in scopes if scope is not globals())
    paths = (os.path.realpath(name) for name in names if name and "-packages" + os.sep not in name)
    return sorted({path for path in paths if not path.startswith(usual)})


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
