"""Float32 products as an accelerator makes them, on a CPU, on any backend."""

import contextlib

import keras
import numpy as np
import pytest

# The bits of a mantissa that each device keeps of a product's operands.
BITS = {"gpu": 10, "tpu": 7}


def rounded(x, bits):
    """To the nearest, by the bits alone, so that no compiler can undo it."""
    ops, dropped = keras.ops, 23 - bits
    word = ops.view(x, "int32") + (1 << (dropped - 1))
    return ops.view(
        ops.bitwise_and(word, ops.convert_to_tensor(np.int32(-1 << dropped))), "float32"
    )


@contextlib.contextmanager
def _on_tensorflow(device):
    from tensorflow.python.ops import gen_math_ops

    def rounding(multiply):
        def product(a, b, *arguments, **options):
            a, b = (rounded(x, BITS[device]) if x.dtype == "float32" else x for x in (a, b))
            return multiply(a, b, *arguments, **options)

        return product

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keras.distribution, "list_devices", lambda: [f"{device}:0"])
        for name in ("mat_mul", "batch_mat_mul_v2", "batch_mat_mul_v3"):
            patch.setattr(gen_math_ops, name, rounding(getattr(gen_math_ops, name)))
        yield


@contextlib.contextmanager
def _on_jax(device):
    import jax
    from jax._src.lax import lax

    bind = lax.dot_general_p.bind

    def product(a, b, **options):
        if "HIGHEST" not in str(options["precision"]):
            a, b = (rounded(x, BITS[device]) if x.dtype == "float32" else x for x in (a, b))
        return bind(a, b, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(lax.dot_general_p), "bind", product)
        jax.clear_caches()
        try:
            yield
        finally:
            jax.clear_caches()


@contextlib.contextmanager
def _on_pytorch(device):
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    class Rounding(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            is_product = op in (torch.ops.aten.mm.default, torch.ops.aten.bmm.default)
            if is_product and torch.backends.cuda.matmul.fp32_precision == "tf32":
                args = [rounded(x, BITS[device]) if x.dtype == torch.float32 else x for x in args]
            return op(*args, **(kwargs or {}))

    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        with Rounding():
            yield
    finally:
        torch.backends.cuda.matmul.fp32_precision = "none"


def as_on(device):
    """A context with the backend's least exact setting, on a `"gpu"` or a `"tpu"`."""
    emulations = {"tensorflow": _on_tensorflow, "jax": _on_jax, "torch": _on_pytorch}
    return emulations[keras.backend.backend()](device)
