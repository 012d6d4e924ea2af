"""Measures the first training step, compilation included, of a model shaped as MiniLM-L6.

python -m benchmarks.speed.first_step AdamW
python -m benchmarks.speed.first_step SOAP --jit-compile
"""

import argparse
import time

import keras
import numpy as np
from keras import layers

import tf_optzoo


def minilm() -> keras.Model:
    tokens = keras.Input((32,), dtype="int32")
    x = layers.Embedding(30_522, 384)(tokens)
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, "gelu")(x)))
    return keras.Model(tokens, layers.Dense(2, "softmax")(layers.GlobalAveragePooling1D()(x)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("optimizer", choices=["AdamW", "Muon", "NorMuon", "SOAP"])
    parser.add_argument("--jit-compile", action="store_true", help="the whole step under XLA")
    arguments = parser.parse_args()
    model, stream = minilm(), np.random.default_rng(0)
    jit_compile = arguments.jit_compile or keras.backend.backend() == "jax"
    optimizer = getattr(tf_optzoo, arguments.optimizer)(
        1e-5, jit_compile=arguments.jit_compile or "auto"
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", jit_compile=jit_compile)
    clock, processor = time.perf_counter(), time.process_time()
    model.train_on_batch(stream.integers(0, 30_522, (8, 32)), stream.integers(0, 2, 8))
    model.weights[-1].numpy()
    print(
        f"{arguments.optimizer} on {keras.backend.backend()}, jit_compile={jit_compile}: "
        f"{time.perf_counter() - clock:.1f} s, {time.process_time() - processor:.1f} CPU seconds"
    )
