"""A model that is mostly an embedding, and optimizers whose state is hard to divide."""

import keras
import numpy as np

import tf_optzoo as zoo
from tests.support import evaluated, values

TOKENS, WIDTH, BATCH = 1001, 16, 8
SETUPS = {
    "Lookahead": lambda model, **options: zoo.Lookahead(
        zoo.AdamW(0.01, epsilon=1e-4, gradient_accumulation_steps=2, **options), sync_period=2
    ),
    "MovingAverage": lambda model, **options: zoo.MovingAverage(
        zoo.LAMB(0.01, epsilon=1e-4, weight_decay=0.1, global_clipnorm=0.1, **options), 0.8
    ),
    "SWA": lambda model, **options: zoo.SWA(zoo.Muon(0.01, epsilon=1e-4, **options), 1, 2),
    "recipe": lambda model, **options: zoo.recipe(
        model, 20, epsilon=1e-4, gradient_accumulation_steps=2, **options
    ),
}


def network():
    hidden = [keras.layers.Dense(WIDTH, "tanh") for _ in range(2)]
    table = keras.layers.Embedding(TOKENS, WIDTH)
    model = keras.Sequential(
        [keras.Input((4,), dtype="int32"), table, *hidden, keras.layers.Dense(4)]
    )
    stream = np.random.default_rng(0)
    model.set_weights([0.3 * stream.standard_normal(w.shape) for w in model.weights])
    return model


def compiled(name, **options):
    model = network()
    model.compile(SETUPS[name](model, **options), "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def batch(step, part=slice(None)):
    stream = np.random.default_rng(step)
    x, y = stream.integers(0, TOKENS, (BATCH, 4)), stream.standard_normal((BATCH, 4, 4))
    return x.astype("int32")[part], y.astype("float32")[part]


def train(model, steps, part=slice(None)):
    """Train on this `part` of each batch. Return the weights, and then those to evaluate."""
    x, y = map(np.concatenate, zip(*(batch(step, part) for step in steps), strict=True))
    model.fit(x, y, batch_size=len(x) // len(steps), shuffle=False, verbose=0)
    return np.concatenate([values(model.weights), evaluated(model.optimizer, model.weights)])
