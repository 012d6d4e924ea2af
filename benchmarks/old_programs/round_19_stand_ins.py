"""The stand-ins of round 19, which stand_ins.py runs."""

from pathlib import Path

import numpy as np
from later_stand_ins import digits_in_an_archive
from made_up_data import RANDOM, WORDS, pictures, place, write
from round_14_stand_ins import constants
from round_17_stand_ins import substitute


def ten_noisy_pictures() -> None:
    """Keep ten of the repository's pairs of pictures, as many as it evaluates."""
    for kind in ("noisy", "original"):
        for path in sorted(Path("data/train", kind).glob("*.png"))[10:]:
            path.unlink()


def one_scene_with_text() -> None:
    """Keep the first of the repository's pictures, as a folder is listed in any order."""
    for path in Path("training_samples").glob("img_2.*"):
        path.unlink()


def pen_strokes() -> None:
    offsets, lifts = RANDOM.randn(100, 20, 2), RANDOM.rand(100, 20, 1) < 0.1
    arrays = {
        "x": np.concatenate([offsets, lifts], axis=2).astype("f4"),
        "x_len": RANDOM.randint(12, 21, 100).astype("i2"),
        "c": RANDOM.randint(1, 73, (100, 6)).astype("i1"),
        "c_len": RANDOM.randint(3, 7, 100).astype("i1"),
    }
    for name, values in arrays.items():
        np.save(place(f"data/processed/{name}.npy"), values)
    sizes = {
        "batch_sizes=[32, 64, 64]": "batch_sizes=[4, 8, 8]",
        "validation_batch_size=32": "validation_batch_size=4",
        "lstm_size=400": "lstm_size=16",
    }
    substitute("rnn.py", sizes)


def animals_beside_a_package() -> None:
    """Write pictures and small settings, and put the code in the folder that the README names."""
    constants("model.py", IMG_HEIGHT=32, IMG_WIDTH=32, ngf=4, ndf=4)
    substitute("main.py", {"_crop = 286": "_crop = 36", "_to_save = 20": "_to_save = 2"})
    substitute("cyclegan_datasets.py", {"1334": "8", "'.jpg'": "'.png'"})
    for path in [*Path().glob("*.py"), Path("configs"), Path("test")]:
        path.rename(place(f"CycleGAN_TensorFlow/{path}"))
    folder = "CycleGAN_TensorFlow/input/horse2zebra"
    for side in "AB":
        pictures(f"{folder}/train{side}/%d.png", 8, 40, 40, 3)
    rows = (f"{folder}/trainA/{index}.png,{folder}/trainB/{index}.png" for index in range(8))
    write(f"{folder}/horse2zebra_train.csv", rows)


def pole_without_a_video() -> None:
    """Do without the video, which needs a screen."""
    substitute("playground/configs/manager.py", {"force=True": "force=True, video_callable=False"})


def digits_for_a_download() -> None:
    """Read an archive in the place of the one that would be downloaded."""
    digits_in_an_archive()
    parts = "[(np.load('mnist.npz')['x_' + part], None) for part in ('train', 'test')]"
    substitute("dcgan.py", {"mnist.load_data()": parts})


def short_self_play() -> None:
    constants("config.py", EPISODES=2, MCTS_SIMS=4, MEMORY_SIZE=32, BATCH_SIZE=16, EVAL_EPISODES=2)
    substitute("config.py", {"'filters':75": "'filters':8"})


def sharp_photographs() -> None:
    """Write pictures, and do without the weights that would be downloaded."""
    pictures("data/made/%d.png", 4, 48, 48, 3)
    substitute("model.py", {'weights="imagenet"': "weights=None"})


def ages_and_genders() -> None:
    """Write pictures with labels, and do without the weights that would be downloaded."""
    pictures("data/made_crop/%d.png", 40, 64, 64, 3)
    rows = (f"{index % 2},{RANDOM.randint(101)},{index}.png" for index in range(40))
    write("meta/made.csv", ["genders,ages,img_paths", *rows])
    substitute("src/factory.py", {"include_top=False,": "include_top=False, weights=None,"})


def handwritten_words() -> None:
    pictures("../data/made/img/a01/a01-000/a01-000-00-%02d.png", 40, 40, 120)
    rows = (f"a01-000-00-{i:02} ok 154 0 0 120 40 NN {RANDOM.choice(WORDS)}" for i in range(40))
    write("../data/made/gt/words.txt", rows)
