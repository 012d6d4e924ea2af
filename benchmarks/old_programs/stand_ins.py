"""Write stand-ins for the data that the repositories of first_try.json would download.

Usage: python stand_ins.py KIND, in the folder from which the repository is run.
"""

import gzip
import importlib
import json
import re
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, WORDS, dump, pictures, place, sentences, write


def digits(folder: str = "data/mnist") -> None:
    """Write 70,000 pictures in the format of MNIST, both packed and unpacked."""
    images = RANDOM.randint(0, 256, (500, 784)) * (RANDOM.rand(500, 784) < 0.2)
    for part, count in (("train", 60000), ("t10k", 10000)):
        rows = np.arange(count) % len(images)
        files = {
            "images-idx3": (struct.pack(">4i", 2051, count, 28, 28), images.astype("u1")[rows]),
            "labels-idx1": (struct.pack(">2i", 2049, count), (rows % 10).astype("u1")),
        }
        for kind, (header, values) in files.items():
            path = Path(place(f"{folder}/{part}-{kind}-ubyte"))
            path.write_bytes(header + values.tobytes())
            path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes(), 1))


def translations() -> None:
    write("data/text", sentences(200))
    words = ["_GO", "EOS", "UNK", *WORDS]
    write("data/words.json", [json.dumps({word: index for index, word in enumerate(words)})])


def frappe() -> None:
    shutil.copy("data/frappe/frappe.validation.libfm", "data/frappe/frappe.train.libfm")


def named_entities() -> None:
    shutil.copy("data_path/test_data", "data_path/train_data")


def cora() -> None:
    features = (RANDOM.rand(1600, 20) < 0.3) | np.eye(20, dtype=bool)[0]
    rows = (" ".join(map(str, [i, *row.astype(int), i % 3])) for i, row in enumerate(features))
    write("data/cora/cora.content", rows)
    write("data/cora/cora.cites", (f"{i} {(i * 7 + 3) % 1600}" for i in range(1600)))


def clicks() -> None:
    rows = [" ".join(f"{i}:1" for i in RANDOM.randint(0, 50, 5)) for _ in range(300)]
    for part in ("tr", "va", "te"):
        write(f"data/{part}.libsvm", (f"{i % 2} {row}" for i, row in enumerate(rows)))


def traffic() -> None:
    settings = Path("data/model/dcrnn_test_config.yaml").read_text()
    Path("data/small.yaml").write_text(settings.replace(": 64", ": 4").replace(": 12", ": 2"))
    for part in ("train", "val", "test"):
        x, y = RANDOM.uniform(20, 70, (2, 64, 2, 207, 2))
        np.savez(place(f"data/METR-LA/{part}.npz"), x=x, y=y)


def classes_of_pictures() -> None:
    for part in ("train", "valid", "test"):
        for label in range(2):
            pictures(f"dataset/{part}/{label}/%d.jpg", 8, 64, 64, 3)


def knowledge_graph() -> None:
    ratings = RANDOM.randint(0, (20, 30, 2), (600, 3))
    np.savetxt(place("../data/movie/ratings_final.txt"), ratings, "%d")
    np.savetxt("../data/movie/kg_final.txt", RANDOM.randint(0, (40, 3, 40), (600, 3)), "%d")


def visits() -> None:
    for part in ("train", "test"):
        visited = [RANDOM.randint(1, 310, 2 + index % 5).tolist() for index in range(300)]
        dump(f"../datasets/sample/{part}.txt", (visited, RANDOM.randint(1, 310, 300).tolist()))


def digits_above() -> None:
    digits("../../MNIST_data")


def digit_records() -> None:
    from tensorflow import io, train

    with io.TFRecordWriter(place("data/mnist_train.tfrecord")) as file:
        for index in range(500):
            image = io.encode_png(RANDOM.randint(0, 256, (28, 28, 1)).astype("u1")).numpy()
            example = train.Example()
            features = example.features.feature
            features["image/encoded"].bytes_list.value.append(image)
            features["image/format"].bytes_list.value.append(b"png")
            features["image/class/label"].int64_list.value.append(index % 10)
            file.write(example.SerializeToString())


def road_speeds() -> None:
    for name in ("los_adj.csv", "los_speed.csv"):
        shutil.copy(f"../../data/{name}", place(f"data/{name}"))


def small_bert() -> None:
    """Write the settings of a small model, and a checkpoint that holds one of its weights."""
    import tensorflow.compat.v1 as tf

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "of", "in", "to", ".", ","]
    write("small/vocab.txt", words)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    write("small/config.json", [json.dumps(dict(sizes, vocab_size=11, intermediate_size=16))])
    write("small/train.txt", Path("data/train.txt").read_text().splitlines()[:2000])
    with tf.Graph().as_default(), tf.Session() as session:
        table = tf.Variable(
            RANDOM.randn(11, 8).astype("f4"), name="bert/embeddings/word_embeddings"
        )
        session.run(table.initializer)
        tf.train.Saver([table]).save(session, "small/model.ckpt", write_meta_graph=False)


def prices() -> None:
    closes = 100 * np.exp(np.cumsum(RANDOM.randn(600) / 100))
    write("data/SP500.csv", ["Close", *map(str, closes)])


def paired_pictures() -> None:
    pictures("data/pairs/%d.png", 4, 64, 128, 3)


def purchases() -> None:
    rows = [RANDOM.permutation(150)[:12] for _ in range(60)]
    for part, columns in (("train", slice(9)), ("test", slice(9, 12))):
        lines = (" ".join(map(str, [user, *row[columns]])) for user, row in enumerate(rows))
        write(f"../Data/small/{part}.txt", lines)


def road_sensors() -> None:
    distances = np.triu(RANDOM.uniform(500, 4000, (8, 8)), 1)
    np.savetxt(place("dataset/PeMSD7_W_8.csv"), distances + distances.T, "%.1f", ",")
    np.savetxt("dataset/PeMSD7_V_8.csv", RANDOM.uniform(20, 70, (44 * 288, 8)), "%.1f", ",")


def token_records() -> None:
    from tensorflow import io, train

    # Equal files, as a folder is listed in any order.
    rows = [RANDOM.randint(1, 50, 8 + index % 5).tolist() for index in range(64)]
    for part in range(2):
        with io.TFRecordWriter(place(f"data/tf_records/{part}.tfrecord")) as file:
            for row in rows:
                example = train.Example()
                example.features.feature["inputs"].int64_list.value.extend(row[:-1])
                example.features.feature["targets"].int64_list.value.extend(row[1:])
                file.write(example.SerializeToString())


def social_graph() -> None:
    nodes = [{"id": i, "val": i % 10 == 8, "test": i % 10 == 9} for i in range(200)]
    links = [{"source": i, "target": (i + step) % 200} for i in range(200) for step in (1, 3, 17)]
    graph = {"directed": False, "multigraph": False, "graph": {}, "nodes": nodes, "links": links}
    write("data/small-G.json", [json.dumps(graph)])
    write("data/small-id_map.json", [json.dumps({i: i for i in range(200)})])
    write("data/small-class_map.json", [json.dumps({i: i % 3 for i in range(200)})])
    np.save("data/small-feats.npy", RANDOM.randn(200, 10))


def triples() -> None:
    write("../data/FB15k/entity2id.txt", (f"e{i}\t{i}" for i in range(50)))
    write("../data/FB15k/relation2id.txt", (f"r{i}\t{i}" for i in range(4)))
    for part, count in (("train", 300), ("valid", 20), ("test", 20)):
        rows = RANDOM.randint(0, (50, 50, 4), (count, 3))
        write(f"../data/FB15k/{part}.txt", (f"e{a}\te{b}\tr{c}" for a, b, c in rows))


def portraits() -> None:
    for person in range(4):
        pictures(f"data/people/{person}/%d.png", 8, 64, 64, 3)


def parallel_text() -> None:
    for name, count in (("data/en2de.s2s.txt", 320), ("data/en2de.s2s.valid.txt", 64)):
        write(name, map("\t".join, zip(sentences(count), sentences(count), strict=True)))


def two_domains() -> None:
    for part in ("trainA", "trainB", "testA", "testB"):
        pictures(f"datasets/horse2zebra/{part}/%d.jpg", 4, 40, 40, 3)


def criteo() -> None:
    labels, counts = RANDOM.randint(0, 2, (6000, 1)), RANDOM.randint(0, 100, (6000, 13))
    categories = RANDOM.choice(WORDS, (6000, 26))
    rows = np.c_[labels.astype(str), counts.astype(str), categories]
    write("../dataset/Criteo/train.txt", map("\t".join, rows))


def patients() -> None:
    np.save(place("data/patients.npy"), (RANDOM.rand(1000, 30) < 0.2).astype("f4"))


def shopping_sessions() -> None:
    for part, count in (("train", 1500), ("valid", 300), ("test", 300)):
        rows = (f"{i // 5}\t{RANDOM.randint(40)}\t{i}" for i in range(count))
        write(f"data/{part}.tsv", ["SessionId\tItemId\tTimestamp", *rows])


def digits_in_data() -> None:
    digits("Data")


def few_buckets() -> None:
    """Shrink the tables and layers in the settings, as the repository has no flags for them."""
    for name, pattern, size in (
        ("feature", r"(parameter: )\d{4,}", "100"),
        ("cross_feature", r"(  hash_bucket_size: )[\d.]+", "0.1"),
        ("model", r"(dnn_hidden_units: )\[.*\]", "[32,16]"),
    ):
        path = Path(f"../conf/{name}.yaml")
        path.write_text(re.sub(pattern, rf"\g<1>{size}", path.read_text()))


def dates() -> None:
    days = RANDOM.randint((1950, 1, 1), (2020, 13, 29), (200, 3))
    for part in ("training", "validation"):
        write(f"data/{part}.csv", (f"{d}/{m}/{y},{y}-{m:02}-{d:02}" for y, m, d in days))
    symbols = {symbol: i for i, symbol in enumerate([*"0123456789/-", "<unk>", "<eot>"])}
    for side in ("human", "machine"):
        write(f"data/{side}_vocab.json", [json.dumps(symbols)])


def heartbeats() -> None:
    settings = json.loads(Path("examples/cinc17/config.json").read_text())
    sizes = {"conv_num_filters_start": 2, "conv_filter_length": 4, "batch_size": 4}
    write("data/small.json", [json.dumps(settings | sizes)])
    records = [{"ecg": f"data/{i}.npy", "labels": ["ANO~"[i % 4]] * 2} for i in range(32)]
    for index in range(32):
        np.save(f"data/{index}.npy", RANDOM.randint(-500, 500, 512).astype("i2"))
    for part in ("train", "dev"):
        write(settings[part], map(json.dumps, records))


def digits_and_folders() -> None:
    digits("MNIST_data")
    place("results/")
    place("training/")


if __name__ == "__main__":
    makers = dict(globals())
    for path in sorted(Path(__file__).parent.glob("*_stand_ins.py")):
        makers = vars(importlib.import_module(path.stem)) | makers
    makers[sys.argv[1]]()
