"""The stand-ins of round 11 and later, which stand_ins.py runs."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
from made_up_data import RANDOM, WORDS, pictures, place, sentences, write
from more_stand_ins import records


def masked_text() -> None:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    write("data/vocab.txt", words)
    texts = ([2, *row, 3] for row in RANDOM.randint(5, len(words), (64, 14)).tolist())
    rows = ({"input_ids": text, "input_mask": [1] * 16, "segment_ids": [0] * 16} for text in texts)
    records("data/pretrain_tfrecords/pretrain_data.tfrecord", (dict(row) for row in rows))
    small = {
        "model_hparam_overrides": {"hidden_size": 32, "num_hidden_layers": 2},
        "vocab_size": len(words),
        "embedding_size": 8,
        "max_seq_length": 16,
        "train_batch_size": 4,
        "num_train_steps": 10,
        "num_warmup_steps": 2,
    }
    write("data/small.json", [json.dumps(small)])


def news_stories() -> None:
    from tensorflow import train

    write("data/vocab", (f"{word} 1" for word in WORDS))
    with Path("data/train.bin").open("wb") as file:
        for article, abstract in zip(sentences(64, 8), sentences(64, 3), strict=True):
            example = train.Example()
            for name, text in (("article", article), ("abstract", f"<s> {abstract} </s>")):
                example.features.feature[name].bytes_list.value.append(text.encode())
            packed = example.SerializeToString()
            file.write(struct.pack("q", len(packed)) + packed)


def captchas() -> None:
    for part, count in (("train", 16), ("val", 2)):
        pictures(f"imgs/{part}/%d_(1+2)-7.png", count, 60, 180)


def selfies() -> None:
    for part in ("trainA", "trainB"):
        pictures(f"dataset/selfie2anime/{part}/%d.jpg", 4, 64, 64, 3)


def digits_in_an_archive() -> None:
    images = RANDOM.randint(0, 256, (640, 28, 28)).astype("u1")
    labels = (np.arange(len(images)) % 10).astype("u1")
    np.savez("mnist.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)


def melody() -> None:
    """Put one short MIDI file in the place of the repository's songs."""
    pitches = [*RANDOM.randint(60, 68, 103).tolist(), 67]  # the last class must be a target
    notes = b"".join(bytes([0, 0x90, pitch, 64, 96, 0x80, pitch, 0]) for pitch in pitches)
    track = notes + b"\0\xff\x2f\0"
    header = struct.pack(">4si3h4si", b"MThd", 6, 0, 1, 96, b"MTrk", len(track))
    shutil.rmtree("midi_songs")
    Path(place("midi_songs/melody.mid")).write_bytes(header + track)


def postal_digits() -> None:
    for part, count in (("train", 100), ("test", 28)):
        pixels = RANDOM.uniform(0, 2, (count, 256)).round(3).astype(str)
        rows = (f"{index % 4} {' '.join(row)}" for index, row in enumerate(pixels))
        write(f"data/usps/usps_{part}.jf", ["4 256", *rows, "-1"])
