"""Record the numbers that TensorFlow and Keras hand back to the program, as in an evaluation."""

# ruff: noqa: UP004, UP028, UP031

import collections
import functools
import itertools
import re
import sys
import threading

import numpy as np

from .entries import sample
from .generators import with_steady_batches
from .patching import loaded, wrap

MAX_PARTS = 32  # arrays of one result
RESULT_SAMPLE = 7  # values of each
MODEL_METHODS = re.compile(r"(fit|evaluate|predict)(_generator)?$|(test|predict)_on_batch$")
MODELS = ("Model", "Sequential", "TensorFlowTrainer", "Trainer")
OPTIMIZERS = dict(OptimizerV2="apply_gradients", _BaseOptimizer="apply_gradients")
OPTIMIZERS["BaseOptimizer"] = "apply"
WATCHED_CLASSES = MODELS + tuple(OPTIMIZERS) + ("CallbackList", "Estimator")
SHORT_NAMES = dict(acc="accuracy", mae="mean_absolute_error", mse="mean_squared_error")


def numeric_parts(value, name=""):
    """Yield each array of numbers in a nest, with its path."""
    if isinstance(value, (dict, list, tuple)):
        keys = sorted(value, key=str) if isinstance(value, dict) else range(len(value))
        for number, key in enumerate(keys):
            label = key if isinstance(key, str) else number
            for part in numeric_parts(value[key], "%s[%s]" % (name, label)):
                yield part
    elif isinstance(value, (int, float, np.ndarray, np.generic)) or hasattr(value, "numpy"):
        array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
        if array.dtype.kind in "fiub" and array.size:
            yield name, array


def digest(array):
    """Return the size, the root mean square, and a few of the values."""
    few = sample(array, RESULT_SAMPLE).astype(float).tolist()
    return [array.size, float(np.sqrt(np.mean(np.square(array, dtype=float))))] + few  # noqa: RUF005


class ResultWatcher(object):
    def __init__(self, tf, recording, lines, tapes):
        self.recording, self.lines, self.tapes = recording, lines, tapes
        self.thread, self.depth = threading.current_thread(), 0  # of calls of a model's methods
        self.counts, self.classes, self.module_count = collections.Counter(), set(), 0
        monitored = getattr(loaded("training.monitored_session"), "_MonitoredSession", None)
        for owner in (loaded("client.session").BaseSession, monitored):
            wrap(owner, "run", self.handed_back)
        wrap(tf.Tensor, "eval", self.handed_back)
        for name in ("numpy", "__float__", "__format__", "__str__"):
            wrap(getattr(loaded("framework.ops"), "_EagerTensorBase", None), name, self.looked_at)

    def watch_classes(self):
        """Keras and the estimators are loaded late, and lie elsewhere in each release."""
        if len(sys.modules) == self.module_count:
            return
        self.module_count = len(sys.modules)
        for path, module in list(sys.modules.items()):
            if re.match(r"((tf_)?keras|tensorflow\S*(keras|estimator))\.", path):
                for name in WATCHED_CLASSES:
                    owner = getattr(module, "__dict__", {}).get(name)
                    if isinstance(owner, type) and owner not in self.classes:
                        self.classes.add(owner)
                        self.watch_class(name, owner)

    def watch_class(self, name, owner):
        if name in MODELS:
            for method in filter(MODEL_METHODS.match, list(vars(owner))):
                wrap(owner, method, functools.partial(self.of_model, method))
        elif name in OPTIMIZERS:
            wrap(owner, OPTIMIZERS[name], self.tapes.apply)
        elif name == "CallbackList":
            wrap(owner, "on_epoch_end", self.of_epoch)
        else:
            wrap(owner, "evaluate", self.of_estimator)

    def add(self, value, place):
        recording = self.recording
        if threading.current_thread() is not self.thread or recording.is_forked():
            return
        parts = list(itertools.islice(numeric_parts(value), MAX_PARTS))
        # A file that asks often is sampled ever more thinly.
        path = place.partition(":")[0]
        self.counts[path] += bool(parts)
        if parts and self.counts[path] % 2 ** (self.counts[path] // 1024).bit_length() == 0:
            recording.stop_if_due()
            values = dict((name, digest(array)) for name, array in parts)
            recording.results.append(dict(place=place, after=recording.count(), values=values))

    def handed_back(self, plain, *args, **kwargs):
        count, place = self.recording.count(), self.lines.of(self.lines.caller())
        result = plain(*args, **kwargs)
        # What is fetched beside an update may be read before it or after it.
        if place and count == self.recording.count():
            self.add(result, place)
        return result

    def looked_at(self, plain, tensor, *args):
        place = self.lines.of(sys._getframe(2))
        # Each release of NumPy has its own way to make an array of a list of tensors.
        is_by_numpy = plain.__name__ == "__float__" and re.search(r"\b(np|numpy)\.", place)
        if place and not is_by_numpy and tensor.dtype.name not in ("resource", "variant"):
            self.add(tensor, place)
        return plain(tensor, *args)

    def of_model(self, method, plain, model, *args, **kwargs):
        is_outermost = not self.depth or self.lines.of(sys._getframe(2))
        if is_outermost:
            args, kwargs = with_steady_batches(method, args, kwargs)
            self.tapes.hold()
            if method.startswith("fit") and kwargs.get("shuffle", True):
                self.lines.note("shuffle", self.lines.now(), lambda: None)
        self.depth += 1
        try:
            result = plain(model, *args, **kwargs)
        finally:
            self.depth -= 1
        if is_outermost:
            self.add(result, self.lines.now())
        return result

    def of_epoch(self, plain, callbacks, epoch, logs=None, **more):
        def full_name(name):
            return "_".join(SHORT_NAMES.get(word, word) for word in name.split("_"))

        scores = dict((full_name(str(k)), v) for k, v in (logs or {}).items() if k[:4] == "val_")
        self.add(scores, self.lines.now())
        return plain(callbacks, epoch, logs, **more)

    def of_estimator(self, plain, *args, **kwargs):
        result = plain(*args, **kwargs)
        self.add(result, self.lines.now())
        return result
