"""Backing a run up during `fit`, and going on from there when the program is started again."""

import dataclasses
import numbers
import os
from pathlib import Path
from typing import Any, Literal

import keras

from ...._engine.backends.processes import processes_of
from ...._engine.keras_private import RunningFit
from ...._engine.options.checks import invalid
from .backup_folder import Backup, BackupFolder
from .run_state import RunState

__all__ = ["Resume"]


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

    The program must make the same model, optimizer and data again, so seed any shuffling of your
    own. Layers may have other names. The last backup stays when `fit` ends, so a finished run
    is not trained again. Delete the folder to start afresh.

    Args:
        backup_dir: A folder for this call of `fit` alone, on a local or mounted file system.
        save_freq: The number of batches between backups, or `"epoch"`. Defaults to `"epoch"`.
        reread_data: Whether to read the data of the finished epochs again, without training, to
            find the place in it. `False` is quicker, and as exact for arrays, a `PyDataset`, or
            a `tf.data` dataset of known length, if nothing but their order is random and `fit`
            has no `steps_per_epoch`. Defaults to `True`.

    Example:
        >>> import tempfile
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(), "mse")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     options = {"callbacks": [tf_optzoo.Resume(folder)], "verbose": 0}
        ...     model.fit(np.eye(2), np.ones(2), epochs=2, **options).epoch
        ...     model.fit(np.eye(2), np.ones(2), epochs=3, **options).epoch
        [0, 1]
        [2]
    """

    def __init__(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: int | Literal["epoch"] = "epoch",
        *,
        reread_data: bool = True,
    ) -> None:
        super().__init__()
        is_path = isinstance(backup_dir, str | os.PathLike) and os.fspath(backup_dir)
        if not is_path or "://" in os.fspath(backup_dir):
            raise invalid("backup_dir", "a folder on a local or mounted file system", backup_dir)
        is_count = isinstance(save_freq, numbers.Integral) and not isinstance(save_freq, bool)
        if save_freq != "epoch" and not (is_count and int(save_freq) > 0):
            raise invalid("save_freq", '"epoch" or a whole number, at least 1', save_freq)
        if not isinstance(reread_data, bool):
            raise invalid("reread_data", "`True` or `False`", reread_data)
        self.backup_dir, self.save_freq, self.reread_data = backup_dir, save_freq, reread_data

    def on_train_begin(self, logs: Any = None) -> None:
        model, self._fit = self.model, RunningFit()
        self._check(model)
        processes = processes_of(model)
        self._state = RunState(model, self._fit.callbacks, processes)
        self._folder = BackupFolder(Path(self.backup_dir), processes)
        self._stride = model.steps_per_execution
        self._unsaved, self._has_draft = 0, False
        self._position: Position | None = None
        self._backup: Backup | None = self._folder.latest()
        if self._backup is None:
            return
        self._position = at = Position(**self._backup.header["position"])
        self._state.prepare(self._backup)
        epochs = self.params["epochs"]
        start = max(epochs, at.epoch) if at.has_stopped else at.epoch
        for _ in range(at.first_epoch, start) if start < epochs else ():
            self._fit.pass_epoch(self.reread_data)
        self._state.restore(self._backup)
        self._fit.start_at(start)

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
            self._write(dataclasses.replace(at, batch=batch))
            # In data of unknown length this batch may not exist, and `fit` cannot start there.
            self._has_draft = bool(batch) and not self._fit.knows_length
            if not self._has_draft:
                self._commit()
        at.batch = batch + self._stride
        self._unsaved += self._stride

    def on_train_end(self, logs: Any = None) -> None:
        self._fit.start_at(None)
        at = self._position
        if self._backup is not None:
            self._state.restore_callbacks(self._backup)
            self._backup.close()
        elif at is not None and self._has_finished_epoch(at):
            stopped, random = self._state.has_stopped_early, self._state.random_state()
            self._write(Position(at.first_epoch, at.epoch + 1, 0, random, True, stopped))
            self._commit()
        del self._fit, self._state, self._backup  # They hold the data.

    def _has_finished_epoch(self, at: Position) -> bool:
        steps = self._fit.steps
        return not self.model.stop_training or (steps is not None and at.batch >= steps)

    def _commit(self) -> None:
        self._folder.commit()
        self._unsaved = 0

    def _is_due(self, batch: int) -> bool:
        return batch == 0 if self.save_freq == "epoch" else self._unsaved >= self.save_freq

    def _write(self, position: Position) -> None:
        _ = self.model  # On JAX, this hands the variables their values back.
        header = self._state.header() | {"position": vars(position)}
        self._folder.write(header, self._state.arrays())

    def _finish_restoring(self, backup: Backup, at: Position) -> None:
        if not at.has_ended:  # A callback may have done again what it did as this epoch began.
            self._state.restore(backup)
            self._state.restore_metrics(backup)
        self._state.restore_callbacks(backup)
        backup.close()
        self._backup, at.has_ended = None, False
