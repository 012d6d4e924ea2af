"""The stand-ins of round 18, which stand_ins.py runs."""

from pathlib import Path

import numpy as np
from made_up_data import RANDOM, pictures, place, write
from round_14_stand_ins import constants
from round_17_stand_ins import substitute


def likes_and_facts() -> None:
    likes = [RANDOM.permutation(120)[:8].astype(str) for _ in range(120)]
    for part, columns in (("train", slice(6)), ("test", slice(6, 8))):
        rows = (" ".join([str(user), *items[columns]]) for user, items in enumerate(likes))
        write(f"../Data/made/{part}.txt", rows)
    np.savetxt("../Data/made/kg_final.txt", RANDOM.randint(0, (200, 3, 200), (800, 3)), "%d")


def small_language_model() -> None:
    """Ask for a small model in the settings, to train on the text of the repository's tests."""
    script = "bin/train_elmo.py"
    constants(script, batch_size=4, n_gpus=1, n_train_tokens=400)
    sizes = {f"[{width}, {max(32, 8 << width)}]": f"[{width}, 8]" for width in range(1, 8)}
    sizes |= {
        "'dim': 4096": "'dim': 32",
        "'projection_dim': 512": "'projection_dim': 16",
        "'unroll_steps': 20": "'unroll_steps': 5",
        "'n_negative_samples_batch': 8192": "'n_negative_samples_batch': 8",
    }
    substitute(script, sizes)
    place("checkpoint/")


def coauthors() -> None:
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


def boxed_pictures(path: str) -> None:
    pictures("data/made/%d.png", 20, 96, 96, 3)
    boxes = (f"{8 + i},10,{50 + i},70,{i % 3} 40,{20 + i},90,{60 + i},3" for i in range(20))
    write(path, (f"data/made/{index}.png {row}" for index, row in enumerate(boxes)))


def boxes_for_a_tiny_model() -> None:
    """Write pictures and small settings, and do without the weights that would be downloaded."""
    boxed_pictures("./train.txt")
    anchors = "model_data/tiny_yolo_anchors.txt"
    constants("train.py", anchors_path=anchors, input_shape=(96, 96), batch_size=4)
    substitute("train.py", {"load_pretrained=True": "load_pretrained=False"})


def blurred_and_sharp() -> None:
    """Write pictures and small settings, and do without the weights that would be downloaded."""
    for side in "AB":
        pictures(f"images/train/{side}/%d.png", 8, 64, 64, 3)
    constants("deblurgan/model.py", image_shape=(64, 64, 3), ngf=8, ndf=8, n_blocks_gen=2)
    substitute("deblurgan/model.py", {"(256, 256,": "(64, 64,"})
    constants("deblurgan/utils.py", RESHAPE=(64, 64))
    constants("deblurgan/losses.py", image_shape=(64, 64, 3))
    substitute("deblurgan/losses.py", {"weights='imagenet'": "weights=None"})


def falling_blocks() -> None:
    """Start to train sooner, and with no screen."""
    constants("run.py", episodes=100, batch_size=32, replay_start_size=64, render_every=None)


def boxes_from_scratch() -> None:
    """Write pictures and small settings, and train from scratch, as the README describes."""
    boxed_pictures("data/dataset/val2017.txt")
    constants("core/config.py", INPUT_SIZE=96, FISRT_STAGE_EPOCHS=0, SECOND_STAGE_EPOCHS=4)
    substitute("train.py", {"'./scripts/yolov4.weights'": "None"})


def two_kinds_of_faces() -> None:
    for kind in ("female", "male"):
        pictures(f"dataset/made/train/{kind}/%d.png", 8, 64, 64, 3)


def annotated_objects() -> None:
    """Write pictures with boxes, and do without the weights that would be downloaded."""
    substitute("network.py", {"weights='imagenet'": "weights=None"})
    pictures("data/VOC2007/JPEGImages/%d.jpg", 8, 96, 96, 3)
    corners = {"xmin": 10, "ymin": 20, "xmax": 60, "ymax": 80}
    box = "".join(f"<{name}>{value}</{name}>" for name, value in corners.items())
    text = f"<annotation><object><name>cat</name><bndbox>{box}</bndbox></object></annotation>"
    for picture in Path("data/VOC2007/JPEGImages").iterdir():
        write(f"data/VOC2007/Annotations/{picture.stem}.xml", [text])
