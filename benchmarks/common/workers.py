"""Processes of one thread each, in which small JAX programs use a CPU best."""

import contextlib
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def _one_thread() -> None:
    """JAX reads these when it first computes."""
    os.environ["PJRT_NPROC"] = "1"
    os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_cpu_multi_thread_eigen=false"


@contextlib.contextmanager
def workers(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` over that many processes. With 1, it is this process with all its threads."""
    if count == 1:
        yield map
        return
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _one_thread) as pool:
        yield pool.map
