"""Full float32 products on PyTorch, whose precision is a global setting that each op reads."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def exact_products() -> Iterator[None]:
    """Turn off TensorFloat-32, bfloat16 products and autocast, and then put them back."""
    with contextlib.ExitStack() as stack:
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        # PyTorch has an older switch for all devices, and a newer one for each. They must agree.
        for library in (torch.backends.cuda, torch.backends.mkldnn):
            switch: Any = getattr(library, "matmul", None)
            if (before := getattr(switch, "fp32_precision", None)) is not None:
                stack.callback(_put_back, switch, before)
                switch.fp32_precision = "ieee"
        if (older := torch.get_float32_matmul_precision()) != "highest":
            stack.callback(torch.set_float32_matmul_precision, older)
            torch.set_float32_matmul_precision("highest")
        yield


def _put_back(switch: Any, precision: str) -> None:
    switch.fp32_precision = "none"  # It then follows PyTorch's general setting again.
    if switch.fp32_precision != precision:
        switch.fp32_precision = precision
