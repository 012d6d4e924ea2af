"""Run the program under the watchers."""

# ruff: noqa: UP031

import argparse
import os
import pydoc
import random
import runpy
import sys
import threading
import traceback

import numpy as np

from .eager import TapeWatcher
from .graphs import GraphWatcher
from .lines import Lines
from .ordering import compiled, fix_order_of_dicts, fix_order_of_sets
from .patching import BUILTINS, LIBRARIES, wrap
from .randomness import fix_python_randomness, fix_tensorflow_randomness
from .recordings import Recording


def after_tensorflow_is_imported(action, lines):
    """Leave the import to the program, which may first set the environment."""
    depth, waiting = [], [action]

    def without_draws(plain, name, *args, **kwargs):
        """Some libraries draw random numbers as they load, and not in each release."""
        states = random.getstate(), np.random.get_state()
        module = plain(name, *args, **kwargs)
        path = getattr(module, "__dict__", {}).get("__file__")
        if name.startswith(LIBRARIES) or (path and not lines.is_own(path)):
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
            waiting.pop()(tf)
        return module

    # Python 2's pydoc.locate tells a missing module by the depth of the traceback.
    vars(pydoc)["__import__"] = BUILTINS.__import__
    wrap(BUILTINS, "__import__", around)


def run_program(command, sorts_dicts):
    if command[0] == "-m":
        sys.argv, sys.path[0] = command[1:], os.getcwd()
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
        # Python 2's runpy would empty the module while the program's threads still use it.
        sys.modules["optzoo_recorder"], program = sys.modules["__main__"], type(sys)("__main__")
        sys.modules["__main__"], program.__file__ = program, command[0]
        exec(compiled(command[0], sorts_dicts), vars(program))
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)  # in the joined script, the package's
    parser.add_argument("output", help="the recording to write")
    parser.add_argument("--updates", type=int, default=3, help="how many to record")
    parser.add_argument("--start", help="the original's recording, whose weights are loaded")
    parser.add_argument("--nudge", type=float, default=0, help="a relative change to those weights")
    parser.add_argument("--inputs", action="store_true", help="feed the original's inputs too")
    parser.add_argument("--directory", default=".", help="the folder to run the program in")
    if "--" not in sys.argv[:-1]:
        parser.error("give the program and its arguments after --")
    split = sys.argv.index("--")
    options = parser.parse_args(sys.argv[1:split])
    recording = Recording(
        options.output, options.updates, options.start, options.nudge, options.inputs
    )
    lines = Lines()
    os.chdir(options.directory)

    def watch(tf):
        fix_tensorflow_randomness(tf)
        GraphWatcher(getattr(tf.compat, "v1", tf), recording, lines)
        TapeWatcher(recording, lines)

    sys.dont_write_bytecode = True
    fix_python_randomness()
    after_tensorflow_is_imported(watch, lines)
    fix_order_of_sets(lines)
    if recording.sorts_dicts:
        fix_order_of_dicts(lines)
    error = None
    try:
        run_program(sys.argv[split + 1 :], recording.sorts_dicts)
    except SystemExit as exit:
        error = "it exited with %s" % (exit.code,) if exit.code else None
    except Exception:
        traceback.print_exc()
        error = traceback.format_exc().strip().splitlines()[-1]
    if not recording.is_forked():
        with recording.lock:
            recording.end_update()
            recording.finish(error)
