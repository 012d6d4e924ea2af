"""Backing a run up during `fit`, and going on from there when the program is started again."""

import dataclasses
import numbers
import os
import re
import warnings
from pathlib import Path
from typing import Any, Literal

import keras

from ...._engine.backends.processes import processes_of
from ...._engine.keras_private import RunningFit
from ...._engine.options.checks import invalid
from .backup_folder import Backup, BackupFolder
from .folder_lock import FolderLock
from .identity import Identity
from .run_state import Arrays, RunState, another_run, is_finite

__all__ = ["Resume"]

_OF_ONE_FIT = ("_backup", "_fit", "_folder", "_identity", "_lock", "_processes", "_state")
_URL = re.compile(r"://|^[A-Za-z][\w+.-]+:[/\\]")  # `Path` keeps one slash of the two.


@dataclasses.dataclass
class Position:
    """Where a run is.

    Attributes:
        first_epoch: The epoch at which its data began.
        epoch: The epoch that comes next, or is under way.
        batch: The number of that epoch's batches that are done.
        random: The state of the global generators as that epoch began, which may shuffle it.
        has_ended: Whether `fit` has ended, so that no callback has begun that epoch.
        has_stopped: Whether `EarlyStopping` has ended the run for good.
    """

    first_epoch: int
    epoch: int
    batch: int = 0
    random: Any = None
    has_ended: bool = False
    has_stopped: bool = False


class Resume(keras.callbacks.Callback):
    """Backs up a run during `fit`, and goes on from the backup when the program is run again.

    A process that is killed at any moment, also while it saves, loses only the steps since the
    last backup, and ends on the weights of an unbroken run. Unlike Keras' `BackupAndRestore`, this
    keeps dropout's seeds, LoRA's factors, the place in the data, and what `EarlyStopping`,
    `ModelCheckpoint` and `ReduceLROnPlateau` remember. Several workers may share the folder, and
    all go on from the newest backup that all have finished.

    A backup records the model's and the optimizer's settings, the loss, the batch size and a
    fingerprint of the data. Another run, such as the next fold, is refused with a `ValueError`
    that names the difference. Names, seeds and `epochs` may differ, but a schedule's length may
    not. To end on the very same weights, seed any shuffling of your own.

    The last backup stays when `fit` ends, so a run that has finished, or that a callback stopped
    at the end of an epoch, is not trained again. Delete the folder to start afresh. A line is
    printed whenever a backup is restored. A run that has gone to NaN is not backed up, and a
    folder that another `fit` is using is refused with a `RuntimeError`.

    Args:
        backup_dir: A folder for this call of `fit` alone, on a local or mounted file system.
        save_freq: The number of batches between backups, or `"epoch"`. Defaults to `"epoch"`.
        reread_data: Whether to read the data of the finished epochs again, without training, to
            find the place in it. `False` is quicker, and as exact for arrays, a `PyDataset`, or
            a `tf.data` dataset of known length, if nothing but their order is random and `fit`
            has no `steps_per_epoch`. Defaults to `True`.
        check_data: Whether to refuse a backup that was made on other data. Pass `False` if the
            files have moved, or if each start draws its data anew. Defaults to `True`.

    Example:
        >>> import tempfile
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(), "mse")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     options = {"callbacks": [tf_optzoo.Resume(folder)], "verbose": 0}
        ...     model.fit(np.eye(2), np.ones(2), epochs=2, **options).epoch
        ...     model.fit(np.eye(2), np.ones(2), epochs=3, **options).epoch
        ... # doctest: +ELLIPSIS
        [0, 1]
        Resume: going on at epoch 3 of 3, batch 1. Restored from ...
        [2]
    """

    check_data = True  # The pickles of release 0.3 have none.

    def __init__(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: int | Literal["epoch"] = "epoch",
        *,
        reread_data: bool = True,
        check_data: bool = True,
    ) -> None:
        super().__init__()
        is_path = isinstance(backup_dir, str | os.PathLike) and os.fspath(backup_dir)
        if not is_path or _URL.search(os.fspath(backup_dir)):
            raise invalid("backup_dir", "a folder on a local or mounted file system", backup_dir)
        is_count = isinstance(save_freq, numbers.Integral) and not isinstance(save_freq, bool)
        if save_freq != "epoch" and not (is_count and int(save_freq) > 0):
            raise invalid("save_freq", '"epoch" or a whole number, at least 1', save_freq)
        for name, value in {"reread_data": reread_data, "check_data": check_data}.items():
            if not isinstance(value, bool):
                raise invalid(name, "`True` or `False`", value)
        self.backup_dir, self.save_freq, self.reread_data = backup_dir, save_freq, reread_data
        self.check_data = check_data

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _OF_ONE_FIT}

    def on_train_begin(self, logs: Any = None) -> None:
        self._let_go()
        model, self._fit = self.model, RunningFit()
        try:
            self._check(model)
            self._open(model)
            self._go_on()
        except BaseException:
            self._let_go()
            raise

    def _open(self, model: keras.Model) -> None:
        """Take the folder and its backup, or raise with both as they were."""
        self._processes = processes = processes_of(model)
        path = Path(self.backup_dir)
        self._lock = FolderLock(path / f"worker-{processes.index + 1}.lock", self._fit.is_running)
        if self._on_any_worker(not self._lock.acquire()):
            raise RuntimeError(
                f"Another `fit` is using the folder {path}. Give each run its own folder, or end "
                "the other process. One whose `fit` has failed holds the folder until it exits."
            )
        self._state = RunState(model, self._fit.callbacks, processes)
        self._identity = Identity(model, self._state.optimizers, self._fit, self.check_data)
        self._folder = BackupFolder(path, processes)
        self._backup: Backup | None = self._folder.latest()
        if backup := self._backup:
            self._state.check(backup)
            difference = self._identity.difference_from(backup.header.get("identity", {}))
            if self._on_any_worker(bool(difference)):
                raise another_run(backup, difference or "another worker's part of it differs.")
            self._state.prepare(backup)
        self._folder.drop_unfinished()
        self._identity.begin()

    def _go_on(self) -> None:
        self._stride = self.model.steps_per_execution
        self._unsaved, self._has_draft, self._is_cut_short = 0, False, False
        self._position: Position | None = None
        self._fit.before_epoch_end(self._note_stop)
        if backup := self._backup:
            self._position = at = Position(**backup.header["position"])
            epochs = self.params["epochs"]
            has_stopped = at.has_stopped or epochs <= backup.header.get("stopped_short_of", -1)
            start = max(epochs, at.epoch) if has_stopped else at.epoch
            self._announce(at, epochs, has_stopped)
            for _ in range(at.first_epoch, start) if start < epochs else ():
                self._fit.pass_epoch(self.reread_data)
            self._state.restore(backup)
            self._fit.start_at(start)
        # A mask of infinities, say, is no sign that the run has diverged.
        self._never_finite = {key for key, x in self._state.arrays() if not is_finite(key, x)}

    def _announce(self, at: Position, epochs: int, has_stopped: bool) -> None:
        if at.epoch >= epochs:
            news = f"nothing is left to train, as the run has finished epoch {at.epoch}"
        elif has_stopped:
            news = f"nothing is left to train, as a callback stopped the run at epoch {at.epoch}"
        else:
            news = f"going on at epoch {at.epoch + 1} of {epochs}, batch {at.batch + 1}"
        if not self._processes.index:
            print(f"Resume: {news}. Restored from {os.fspath(self.backup_dir)}.", flush=True)

    def _on_any_worker(self, holds: bool) -> bool:
        return bool(self._processes.gather([holds]).any())

    def _note_stop(self) -> None:
        self._is_cut_short = bool(self.model.stop_training)

    def _let_go(self) -> None:
        """Give up the folder, and all that holds the data."""
        own = {name: self.__dict__.pop(name, None) for name in _OF_ONE_FIT}
        if own["_backup"]:
            own["_backup"].close()
        if own["_lock"]:
            own["_lock"].release()

    def _check(self, model: keras.Model) -> None:
        if not model.built:
            raise ValueError(
                "`Resume` needs the model's variables before the first step. Give the model an "
                "`Input`, or call it on a batch before `fit`."
            )
        kinds = (Resume, keras.callbacks.BackupAndRestore)
        if sum(isinstance(callback, kinds) for callback in self._fit.callbacks) > 1:
            raise ValueError("Two callbacks would restore this run. Keep only one `Resume`.")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._fit.start_at(None)  # Or the model's next `fit` would start there too.
        at = self._position
        if self._backup is None or at is None or at.epoch != epoch:
            first = epoch if at is None else at.first_epoch
            self._position = Position(first, epoch, random=self._state.random_state())
            return
        self._state.set_random_state(at.random)
        if at.batch:
            self._fit.pass_steps(at.batch)

    # Backups are made and restored here, where every callback has ended the last batch and has
    # begun the epoch. So the order of the callbacks does not matter.
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        at = self._position
        assert at is not None
        if self._backup is not None:
            self._finish_restoring(self._backup, at)
        if self._has_draft and batch:
            self._commit()
            self._unsaved = self._stride
        self._has_draft = False
        if self._unsaved and self._is_due(batch):
            is_sound = self._write(dataclasses.replace(at, batch=batch))
            # In data of unknown length this batch may not exist, and `fit` cannot start there.
            self._has_draft = is_sound and bool(batch) and not self._fit.knows_length
            if is_sound and not self._has_draft:
                self._commit()
        self._unsaved += self._stride

    def on_train_end(self, logs: Any = None) -> None:
        self._fit.start_at(None)
        at = self._position
        try:
            if self._backup is not None:
                self._state.restore_callbacks(self._backup)
            elif at is not None and not self._is_cut_short:
                self._write_last(at)
            self._identity.end()
        finally:
            self._let_go()

    def _write_last(self, at: Position) -> None:
        stopped, random = self._state.has_stopped_early, self._state.random_state()
        end = Position(at.first_epoch, at.epoch + 1, 0, random, True, stopped)
        stop = {"stopped_short_of": self.params["epochs"]} if self.model.stop_training else {}
        if self._write(end, **stop):
            self._commit()

    def _commit(self) -> None:
        self._folder.commit()
        self._unsaved = 0

    def _is_due(self, batch: int) -> bool:
        return batch == 0 if self.save_freq == "epoch" else self._unsaved >= self.save_freq

    def _write(self, position: Position, **more: Any) -> bool:
        """Write a draft, and keep it only if the run has not diverged."""
        _ = self.model  # On JAX, this hands the variables their values back.
        own = {"position": vars(position), "identity": self._identity.record, **more}
        spoilt = set()

        def checked() -> Arrays:
            for key, array in self._state.arrays():
                if not is_finite(key, array):
                    spoilt.add(key)
                yield key, array

        self._folder.write(self._state.header() | own, checked())
        if not self._on_any_worker(bool(spoilt - self._never_finite)):
            return True
        self._folder.drop_draft()
        self._unsaved = 0
        warnings.warn(
            "The model or its optimizer holds NaN or infinity, so `Resume` has made no backup. "
            f"Any earlier one in {os.fspath(self.backup_dir)} is kept.",
            stacklevel=2,
        )
        return False

    def _finish_restoring(self, backup: Backup, at: Position) -> None:
        if not at.has_ended:  # A callback may have done again what it did as this epoch began.
            self._state.restore(backup)
            self._state.restore_metrics(backup)
        self._state.restore_callbacks(backup)
        backup.close()
        self._backup, at.has_ended = None, False
