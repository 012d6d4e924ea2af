"""The stand-ins of round 14, which stand_ins.py runs."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, WORDS, pictures, place, sentences, write
from more_stand_ins import records


def constants(path: str, **values: object) -> None:
    """Give other values to some of the settings in a Python file."""
    text = Path(path).read_text()
    for name, value in values.items():
        text = re.sub(rf"(?m)^( *(?:[\w.]+\.)?{name} *= *).*", rf"\g<1>{value!r}", text)
    Path(path).write_text(text)


def news_clicks() -> None:
    for part in ("train", "test"):
        titles = RANDOM.randint(0, 50, (320, 2, 10)).astype(str)
        rows = ([str(i % 5), *map(",".join, title), str(i % 2)] for i, title in enumerate(titles))
        write(f"../data/news/{part}.txt", map("\t".join, rows))
    for name in ("news/word_embeddings_50", "kg/entity_embeddings_TransE_50"):
        np.save(f"../data/{name}.npy", RANDOM.randn(50, 50) / 5)


def one_training_picture() -> None:
    """Keep the first of the repository's pictures, as a folder is listed in any order."""
    for path in sorted(Path("Train").glob("*.bmp"))[1:]:
        path.unlink()


def few_app_uses() -> None:
    """Take a small data set from the repository's validation set."""
    lines = Path("../data/frappe/frappe.validation.libfm").read_text().splitlines()
    for index, part in enumerate(("train", "validation", "test")):
        write(f"../data/frappe/frappe.{part}.libfm", lines[index::40])


def raindrops() -> None:
    """Write records, weights for the first layer of VGG16, and a small size in the settings."""
    sizes = {"IMG_HEIGHT": 40, "IMG_WIDTH": 40, "CROP_IMG_HEIGHT": 32, "CROP_IMG_WIDTH": 32}
    constants("config/global_config.py", EPOCHS=10, **sizes)
    for part in ("train", "val"):
        rows: list[dict[str, bytes | list[int]]] = [
            {
                "rain_image_raw": RANDOM.bytes(40 * 40 * 3),
                "clean_image_raw": RANDOM.bytes(40 * 40 * 3),
                "mask_image_raw": RANDOM.rand(40, 40).round().astype("f4").tobytes(),
            }
            for _ in range(16)
        ]
        records(f"data/rain/tfrecords/{part}.tfrecords", rows)
    weights = {"conv1_1": [(RANDOM.randn(3, 3, 3, 64) / 5).tolist(), [0.0] * 64]}
    # NumPy 1.16 cannot read the pickles of NumPy 2, which name a newer module.
    pickled = pickle.dumps(np.array(weights), 2).replace(b"numpy._core", b"numpy.core")
    Path("data/vgg16.npy").write_bytes(pickled)


def support_chats() -> None:
    texts = ["context", "utterance", *(f"distractor_{index}" for index in range(9))]
    for part in ("train", "validation"):
        rows: list[dict[str, bytes | list[int]]] = [
            {name: RANDOM.randint(1, 50, 160).tolist() for name in texts}
            | {f"{name}_len": [3 + index % 5] for name in texts}
            | {"label": [index % 2]}
            for index in range(64)
        ]
        records(f"data/{part}.tfrecords", rows)


def reading_questions() -> None:
    for name, width in (("word", 12), ("char", 8)):
        write(f"data/{name}_emb.json", [json.dumps(RANDOM.randn(30, width).tolist())])
    shapes = {"context": (12,), "ques": (6,), "context_char": (12, 4), "ques_char": (6, 4)}
    spans = [[2 * index, 2 * index + 1] for index in range(12)]
    answer = {"context": "b c d e f g h i j k l m", "spans": spans, "answers": ["c"], "uuid": "0"}
    for part in ("train", "dev"):
        rows: list[dict[str, bytes | list[int]]] = []
        for index in range(32):
            ids = {f"{name}_idxs": RANDOM.randint(1, 30, shapes[name], "i4") for name in shapes}
            start, end = np.eye(12, dtype="f4")[[index % 8, index % 8 + 2]]
            row = {name: array.tobytes() for name, array in ids.items()}
            rows.append({**row, "y1": start.tobytes(), "y2": end.tobytes(), "id": [index]})
        records(f"data/{part}.tfrecords", rows)
        write(f"data/{part}_eval.json", [json.dumps(dict.fromkeys(range(32), answer))])
    write("data/dev_meta.json", [json.dumps({"total": 32})])


def sound_samples() -> None:
    for part, length in (("train", 6000), ("test", 2000)):
        samples = RANDOM.randint(0, 256, (1, length)).astype("u1")
        np.save(place(f"data/{part}/processed_4410_ulaw.npy"), samples)


def film_reviews() -> None:
    """Write reviews and word vectors, and ask for short texts in the settings."""
    constants("textClassifierHATT.py", MAX_SENT_LENGTH=10, MAX_SENTS=3)
    rows = (f"{index}\t{index % 2}\t{'. '.join(sentences(3))}." for index in range(125))
    write("./labeledTrainData.tsv", ["id\tsentiment\treview", *rows])
    vectors = (" ".join([word, *RANDOM.randn(100).round(3).astype(str)]) for word in WORDS)
    write("./glove.6B.100d.txt", vectors)


def aligned_faces() -> None:
    pictures("data/img_align_celeba/%d.jpg", 20, 218, 178, 3)


def no_dashboard() -> None:
    """Turn off Weights & Biases, which would send the results to its server."""
    write("wandb/settings", ["[default]", "mode = disabled", "disabled = true"])
