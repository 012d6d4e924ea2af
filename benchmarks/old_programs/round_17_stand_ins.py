"""The stand-ins of round 17, which stand_ins.py runs."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, pictures, place, sentences, write
from more_stand_ins import records, settings
from round_14_stand_ins import constants


def substitute(path: str, replacements: dict[str, str]) -> None:
    """Change settings that are written as arguments in a Python file."""
    text = Path(path).read_text()
    for old, new in replacements.items():
        if old not in text:
            raise ValueError(f"{path} lacks {old!r}")
        text = text.replace(old, new)
    Path(path).write_text(text)


def resnet_layers() -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield the name and shape of each layer of ResNet v2 50 that has weights."""
    yield "conv1", (7, 7, 3, 64)
    depth = 64
    for block, units in enumerate((3, 4, 6, 3)):
        width = 64 << block
        for unit in range(units):
            scope = f"block{block + 1}/unit_{unit + 1}/bottleneck_v2"
            yield f"{scope}/preact", (depth,)
            if unit == 0:
                yield f"{scope}/shortcut", (1, 1, depth, 4 * width)
            for name, shape in (("conv1", (1, 1, depth, width)), ("conv2", (3, 3, width, width))):
                yield f"{scope}/{name}", shape
                yield f"{scope}/{name}/BatchNorm", (width,)
            depth = 4 * width
            yield f"{scope}/conv3", (1, 1, width, depth)
    yield "postnorm", (depth,)


def scenes_and_resnet() -> None:
    """Write labelled pictures and a random backbone, and ask for small crops in the settings."""
    import tensorflow as tf

    constants("train.py", _HEIGHT=65, _WIDTH=65)
    image, label = (
        tf.io.encode_png(RANDOM.randint(0, top, (80, 80, depth)).astype("u1")).numpy()
        for top, depth in ((256, 3), (21, 1))
    )
    row: dict[str, bytes | list[int]] = {"image/height": [80], "image/width": [80]}
    row |= {"image/encoded": image, "label/encoded": label}
    for part, count in (("train", 10), ("val", 2)):
        records(f"dataset/{part}.record", [row] * count)
    weights: dict[str, np.ndarray] = {}
    for layer, shape in resnet_layers():
        ones, zeros = np.ones(shape[-1]), np.zeros(shape[-1])
        if len(shape) == 1:
            parts = {"gamma": ones, "beta": zeros, "moving_mean": zeros, "moving_variance": ones}
        else:
            parts = {"weights": RANDOM.randn(*shape) / np.prod(shape[:3]) ** 0.5, "biases": zeros}
        weights |= {f"resnet_v2_50/{layer}/{k}": v.astype("f4") for k, v in parts.items()}
    tf.raw_ops.SaveV2(
        prefix=place("ini_checkpoints/resnet_v2_50.ckpt"),
        tensor_names=list(weights),
        shape_and_slices=[""] * len(weights),
        tensors=list(weights.values()),
    )


def faces_of_an_age() -> None:
    """Write pictures, and ask for a small model in the settings."""
    sizes = {
        "size_image=128": "size_image=32",
        "num_encoder_channels=64": "num_encoder_channels=8",
        "num_gen_channels=1024": "num_gen_channels=32",
    }
    substitute("FaceAging.py", sizes)
    pictures("data/UTKFace/25_1_0_%d.jpg", 600, 32, 32, 3)


def game_without_a_screen() -> None:
    """Train from scratch, as the README describes, but sooner, and with no screen or sound."""
    constants("deep_q_network.py", OBSERVE=40, EXPLORE=3000000, INITIAL_EPSILON=0.1, BATCH=8)
    Path("saved_networks/checkpoint").unlink()
    drivers = "import os\nos.environ.update(SDL_VIDEODRIVER='dummy', SDL_AUDIODRIVER='dummy')\n"
    substitute("game/wrapped_flappy_bird.py", {"import sys\n": "import sys\n" + drivers})


def pictures_in_two_parts() -> None:
    for part, count in (("train", 8), ("validation", 2)):
        for kind in range(3):
            pictures(f"data/{part}/{kind}/%d.png", count, 64, 64, 3)


def few_news_items() -> None:
    """Take a part of the repository's own data, and ask for a small model in the settings."""
    rows = Path("data/ag_news_csv/test.csv").read_text().splitlines()
    write("data/ag_news_csv/train.csv", rows[:160])
    write("data/ag_news_csv/test.csv", rows[160:192])
    config = json.loads(Path("config.json").read_text())
    config["training"] |= {"epochs": 2, "batch_size": 16}
    model = config["char_cnn_zhang"]
    model |= {"embedding_size": 16, "fully_connected_layers": [32, 32]}
    model["conv_layers"] = [[16, *layer[1:]] for layer in model["conv_layers"]]
    Path("config.json").write_text(json.dumps(config))


def face_records() -> None:
    """Write pictures and small settings, and do without the weights that would be downloaded."""
    substitute("modules/models.py", {"use_pretrain=True": "use_pretrain=False"})
    sizes = {"batch_size": 4, "embd_shape": 16, "num_classes": 5, "num_samples": 20, "epochs": 2}
    settings("configs/arc_res50.yaml", "configs/small.yaml", **sizes)
    pictures("data/%d.png", 1, 112, 112, 3)
    picture = Path("data/0.png").read_bytes()
    records(
        "data/ms1m_bin.tfrecord",
        (
            {"image/source_id": [index % 5], "image/filename": b"0.png", "image/encoded": picture}
            for index in range(20)
        ),
    )


def film_dialogues() -> None:
    """Write the archive that would be downloaded, and keep its cache inside the repository."""
    substitute("transformer/dataset.py", {"extract=True": "extract=True, cache_dir='.'"})
    tables: dict[str, list[tuple[str, ...]]] = {
        "lines": [(f"L{i}", "u0", "m0", "ANN", text) for i, text in enumerate(sentences(160))],
        "conversations": [("u0", "u1", "m0", f"['L{i}', 'L{i + 1}']") for i in range(0, 160, 2)],
    }
    with zipfile.ZipFile(place("datasets/cornell_movie_dialogs.zip"), "w") as archive:
        for name, rows in tables.items():
            text = "".join(" +++$+++ ".join(row) + "\n" for row in rows)
            archive.writestr(f"cornell movie-dialogs corpus/movie_{name}.txt", text)
