"""The parameter sets that the benchmarks update."""

from collections.abc import Callable
from typing import TypeAlias

Shapes: TypeAlias = list[tuple[int, ...]]


def resnet_50() -> Shapes:
    """161 tensors, 25.6 M weights."""
    kernels, channels = [(7, 7, 3, 64)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        kernels.append((1, 1, channels, 4 * width))
        for _ in range(blocks):
            kernels += [(1, 1, channels, width), (3, 3, width, width), (1, 1, width, 4 * width)]
            channels = 4 * width
    with_norms = [shape for kernel in kernels for shape in (kernel, kernel[-1:], kernel[-1:])]
    return [*with_norms, (2048, 1000), (1000,)]


def transformer(blocks: int = 6, width: int = 512) -> Shapes:
    """With 16,000 tokens. By default, 99 tensors and 27.1 M weights."""
    norm = [(width,), (width,)]
    block: Shapes = [*norm, *[(width, width), (width,)] * 4, *norm]
    block += [(width, 4 * width), (4 * width,), (4 * width, width), (width,)]
    return [(16_000, width), *block * blocks, *norm]


def large_transformer() -> Shapes:
    """211 tensors, 104.4 M weights."""
    return transformer(13, 768)


def small_tensors() -> Shapes:
    """500 tensors of five shapes, 0.2 M weights."""
    return [(32, 32), (32,), (64, 16), (64,), (128,)] * 100


SETS: dict[str, Callable[[], Shapes]] = {
    "resnet": resnet_50,
    "transformer": transformer,
    "small": small_tensors,
}
