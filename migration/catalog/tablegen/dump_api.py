"""Write the API of the installed TensorFlow as compressed JSON. Runs on Python 3.6 and later.

Usage: python dump_api.py OUT.json.gz

Each dotted name maps to its "kind", its "args" (``[name]`` when required, else
``[name, default]``) and an "id" that names of one and the same object share.
"""

import gzip
import importlib
import inspect
import json
import os
import runpy
import sys
from typing import Any, Dict, List, Optional  # noqa: UP035

INTERNAL_MODULES = """client.session client.device_lib client.timeline framework.constant_op
framework.dtypes framework.errors framework.function framework.graph_util framework.ops
framework.random_seed framework.sparse_tensor framework.tensor_shape framework.tensor_util
layers.base layers.convolutional layers.core layers.normalization layers.pooling layers.utils
ops.array_ops ops.check_ops ops.clip_ops ops.control_flow_ops ops.data_flow_ops ops.embedding_ops
ops.functional_ops ops.gen_array_ops ops.gen_math_ops ops.gen_nn_ops ops.gradients ops.image_ops
ops.init_ops ops.io_ops ops.linalg_ops ops.logging_ops ops.math_ops ops.nn ops.nn_impl ops.nn_ops
ops.parsing_ops ops.random_ops ops.rnn ops.rnn_cell ops.rnn_cell_impl ops.seq2seq ops.sparse_ops
ops.standard_ops ops.state_ops ops.string_ops ops.tensor_array_ops ops.variable_scope
ops.variables platform.app platform.flags platform.gfile platform.tf_logging summary.summary
training.moving_averages training.optimizer training.saver training.training
training.training_ops training.training_util util.compat util.nest"""
CONTRIB_MODULES = """cluster_resolver crf data deprecated distributions eager estimator framework
layers legacy_seq2seq lookup losses metrics nn opt rnn seq2seq slim tpu training"""
LISTED_CLASSES = """Graph GraphKeys Session SparseTensor Tensor TensorArray TensorShape Variable
train.Optimizer train.Saver train.SummaryWriter summary.FileWriter"""
# Listed without their members.
CLOSED_MODULES = """tf.compat.v1.compat.v1 tf.compat.v1.compat.v2 tf.compat.v2 tf.compat.v1.keras
tf.contrib tf.core tf.python tf.tools tf.keras tf.compiler tf.tsl tf.security tf.examples
tf.pywrap_tensorflow tf.raw_ops tf.compat.v1.raw_ops tf.experimental.numpy tf.dtensor"""

Symbols = Dict[str, Dict[str, Any]]  # noqa: UP006


def show(value: Any) -> str:
    if inspect.isfunction(value) or inspect.isclass(value):
        return f"<{value.__name__}>"
    return f"<{type(value).__name__}>" if " at 0x" in repr(value) else repr(value)


def arguments(function: Any) -> Optional[List[List[str]]]:  # noqa: UP006, UP045
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    listed, starred = [], False
    for p in parameters:
        if p.kind == p.KEYWORD_ONLY and not starred:
            listed.append(["*"])
        starred |= p.kind in (p.VAR_POSITIONAL, p.KEYWORD_ONLY)
        name = "*" * (p.kind == p.VAR_POSITIONAL) + "**" * (p.kind == p.VAR_KEYWORD) + p.name
        listed.append([name] if p.default is p.empty else [name, show(p.default)])
    return listed


def is_api_module(path: str, module: Any) -> bool:
    """Tell a module of the API from one that another module merely imported."""
    if module.__name__.startswith(("tensorflow.python.", "tensorflow.core.")):
        is_top_level = path.startswith("tf.") and path.count(".") == 1
        return is_top_level or path.endswith((".flags", ".rnn_cell", ".seq2seq"))
    return module.__name__.startswith(("tensorflow", "tf_", "absl"))


class Walker:
    def __init__(self) -> None:
        self.symbols: Symbols = {}
        self.seen: dict = {}

    def describe(self, name: str, value: Any) -> None:
        entry: dict = {"kind": "value"}
        if inspect.ismodule(value):
            entry = {"kind": "module"}
        elif inspect.isclass(value):
            listed = arguments(value.__init__)
            entry = {"kind": "class", "args": listed and listed[1:]}
        elif callable(value):
            entry = {"kind": "function", "args": arguments(value)}
        if not isinstance(value, (str, int, float, type(None))):
            # Holding the value keeps its address from being used again.
            entry["id"] = self.seen.setdefault(id(value), (len(self.seen), value))[0]
        self.symbols[name] = entry

    def walk(self, path: str, owner: Any, depth: int) -> None:
        self.describe(path, owner)
        closed = CLOSED_MODULES.split() + ["tf.compat.v1"] * hasattr(tf, "Session")
        if depth == 0 or path in closed:
            return
        for name in sorted(dir(owner)):
            try:
                value = None if name.startswith("_") else getattr(owner, name)
            except (AttributeError, ImportError):
                continue
            if (value is None and name != "newaxis") or type(value).__module__ == "__future__":
                continue
            child = path + "." + name
            if child.replace("compat.v1.", "")[3:] in LISTED_CLASSES.split():
                self.walk(child, value, 1)
            elif not inspect.ismodule(value):
                self.describe(child, value)
            elif is_api_module(child, value):
                self.walk(child, value, depth - 1)
            else:
                self.describe(child, value)

    def walk_import(self, path: str, depth: int) -> None:
        try:
            module = importlib.import_module(path.replace("tf.", "tensorflow.", 1))
        except ImportError:
            return
        self.walk(path, module, depth)


if __name__ == "__main__":
    # Under Keras 3, compat.v1 has no layers and no rnn_cell.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    import tensorflow as tf

    if not hasattr(tf, "Session"):
        helper = os.path.join(os.path.dirname(__file__), "../../runtime/tf1/estimators.py")
        runpy.run_path(helper)["_restore_estimators"]()
    walker = Walker()
    walker.walk("tf", tf, 3 if hasattr(tf, "Session") else 5)
    for module in INTERNAL_MODULES.split():
        walker.walk_import("tf.python." + module, 1)
    for module in CONTRIB_MODULES.split():
        walker.walk_import("tf.contrib." + module, 1)
    for module in ("tf.contrib.slim.losses", "tf.contrib.slim.metrics"):
        if "tf.contrib.slim" in walker.symbols:
            walker.walk(module, getattr(tf.contrib.slim, module.split(".")[-1]), 1)
    if not hasattr(tf, "Session"):
        walker.walk_import("tf_slim", 2)
    text = json.dumps({"tensorflow": tf.__version__, "symbols": walker.symbols}, sort_keys=True)
    with gzip.GzipFile(sys.argv[1], "wb", mtime=0) as out:
        out.write(text.encode())
