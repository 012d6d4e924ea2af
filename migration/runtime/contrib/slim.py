"""What ``tf_slim`` 1.1 and TFLearn 0.5 need in order to run on today's TensorFlow."""

import tensorflow.compat.v1 as tf


def _mend_tf_slim():
    """Put back the private names that tf_slim 1.1 uses and TensorFlow has moved."""
    import sys

    from tensorflow.python.framework import ops
    from tensorflow.python.ops import array_ops, control_flow_ops, variable_scope
    from tf_keras.src import legacy_tf_layers

    sys.modules.setdefault("tf_keras.legacy_tf_layers", legacy_tf_layers)
    vars(variable_scope).setdefault("variable", tf.Variable)
    moved = {
        ops: "Tensor IndexedSlices",
        array_ops: "stack unstack",
        control_flow_ops: "Assert case cond while_loop",
    }
    for module, names in moved.items():
        for name in names.split():
            vars(module).setdefault(name, getattr(tf, name))
    _keep_least_epsilon()


def _keep_least_epsilon():
    """Raise the epsilon of fused batch normalization to 1.001e-5, as TensorFlow 1 did for cuDNN."""
    import importlib

    from tensorflow.python.ops import nn, nn_impl

    def fused_batch_norm(x, scale, offset, mean=None, variance=None, epsilon=0.001, *rest, **more):
        least = max(epsilon, 1.001e-5)
        return nn_impl.fused_batch_norm(x, scale, offset, mean, variance, least, *rest, **more)

    # The program calls the first, slim the second, and the layers of tf_keras the third.
    for module in (tf.nn, nn, importlib.import_module("tensorflow.compat.v2").compat.v1.nn):
        module.fused_batch_norm = fused_batch_norm


def _mend_tflearn():
    """Put back the names that TFLearn 0.5 needs in order to be imported."""
    import os

    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    from PIL import Image
    from tensorflow.python.util import nest

    nest.is_sequence, Image.ANTIALIAS = nest.is_nested, Image.LANCZOS


def _unfuse_batch_norm():
    """Make fused=False the default of slim's batch_norm, as it was until TensorFlow 1.4."""
    import inspect

    import tf_slim

    function = inspect.unwrap(tf_slim.batch_norm)
    names = inspect.getfullargspec(function).args[-len(function.__defaults__) :]
    defaults = dict(zip(names, function.__defaults__, strict=True))
    function.__defaults__ = tuple((defaults | {"fused": False}).values())
