"""One `fit` at a time in a folder.

The lock is the system's, so it ends with the process. It is a record lock, because a loader's
forked workers would inherit an `flock`, and may outlive a killed parent.
"""

import contextlib
import errno
import os
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

# The system does not set one thread against another.
_HELD: weakref.WeakValueDictionary[Path, "FolderLock"] = weakref.WeakValueDictionary()
_CHANGING = threading.Lock()


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error is from a file system that has no locks.
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _unlock(descriptor: int, path: Path, process: int) -> None:
    if process == os.getpid() and _is_at(descriptor, path):
        with contextlib.suppress(OSError):  # Windows deletes no open file.
            path.unlink()
    os.close(descriptor)


class FolderLock:
    """Keras tells a callback of no exception, so a `fit` that is over must give way to the next."""

    def __init__(self, path: Path, is_running: Callable[[], bool]) -> None:
        self._path, self._is_running = path.resolve(), is_running
        self._unlock: Callable[[], object] | None = None

    def acquire(self) -> bool:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with _CHANGING:
            if (holder := _HELD.get(self._path)) and holder._unlock:
                if holder._is_running():
                    return False
                holder.release()
            while True:
                descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
                is_locked = _try_lock(descriptor)
                if is_locked and _is_at(descriptor, self._path):  # Its last holder deletes it.
                    break
                os.close(descriptor)
                if not is_locked:
                    return False
            self._unlock = weakref.finalize(self, _unlock, descriptor, self._path, os.getpid())
            _HELD[self._path] = self
        return True

    def release(self) -> None:
        if self._unlock:
            self._unlock()
        self._unlock = None
