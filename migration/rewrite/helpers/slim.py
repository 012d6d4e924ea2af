"""What ``tf_slim`` 1.1 needs in order to run on today's TensorFlow."""

import tensorflow.compat.v1 as tf


def _mend_tf_slim():
    """Put back the private names that tf_slim 1.1 uses and TensorFlow has moved."""
    import sys

    from tensorflow.python.framework import ops
    from tensorflow.python.ops import array_ops, control_flow_ops, nn, nn_impl, variable_scope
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

    def fused_batch_norm(*args, epsilon=0.001, **kwargs):
        # TensorFlow 1 raised a smaller epsilon to the least that cuDNN took.
        return nn_impl.fused_batch_norm(*args, epsilon=max(epsilon, 1.001e-5), **kwargs)

    # slim calls the first, and the layer of tf_keras that it often defers to calls the second.
    for module in (nn, sys.modules["tensorflow.compat.v2"].compat.v1.nn):
        module.fused_batch_norm = fused_batch_norm
