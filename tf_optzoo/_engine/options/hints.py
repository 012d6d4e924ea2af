"""What to write in the place of an argument that Keras 2, PyTorch or optax would take."""

import difflib
from collections.abc import Collection

# Our names for each, as alternatives. The first that the optimizer has in full is the hint.
_RENAMED = {
    "betas": ["beta_1 beta_2 beta_3", "beta_1 beta_2"],
    "b1": ["beta_1"],
    "b2": ["beta_2"],
    "b3": ["beta_3"],
    "beta1": ["beta_1"],
    "beta2": ["beta_2"],
    "beta3": ["beta_3"],
    "adam_b1": ["beta_1"],
    "adam_b2": ["beta_2"],
    "beta": ["momentum", "beta_1 beta_2"],
    "momentum": ["beta_1"],
    "eps": ["epsilon", "epsilon_1 epsilon_2"],
    "alpha": ["rho"],
    "decay": ["rho"],
    "d": ["clip_threshold"],
    "clipping_threshold": ["clip_threshold"],
    "beta2_decay": ["beta_2_decay"],
    "d0": ["initial_d"],
    "estim_lr0": ["initial_d"],
    "d_coef": ["d_coefficient"],
    "estim_lr_coef": ["d_coefficient"],
    "threshold": ["sma_threshold"],
    "ns_steps": ["newton_schulz_steps"],
    "ns_coefficients": ["coefficients"],
    "ns_coeffs": ["coefficients"],
    "adjust_lr_fn": ["scaling"],
    "mu_dtype": ["state_dtype"],
    "accumulator_dtype": ["state_dtype"],
    "dtype_momentum": ["state_dtype"],
    "weight_decay_rate": ["weight_decay"],
    "max_grad_norm": ["global_clipnorm"],
}
_RATE_DECAY = "Use `keras.optimizers.schedules.InverseTimeDecay` as the `learning_rate`."
_MASK = "Use `exclude_from_weight_decay`, or a `Group` with `weight_decay=0.0`."
_COMPILED = "Leave it out: the fast path is chosen for you, and `jit_compile` overrides that."
_ADVICE = {
    "lr": "Use `learning_rate`.",
    "decay": _RATE_DECAY,
    "lr_decay": _RATE_DECAY,
    "params": "Leave it out: `compile` or `apply` gives the variables. For settings, use `groups`.",
    "mask": _MASK,
    "weight_decay_mask": _MASK,
    "trust_ratio_mask": "Use a `Group` with `layer_adaptation=False`.",
    "foreach": _COMPILED,
    "fused": _COMPILED,
    "capturable": _COMPILED,
    "differentiable": "Leave it out: an update cannot be differentiated.",
    "maximize": "Negate the loss instead.",
    "dampening": "Use `DampedSGD`, which is PyTorch's `SGD`.",
    "decoupled_weight_decay": "`weight_decay` is always decoupled. A `Group`'s `l2` is not.",
}
_INSIDE_ROOT = ("eps_root", "eps_in_sqrt")


def hint(name: str, arguments: Collection[str]) -> str:
    """A sentence about `name`, which is not among `arguments`; or nothing."""
    for names in map(str.split, _RENAMED.get(name, ())):
        if all(own in arguments for own in names):
            use = f"Use {' and '.join(f'`{own}`' for own in names)}"
            if name == "decay":
                return f"{use} for optax's `decay`. For Keras 2's: {_RATE_DECAY}"
            return f"{use}."
    if name in _ADVICE:
        return _ADVICE[name]
    if name in _INSIDE_ROOT:
        return "Use `epsilon` with `epsilon_mode`." if "epsilon_mode" in arguments else ""
    if name == "nesterov" and "beta_1" in arguments:
        return "`Nadam` is Adam with Nesterov momentum, and has no switch for it."
    # A name that means something elsewhere is no misspelling of another.
    near = [] if name in _RENAMED else difflib.get_close_matches(name, arguments, n=1)
    return "".join(f"Use `{match}`." for match in near)
