"""The functions of standalone Keras that ``tf_keras`` lacks, or has in another form."""

import tensorflow as tf


def _merge(inputs, mode="sum", concat_axis=-1, dot_axes=-1, output_shape=None, name=None):
    """Merge tensors with the Keras 2 layer for this mode of Keras 1's merge."""
    layers = tf.keras.layers
    if callable(mode):
        return layers.Lambda(mode, output_shape, name=name)(inputs)
    if mode == "concat":
        return layers.Concatenate(concat_axis, name=name)(inputs)
    if mode in ("dot", "cos"):
        return layers.Dot(dot_axes, normalize=mode == "cos", name=name)(inputs)
    kinds = {
        "sum": layers.Add,
        "mul": layers.Multiply,
        "ave": layers.Average,
        "max": layers.Maximum,
    }
    return kinds[mode](name=name)(inputs)


def _normal(shape, scale=0.05, name=None, dim_ordering=None):
    """Return normal initial weights, as Keras 1's initializations.normal did."""
    return tf.random.normal(shape, stddev=scale)


def _uniform(shape, scale=0.05, name=None, dim_ordering=None):
    """Return uniform initial weights, as Keras 1's initializations.uniform did."""
    return tf.random.uniform(shape, -scale, scale)


def _keras1_initializer(init):
    """Adapt an initializer of Keras 1, which was given a name where Keras 2 gives a dtype."""
    is_function = type(init).__name__ in ("function", "method", "partial")
    return (lambda shape, dtype=None: init(shape, name=None)) if is_function else init


def _batch_dot(x, y, axes=None):
    """Multiply as batch_dot did until Keras 2.2, where all but the last two axes were the batch."""
    x_rank, y_rank = len(x.shape), len(y.shape)
    rank, extra = max(x_rank, y_rank), abs(x_rank - y_rank)
    if rank == 2:
        return tf.reduce_sum(x * y, axis=1, keepdims=True)
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes or (x_rank - 1, y_rank - 2)
    x, y = (tensor[(..., *[None] * (rank - len(tensor.shape)))] for tensor in (x, y))
    product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
    return tf.squeeze(product, list(range(first, first + extra))) if extra else product


def _image_dim_ordering():
    """Return Keras 1's name for the layout of images."""
    return "tf" if tf.keras.backend.image_data_format() == "channels_last" else "th"


def _set_image_dim_ordering(dim_ordering):
    """Set the layout of images by Keras 1's name for it."""
    layouts = {"tf": "channels_last", "th": "channels_first"}
    tf.keras.backend.set_image_data_format(layouts[dim_ordering])
