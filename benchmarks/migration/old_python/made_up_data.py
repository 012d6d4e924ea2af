"""Write small made-up data sets in the forms that the repositories read.

Usage: python made_up_data.py KIND, in the repository's folder and with its own old Python.
"""

# mypy: allow-untyped-defs
# ruff: noqa: UP031 (Python 2.7 has no f-strings)

import gzip
import json
import os
import pickle
import struct
import sys

import numpy as np

RANDOM = np.random.RandomState(0)
WORDS = ["red", "green", "blue", "cat", "dog", "bird", "runs", "sits", "eats"]


def place(path):
    if not os.path.isdir(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path))
    return path


def write(path, lines):
    with open(place(path), "w") as file:
        file.write("".join(line + "\n" for line in lines))


def dump(path, value):
    with open(place(path), "wb") as file:
        pickle.dump(value, file, 2)


def sentences(count, length=7):
    # Words of unequal frequency get the same ids in any order of a dictionary.
    odds = 1.5 ** np.arange(len(WORDS))
    return [" ".join(RANDOM.choice(WORDS, length, p=odds / odds.sum())) for _ in range(count)]


def pictures(pattern, count, *shape):
    from PIL import Image

    # One picture for all, as a folder is listed in any order; as PNG, which decodes exactly.
    image = Image.fromarray(RANDOM.randint(0, 256, shape).astype(np.uint8))
    for index in range(count):
        image.save(place(pattern % index), "PNG")


def text():
    names = "input ptb.train ptb.valid ptb.test train valid test positive negative"
    for name in names.split():
        write("data/%s.txt" % name, sentences(300))
    write("data/vocab.txt", ["<pad>", "<unk>", "<s>", "</s>"] + WORDS)  # noqa: RUF005
    place("save/")


def faces():
    pictures("data/celebA/%d.jpg", 8, 32, 32, 3)


def horses_and_zebras():
    for part in ("trainA", "trainB", "testA", "testB"):
        pictures("datasets/horse2zebra/" + part + "/%d.jpg", 3, 40, 40, 3)


def mnist():
    images = np.tile(RANDOM.randint(0, 256, (20, 784)).astype(np.uint8), (270, 1))
    labels = (np.arange(len(images)) % 10).astype(np.uint8)
    for part in ("train", "t10k"):
        with gzip.open(place("mnist/%s-images-idx3-ubyte.gz" % part), "wb") as file:
            file.write(struct.pack(">4i", 2051, len(images), 28, 28) + images.tobytes())
        with gzip.open("mnist/%s-labels-idx1-ubyte.gz" % part, "wb") as file:
            file.write(struct.pack(">2i", 2049, len(labels)) + labels.tobytes())


def citations():
    import scipy.sparse

    features = scipy.sparse.csr_matrix(RANDOM.rand(600, 12).round())
    labels = np.eye(3)[RANDOM.randint(0, 3, 600)]
    for name, rows in (("", slice(40)), ("all", slice(560)), ("t", slice(560, 600))):
        dump("data/ind.cora.%sx" % name, features[rows])
        dump("data/ind.cora.%sy" % name, labels[rows])
    dump("data/ind.cora.graph", {i: [(i + 1) % 600, (i * 7 + 3) % 600] for i in range(600)})
    write("data/ind.cora.test.index", map(str, range(560, 600)))
    place("pre_trained/cora/")


def ratings():
    pairs = [(user, item) for user in range(20) for item in RANDOM.permutation(40)[:8]]
    write("data/made.txt", ["%d %d" % (user + 1, item + 1) for user, item in pairs])


def tagged():
    rows = [sentence.split()[: 3 + index % 4] for index, sentence in enumerate(sentences(60))]
    tags = [["B-X" if word < "d" else "O" for word in row] for row in rows]
    lines = ["\n".join(map(" ".join, zip(*pair))) + "\n" for pair in zip(rows, tags)]  # noqa: B905
    write("data/test.txt", lines)
    write("data/words.txt", WORDS + ["$UNK$", "$NUM$"])  # noqa: RUF005
    write("data/tags.txt", ["O", "B-X"])
    write("data/chars.txt", sorted(set("".join(WORDS))))
    np.savez("data/glove.6B.300d.trimmed.npz", embeddings=RANDOM.randn(len(WORDS) + 2, 300))


def strokes():
    rows = [np.c_[RANDOM.randint(-30, 30, (40, 2)), RANDOM.rand(40) < 0.1] for _ in range(30)]
    dump("data/strokes_training_data.cpkl", [row.astype(np.int16) for row in rows])
    place("save/")


def sentence_pairs():
    write("data/vocab.txt", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + WORDS)  # noqa: RUF005
    rows = ["%d\t0\t0\t%s\t%s" % (i % 2, s, s[::2]) for i, s in enumerate(sentences(9))]
    for part in ("train", "dev", "test"):
        write("data/%s.tsv" % part, rows)
    sizes = {"vocab_size": 14, "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    write("data/config.json", [json.dumps(dict(sizes, intermediate_size=16))])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
