"""The parameter sets that the benchmarks update."""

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


def transformer() -> Shapes:
    """Six blocks of width 512, and 16,000 tokens: 99 tensors, 27.1 M weights."""
    norm = [(512,), (512,)]
    block: Shapes = [*norm, *[(512, 512), (512,)] * 4, *norm]
    block += [(512, 2048), (2048,), (2048, 512), (512,)]
    return [(16_000, 512), *block * 6, *norm]


def small_tensors() -> Shapes:
    """500 tensors of five shapes, 0.2 M weights."""
    return [(32, 32), (32,), (64, 16), (64,), (128,)] * 100


SETS = {"resnet": resnet_50, "transformer": transformer, "small": small_tensors}
