"""`python -m MODULE STORE RANK` is one of two processes that split a kernel."""

import datetime
import sys

import keras
import numpy as np
import pytest
import torch

import tf_optzoo as zoo
from tests.engine.backends.torch.overflow import assert_skipped
from tests.support import assert_close, values
from tests.support.table import TABLE

SETUPS = [
    ("AdamW", {"global_clipnorm": 0.1, "gradient_accumulation_steps": 2, "use_ema": True}),
    ("AdamW", {"clipnorm": 0.1, "skip_nonfinite": True}),
    ("AdamW", {"state_dtype": "int8"}),
    *((name, {}) for name in ("LAMB", "Adafactor", "Prodigy", "Muon", "SOAP", "Lookahead")),
]


def trained(name, options, rho=None):
    model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(64)])
    x, y, kernel = np.random.default_rng(0).standard_normal((3, 64, 64)).astype("float32")
    model.set_weights([0.1 * kernel, np.zeros(64, "float32")])
    model = zoo.SharpnessAwareMinimization(model, rho) if rho else model
    model.compile(TABLE[name](**options), "mse")
    for _ in range(4):
        model.train_on_batch(x, y)
    return model


if __name__ == "__main__":
    expected = [values(trained(*setup).weights) for setup in SETUPS]
    sharpness_aware = values(trained("SGD", {}, rho=0.5).weights)
    patience, spread = datetime.timedelta(seconds=300), keras.distribution
    torch.distributed.init_process_group(
        "gloo", f"file://{sys.argv[1]}", patience, 2, int(sys.argv[2])
    )
    assert_skipped([100 if int(sys.argv[2]) else 0.1], [0, 0])
    layouts = spread.LayoutMap(spread.DeviceMesh((1, 2), ("batch", "model"), spread.list_devices()))
    layouts[".*kernel"] = (None, "model")
    spread.set_distribution(spread.ModelParallel(layout_map=layouts))
    assert_skipped([0.1], [0, 100])  # The second process has the kernel's second column.
    for setup, weights in zip(SETUPS, expected, strict=True):
        model = trained(*setup)
        assert_close(np.quantile(abs(values(model.weights) - weights), 0.99), 0, 1e-4)
        whole = [v.value for v in model.optimizer.variables if tuple(v.shape) == (64, 64)]
        if setup[0] not in ("Adafactor", "SOAP"):  # Their statistics are not of the weight's axes.
            assert {x.to_local().numel() for x in whole} == {64 * 32}, setup
    assert_close(values(trained("SGD", {}, rho=0.5).weights), sharpness_aware)
    with pytest.raises(ValueError, match="does not combine with `ModelParallel`"):
        trained("AdamW", {"shard_state": True})
    torch.distributed.destroy_process_group()
