"""Records the modern optimizers' cases from independent implementations, in float64.

pip install torch optax pytorch_optimizer schedulefree prodigyopt
python -m tests.golden.record
"""

import functools
import json
from importlib.metadata import version
from pathlib import Path

import jax
import numpy as np
import optax
import prodigyopt
import pytorch_optimizer
import schedulefree
import torch

from tests.golden.problem import Problem, flatten

STEPS, RECORDED = 40, (1, 2, 10, 40)


def with_torch(make):
    def run(problem):
        weights = [
            torch.tensor(w, dtype=torch.float64, requires_grad=True) for w in problem.initial
        ]
        optimizer = make(weights)

        def current():
            return [w.detach().numpy().copy() for w in weights]

        getattr(optimizer, "train", lambda: None)()
        for _ in range(STEPS):
            for weight, gradient in zip(weights, problem.gradients(current()), strict=True):
                weight.grad = torch.tensor(gradient)
            optimizer.step()
            yield current()
        if hasattr(optimizer, "eval"):
            optimizer.eval()
            yield current()

    return run


def with_optax(optimizer):
    def run(problem):
        weights = [jax.numpy.asarray(w, "float64") for w in problem.initial]
        state = optimizer.init(weights)
        for _ in range(STEPS):
            updates, state = optimizer.update(problem.gradients(weights), state, weights)
            weights = optax.apply_updates(weights, updates)
            yield weights

    return run


def torch_muon(weights, **options):
    """PyTorch's Muon for the kernels, with its iteration kept out of bfloat16, and AdamW."""
    torch.Tensor.bfloat16 = torch.Tensor.clone
    kernels = [w for w in weights if w.ndim == 2]
    # PyTorch's kernels are outputs by inputs.
    views = [w.detach().T.requires_grad_() for w in kernels]
    muon = torch.optim.Muon(views, **options)
    shared = {name: options[name] for name in ("lr", "weight_decay")}
    adam = torch.optim.AdamW([w for w in weights if w.ndim == 1], eps=0.0, **shared)

    def step_kernels(*_):
        for view, kernel in zip(views, kernels, strict=True):
            view.grad = kernel.grad.T
        muon.step()

    adam.register_step_pre_hook(step_kernels)
    return adam


def peer(make, **options):
    return with_torch(functools.partial(make, **options))


BETAS = {"beta_1": 0.8, "beta_2": 0.9, "epsilon": 0.01}
PEER_BETAS = {"betas": (0.8, 0.9), "eps": 0.01}
DECAY = {"weight_decay": 0.1}
# Optimizer, case, the peer's package, our arguments, and the peer's run.
CASES = [
    ("SOAP", "defaults", "pytorch_optimizer", {}, peer(pytorch_optimizer.SOAP, weight_decay=0.0)),
    (
        "SOAP",
        "frequent-one-sided",
        "pytorch_optimizer",
        {
            "learning_rate": 0.03,
            "precondition_frequency": 3,
            "max_precondition_dim": 3,
            "shampoo_beta": 0.7,
        }
        | BETAS
        | DECAY,
        peer(
            pytorch_optimizer.SOAP,
            lr=0.03,
            precondition_frequency=3,
            max_precondition_dim=3,
            shampoo_beta=0.7,
            **PEER_BETAS,
            **DECAY,
        ),
    ),
    (
        "Muon",
        "adamw-scaling",
        "torch",
        {"learning_rate": 0.03, "epsilon": 0.0} | DECAY,
        peer(torch_muon, lr=0.03, adjust_lr_fn="match_rms_adamw", **DECAY),
    ),
    (
        "Muon",
        "original-scaling",
        "torch",
        {
            "learning_rate": 0.02,
            "momentum": 0.8,
            "nesterov": False,
            "scaling": "original",
            "epsilon": 0.0,
        },
        peer(torch_muon, lr=0.02, momentum=0.8, nesterov=False, weight_decay=0.0),
    ),
    ("ScheduleFreeAdamW", "defaults", "schedulefree", {}, peer(schedulefree.AdamWScheduleFree)),
    (
        "ScheduleFreeAdamW",
        "warm-up-decay",
        "schedulefree",
        {"learning_rate": 0.05, "warmup_steps": 6} | BETAS | DECAY,
        peer(schedulefree.AdamWScheduleFree, lr=0.05, warmup_steps=6, **PEER_BETAS, **DECAY),
    ),
    (
        "AdEMAMix",
        "optax",
        "optax",
        {"learning_rate": 0.02, "beta_3": 0.99} | BETAS | DECAY,
        with_optax(optax.contrib.ademamix(0.02, 0.8, 0.9, 0.99, 5.0, 0.01, **DECAY)),
    ),
    (
        "AdEMAMix",
        "warm-up",
        "pytorch_optimizer",
        {"learning_rate": 0.02, "beta_3": 0.99, "warmup_steps": 25} | BETAS,
        peer(
            pytorch_optimizer.AdEMAMix, lr=0.02, betas=(0.8, 0.9, 0.99), eps=0.01, t_alpha_beta3=25
        ),
    ),
    # From the default of 1e-6, the first steps are a few units of float32's last place.
    (
        "Prodigy",
        "larger-start",
        "prodigyopt",
        {"initial_d": 3e-3},
        peer(prodigyopt.Prodigy, d0=3e-3),
    ),
    (
        "Prodigy",
        "corrected-safeguarded",
        "prodigyopt",
        {
            "learning_rate": 0.5,
            "initial_d": 0.01,
            "d_coefficient": 2.0,
            "bias_correction": True,
            "safeguard_warmup": True,
        }
        | BETAS
        | DECAY,
        peer(
            prodigyopt.Prodigy,
            lr=0.5,
            d0=0.01,
            d_coef=2.0,
            use_bias_correction=True,
            safeguard_warmup=True,
            **PEER_BETAS,
            **DECAY,
        ),
    ),
    (
        "Adan",
        "decay",
        "pytorch_optimizer",
        {"learning_rate": 0.03, "beta_3": 0.95, "weight_decay": 0.5} | BETAS,
        peer(pytorch_optimizer.Adan, lr=0.03, betas=(0.8, 0.9, 0.95), eps=0.01, weight_decay=0.5),
    ),
    (
        "LARS",
        "decay",
        "optax",
        {"learning_rate": 0.5, "trust_coefficient": 0.02} | DECAY,
        with_optax(optax.lars(0.5, trust_coefficient=0.02, **DECAY)),
    ),
    (
        "LARS",
        "nesterov",
        "optax",
        {"learning_rate": 0.1, "momentum": 0.7, "trust_coefficient": 0.2, "nesterov": True},
        with_optax(optax.lars(0.1, trust_coefficient=0.2, momentum=0.7, nesterov=True)),
    ),
]


def record(seed, optimizer, name, package, config, run):
    path = [np.round(flatten(weights), 9).tolist() for weights in run(Problem(seed))]
    case = {
        "name": name,
        "source": f"{package} {version(package)}",
        "optimizer": optimizer,
        "config": config,
        "seed": seed,
        "steps": STEPS,
        "tolerance": 1e-5,
        "expected": {str(t): path[t - 1] for t in RECORDED},
    }
    return case | ({"averaged": path[STEPS]} if len(path) > STEPS else {})


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    files = {}
    for seed, row in enumerate(CASES):
        files.setdefault(row[0], []).append(json.dumps(record(seed, *row)))
    for optimizer, cases in files.items():
        (Path(__file__).parent / f"{optimizer}.json").write_text(
            "[\n" + ",\n".join(cases) + "\n]\n"
        )
