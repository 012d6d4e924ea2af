"""Matrix products that keep float32's bits on an accelerator under TensorFlow.

There, one global switch decides whether a product's operands are rounded, and an op cannot ask for
more. So each operand is split into pieces that the rounding leaves as they are. On JAX and PyTorch,
`needs_exact_products` asks for the precision.
"""

import keras
from keras import ops

from ..parts import Tensor

# The significant bits that a device may round to, and the pieces of that length that are needed.
_SPLITS = {"gpu": (11, 2), "tpu": (8, 3)}


def accelerator() -> str | None:
    """`"gpu"` or `"tpu"`, if the backend has one."""
    if keras.backend.backend() == "torch":  # Older releases of Keras list no devices there.
        return None if ops.zeros(()).is_cpu else "gpu"
    kinds = {device.partition(":")[0] for device in keras.distribution.list_devices()}
    return next((kind for kind in ("tpu", "gpu") if kind in kinds), None)


def tensorflow_accelerator() -> str | None:
    return accelerator() if keras.backend.backend() == "tensorflow" else None


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, from three rounded products on a GPU, and six on a TPU."""
    kind = tensorflow_accelerator()
    if kind is None or keras.backend.standardize_dtype(left.dtype) != "float32":
        return left @ right
    bits, count = _SPLITS[kind]
    lefts, rights = _pieces(left, bits, count), _pieces(right, bits, count)
    terms = [lefts[i] @ rights[order - i] for order in range(count) for i in range(order + 1)]
    smallest, *others = reversed(terms)
    return sum(others, smallest)


def _pieces(x: Tensor, bits: int, count: int) -> list[Tensor]:
    if count == 1:
        return [x]
    # XLA would remove a pair of casts, and without XLA int32 stays in the host's memory.
    mask = ops.convert_to_tensor(2**32 - 2 ** (24 - bits), "uint32")
    leading = ops.view(ops.bitwise_and(ops.view(x, "uint32"), mask), "float32")
    return [leading, *_pieces(x - leading, bits, count - 1)]
