"""Repositories that learn from graphs and ratings."""

import json
import re
import shutil
from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, place, write
from .files import constants, substitute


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
