"""The file of a recording."""

# ruff: noqa: UP004, UP031

import json
import mmap
import os
import struct
import tempfile
import zipfile

import numpy as np

from .patching import as_text

FORMAT = 2
LARGE = 2**20  # bytes, from which an array is kept on the disk


class OtherFormatError(ValueError):
    pass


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


def all_entries(index):
    groups = [entries for update in index["updates"] for entries in update.values()]
    return [each for entries in groups for each in entries] + index["batches"]


def load(path):
    """Return a recording's description, with each entry's array under "value"."""
    with np.load(path, allow_pickle=False) as arrays:
        index = json.loads(as_text(arrays["index"].item()))
        if index["format"] != FORMAT:
            raise OtherFormatError("was made by another release of the recorder; record it again")
        values = mapped_members(path)
        values.update((key, arrays[key]) for key in set(arrays.files) - set(values))
    for each in all_entries(index):
        each["value"] = values[each["array"]]
    return index


def save(path, index):
    arrays, keys = {}, {}
    for each in all_entries(index):
        value = each.pop("value")
        key = keys.get(each["name"])
        if key is None or not np.array_equal(arrays[key], value):
            key = keys[each["name"]] = "array%d" % len(arrays)
            arrays[key] = value
        each["array"] = key
    text = json.dumps(dict(index, format=FORMAT))
    with open(path, "wb") as file:
        np.savez(file, index=np.array(text.encode("ascii")), **arrays)


class Spill(object):
    """Moves large arrays to a file: a few updates hold many times a model's own memory."""

    def __init__(self, folder):
        self.folder, self.on_disk = folder, {}

    def __call__(self, entries):
        moved = []
        with tempfile.TemporaryFile(dir=self.folder) as file:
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
