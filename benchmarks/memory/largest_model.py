"""The largest transformer that trains, saves and resumes under a cap on the process' memory.

KERAS_BACKEND=jax python -m benchmarks.memory.largest_model --cap 4096

It needs Linux. The model has six blocks and a vocabulary of 16,000, and its width is searched in
steps of 64. One process trains and saves, and a second loads and trains on. Either is killed as
soon as its resident memory is seen to have passed the cap.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import keras
import numpy as np

from benchmarks.common import resident
from benchmarks.common.networks import causal_blocks
from benchmarks.memory.fit_memory import CONTENDERS, LENGTH, compile_for_fit

BLOCKS, VOCABULARY, HEAD_WIDTH = 6, 16_000, 64


def weights_at(width: int) -> int:
    """Of the matrices and tables, which are all but a thousandth."""
    return 12 * BLOCKS * width**2 + 2 * VOCABULARY * width


def train(name: str, width: int, path: Path) -> None:
    tokens = keras.Input((LENGTH,), dtype="int32")
    x = keras.layers.Embedding(VOCABULARY, width)(tokens)
    x = causal_blocks(x, BLOCKS, width // HEAD_WIDTH, 4)
    model = keras.Model(tokens, keras.layers.Dense(VOCABULARY)(x))
    compile_for_fit(model, CONTENDERS[name](model))
    if resumes := path.exists():
        model.load_weights(path)
    text = np.random.default_rng(0).integers(0, VOCABULARY, (2, LENGTH + 1), "int32")
    history = model.fit(text[:, :-1], text[:, 1:], batch_size=1, verbose=0).history
    if not np.isfinite(history["loss"]).all() or model.optimizer.iterations != 2 + 2 * resumes:
        raise SystemExit("The run has failed, or has not resumed.")
    if not resumes:
        model.save_weights(path)
    print(resident.peak())


def peak_under(cap: float, name: str, width: int) -> float | None:
    """The higher of the two processes' peaks, or `None` if one passes the cap."""
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            __spec__.name,
            name,
            "--width",
            str(width),
            "--folder",
            folder,
        ]
        for _ in ("start", "resume"):
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                while process.poll() is None:
                    if resident.peak(process.pid) > cap:
                        process.kill()
                        return None
                    time.sleep(0.02)
                output, _ = process.communicate()
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            peaks.append(float(output.splitlines()[-1]))
    return max(peaks) if max(peaks) <= cap else None


def widest(cap: float, name: str, width: int) -> int:
    """Walk from `width` to one that fits while the next does not."""
    fits: dict[int, bool] = {}
    while width and not (fits.get(width) and width + HEAD_WIDTH in fits):
        if width not in fits:
            peak = peak_under(cap, name, width)
            fits[width], shown = peak is not None, f"{peak:,.0f}" if peak else "over the cap"
            print(f"| {name} | {width} | {weights_at(width) / 1e6:.0f} | {shown} |", flush=True)
        else:
            width += HEAD_WIDTH if fits[width] else -HEAD_WIDTH
    return width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=["Keras' AdamW", "AdamW, int4"])
    parser.add_argument("--cap", type=float, default=4096, help="in MB")
    parser.add_argument("--width", type=int, default=1280, help="where the search starts")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.width % HEAD_WIDTH:
        parser.error(f"--width must be a multiple of {HEAD_WIDTH}.")
    if given.folder:
        return train(given.names[0], given.width, given.folder / "run.weights.h5")
    print("| optimizer | width | million weights | peak MB |\n|---|---|---|---|")
    sizes = {name: weights_at(widest(given.cap, name, given.width)) for name in given.names}
    for name, size in sizes.items():
        print(f"{name}: {size / 1e6:.0f} million weights")


if __name__ == "__main__":
    main()
