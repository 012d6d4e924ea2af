"""The data that the examples share. Nothing is downloaded."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from sklearn.model_selection import train_test_split

Split: TypeAlias = tuple[np.ndarray, np.ndarray]


def digits() -> tuple[Split, Split]:
    """scikit-learn's 1,797 handwritten digits, as 64 values in [0, 1]: training and test splits."""
    images, labels = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(
        (images / 16).astype("float32"), labels, test_size=0.25, random_state=0, stratify=labels
    )
    return (x_train, y_train), (x_test, y_test)


def five_digits(first: int) -> tuple[Split, Split]:
    """The five digits from `first` on, with the labels 0 to 4."""
    train, test = (
        (x[kept], y[kept] - first) for x, y in digits() for kept in [(y >= first) & (y < first + 5)]
    )
    return train, test


def placed_digits(
    split: Split, count: int, random: np.random.Generator, side: int = 32
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy canvases with one stretched digit each: images, labels, and boxes around the ink.

    A box is centre x, centre y, width and height, in fractions of the canvas.
    """
    chosen = random.integers(len(split[0]), size=count)
    canvases = random.normal(0, 0.05, (count, side, side, 1)).astype("float32")
    boxes = np.zeros((count, 4), "float32")
    for canvas, box, digit in zip(canvases, boxes, split[0][chosen].reshape(-1, 8, 8), strict=True):
        ink = Image.fromarray(digit[:, digit.max(axis=0) > 0.25])
        height = int(random.integers(10, 19))
        width = round(height * ink.width / 8 * random.uniform(0.8, 1.2))
        left, top = random.integers([side - width + 1, side - height + 1])
        stretched = ink.resize((width, height), Image.Resampling.BILINEAR)
        canvas[top : top + height, left : left + width, 0] += np.asarray(stretched)
        box[:] = np.array([left + width / 2, top + height / 2, width, height]) / side
    return canvases, split[1][chosen], boxes


def simulate_exposures(folder: Path, random: np.random.Generator, side: int = 64) -> None:
    """Write simulated short and long exposures to `folder/{train,test}/{short,long}/*.npy`.

    The scenes are tiles of scikit-learn's two sample photographs (CC BY 2.0, from the Flickr pages
    of danielbuechele and vultilion), in linear light. Every fourth column of tiles is for testing.
    A short exposure has a sensor's shot noise and read noise.
    """
    electrons_at_white, read_noise = 6000, 1.0
    tiles = [
        ("test" if left // side % 4 == 1 else "train", photo[top : top + side, left : left + side])
        for photo in load_sample_images().images
        for top in range(0, photo.shape[0] - side + 1, side)
        for left in range(0, photo.shape[1] - side + 1, side)
    ]
    for scene, (split, tile) in enumerate(tiles, start=1):
        light = (tile / 255) ** 2.2
        images = {f"long/{scene:05}_00_10s.npy": light}
        for seconds in (0.1, 0.04, 0.033):
            electrons = random.poisson(light * electrons_at_white * seconds / 10)
            measured = np.maximum(random.normal(electrons, read_noise), 0) / electrons_at_white
            images[f"short/{scene:05}_00_{seconds}s.npy"] = measured
        for name, image in images.items():
            (folder / split / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(folder / split / name, image.astype("float32"))
