"""Repositories that classify, detect or segment."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, WORDS, pictures, place, write
from .files import constants, idx_files, old_pickle, records, settings, substitute


def _resnet_layers() -> Iterator[tuple[str, tuple[int, ...]]]:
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


def _boxed_pictures(path: str) -> None:
    pictures("data/made/%d.png", 20, 96, 96, 3)
    boxes = (f"{8 + i},10,{50 + i},70,{i % 3} 40,{20 + i},90,{60 + i},3" for i in range(20))
    write(path, (f"data/made/{index}.png {row}" for index, row in enumerate(boxes)))


def age_gender_estimation() -> None:
    """Write pictures with labels, and do without the weights that would be downloaded."""
    pictures("data/made_crop/%d.png", 40, 64, 64, 3)
    rows = (f"{index % 2},{RANDOM.randint(101)},{index}.png" for index in range(40))
    write("meta/made.csv", ["genders,ages,img_paths", *rows])
    substitute("src/factory.py", {"include_top=False,": "include_top=False, weights=None,"})


def arcface_tf2() -> None:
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


def capsnet_tensorflow() -> None:
    idx_files("data/mnist", 60000, 10000)


def classification_tf2() -> None:
    """Write pictures and their list, and ask for a short run in the settings."""
    constants("train.py", batch_size=4, Freeze_Epoch=1, Epoch=2)
    for index in range(2):
        pictures(f"datasets/train/{index}/%d.jpg", 20, 64, 64, 3)
    write("./cls_train.txt", (f"{i % 2};datasets/train/{i % 2}/{i // 2}.jpg" for i in range(40)))


def dgcnn() -> None:
    import h5py

    folder = "data/modelnet40_ply_hdf5_2048"
    with h5py.File(place(f"{folder}/clouds.h5"), "w") as file:
        file["data"] = RANDOM.uniform(-1, 1, (40, 64, 3)).astype("f4")
        file["label"] = np.arange(40, dtype="u1")[:, None]
    for part in ("train", "test"):
        write(f"{folder}/{part}_files.txt", [f"{folder}/clouds.h5"])


def east() -> None:
    """Keep the first of the repository's pictures, as a folder is listed in any order."""
    for path in Path("training_samples").glob("img_2.*"):
        path.unlink()


def keras_yolo3() -> None:
    """Write pictures and small settings, and do without the weights that would be downloaded."""
    _boxed_pictures("./train.txt")
    anchors = "model_data/tiny_yolo_anchors.txt"
    constants("train.py", anchors_path=anchors, input_shape=(96, 96), batch_size=4)
    substitute("train.py", {"load_pretrained=True": "load_pretrained=False"})


def mobilenet() -> None:
    pictures("data/%d.png", 1, 64, 64, 3)
    picture = Path("data/0.png").read_bytes()
    records(
        "data/flowers_train_0.tfrecord",
        (
            {"image/encoded": picture, "image/format": b"png", "image/class/label": [index % 5]}
            for index in range(40)
        ),
    )


def mobilenetv2() -> None:
    for part, count in (("train", 8), ("validation", 2)):
        for kind in range(3):
            pictures(f"data/{part}/{kind}/%d.png", count, 64, 64, 3)


def retina_unet() -> None:
    """Write pictures and their masks, and ask for a short run in the settings."""
    import h5py

    constants("configuration.txt", N_subimgs=40, N_epochs=2, batch_size=4)
    images = RANDOM.randint(0, 256, (2, 3, 584, 565)).astype(float)
    for name, values in (("imgs", images), ("groundTruth", 255.0 * (images[:, 1:2] > 200))):
        path = place(f"DRIVE_datasets_training_testing/DRIVE_dataset_{name}_train.hdf5")
        with h5py.File(path, "w") as file:
            file["image"] = values


def simplehtr() -> None:
    pictures("../data/made/img/a01/a01-000/a01-000-00-%02d.png", 40, 40, 120)
    rows = (f"a01-000-00-{i:02} ok 154 0 0 120 40 NN {RANDOM.choice(WORDS)}" for i in range(40))
    write("../data/made/gt/words.txt", rows)


def ssd_tf2() -> None:
    """Write pictures with boxes, and do without the weights that would be downloaded."""
    substitute("network.py", {"weights='imagenet'": "weights=None"})
    pictures("data/VOC2007/JPEGImages/%d.jpg", 8, 96, 96, 3)
    corners = {"xmin": 10, "ymin": 20, "xmax": 60, "ymax": 80}
    box = "".join(f"<{name}>{value}</{name}>" for name, value in corners.items())
    text = f"<annotation><object><name>cat</name><bndbox>{box}</bndbox></object></annotation>"
    for picture in Path("data/VOC2007/JPEGImages").iterdir():
        write(f"data/VOC2007/Annotations/{picture.stem}.xml", [text])


def tensorflow_deeplab_v3_plus() -> None:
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
    for layer, shape in _resnet_layers():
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


def tensorflow_psenet() -> None:
    pictures("data/signs/%d.png", 8, 256, 256, 3)
    for index in range(8):
        write(f"data/signs/{index}.txt", ["60,80,200,80,200,160,60,160,word"])


def tensorflow_yolov4_tflite() -> None:
    """Write pictures and small settings, and train from scratch, as the README describes."""
    _boxed_pictures("data/dataset/val2017.txt")
    constants("core/config.py", INPUT_SIZE=96, FISRT_STAGE_EPOCHS=0, SECOND_STAGE_EPOCHS=4)
    substitute("train.py", {"'./scripts/yolov4.weights'": "None"})


def unet_keras() -> None:
    """Write pictures and their labels, and ask for a short run from scratch in the settings."""
    from PIL import Image

    constants("train.py", model_path="", input_shape=[32, 32], Freeze_Epoch=1, UnFreeze_Epoch=2)
    root = "VOCdevkit/VOC2007"
    pictures(f"{root}/JPEGImages/%d.jpg", 10, 32, 32, 3)
    for index in range(10):
        labels = RANDOM.randint(0, 21, (32, 32)).astype("u1")
        Image.fromarray(labels).save(place(f"{root}/SegmentationClass/{index}.png"))
    for part, indices in (("train", range(8)), ("val", range(8, 10))):
        write(f"{root}/ImageSets/Segmentation/{part}.txt", map(str, indices))


def unet_tf2() -> None:
    unet_keras()


def autopilot() -> None:
    for index in range(20):
        pictures(f"driving_dataset/{index}_%d.jpg", 1, 160, 200, 3)
    write("driving_dataset/data.txt", [f"{i}_0.jpg {RANDOM.randn() * 20:.2f}" for i in range(20)])
    constants("train.py", epochs=2, batch_size=4)


def monodepth() -> None:
    pictures("data/left%d.png", 12, 128, 128, 3)
    pictures("data/right%d.png", 12, 128, 128, 3)
    write("data/files.txt", [f"left{i}.png right{i}.png" for i in range(12)])


def cnn_captcha() -> None:
    for part in ("train", "test"):
        for index in range(100):
            pictures(f"sample/{part}/{index * 97:04}_%d.png", 1, 60, 100, 3)
    place("model/")
    path = Path("conf/sample_config.json")
    short = {"cycle_stop": 12, "cycle_save": 10, "train_batch_size": 8, "test_batch_size": 8}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | short))


def ladder() -> None:
    idx_files("MNIST_data", 1000, 200)
    constants("ladder.py", num_examples=1000, num_epochs=3, decay_after=1)


def prototypical_networks() -> None:
    for part in ("train", "val"):
        names = [f"{part}/character{index}" for index in range(6)]
        for name in names:
            pictures(f"data/omniglot/data/{name}/%d.png", 20, 28, 28)
        write(f"data/omniglot/splits/vinyals/{part}.txt", [f"{name}/rot000" for name in names])
    short = {"way = 60": "way = 5", "episodes = 100\n": "episodes = 4\n", "cuda = 1": "cuda = 0"}
    substitute("scripts/config_omniglot.conf", short | {"epochs = 200": "epochs = 2"})


def resnet_in_tensorflow() -> None:
    write("cifar10_data/cifar-10-python.tar.gz", [])
    for name in ("data_batch_1", "test_batch"):
        data = RANDOM.randint(0, 256, (200, 3072)).astype("u1")
        batch = {"data": data, "labels": RANDOM.randint(0, 10, 200).tolist()}
        old_pickle(f"cifar10_data/cifar-10-batches-py/{name}", batch)
    constants("cifar10_input.py", NUM_TRAIN_BATCH=1, EPOCH_SIZE=200)
    substitute("cifar10_train.py", {"10000 - vali": "200 - vali"})


def supervised_reptile() -> None:
    for index in range(12):
        pictures(f"data/omniglot/made/character{index:02}/%d.png", 20, 28, 28)
    substitute("supervised_reptile/omniglot.py", {"num_train=1200": "num_train=6"})
