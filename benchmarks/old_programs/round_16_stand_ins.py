"""The stand-ins of round 16, which stand_ins.py runs."""

import json
import re
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, dump, pictures, place, write
from more_stand_ins import records
from round_14_stand_ins import constants


def digits_in_groups() -> None:
    import h5py

    write("datasets/mnist/id.txt", map(str, range(100)))
    with h5py.File("datasets/mnist/data.hdf5", "w") as file:
        for index in range(100):
            file[f"{index}/image"] = RANDOM.randint(0, 256, (28, 28, 1)).astype("u1")
            file[f"{index}/label"] = np.arange(10) == index % 10


def linked_papers() -> None:
    """Write a small graph, and set its path as the README asks.

    The run is made long, as the original fails after its last epoch.
    """
    from scipy.io import savemat

    script = Path("ex_acm3025.py")
    script.write_text(re.sub(r"'/[\w/]+/ACM3025\.mat'", "'data/small.mat'", script.read_text()))
    constants(script.name, nb_epochs=100000, patience=100000)
    papers = np.arange(60)
    graph = {"label": np.eye(3)[papers % 3], "feature": RANDOM.rand(60, 20).round()}
    for name, groups in (("PAP", 15), ("PLP", 6)):
        graph[name] = (papers[:, None] % groups == papers % groups).astype(float)
    for index, part in enumerate(("train", "val", "test")):
        graph[f"{part}_idx"] = papers[papers // 20 == index]
    savemat("data/small.mat", graph)
    place("pre_trained/acm/")


def flower_records() -> None:
    pictures("data/%d.png", 1, 64, 64, 3)
    picture = Path("data/0.png").read_bytes()
    records(
        "data/flowers_train_0.tfrecord",
        (
            {"image/encoded": picture, "image/format": b"png", "image/class/label": [index % 5]}
            for index in range(40)
        ),
    )


def own_sentences() -> None:
    """Choose the repository's own data, and a short run, in the settings."""
    constants("sentiment_cnn.py", data_source="local_dir", num_epochs=1)


def retinas() -> None:
    """Write pictures and their masks, and ask for a short run in the settings."""
    import h5py

    constants("configuration.txt", N_subimgs=40, N_epochs=2, batch_size=4)
    images = RANDOM.randint(0, 256, (2, 3, 584, 565)).astype(float)
    for name, values in (("imgs", images), ("groundTruth", 255.0 * (images[:, 1:2] > 200))):
        path = place(f"DRIVE_datasets_training_testing/DRIVE_dataset_{name}_train.hdf5")
        with h5py.File(path, "w") as file:
            file["image"] = values


def piano_events() -> None:
    """Write a piece, and the four sizes that are read from a repository to be cloned beside it."""
    sizes = {"NOTE_ON": 128, "NOTE_OFF": 128, "TIME_SHIFT": 100, "VEL": 32}
    write("midi_processor/processor.py", (f"RANGE_{name} = {n}" for name, n in sizes.items()))
    # One piece for all, as a folder is listed in any order.
    events = RANDOM.randint(0, sum(sizes.values()), 200).tolist()
    for index in range(20):
        dump(f"dataset/processed/{index}.pickle", events)
    place("result/dec0722/")


def protein_graphs() -> None:
    nodes = np.arange(120)
    links = [{"source": i, "target": i // 20 * 20 + (i * 7 + 3) % 20} for i in range(120)]
    for part in ("train", "valid", "test"):
        write(f"data/ppi/{part}_graph.json", [json.dumps({"links": links})])
        np.save(f"data/ppi/{part}_feats.npy", RANDOM.randn(120, 50))
        np.save(f"data/ppi/{part}_labels.npy", RANDOM.randint(0, 2, (120, 121)))
        np.save(f"data/ppi/{part}_graph_id.npy", nodes // 20)
