"""Writes `recorded.json`: other packages' runs on the problem of `test_variants.py`.

It needs optax, torch, timm, heavyball and pytorch_optimizer, and `TORCHDYNAMO_DISABLE=1`.
"""

import importlib.util
import json
import sys
import types
from importlib.metadata import version
from pathlib import Path

import heavyball
import numpy as np
import optax
import pytorch_optimizer
import torch

POLAR_EXPRESS = [
    (8.156555, -22.483293, 15.878770),
    (4.042930, -2.808917, 0.500018),
    (3.891668, -2.772484, 0.506065),
    (3.285754, -2.368129, 0.464490),
    (2.346541, -1.709783, 0.423236),
]


def problem(shape):
    start, *gradients = np.random.default_rng(0).standard_normal((13, *shape)).astype("float32")
    return start, gradients


def with_optax(shape, axes, **options):
    weight, gradients = problem(shape)
    numbers = optax.contrib.MuonDimensionNumbers(*axes)
    # Without momentum, optax's bias correction of it does not enter.
    muon = optax.contrib.muon(0.02, beta=0.0, muon_weight_dimension_numbers=numbers, **options)
    state = muon.init(weight)
    for gradient in gradients:
        change, state = muon.update(gradient, state, weight)
        weight = weight + change
    return "optax", np.asarray(weight)


def with_torch(package, make):
    start, gradients = problem((6, 6))
    weight = torch.tensor(start.T.copy(), requires_grad=True)  # Outputs by inputs.
    optimizer = make(weight)
    for gradient in gradients:
        weight.grad = torch.tensor(gradient.T.copy())
        optimizer.step()
    return package, weight.detach().numpy().T


def timm_adamw():
    """Without timm's top level, which imports torchvision."""
    package = sys.modules["timm_optim"] = types.ModuleType("timm_optim")
    package.__path__ = [str(Path(importlib.util.find_spec("timm").origin).parent / "optim")]
    return importlib.import_module("timm_optim.adamw").AdamWLegacy


heavyball.utils.compile_mode = None
adam = {"lr": 0.02, "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0.5}
# Our margin of 1.02 on the norm, folded into the first iteration.
margined = [tuple(np.divide(POLAR_EXPRESS[0], [1.02, 1.02**3, 1.02**5])), *POLAR_EXPRESS[1:]]
runs = {
    "query": with_optax((4, 2, 3), (0, (1, 2))),
    "output": with_optax((2, 3, 4), ((0, 1), 2)),
    "experts": with_optax((2, 3, 4), (1, 2)),
    "polar_express": with_optax((4, 6), (0, 1), ns_coeffs=tuple(margined)),
    "cautious_updates": with_torch("timm", lambda w: timm_adamw()([w], caution=True, **adam)),
    "cautious_decay": with_torch(
        "heavyball", lambda w: heavyball.AdamW([w], cautious_weight_decay=True, **adam)
    ),
    "normuon": with_torch(
        "pytorch_optimizer",
        lambda w: pytorch_optimizer.NorMuon(
            [{"params": [w], "use_muon": True}],
            lr=0.02,
            weight_decay=0.0,
            update_scale="preserve_norm",
        ),
    ),
}
cases = {
    name: {"source": f"{package} {version(package)}", "weight": weight.tolist()}
    for name, (package, weight) in runs.items()
}
Path(__file__).with_name("recorded.json").write_text(json.dumps(cases) + "\n")
