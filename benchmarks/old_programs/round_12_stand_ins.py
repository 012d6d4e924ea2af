"""The stand-ins of round 12, which stand_ins.py runs."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, pictures, place, write
from more_stand_ins import records


def crime_reports() -> None:
    """Pack the repository's samples as a training set, and write small settings."""
    with Path("data/small_samples.csv").open() as source, Path("data/few.csv").open("w") as target:
        csv.writer(target).writerows(list(csv.reader(source, delimiter="|"))[:1001])
    with zipfile.ZipFile("data/few.csv.zip", "w") as archive:
        archive.write("data/few.csv", "few.csv")
    settings = json.loads(Path("training_config.json").read_text())
    sizes = {"batch_size": 16, "hidden_unit": 16, "num_filters": 4, "evaluate_every": 20}
    write("data/small.json", [json.dumps(settings | sizes)])


def entities_and_small_bert() -> None:
    from stand_ins import small_bert

    tags = {"the": "O", "of": "O", "in": "B-LOC", "to": "B-PER", ".": "O"}
    for part, count in (("train", 64), ("dev", 8), ("test", 8)):
        rows = (RANDOM.choice(list(tags), 3 + index % 5) for index in range(count))
        write(f"data/{part}.txt", ("".join(f"{w} {tags[w]}\n" for w in row) for row in rows))
    small_bert()


def few_street_scenes() -> None:
    """Keep the first few of the repository's pictures, and their labels."""
    for part, count in (("train", 24), ("val", 4)):
        for folder in (part, f"{part}annot"):
            for path in sorted(Path("dataset", folder).glob("*.png"))[count:]:
                path.unlink()


def unpacked_headlines() -> None:
    with zipfile.ZipFile("sample_data.zip") as archive:
        for name in ("sumdata/train/train.article.txt", "sumdata/train/train.title.txt"):
            Path(place(name)).write_bytes(b"".join(archive.read(name).splitlines(True)[:200]))


def celebrities() -> None:
    pictures("dataset/celebA/%d.jpg", 8, 32, 32, 3)


def coffee_spectra() -> None:
    """Write time series, and set the root folder, which the program asks its users to change."""
    script = Path("main.py")
    script.write_bytes(script.read_bytes().replace(b"/b/home/uha/hfawaz-datas/dl-tsc-temp/", b"./"))
    for part, count in (("TRAIN", 640), ("TEST", 32)):
        rows = np.c_[np.arange(count) % 2, RANDOM.randn(count, 48)]
        np.savetxt(place(f"archives/TSC/Coffee/Coffee_{part}"), rows, "%.4f", ",")


def picture_records() -> None:
    """Write records, and choose a small batch and the first network in the settings."""
    settings = Path("configuration.py")  # the default network has no kernels for a CPU
    chosen = settings.read_text().replace("model_index = 36", "model_index = 0")
    settings.write_text(chosen.replace("BATCH_SIZE = 8", "BATCH_SIZE = 2"))
    pictures("dataset/%d.png", 1, 256, 256, 3)
    picture = Path("dataset/0.png").read_bytes()
    for part, count in (("train", 32), ("valid", 2), ("test", 2)):
        records(
            f"dataset/{part}.tfrecord",
            ({"image_raw": picture, "label": [index % 5]} for index in range(count)),
        )


def clicks_under_a_windows_path() -> None:
    shutil.copy("../Data/train.txt", "E:\\PycharmProjects\\推荐算法\\data\\train.txt")


def ratings_and_facts() -> None:
    ratings = RANDOM.randint(0, (20, 30, 2), (600, 3))
    np.savetxt("../data/movie/ratings_final.txt", ratings, "%d")
    np.savetxt("../data/movie/kg_final.txt", RANDOM.randint(0, (30, 3, 40), (600, 3)), "%d")
