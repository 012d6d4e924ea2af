"""Edit a repository's settings, and write the file formats that several of them read."""

import gzip
import pickle
import re
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, place


def constants(path: str, **values: object) -> None:
    """Give other values to some of the settings in a Python file."""
    text = Path(path).read_text()
    for name, value in values.items():
        text = re.sub(rf"(?m)^( *(?:[\w.]+\.)?{name} *= *).*", rf"\g<1>{value!r}", text)
    Path(path).write_text(text)


def substitute(path: str, replacements: dict[str, str]) -> None:
    """Change settings that are written as arguments in a Python file."""
    text = Path(path).read_text()
    for old, new in replacements.items():
        if old not in text:
            raise ValueError(f"{path} lacks {old!r}")
        text = text.replace(old, new)
    Path(path).write_text(text)


def settings(source: str, target: str, **values: object) -> None:
    """Copy a YAML file with other values for some of its keys."""
    text = Path(source).read_text()
    for key, value in values.items():
        text = re.sub(rf"(?m)^( *{key}:).*", rf"\1 {value}", text)
    Path(target).write_text(text)


def records(path: str, rows: Iterable[dict[str, bytes | list[int]]]) -> None:
    from tensorflow import io, train

    with io.TFRecordWriter(place(path)) as file:
        for row in rows:
            example = train.Example()
            for name, value in row.items():
                if isinstance(value, bytes):
                    example.features.feature[name].bytes_list.value.append(value)
                else:
                    example.features.feature[name].int64_list.value.extend(value)
            file.write(example.SerializeToString())


def idx_files(folder: str, train: int, test: int) -> None:
    """Write pictures in the format of MNIST, both packed and unpacked."""
    images = RANDOM.randint(0, 256, (500, 784)) * (RANDOM.rand(500, 784) < 0.2)
    for part, count in (("train", train), ("t10k", test)):
        rows = np.arange(count) % len(images)
        files = {
            "images-idx3": (struct.pack(">4i", 2051, count, 28, 28), images.astype("u1")[rows]),
            "labels-idx1": (struct.pack(">2i", 2049, count), (rows % 10).astype("u1")),
        }
        for kind, (header, values) in files.items():
            path = Path(place(f"{folder}/{part}-{kind}-ubyte"))
            path.write_bytes(header + values.tobytes())
            path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes(), 1))


def old_pickle(path: str, value: object) -> None:
    """Pickle arrays under the names that their modules had before NumPy 2 and SciPy 1.8."""
    data = pickle.dumps(value, 2).replace(b"cnumpy._core.", b"cnumpy.core.")
    Path(place(path)).write_bytes(data.replace(b"cscipy.sparse._", b"cscipy.sparse."))
