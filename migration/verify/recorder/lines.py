"""Tell the program's own lines from those of its libraries."""

# ruff: noqa: UP004, UP031

import linecache
import os
import re
import sys


class Lines(object):
    """Finds the line of the program that is running."""

    def __init__(self):
        self.root = os.path.realpath(os.getcwd()) + os.sep
        # This file may have been put beside the program.
        self.known, self.own = {}, {__file__: False}

    def now(self):
        frame = sys._getframe()
        while frame:
            key = frame.f_code.co_filename, frame.f_lineno
            if key not in self.known:
                self.known[key] = frame.f_globals is not globals() and self.describe(*key)
            if self.known[key]:
                return self.known[key]
            frame = frame.f_back
        return ""

    def is_own(self, filename):
        if filename not in self.own:
            path = os.path.realpath(filename)
            is_foreign = re.search(r"site-packages|_tf_compat\.py$", path)
            self.own[filename] = path.startswith(self.root) and not is_foreign
        return self.own[filename]

    def describe(self, filename, number):
        if not self.is_own(filename):
            return ""
        path = os.path.realpath(filename)
        lines = linecache.getlines(path)[: number or 0]
        # A helper's inner steps have no counterpart in the original, so its caller stands for it.
        outermost = [line for line in lines if re.match(r"[^\s#)]", line)]
        if not outermost or outermost[-1].startswith(("def _", "class _")):
            return ""
        text = "%s:%d: %s" % (path[len(self.root) :], number, lines[-1].strip())
        return text.decode("utf-8", "replace") if isinstance(text, bytes) else text
