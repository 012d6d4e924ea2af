"""What a run has recorded so far, and when it ends."""

# ruff: noqa: B905, UP004, UP031

import multiprocessing
import os
import sys
import threading
import time

import numpy as np

from .patching import PYTHON
from .recordings import Spill, load, save

ZERO_SIZE = 0.01
IDLE = 30  # seconds without an update or a result, after which a run that is due is ended


class Recording(object):
    """The first updates are kept in full, and of each later one the loss and the step's length.

    Later steps are taken back, so that two runs evaluate and save the same weights.
    """

    def __init__(self, options, lines):
        self.path, self.options, self.lines = os.path.abspath(options.output), options, lines
        self.original = options.start and load(options.start)
        self.start = self.original["updates"] if self.original else []
        self.limit = len(self.start) or options.updates
        self.sorts_dicts = (self.original["python"] if self.original else PYTHON) < [3, 6]
        self.replays_inputs = options.inputs
        self.updates, self.later, self.results, self.batches, self.queued = [], [], [], [], []
        self.spilled = Spill(os.path.dirname(self.path))
        self.reporters = []  # functions that return more of the recording's description
        self.read_weights = None  # a function, while the last update's weights can still be read
        self.hold = None  # a function that measures the steps which eager code has since taken
        self.lock, self.process = threading.RLock(), os.getpid()
        self.first_event = self.last_event = None
        if options.nudge:
            self.nudge(options.nudge)

    def nudge(self, share):
        source = np.random.RandomState(int(abs(share) * 1e6))  # The signs differ with the size.
        for entries in [update["before"] for update in self.start] + [self.start[-1]["after"]]:
            for each in entries:
                signs = source.choice([-1, 1], each["value"].shape)
                # A bias of zero stands for the rounding of the sum that it is added to.
                size = each["value"] if each["value"].any() else ZERO_SIZE
                each["value"] = (each["value"] + share * signs * size).astype(each["value"].dtype)
            self.spilled(entries)

    def is_forked(self):
        """A worker that recorded would end itself, and leave its parent waiting."""
        return os.getpid() != self.process

    def count(self):
        return len(self.updates) + len(self.later)

    def originals(self, kind="before"):
        """Return the original's starting weights or inputs for the next update."""
        if len(self.updates) < len(self.start):
            return self.start[len(self.updates)].get(kind, [])
        return self.start[-1]["after"] if self.start and kind == "before" else []

    def end_update(self):
        if self.hold:
            self.hold()
        if self.read_weights:
            self.updates[-1]["after"] = self.spilled(self.read_weights())

    def begin_update(self):
        """Tell whether this update is one of the first. End the run, if it is time."""
        self.end_update()
        if not self.first_event:
            self.first_event = time.time()
            watchdog = threading.Thread(target=self.stop_when_idle)
            watchdog.daemon = True
            watchdog.start()
        if not self.later and len(self.updates) == self.limit:
            self.read_weights = None
            if self.replays_inputs or self.has_strayed():
                self.finish(None, is_cut=True)
        if self.original and len(self.later) > len(self.original["later"]):
            self.finish(None, is_cut=True)
        self.stop_if_due()
        return len(self.updates) < self.limit

    def has_strayed(self):
        """There is no use in going on with a port whose first losses are far off."""
        sides = [u["losses"] for u in self.start], [u["losses"] for u in self.updates]
        pairs = [pair for update in zip(*sides) for pair in zip(*update)]
        sums = [(old["value"].sum(), new["value"].sum()) for old, new in pairs]
        return any(abs(new - old) > 0.05 * abs(old) + 1e-4 for old, new in sums)

    def add_later_update(self, losses):
        self.later.append([float(sum(np.sum(loss) for loss in losses)), 0.0, 0.0, 0.0])

    def add_steps(self, pairs):
        """Add to the squared lengths of the matrices' step, the vectors' step, and the weights."""
        row = self.later[-1]
        for held, moved in pairs:
            row[1 if np.ndim(held) > 1 else 2] += float(np.square(moved - held).sum(dtype=float))
            row[3] += float(np.square(held).sum(dtype=float))

    def is_due(self):
        if len(self.updates) < self.limit:
            return False
        if not self.original:
            return time.time() > self.first_event + self.options.seconds
        if not self.original["is_cut"] and not self.original["error"]:
            return False
        kinds = dict(later=self.later, results=self.results)
        return all(len(own) >= len(self.original[kind]) for kind, own in kinds.items())

    def stop_if_due(self):
        self.last_event = time.time()
        if self.is_due():
            self.finish(None, is_cut=True)

    def stop_when_idle(self):
        """A program may wait for ever at its end, for a thread or for its user."""
        while not (self.last_event and time.time() > self.last_event + IDLE and self.is_due()):
            time.sleep(1)
        self.finish(None, is_cut=True)

    def finish(self, error, is_cut=False):
        """Save, and end the process at once: the program may have endless threads."""
        with self.lock:
            self.end_update()
            index = dict(error=error, is_cut=is_cut, sites=list(self.lines.sites.values()))
            for kind in ("updates", "later", "results", "batches", "queued"):
                index[kind] = getattr(self, kind)
            for report in self.reporters:
                index.update(report())
            save(self.path, index)
            for child in multiprocessing.active_children():
                child.terminate()
            sys.stdout.flush()
            sys.stderr.write("recorded %d updates in %s\n" % (self.count(), self.path))
            sys.stderr.flush()
            os._exit(0 if self.updates and not error else 1)
