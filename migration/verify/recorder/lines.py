"""Tell the program's own lines from those of its libraries."""

# ruff: noqa: UP004, UP031

import collections
import linecache
import os
import re
import sys

from .patching import as_text

HELPERS = set()  # type: set[str]  # the names of those that a port may have inline
CORE = re.compile(r"tensorflow\.python\.(?!keras|estimator)")


class Lines(object):
    """Finds the line of the program that is running."""

    def __init__(self):
        self.root = os.path.realpath(os.getcwd()) + os.sep
        # This file may have been put beside the program.
        self.known, self.own = {}, {__file__: ""}
        self.sites = collections.OrderedDict()

    def of(self, frame):
        """Describe a frame's line, if it is the program's own."""
        key = frame.f_code.co_filename, frame.f_lineno
        if key not in self.known:
            self.known[key] = "" if frame.f_globals is globals() else self.describe(*key)
        return self.known[key]

    def now(self):
        frame = sys._getframe()
        while frame and not self.of(frame):
            frame = frame.f_back
        return self.of(frame) if frame else ""

    def caller(self, through_tensorflow=False):
        """Return the frame that called into the recorder."""
        frame = sys._getframe()
        while frame.f_back and (
            frame.f_globals is globals()
            or (through_tensorflow and CORE.match(frame.f_globals.get("__name__", "")))
        ):
            frame = frame.f_back
        return frame

    def note(self, kind, place, detail):
        """Keep the first use, by each line, of something that the recorder switches off."""
        if (kind, place) not in self.sites:
            self.sites[kind, place] = dict(kind=kind, place=place, detail=detail())

    def own_path(self, filename):
        """Return a file's path within the project, or nothing for a library's or the helpers'."""
        if filename not in self.own:
            path = os.path.realpath(filename)
            is_foreign = re.search(r"site-packages|_tf_compat\.py$|>$", path)
            is_own = bool(path.startswith(self.root) and not is_foreign)
            self.own[filename] = as_text(path[len(self.root) :]).replace(os.sep, "/") * is_own
        return self.own[filename]

    def describe(self, filename, number):
        if not self.own_path(filename):
            return ""
        lines = linecache.getlines(self.root + self.own_path(filename))[: number or 0]
        # A helper's inner steps have no counterpart in the original, so its caller stands for it.
        outermost = next((line for line in reversed(lines) if re.match(r"[^\s#)]", line)), "")
        defined = re.match(r"(?:def|class) (\w+?)(?:_ported)?\b", outermost)
        if not lines or (defined and defined.group(1) in HELPERS):
            return ""
        return "%s:%d: %s" % (self.own_path(filename), number, as_text(lines[-1].strip()))


def place(operation):
    """Return the line that made an operation of a graph."""
    return getattr(operation, "recorded_place", "")
