"""Static shapes that old TensorFlow inferred or took, and today's does not."""

import tensorflow.compat.v1 as tf


def _with_output_shape(result):
    """Give a transposed convolution the batch size of its output_shape, as TensorFlow 1 did."""
    if result.op.type == "Conv2DBackpropInput":
        result.set_shape(tf.get_static_value(result.op.inputs[0], partial=True))
    return result


def _take_whole_floats_as_sizes():
    """Let a shape hold 4.0 for 4, as TensorFlow 1 did."""
    import numbers

    plain = tf.Dimension.__init__

    def __init__(self, value):
        is_float = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
        plain(self, int(value) if is_float and float(value).is_integer() else value)

    if plain.__module__.startswith("tensorflow"):
        tf.Dimension.__init__ = __init__
