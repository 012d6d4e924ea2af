"""Repositories that generate or restore pictures."""

from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, pictures, place, write
from .files import constants, idx_files, substitute


def coloring_greyscale_images() -> None:
    """Write pictures, and ask for a short run in the settings."""
    constants("colorize_base.py", epochs=1, batch_size=1, cpus=1)
    for part in ("Train", "Test"):
        pictures(f"{part}/%d.png", 6, 128, 128, 3)


def cyclegan_1() -> None:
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


def deblur_gan() -> None:
    """Write pictures and small settings, and do without the weights that would be downloaded."""
    for side in "AB":
        pictures(f"images/train/{side}/%d.png", 8, 64, 64, 3)
    constants("deblurgan/model.py", image_shape=(64, 64, 3), ngf=8, ndf=8, n_blocks_gen=2)
    substitute("deblurgan/model.py", {"(256, 256,": "(64, 64,"})
    constants("deblurgan/utils.py", RESHAPE=(64, 64))
    constants("deblurgan/losses.py", image_shape=(64, 64, 3))
    substitute("deblurgan/losses.py", {"weights='imagenet'": "weights=None"})


def dncnn_tensorflow() -> None:
    """Keep ten of the repository's pairs of pictures, as many as it evaluates."""
    for kind in ("noisy", "original"):
        for path in sorted(Path("data/train", kind).glob("*.png"))[10:]:
            path.unlink()


def face_aging_caae() -> None:
    """Write pictures, and ask for a small model in the settings."""
    sizes = {
        "size_image=128": "size_image=32",
        "num_encoder_channels=64": "num_encoder_channels=8",
        "num_gen_channels=1024": "num_gen_channels=32",
    }
    substitute("FaceAging.py", sizes)
    pictures("data/UTKFace/25_1_0_%d.jpg", 600, 32, 32, 3)


def fast_srgan() -> None:
    """Write pictures, and do without the weights that would be downloaded."""
    pictures("data/made/%d.png", 4, 48, 48, 3)
    substitute("model.py", {'weights="imagenet"': "weights=None"})


def keras_dcgan() -> None:
    """Read an archive in the place of the one that would be downloaded."""
    images = RANDOM.randint(0, 256, (640, 28, 28)).astype("u1")
    labels = (np.arange(len(images)) % 10).astype("u1")
    np.savez("mnist.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    parts = "[(np.load('mnist.npz')['x_' + part], None) for part in ('train', 'test')]"
    substitute("dcgan.py", {"mnist.load_data()": parts})


def munit_tensorflow() -> None:
    for part in ("trainA", "trainB", "testA", "testB"):
        pictures(f"dataset/summer2winter/{part}/%d.jpg", 4, 32, 32, 3)


def ssgan_tensorflow() -> None:
    import h5py

    write("datasets/mnist/id.txt", map(str, range(100)))
    with h5py.File("datasets/mnist/data.hdf5", "w") as file:
        for index in range(100):
            file[f"{index}/image"] = RANDOM.randint(0, 256, (28, 28, 1)).astype("u1")
            file[f"{index}/label"] = np.arange(10) == index % 10


def stargan_v2_tensorflow() -> None:
    for kind in ("female", "male"):
        pictures(f"dataset/made/train/{kind}/%d.png", 8, 64, 64, 3)


def srn_deblur() -> None:
    pictures("training_set/sharp%d.png", 8, 64, 64, 3)
    pictures("training_set/blur%d.png", 8, 64, 64, 3)
    write("training_set/list.txt", [f"sharp{i}.png blur{i}.png" for i in range(8)])
    constants("models/model.py", crop_size=32)


def fusiongan() -> None:
    """Keep six of its own pairs of pictures."""
    for part in ("Train_ir", "Train_vi"):
        for path in sorted(Path(part).iterdir())[6:]:
            path.unlink()


def domain_transfer_network() -> None:
    import scipy.io

    for part in ("extra", "test"):
        images = RANDOM.randint(0, 256, (32, 32, 3, 64)).astype("u1")
        labels = RANDOM.randint(1, 11, (64, 1)).astype("u1")
        scipy.io.savemat(place(f"svhn/{part}_32x32.mat"), {"X": images, "y": labels})
    substitute("main.py", {"batch_size=100, pretrain_iter=20000": "batch_size=8, pretrain_iter=20"})


def mnist_dcgan() -> None:
    idx_files("MNIST_data", 5020, 100)  # 5,000 go to validation
    constants("tensorflow_MNIST_DCGAN.py", batch_size=4, train_epoch=1)
