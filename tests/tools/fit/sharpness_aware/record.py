"""Records Keras 2's class: `python -m MODULE`. It needs `tf_keras`."""

import json
from pathlib import Path

import numpy as np

from tests.support.models import X, Y, flat, network

RECORD = Path(__file__).with_name("sharpness_aware.json")
CASES = {
    "plain": {"batch_norm": False, "num_batch_splits": None},
    "batch norm": {"batch_norm": True, "num_batch_splits": None},
    "split": {"batch_norm": False, "num_batch_splits": 2},
}


def trained(library, wrap, optimizer, batch_norm, num_batch_splits):
    """The weights after six weighted steps."""
    middle = [library.layers.BatchNormalization(momentum=0.8)] if batch_norm else []
    model = network(*middle, library=library)
    wrapper = wrap(model, 0.3, num_batch_splits)
    wrapper.compile(optimizer, "mse")
    weights = np.linspace(0.5, 1.5, len(X), dtype="float32")
    wrapper.fit(X, Y, sample_weight=weights, batch_size=8, epochs=3, shuffle=False, verbose=0)
    return flat(model.weights)


if __name__ == "__main__":
    import tf_keras

    wrap = tf_keras.models.experimental.SharpnessAwareMinimization
    record = {
        name: trained(tf_keras, wrap, tf_keras.optimizers.SGD(0.05, 0.9), **case).round(7).tolist()
        for name, case in CASES.items()
    }
    RECORD.write_text(json.dumps(record | {"tf_keras": tf_keras.__version__}) + "\n", "utf-8")
