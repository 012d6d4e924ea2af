"""The stand-ins of round 13, which stand_ins.py runs."""

import json
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, pictures, place, write
from more_stand_ins import records


def vocabularies() -> None:
    """List the words and tags of the repository's own sentences."""
    sizes = {}
    for name, source, padding in (("words", "sentences", "<pad>"), ("tags", "labels", "O")):
        texts = (path.read_text() for path in Path("data/small").glob(f"*/{source}.txt"))
        tokens = sorted({padding, *" ".join(texts).split()})
        write(f"data/small/{name}.txt", tokens)
        sizes[name] = len(tokens)
    for part in ("train", "dev", "test"):
        sizes[part] = len(Path(f"data/small/{part}/labels.txt").read_text().splitlines())
    settings = {f"{part}_size": sizes[part] for part in ("train", "dev", "test")}
    settings |= {"vocab_size": sizes["words"] + 1, "number_of_tags": sizes["tags"]}
    unknown = {"pad_word": "<pad>", "pad_tag": "O", "num_oov_buckets": 1}
    write("data/small/dataset_params.json", [json.dumps(settings | unknown)])


def permuted_text() -> None:
    shared = {"seg_id": [0] * 12 + [1] * 3 + [2], "label": [1], "is_masked": [0, 0, 1, 0] * 4}
    texts = RANDOM.randint(10, 100, (64, 17)).tolist()
    rows = ({"input": text[:-1], "target": text[1:], **shared} for text in texts)
    records("data/train.tfrecords", (dict(row) for row in rows))
    name = "record_info-train-0-0.bsz-4.seqlen-16.reuse-8.uni.alpha-6.beta-1.fnp-4.json"
    write(f"data/{name}", [json.dumps({"num_batch": 16, "filenames": ["train.tfrecords"]})])


def boxes_and_darknet() -> None:
    """Write two pictures with a box each, small settings, and a checkpoint of random weights."""
    import tensorflow.compat.v1 as tf

    settings = Path("args.py")
    text = settings.read_text()
    for old, new in (
        ("batch_size = 6", "batch_size = 1"),
        ("img_size = [416, 416]", "img_size = [96, 96]"),
        ("total_epoches = 100", "total_epoches = 5"),
        ("multi_scale_train = True", "multi_scale_train = False"),
    ):
        text = text.replace(old, new)
    settings.write_text(text)

    pictures("data/my_data/%d.png", 2, 96, 96, 3)
    for part in ("train", "val"):
        lines = (f"{i} data/my_data/{i}.png 96 96 {i} 16 24 72 80" for i in range(2))
        write(f"data/my_data/{part}.txt", lines)

    # Each convolution as its size, inputs and outputs.
    body = [(3, 3, 32)]
    for width, blocks in ((32, 1), (64, 2), (128, 8), (256, 8), (512, 4)):
        body += [(3, width, 2 * width), *[(1, 2 * width, width), (3, width, 2 * width)] * blocks]
    head = []
    for inputs, width in ((1024, 512), (768, 256), (384, 128)):
        head += [(1, inputs, width), *[(3, width, 2 * width), (1, 2 * width, width)] * 2]
        head += [(3, width, 2 * width), (1, 2 * width, 255), (1, width, width // 2)]

    values = {}
    for scope, layers in (("darknet53_body", body), ("yolov3_head", head[:-1])):
        for index, (size, inputs, outputs) in enumerate(layers):
            name = f"yolov3/{scope}/Conv" + (f"_{index}" if index else "")
            kernel = RANDOM.randn(size, size, inputs, outputs) / (size * inputs**0.5)
            values[f"{name}/weights"] = kernel.astype("f4")
            for kind, value in (
                ("gamma", 1),
                ("beta", 0),
                ("moving_mean", 0),
                ("moving_variance", 1),
            ):
                values[f"{name}/BatchNorm/{kind}"] = np.full(outputs, value, "f4")
    tf.raw_ops.SaveV2(
        prefix="data/darknet_weights/yolov3.ckpt",
        tensor_names=list(values),
        shape_and_slices=[""] * len(values),
        tensors=list(values.values()),
    )


def facades() -> None:
    for part in ("train", "val"):
        pictures(f"datasets/facades/{part}/%d.jpg", 4, 64, 128, 3)


def alphabets() -> None:
    """Write characters in the folders of Omniglot, and weights for the first layer of VGG16."""
    import h5py

    for index in range(4):
        folder = f"datasets/images_background/alphabet{index // 2}/character{index % 2}"
        pictures(f"{folder}/%d.png", 80, 32, 32, 3)
    with h5py.File("model_data/vgg16_weights_tf_dim_ordering_tf_kernels_notop.h5", "w") as file:
        file.attrs["layer_names"] = np.array([b"block1_conv1"])
        layer = file.create_group("block1_conv1")
        layer.attrs["weight_names"] = np.array([b"kernel", b"bias"])
        layer["kernel"] = (RANDOM.randn(3, 3, 3, 64) / 5).astype("f4")
        layer["bias"] = np.zeros(64, "f4")


def brain_waves() -> None:
    for part in ("train", "test"):
        np.save(place(f"data/eeg/X_{part}.npy"), RANDOM.randn(32, 13, 117))
        np.save(f"data/eeg/y_{part}.npy", np.arange(32)[:, None] % 2)
    place("weights/")


def boxes_in_a_list() -> None:
    """Write pictures with a box each, and ask for a small batch and no previews in the settings."""
    settings = Path("configuration.py")
    text = settings.read_text().replace("BATCH_SIZE = 8", "BATCH_SIZE = 1")
    settings.write_text(text.replace("during_training = True", "during_training = False"))
    pictures("dataset/VOCdevkit/VOC2012/JPEGImages/%d.jpg", 8, 416, 416, 3)
    write("data_process/data.txt", (f"{i}.jpg 40 60 200 300 {i + 1}" for i in range(8)))
