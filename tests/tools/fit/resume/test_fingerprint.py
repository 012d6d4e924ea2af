"""Each source holds the same fold in any order, and is told from another fold and other labels."""

import tracemalloc

import keras
import numpy as np
import pytest

from tests.support.selection import BACKEND, every_backend
from tf_optzoo._tools.fit.resume import checksums
from tf_optzoo._tools.fit.resume.fingerprint import Fingerprint

pytestmark = every_backend

X = np.random.default_rng(0).standard_normal((300, 3)).astype("float32")
Y = np.arange(300) % 2


class Held(keras.utils.PyDataset):
    def __init__(self, x, y, seed):
        super().__init__()
        self.x, self.y, self.seed, self.started = x, y, seed, repr(np.random.default_rng().random())
        self.order = np.random.default_rng().permutation(len(x))
        self.batches = np.array_split(self.order, 7), self.order.reshape(4, -1)


def generator(x, y):
    while True:
        rows = np.random.default_rng().choice(len(x), 4)
        yield x[rows], y[rows]


def started(x, y):
    next(batches := generator(x, y))
    return batches


def tf_data(x, y):
    import tensorflow as tf

    rows = tf.data.Dataset.zip(*map(tf.data.Dataset.from_tensor_slices, (x, y)))
    return rows.cache().shuffle(9, seed=int(abs(x[0, 0]) * 1e6)).map(lambda *row: row).batch(4)


def tf_generator(x, y):
    import tensorflow as tf

    specs = tf.TensorSpec((4, 3)), tf.TensorSpec((4,))
    return tf.data.Dataset.from_generator(lambda: generator(x, y), output_signature=specs)


def loader(x, y, size=4):
    import torch

    rows = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(y))
    return torch.utils.data.DataLoader(rows, size, shuffle=True)


def frame(x, y):
    pandas = pytest.importorskip("pandas")
    return pandas.DataFrame(x).assign(text=x[:, 0].astype(str)), pandas.Series(y)


ARRAYS = {
    "dicts": lambda x, y: ({"a": x, "b": [x[:, 0], None]}, y),
    "tensors": lambda x, y: [*map(keras.ops.convert_to_tensor, (x, y))],
    "pandas": frame,
    "sparse": lambda x, y: (pytest.importorskip("scipy.sparse").csr_matrix(x), y),
}
SOURCES = {
    "py_dataset": lambda x, y: Held(x, y, seed=float(x[0, 0])),
    "files": lambda x, y: Held([(f"{a[0]}.png", b) for a, b in zip(x, y, strict=True)], None, 0),
    "lists": lambda x, y: Held([f"{a[0]}.png" for a in x], y.tolist(), 0),
    "frames": lambda x, y: Held(*frame(x, y), 0),
    "generator": started,
} | {
    "tensorflow": {"tf_data": tf_data, "tf_generator": tf_generator},
    "torch": {"loader": loader},
}.get(BACKEND, {})


def of(source, are_arrays=False):
    fingerprint = Fingerprint(str)
    (fingerprint.add_arrays if are_arrays else fingerprint.add_source)("x", source)
    return fingerprint.result()


@pytest.mark.parametrize("kind", ARRAYS | SOURCES)
def test_a_fingerprint_follows_the_rows_and_not_their_order(kind):
    def fold(rows, y=Y):
        return of((ARRAYS | SOURCES)[kind](X[rows], y[rows]), kind in ARRAYS)

    rows, drawn = np.arange(200), np.random.get_state()[1:3]
    first = fold(rows)
    assert first == fold(np.random.default_rng(0).permutation(rows))
    assert first != fold(np.where(rows == 101, 201, rows))
    assert first != fold(rows, 1 - Y)
    np.testing.assert_equal(np.random.get_state()[1:3], drawn)


@pytest.mark.backends("tensorflow")
def test_the_stages_of_a_tf_dataset_count():
    def variants():
        data = tf_data(X, Y)
        changed = [data.batch(2), data.batch(3), data.shard(3, 0), data.shard(3, 1), data.skip(1)]
        return [data, *changed, data.map(lambda x, y: (x, -y)), data.take(1)]

    first = [str(of(x)) for x in variants()]
    assert len(set(first)) == len(first)
    assert first == [str(of(x)) for x in variants()]
    assert of(tf_data(X, Y).repeat(2)) == of(tf_data(X, Y).repeat(3).prefetch(1))


@pytest.mark.backends("torch")
def test_a_loader_s_batch_size_and_subset_count():
    from torch.utils import data

    rows = loader(X, Y).dataset
    variants = [loader(X, Y), loader(X, Y, 8)]
    for fold in (range(100), range(1, 101)):
        variants.append(data.DataLoader(data.Subset(rows, list(fold))))
        variants.append(data.DataLoader(rows, sampler=data.SubsetRandomSampler(list(fold))))
    assert len({str(of(x)) for x in variants}) == len(variants)


def test_a_huge_array_is_neither_copied_nor_read_whole():
    huge = np.broadcast_to(np.float32(1), (2**16, 512, 512, 3))
    tracemalloc.start()
    try:
        assert len(checksums.of_rows(huge)) == len(huge)
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
