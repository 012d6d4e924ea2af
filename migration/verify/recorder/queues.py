"""Give a port the batches that the original took from its input queues, whose threads race."""

# ruff: noqa: B905, UP004

import numpy as np

from .entries import entry
from .lines import place

MAX_BATCHES = 256  # after as many, or after the first updates, each queue repeats its last
MAX_ROWS = 2000  # of each queue, that are described


class Queues(object):
    def __init__(self, recording, plain_run):
        self.recording, self.plain_run = recording, plain_run
        self.rows, self.last = {}, {}  # by a queue's tensor

    def fed(self, session, dequeues, feed_dict):
        """Take this run's own batches, describe them, and return feeds that stand in for them."""
        tensors = [tensor for operation in dequeues for tensor in operation.outputs]
        if not tensors:
            return feed_dict
        recording, feeds = self.recording, dict(feed_dict or {})
        is_early = len(recording.updates) < recording.limit and len(recording.batches) < MAX_BATCHES
        for tensor, value in zip(tensors, self.plain_run(session, tensors, feed_dict)):
            key, value = (tensor.op, tensor.value_index), np.asarray(value)
            if value.dtype.kind in "fiub":
                self.describe(key, value, place(tensor.op))
            if is_early or key not in self.last:
                self.last[key] = self.replayed(tensor, value)
            feeds[tensor] = self.last[key]
        return feeds

    def describe(self, key, batch, line):
        if key not in self.rows:
            self.rows[key] = []
            self.recording.queued.append(dict(place=line, rows=self.rows[key]))
        if len(self.rows[key]) < MAX_ROWS and batch.size:
            rows = batch.reshape(len(batch) if batch.ndim > 1 else 1, -1).astype(float)
            self.rows[key] += zip(rows.mean(1).tolist(), np.sqrt((rows**2).mean(1)).tolist())

    def replayed(self, tensor, own):
        batches, original = self.recording.batches, self.recording.original
        batches.append(entry(tensor.name, packed(own), place(tensor.op)))
        if original and len(batches) <= len(original["batches"]):
            given = unpacked(original["batches"][len(batches) - 1]["value"])
            is_alike = (given.dtype.kind in "OS") == (own.dtype.kind in "OS")
            if is_alike and tensor.get_shape().is_compatible_with(given.shape):
                return given
        return own


def packed(batch):
    """NumPy saves strings only by pickling them, or without the zeros at their ends."""
    if batch.dtype.kind not in "OS":
        return batch
    return np.array([each + b"." for each in batch.ravel().tolist()], "S").reshape(batch.shape)


def unpacked(batch):
    if batch.dtype.kind != "S":
        return batch
    return np.array([each[:-1] for each in batch.ravel().tolist()], object).reshape(batch.shape)
