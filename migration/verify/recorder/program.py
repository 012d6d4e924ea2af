"""Run the program under the watchers."""

# ruff: noqa: UP031

import argparse
import os
import pydoc
import random
import re
import runpy
import sys
import threading
import traceback

import numpy as np

from .eager import TapeWatcher
from .graphs import GraphWatcher
from .lines import Lines
from .ordering import fix_order_of_sets
from .patching import BUILTINS, LIBRARIES, as_text, wrap
from .randomness import fix_python_randomness, fix_tensorflow_randomness, stop_tensorflow_shuffling
from .results import ResultWatcher
from .run import Recording
from .sources import Sources
from .surroundings import Surroundings


def watch_imports(watch, lines):
    """Leave the import of TensorFlow to the program, which may first set the environment.

    `watch(tf)` is called after it, and returns what to call after each later library.
    """
    depth, waiting, followers = [], [watch], []

    def without_draws(plain, name, *args, **kwargs):
        """Some libraries draw random numbers as they load, and not in each release."""
        states = random.getstate(), np.random.get_state()
        module = plain(name, *args, **kwargs)
        path = getattr(module, "__dict__", {}).get("__file__")
        if name.startswith(LIBRARIES) or (path and not lines.own_path(path)):
            random.setstate(states[0])
            np.random.set_state(states[1])
        return module

    def around(plain, name, *args, **kwargs):
        if name in sys.modules and not (waiting and name.startswith(LIBRARIES)):
            return plain(name, *args, **kwargs)
        if not name.startswith(LIBRARIES):
            return without_draws(plain, name, *args, **kwargs)
        depth.append(name)
        try:
            module = without_draws(plain, name, *args, **kwargs)
        finally:
            depth.pop()
        tf = sys.modules.get("tensorflow")
        is_half_made = getattr(getattr(tf, "__spec__", None), "_initializing", False)
        if waiting and not depth and hasattr(tf, "__version__") and not is_half_made:
            followers.append(waiting.pop()(tf))
        if followers and not depth:
            followers[0]()
        return module

    # Python 2's pydoc.locate tells a missing module by the depth of the traceback.
    vars(pydoc)["__import__"] = BUILTINS.__import__
    wrap(BUILTINS, "__import__", around)


def run_program(command, sources):
    if command[0] == "-m":
        sys.argv, sys.path[0] = command[1:], os.getcwd()
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
        # Python 2's runpy would empty the module while the program's threads still use it.
        sys.modules["optzoo_recorder"], program = sys.modules["__main__"], type(sys)("__main__")
        sys.modules["__main__"], program.__file__ = program, command[0]
        exec(sources.compiled(command[0]), vars(program))
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)  # in the joined script, the package's
    parser.add_argument("output", help="the recording to write")
    parser.add_argument("--updates", type=int, default=3, help="how many to record in full")
    parser.add_argument("--seconds", type=float, default=120, help="how long to go on after them")
    parser.add_argument("--start", help="the original's recording, whose weights are loaded")
    parser.add_argument("--nudge", type=float, default=0, help="a relative change to those weights")
    parser.add_argument("--inputs", action="store_true", help="feed the original's inputs too")
    parser.add_argument("--directory", default=".", help="the folder to run the program in")
    if "--" not in sys.argv[:-1]:
        parser.error("give the program and its arguments after --")
    split = sys.argv.index("--")
    options = parser.parse_args(sys.argv[1:split])
    lines = Lines()
    recording = Recording(options, lines)
    sources, surroundings = Sources(lines, recording.sorts_dicts), Surroundings(lines)
    recording.reporters += [sources.report, surroundings.report]
    os.chdir(options.directory)

    def watch(tf):
        old_tf = getattr(tf.compat, "v1", tf)
        fix_tensorflow_randomness(tf)
        stop_tensorflow_shuffling(tf, lines)
        sources.watch_autograph()
        GraphWatcher(old_tf, recording, lines)
        return ResultWatcher(old_tf, recording, lines, TapeWatcher(recording, lines)).watch_classes

    fix_python_randomness(lines)
    watch_imports(watch, lines)
    fix_order_of_sets(lines)
    error = None
    try:
        run_program(sys.argv[split + 1 :], sources)
    except SystemExit as exit:
        error = "it exited with %s" % (exit.code,) if exit.code else None
    except Exception:
        traceback.print_exc()
        text = as_text(traceback.format_exc()).strip()
        # TensorFlow's messages go on for many lines, and may wrap another error.
        error = (re.findall(r"(?m)^ *([\w.]+Error\b.*)", text) or text.splitlines())[-1]
    if not recording.is_forked():
        recording.finish(error)
