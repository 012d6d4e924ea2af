"""Restore short exposures with a small network and LAMB, on simulated pairs of exposures."""

import math
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import matplotlib.pyplot as plt
import numpy as np
from command_line import options
from data import Split, simulate_exposures
from scipy.ndimage import gaussian_filter

import tf_optzoo


def scene_and_exposure(path: Path) -> tuple[str, float]:
    """Read a name such as `00001_00_0.1s.ARW`, as in See-in-the-Dark (arXiv 1805.01934)."""
    match = re.fullmatch(r"([^_]+)_(?:.*_)?(\d*\.?\d+)s", path.stem)
    if not match or not float(match[2]):
        raise ValueError(f"{path} is not named like 00001_00_0.1s.ARW, with an exposure above 0.")
    return match[1], float(match[2])


class ExposurePairs(keras.utils.PyDataset):
    """Batches of short exposures, amplified and capped at 1, with their scenes' long exposures.

    Args:
        folder: Holds the folders `short` and `long`.
        read: Returns a file's image, with white at 1.
        transform: Takes and returns a pair, after the amplification and before the cap.
        shuffle: A generator with which to reorder the pairs for each epoch.
    """

    def __init__(
        self,
        folder: Path,
        read: Callable[[Path], np.ndarray],
        batch_size: int = 8,
        transform: Callable[[np.ndarray, np.ndarray], Split] | None = None,
        shuffle: np.random.Generator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.read, self.transform = read, transform
        self.batch_size, self.shuffle = batch_size, shuffle
        longs: dict[str, Path] = {}
        for path in sorted(folder.glob("long/[!.]*")):
            if (other := longs.setdefault(scene_and_exposure(path)[0], path)) != path:
                raise ValueError(f"{other} and {path} are long exposures of one scene. Keep one.")
        self.pairs = []
        for path in sorted(folder.glob("short/[!.]*")):
            if (scene := scene_and_exposure(path)[0]) not in longs:
                raise ValueError(f"{path} has no long exposure in {folder / 'long'}.")
            self.pairs.append((path, longs[scene]))
        if not self.pairs:
            raise ValueError(f"There are no images in {folder / 'short'}.")
        self.on_epoch_end()

    def __len__(self) -> int:
        return math.ceil(len(self.pairs) / self.batch_size)

    def __getitem__(self, index: int) -> Split:
        start = range(len(self))[index] * self.batch_size
        pairs = [self._load(*paths) for paths in self.pairs[start : start + self.batch_size]]
        shorts, longs = zip(*pairs, strict=True)
        return np.stack(shorts, dtype="float32"), np.stack(longs, dtype="float32")

    def on_epoch_end(self) -> None:
        if self.shuffle is not None:
            self.pairs = [self.pairs[i] for i in self.shuffle.permutation(len(self.pairs))]

    def _load(self, short: Path, long: Path) -> Split:
        ratio = scene_and_exposure(long)[1] / scene_and_exposure(short)[1]
        pair = self.read(short) * min(ratio, 300.0), self.read(long)
        amplified, target = self.transform(*pair) if self.transform else pair
        return np.minimum(amplified, 1), target


def network() -> keras.Model:
    x = image = keras.Input((None, None, 3))
    # With no biases, the output scales with the brightness, which varies widely by tile.
    for _ in range(3):
        x = keras.layers.Conv2D(24, 3, padding="same", activation="leaky_relu", use_bias=False)(x)
    return keras.Model(image, keras.layers.Conv2D(3, 3, padding="same", use_bias=False)(x))


def psnr(images: np.ndarray, truths: np.ndarray) -> float:
    return float(np.mean(-10 * np.log10(np.mean((images - truths) ** 2, axis=(1, 2, 3)))))


def main() -> None:
    arguments = options(__doc__)
    keras.utils.set_random_seed(arguments.seed)
    random, epochs = np.random.default_rng(arguments.seed), 6 if arguments.quick else 30

    def crop(short: np.ndarray, long: np.ndarray) -> Split:
        top, left = random.integers(len(short) - 24 + 1, size=2)
        window = np.s_[top : top + 24, left : left + 24]
        return short[window], long[window]

    with tempfile.TemporaryDirectory() as folder:
        simulate_exposures(Path(folder), random)
        pairs = ExposurePairs(Path(folder, "train"), np.load, transform=crop, shuffle=random)
        model = network()
        rate = keras.optimizers.schedules.CosineDecay(3e-2, epochs * len(pairs))
        model.compile(tf_optzoo.LAMB(rate), "mae")
        model.fit(pairs, epochs=epochs, verbose=0)
        inputs, truths = ExposurePairs(Path(folder, "test"), np.load, batch_size=1000)[0]

    blurs = [gaussian_filter(inputs, width, axes=(1, 2)) for width in (0.5, 1, 1.5, 2, 3, 4)]
    results = {
        "amplified input": inputs,
        "best Gaussian blur": max(blurs, key=lambda images: psnr(images, truths)),
        "network": model.predict(inputs, verbose=0).clip(0, 1),
    }
    for name, images in results.items():
        print(f"PSNR on simulated pairs, {name}: {psnr(images, truths):.1f} dB")

    figure, rows = plt.subplots(4, figsize=(9, 7.5), layout="constrained")
    figure.suptitle("Simulated exposures of held-out tiles")
    for axes, (name, images) in zip(
        rows, (results | {"long exposure": truths}).items(), strict=True
    ):
        axes.imshow(np.hstack(list(images[19::15])) ** (1 / 2.2))
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(arguments.output / "low_light.png")


if __name__ == "__main__":
    main()
