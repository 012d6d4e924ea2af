"""The classes of ``tf.contrib.eager``."""

import tensorflow.compat.v1 as tf


class _EagerIterator:
    """Go once through a dataset."""

    def __init__(self, dataset):
        self._items = iter(dataset)

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._items)

    next = get_next = __next__


class _EagerMean:
    """The weighted mean of all the values that it has been called with."""

    def __init__(self, name=None, dtype="float64", use_global_variables=False):
        self.name, self.dtype = name, dtype
        self.init_variables()

    def init_variables(self):
        self.numer = self.denom = tf.zeros([], self.dtype)

    def __call__(self, values, weights=None):
        numbers = tf.cast(values, self.dtype)
        counts = tf.ones_like(numbers) if weights is None else tf.cast(weights, self.dtype)
        self.numer += tf.reduce_sum(numbers * counts)
        self.denom += tf.reduce_sum(counts)
        return values if weights is None else (values, weights)

    def result(self, write_summary=True):
        return self.numer / self.denom


class _EagerAccuracy(_EagerMean):
    """The share of predictions that equal their labels."""

    def __call__(self, labels, predictions, weights=None):
        super().__call__(tf.equal(labels, predictions), weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)
