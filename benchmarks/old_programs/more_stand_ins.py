"""The stand-ins of rounds 7 to 10, which stand_ins.py runs."""

import json
import pickle
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, WORDS, pictures, place, sentences, write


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


def folder_for_checkpoints() -> None:
    place("saved/")


def fruit() -> None:
    from tensorflow import io

    for name in ("apple", "orange"):
        image = io.encode_png(RANDOM.randint(0, 256, (40, 40, 3)).astype("u1")).numpy()
        row = {"image/file_name": b"noise", "image/encoded_image": image}
        records(f"data/tfrecords/{name}.tfrecords", [row] * 8)


def film_ratings() -> None:
    rows = RANDOM.randint(1, (200, 100, 6, 1000), (6000, 4)).astype(str)
    write("/tmp/movielens/ml-1m/ratings.dat", map("::".join, rows))  # the program's fixed path


def token_stream() -> None:
    rows = RANDOM.randint(0, 27, (80, 9)).tolist()
    records("data/train.tfrecords", ({"inputs": row[:-1], "labels": row[1:]} for row in rows))
    files = {"filenames": ["train.tfrecords"], "bin_sizes": [], "num_batch": 20}
    write("data/record_info-train.bsz-4.tlen-8.json", [json.dumps(files)])
    write("data/corpus.json", [json.dumps({"vocab_size": 27, "cutoffs": [], "dataset": "text8"})])


def web_text() -> None:
    model = json.loads(Path("117M.json").read_text())
    model |= {"n_head": 2, "n_embd": 8, "n_ctx": 16, "n_layer": 2, "iterations": 1}
    model |= {"train_batch_size": 2, "train_steps": 10, "eval_steps": 1}
    model |= {"warmup_steps": 2, "max_steps": 9}
    model |= {"data_path": "data", "encoder_path": "data", "model_path": "trained"}
    Path("small.json").write_text(json.dumps(model))
    # Equal texts, as the files are read in any order.
    rows: list = [{"hash": b"0", "text": RANDOM.randint(0, 50000, 20).tolist()}] * 16
    for part in range(93):
        records(f"data/openwebtext-newspaper_{part}.tfrecords", rows)


def expressions() -> None:
    faces = RANDOM.randint(0, 256, (160, 48 * 48)).astype(str)
    rows = (f"{index % 7},{' '.join(face)}" for index, face in enumerate(faces))
    write("../datasets/fer2013/fer2013.csv", ["emotion,pixels", *rows])


def membranes() -> None:
    for part in ("images", "labels"):
        pictures(f"membrane/train/{part}/%d.png", 4, 256, 256)


def written_words() -> None:
    pictures("data/%d.jpg", 32, 32, 48, 3)
    write("data/words.txt", (f"{index}.jpg {WORDS[index % 9]}" for index in range(32)))
    settings("configs/mjsynth.yml", "configs/small.yml", batch_size_per_replica=4, epochs=1)
    path = Path("configs/small.yml")
    path.write_text(re.sub(r"/datasets/.*\.txt", "data/words.txt", path.read_text()))


def driving_frames() -> None:
    pictures("frames/drive/%d.jpg", 8, 128, 3 * 128, 3)
    for index in range(8):
        write(f"frames/drive/{index}_cam.txt", ["100.,0.,64.,0.,100.,64.,0.,0.,1."])
    write("frames/train.txt", (f"drive {index}" for index in range(8)))


def ratings_under_a_capital() -> None:
    shutil.copy("../data/ml100k/movielens_100k.dat", place("../Data/ml100k/movielens_100k.dat"))


def ultrasound() -> None:
    for name in ("train", "test"):
        np.save(f"imgs_{name}.npy", RANDOM.randint(0, 256, (5, 96, 96)).astype("u1"))
    np.save("imgs_mask_train.npy", 255 * (RANDOM.rand(5, 96, 96) < 0.3).astype("u1"))
    np.save("imgs_id_test.npy", np.arange(5))


def word_vectors() -> None:
    words = ["the", "of", "in", "to", "and", "a", "said", "on", ".", ","]
    rows = (" ".join([word, *RANDOM.randn(100).round(3).astype(str)]) for word in words)
    write("embeddings/glove.6B.100d.txt", rows)
    place("models/")


def tagged_words() -> None:
    tags = {word: "B-X" if word < "d" else "O" for word in WORDS}
    rows = (RANDOM.choice(WORDS, 3 + index % 5) for index in range(160))
    write("data/train.txt", ("".join(f"{w} {tags[w]}\n" for w in row) + "end" for row in rows))
    write("data/vocab.txt", ["<UKN>", *WORDS])
    write("data/tags.txt", ["<UKN>", "O", "B-X"])
    place("log/")


def folders_for_an_agent() -> None:
    place("tmp/ddpg/")
    place("plots/")


def point_clouds() -> None:
    import h5py

    folder = "data/modelnet40_ply_hdf5_2048"
    with h5py.File(place(f"{folder}/clouds.h5"), "w") as file:
        file["data"] = RANDOM.uniform(-1, 1, (40, 64, 3)).astype("f4")
        file["label"] = np.arange(40, dtype="u1")[:, None]
    for part in ("train", "test"):
        write(f"{folder}/{part}_files.txt", [f"{folder}/clouds.h5"])


def dark_and_bright() -> None:
    for part in ("low", "high"):
        pictures(f"data/our485/{part}/%d.png", 8, 40, 40, 3)


def bandwidths() -> None:
    write("cooked_traces/trace", (f"{time} {RANDOM.uniform(0.5, 4):.3f}" for time in range(300)))
    for level in range(6):
        sizes = RANDOM.randint(100000, 200000, 49) * (1 + 2 * level)
        write(f"./video_size_{level}", map(str, sizes))


def kangaroos() -> None:
    """Write pictures with a box each, small settings, and a weights file without layers."""
    import h5py

    pictures("data/%d.jpg", 10, 96, 96, 3)
    box = "<bndbox><xmin>20</xmin><ymin>16</ymin><xmax>70</xmax><ymax>80</ymax></bndbox>"
    for index in range(10):
        head = f"<filename>{index}.jpg</filename><width>96</width><height>96</height>"
        body = f"<object><name>kangaroo</name>{box}</object>"
        write(f"boxes/{index}.xml", [f"<annotation>{head}{body}</annotation>"])
    config = json.loads(Path("config.json").read_text())
    config["model"] |= {"min_input_size": 64, "max_input_size": 64}
    config["train"] |= {"train_image_folder": "data/", "train_annot_folder": "boxes/", "gpus": "0"}
    config["train"] |= {"train_times": 1, "batch_size": 2, "nb_epochs": 1, "warmup_epochs": 0}
    config["train"] |= {"debug": False}
    Path("small.json").write_text(json.dumps(config))
    with h5py.File("backend.h5", "w") as file:
        file.attrs["layer_names"] = np.array([], "S1")


def molecules() -> None:
    import h5py

    with h5py.File("data/small.h5", "w") as file:
        file["charset"] = np.array(list(" CNO()=1"), "S1")
        for part, count in (("train", 8), ("test", 2)):
            file[f"data_{part}"] = np.eye(8, dtype="f4")[RANDOM.randint(0, 8, (count, 120))]


def dialogues() -> None:
    pairs = zip(sentences(64), sentences(64), strict=True)
    write("train_data/seq.data", map("\t".join, pairs))
    path = Path("seq2seq.ini")
    path.write_text(
        re.sub(r"(vocab_size|_dim|layer_size|batch_size) *=.*", r"\1 = 16", path.read_text())
    )
    place("model_data/")


def small_and_large() -> None:
    pictures("data/low/%d.png", 8, 12, 12, 3)
    pictures("data/high/%d.png", 8, 48, 48, 3)


def question_pairs() -> None:
    write("data/vocab.txt", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])
    pairs = enumerate(zip(sentences(41, 5), sentences(41, 4), strict=True))
    write("data/train.txt", (f"{first}\t{second}\t{index % 2}" for index, (first, second) in pairs))
    model = json.loads(Path("albert_config/albert_config_tiny.json").read_text())
    model |= {"hidden_size": 16, "embedding_size": 8, "intermediate_size": 32, "vocab_size": 14}
    model |= {"num_attention_heads": 2, "num_hidden_layers": 2}
    write("data/small.json", [json.dumps(model)])
