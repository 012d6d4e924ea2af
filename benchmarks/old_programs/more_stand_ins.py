"""The stand-ins of round 7 and later, which stand_ins.py runs."""

import pickle
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, pictures, place


def settings(source: str, target: str, **values: object) -> None:
    """Copy a YAML file with other values for some of its keys."""
    text = Path(source).read_text()
    for key, value in values.items():
        text = re.sub(rf"(?m)^( *{key}:).*", rf"\1 {value}", text)
    Path(target).write_text(text)


def records(path: str, rows: Iterable[dict[str, bytes | list[int]]]) -> None:
    from tensorflow import io, train

    with io.TFRecordWriter(place(path)) as file:
        for row in rows:
            example = train.Example()
            for name, value in row.items():
                if isinstance(value, bytes):
                    example.features.feature[name].bytes_list.value.append(value)
                else:
                    example.features.feature[name].int64_list.value.extend(value)
            file.write(example.SerializeToString())


def browsing_histories() -> None:
    seen = [RANDOM.randint(0, 120, 4 + user % 5).tolist() for user in range(200)]
    train = [(user, row[1:], row[0], user % 2) for user, row in enumerate(seen)]
    test = [(user, row[2:], row[:2]) for user, row in enumerate(seen)]
    parts = (train, test, [item % 6 for item in range(120)], (200, 120, 6))
    Path("dataset.pkl").write_bytes(b"".join(pickle.dumps(part, 2) for part in parts))


def pedestrians() -> None:
    for person in range(20):
        pictures(f"data/bounding_box_train/{person}_c1s1_%d_0.jpg", 4, 128, 64, 3)


def telemetry() -> None:
    settings("config.yaml", "config.yaml", train=True, predict=True, layers=[16, 16], l_s=20)
    for part, count in (("train", 600), ("test", 3000)):
        values = np.sin(np.arange(count) / 9)[:, None] + RANDOM.randn(count, 3) / 10
        np.save(place(f"data/{part}/A-1.npy"), values)


def folder_for_models() -> None:
    place("models/")


def two_resolutions() -> None:
    from tensorflow import io

    sizes = {"batch_size": 2, "input_size": 8, "gt_size": 32, "nf": 8, "nb": 1, "niter": 20}
    settings("configs/psnr.yaml", "configs/small.yaml", **sizes)
    high = RANDOM.randint(0, 256, (48, 48, 3)).astype("u1")
    row = {
        "image/img_name": b"noise",
        "image/hr_encoded": io.encode_png(high).numpy(),
        "image/lr_encoded": io.encode_png(high[::4, ::4]).numpy(),
    }
    records("data/DIV2K800_sub_bin.tfrecord", [row] * 16)
