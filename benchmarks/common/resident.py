"""Linux's count of this process' resident memory, in MB of 2**20 bytes."""

import ctypes
import gc
from pathlib import Path


def _status(field: str, process: int | str) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(field)), 0) / 1024


def now() -> float:
    return _status("VmRSS", "self")


def peak(process: int | str = "self") -> float:
    """The most since the process started, or since it called `restart_peak`."""
    return _status("VmHWM", process)


def restart_peak() -> None:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory would otherwise stay in the count.
    Path("/proc/self/clear_refs").write_text("5")
