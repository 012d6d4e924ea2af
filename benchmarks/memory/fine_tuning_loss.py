"""The held-out loss of distilgpt2 after fine-tuning with small state, beside float32's.

KERAS_BACKEND=jax python -m benchmarks.memory.fine_tuning_loss

It needs what `fit_memory.py` does, and `tokenizers<1`. The text is the State of the Union
addresses. A seed chooses the batches, which are the same for each type of state.
"""

import argparse

import keras
import keras_hub
import numpy as np

import tf_optzoo
from benchmarks.common.corpora import addresses
from benchmarks.memory.fit_memory import PRESET, compile_for_fit, megabytes, pretrained

SEEDS = (1, 2, 3)
BATCH, LENGTH, HELD_OUT = 2, 64, 32


def passages(text: np.ndarray, count: int, seed: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    tokenizer = keras_hub.models.GPT2Tokenizer.from_preset(PRESET)
    starts = np.random.default_rng(seed).integers(0, len(text) - 10 * LENGTH, count)
    texts = (text[i : i + 10 * LENGTH].tobytes().decode(errors="ignore") for i in starts)
    tokens = np.array([np.array(tokenizer(own))[1 : LENGTH + 2] for own in texts], "int32")
    inputs = {"token_ids": tokens[:, :-1], "padding_mask": np.ones((count, LENGTH), "int32")}
    return inputs, tokens[:, 1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dtypes", nargs="*", default=["float32", "int4"])
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    given, text, model = parser.parse_args(), addresses(), pretrained("float32")
    start, held_out = model.get_weights(), passages(text.test, HELD_OUT, 0)
    training = [passages(text.training, BATCH * given.steps, seed) for seed in SEEDS]
    warm_up = given.steps // 10
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, given.steps - warm_up, warmup_target=given.learning_rate, warmup_steps=warm_up
    )

    def held_out_loss() -> float:
        return model.evaluate(*held_out, batch_size=BATCH, verbose=0, return_dict=True)["loss"]

    print("| state | bytes a weight | loss before | after, by seed |\n|---|---|---|---|")
    for dtype in given.dtypes:
        optimizer = tf_optzoo.AdamW(rate, global_clipnorm=1.0, state_dtype=dtype)
        compile_for_fit(model, optimizer)
        model.set_weights(start)
        losses = [held_out_loss()]
        for data in training:
            model.set_weights(start)
            optimizer.reset()
            model.fit(*data, batch_size=BATCH, shuffle=False, verbose=0)
            losses.append(held_out_loss())
        size = 2**20 * megabytes(optimizer.variables) / model.count_params()
        after = ", ".join(f"{loss:.4f}" for loss in losses[1:])
        print(f"| {dtype} | {size:.2f} | {losses[0]:.4f} | {after} |", flush=True)


if __name__ == "__main__":
    main()
