"""Numbered backups in a folder, of which one is whole on every worker at every moment.

Each worker writes a zip file of arrays under a temporary name, and renames it. It deletes its older
one only when all workers have done so.
"""

import errno
import json
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...._engine.backends.processes import Processes

FORMAT = 1
_HEADER = "header.json"
_NAME = re.compile(r"backup-(\d+)-worker-(\d+)-of-(\d+)\.npz")


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:  # Some mounted file systems cannot, above all for a folder.
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EBADF):
            raise


class Backup:
    """One worker's file. Each array is read when it is asked for, and its checksum is checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = zipfile.ZipFile(path)
            self.header: dict[str, Any] = json.loads(self._file.read(_HEADER))
        except (zipfile.BadZipFile, KeyError) as error:
            raise self._damaged(error) from error
        if self.header["format"] > FORMAT:
            raise ValueError(f"{path} is from a later release of tf_optzoo. Upgrade tf_optzoo.")

    def _damaged(self, error: Exception) -> OSError:
        return OSError(f"The backup {self.path} was damaged after it was written: {error}")

    def read(self, key: str) -> np.ndarray:
        try:
            with self._file.open(f"{key}.npy") as file:
                array = np.lib.format.read_array(file)
        except (zipfile.BadZipFile, ValueError) as error:
            raise self._damaged(error) from error
        return array.view(self.header["dtypes"][key])

    def keys(self, prefix: str) -> list[str]:
        return [key for key in self.header["dtypes"] if key.startswith(prefix)]

    def within(self, prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): self.read(key) for key in self.keys(prefix)}

    def close(self) -> None:
        self._file.close()


class BackupFolder:
    """All workers must call `latest` and `commit` together."""

    def __init__(self, path: Path, processes: Processes) -> None:
        self._path, self._processes = path, processes
        self._draft = path / f"worker-{processes.index + 1}.partial"
        self._number = 0

    def _file(self, number: int) -> Path:
        index, count = self._processes.index, self._processes.count
        return self._path / f"backup-{number}-worker-{index + 1}-of-{count}.npz"

    def _listed(self) -> list[tuple[int, ...]]:
        """The number, the worker and the count of workers of each file."""
        matches = map(_NAME.fullmatch, os.listdir(self._path))
        return [tuple(map(int, match.groups())) for match in matches if match]

    def _own_numbers(self) -> list[int]:
        own = (self._processes.index + 1, self._processes.count)
        return sorted(number for number, *whose in self._listed() if tuple(whose) == own)

    def latest(self) -> Backup | None:
        """The newest backup that every worker has finished."""
        self._path.mkdir(parents=True, exist_ok=True)
        count = self._processes.count
        other_count = max((n for *_, n in self._listed() if n != count), default=0)
        # A worker that has none has the start of the run, which is number 0.
        rows = self._processes.gather([other_count, *[0, 0, *self._own_numbers()][-2:]])
        if other_count := rows[:, 0].max():
            raise ValueError(
                f"The backup in {self._path} is of {other_count} workers, and this run has "
                f"{count}. Start as many as before, or give `Resume` another folder."
            )
        common = set.intersection(*(set(row) for row in rows[:, 1:].tolist()))
        newest = rows[:, -1].tolist()
        if max(common, default=-1) < max(newest) - 1:
            raise ValueError(
                f"The workers have no backup in common: their newest in {self._path} have the "
                f"numbers {newest}. Put the missing files back, or give `Resume` another folder."
            )
        self._number = max(common)
        return Backup(self._file(self._number)) if self._number else None

    def drop_unfinished(self) -> None:
        """A backup that others did not finish must not be paired with a later attempt of theirs."""
        self._file(self._number + 1).unlink(missing_ok=True)

    def drop_draft(self) -> None:
        self._draft.unlink(missing_ok=True)

    def write(self, header: dict[str, Any], arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        """Write a draft, with one array in memory at a time."""
        dtypes = {}
        with self._draft.open("wb") as raw:
            with zipfile.ZipFile(raw, "w") as archive:
                for key, array in arrays:
                    is_text = array.dtype.kind in "SU"
                    dtypes[key] = array.dtype.str if is_text else array.dtype.name
                    # NumPy's format lacks bfloat16.
                    is_builtin = is_text or array.dtype.isbuiltin == 1
                    stored = array if is_builtin else array.view(f"u{array.itemsize}")
                    with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                        np.lib.format.write_array(file, stored, allow_pickle=False)
                archive.writestr(_HEADER, json.dumps(header | {"format": FORMAT, "dtypes": dtypes}))
            raw.flush()
            _sync(raw.fileno())

    def commit(self) -> None:
        """Make the draft the newest backup."""
        self._number += 1
        os.replace(self._draft, self._file(self._number))
        if os.name == "posix":  # After a power cut, the deletion must not be there without this.
            folder = os.open(self._path, os.O_RDONLY)
            try:
                _sync(folder)
            finally:
                os.close(folder)
        self._processes.gather([self._number])
        for number in self._own_numbers():
            if number < self._number:
                self._file(number).unlink()
