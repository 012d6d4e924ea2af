"""Repositories that learn from graphs and ratings."""

import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, WORDS, place, write
from .files import constants, old_pickle, substitute


def graphembedding() -> None:
    """Write a small graph, and put the package beside the examples instead of installing it."""
    shutil.copytree("../ge", "ge")
    links = (f"{page} {(page + step) % 120}" for page in range(120) for step in (1, 3, 9))
    write("../data/wiki/Wiki_edgelist.txt", links)
    write("../data/wiki/wiki_labels.txt", (f"{page} {page // 40}" for page in range(120)))


def graphgan() -> None:
    """Write a small graph, and put the repository's root on the path, as its imports need."""
    substitute("graph_gan.py", {"import os\n": "import os\nimport sys\nsys.path.append('../..')\n"})
    constants("config.py", dataset="made", n_emb=8, n_epochs=2, n_epochs_gen=2, n_epochs_dis=2)
    for part, steps in (("train", (1, 7)), ("test", (2,)), ("test_neg", (30,))):
        edges = (f"{node}\t{(node + step) % 60}" for node in range(60) for step in steps)
        write(f"../../data/link_prediction/made_{part}.txt", edges)
    rows = (" ".join(map(str, [node, *RANDOM.randn(8) / 3])) for node in range(60))
    write("../../pre_train/link_prediction/made_pre_train.emb", ["60 8", *rows])
    place("../../cache/")
    place("../../results/link_prediction/")


def han() -> None:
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


def knowledge_graph_attention_network() -> None:
    likes = [RANDOM.permutation(120)[:8].astype(str) for _ in range(120)]
    for part, columns in (("train", slice(6)), ("test", slice(6, 8))):
        rows = (" ".join([str(user), *items[columns]]) for user, items in enumerate(likes))
        write(f"../Data/made/{part}.txt", rows)
    np.savetxt("../Data/made/kg_final.txt", RANDOM.randint(0, (200, 3, 200), (800, 3)), "%d")


def lightgcn() -> None:
    rows = [RANDOM.permutation(80)[:12].astype(str) for _ in range(60)]
    for part, items in (("train", slice(9)), ("test", slice(9, 12))):
        lines = (" ".join([str(user), *row[items]]) for user, row in enumerate(rows))
        write(f"Data/made/{part}.txt", lines)


def tf2_gnn() -> None:
    nodes = np.arange(120)
    links = [{"source": i, "target": i // 20 * 20 + (i * 7 + 3) % 20} for i in range(120)]
    for part in ("train", "valid", "test"):
        write(f"data/ppi/{part}_graph.json", [json.dumps({"links": links})])
        np.save(f"data/ppi/{part}_feats.npy", RANDOM.randn(120, 50))
        np.save(f"data/ppi/{part}_labels.npy", RANDOM.randint(0, 2, (120, 121)))
        np.save(f"data/ppi/{part}_graph_id.npy", nodes // 20)


def sdne() -> None:
    """Write a smaller graph in the place of its own."""
    edges = [f"{node} {(node + step) % 200}" for node in range(200) for step in (1, 7, 31)]
    write("GraphData/ca-Grqc.txt", [f"200 {len(edges)}", *edges])
    place("result/")


def text_gcn() -> None:
    import scipy.sparse

    documents, nodes = 40, 50 + len(WORDS)
    features, labels = RANDOM.rand(nodes, 8), np.eye(2)[RANDOM.randint(0, 2, nodes)]
    for name, rows in (("", slice(30)), ("all", slice(-10)), ("t", slice(-10, None))):
        old_pickle(f"data/ind.mr.{name}x", scipy.sparse.csr_matrix(features[rows]))
        old_pickle(f"data/ind.mr.{name}y", labels[rows])
    old_pickle("data/ind.mr.adj", scipy.sparse.csr_matrix(RANDOM.rand(nodes, nodes).round()))
    write("data/mr.train.index", map(str, range(documents)))
    write("data/corpus/mr_vocab.txt", WORDS)


def gman() -> None:
    """Write speeds as pandas 0.x stored a table, which today's pandas no longer does."""
    import h5py

    def describe(node: h5py.HLObject, **values: object) -> None:
        node.attrs.update({key: np.bytes_(pickle.dumps(each, 0)) for key, each in values.items()})

    times = np.datetime64("2012-03-01", "ns") + np.arange(280) * np.timedelta64(5, "m")
    arrays = {"axis0": np.arange(207), "axis1": times.astype("i8"), "block0_items": np.arange(207)}
    with h5py.File("data/METR.h5", "w") as file:
        table = file.create_group("df")
        describe(table, pandas_type="frame", pandas_version="0.15.2", ndim=2, nblocks=1)
        for name, values in arrays.items():
            describe(table, **{f"{name}_variety": "regular"})
            describe(table.create_dataset(name, data=values), kind="integer", name=None)
        describe(table["axis1"], kind="datetime64", index_class="datetime")
        table["axis1"].attrs["freq"] = np.bytes_(b"cpandas.tseries.offsets\nMinute\n(I5\ntR.")
        speeds = table.create_dataset("block0_values", data=RANDOM.uniform(20, 70, (280, 207)))
        describe(speeds, transposed=True)
