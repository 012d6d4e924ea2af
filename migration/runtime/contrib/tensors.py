"""Small parts of ``tf.contrib``: embeddings, batches, image transforms and one distribution."""

import tensorflow.compat.v1 as tf


def _embed_sequence(
    ids,
    vocab_size=None,
    embed_dim=None,
    unique=False,
    initializer=None,
    regularizer=None,
    trainable=True,
    scope=None,
    reuse=None,
):
    """Look words up in a table that the scope owns, as contrib.layers did."""
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    homes = [tf.GraphKeys.GLOBAL_VARIABLES, tf.GraphKeys.MODEL_VARIABLES]
    with tf.variable_scope(scope, "EmbedSequence", reuse=reuse):
        table = tf.get_variable(
            "embeddings", shape, None, initializer, regularizer, trainable, homes
        )
        return tf.nn.embedding_lookup(table, ids)


def _name_scope_now():
    """Return the default graph's present name scope."""
    return tf.get_default_graph().get_name_scope()


def _batch_and_drop_remainder(batch_size):
    """Return a function for Dataset.apply that makes only whole batches."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def _padded_batch_and_drop_remainder(batch_size, padded_shapes, padding_values=None):
    """Return a function for Dataset.apply that makes only whole, padded batches."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def _transform_images(images, transforms, interpolation="NEAREST", *, output_shape=None, **options):
    """Apply projective transforms, given from output to input, to one image or to a batch."""
    images = tf.convert_to_tensor(images)
    rank = len(images.shape)
    batch = {2: images[None, ..., None], 3: images[None], 4: images}[rank]
    result = tf.raw_ops.ImageProjectiveTransformV3(
        images=batch,
        transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
        fill_mode=options.get("fill_mode", "constant").upper(),
        fill_value=options.get("fill_value", 0.0),
        name=options.get("name"),
    )
    if output_shape is None:
        result.set_shape(batch.shape)
    return {2: result[0, ..., 0], 3: result[0], 4: result}[rank]


def _rotate_images(images, angles, interpolation="NEAREST", **options):
    """Turn images counterclockwise about their centres, by angles in radians."""
    images, angles = tf.convert_to_tensor(images), tf.reshape(tf.cast(angles, tf.float32), [-1])
    first = int(len(images.shape) == 4)
    y, x = tf.unstack(tf.cast(tf.shape(images)[first : first + 2] - 1, tf.float32) / 2)
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    rows = [cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y, zero, zero]
    return _transform_images(images, tf.stack(rows, axis=1), interpolation, **options)


def _translate_images(images, translations, interpolation="NEAREST", **options):
    """Shift images to the right and down."""
    x, y = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    zero, one = tf.zeros_like(x), tf.ones_like(x)
    rows = [one, zero, -x, zero, one, -y, zero, zero]
    return _transform_images(images, tf.stack(rows, axis=1), interpolation, **options)


class _MultivariateNormalDiag(tf.distributions.Normal):
    """Independent normal variables along the last axis, taken as one."""

    def __init__(self, loc=None, scale_diag=None, *, validate_args=False, name="NormalDiag"):
        loc = tf.zeros_like(scale_diag) if loc is None else loc
        scale = tf.ones_like(loc) if scale_diag is None else scale_diag
        super().__init__(loc, scale, validate_args, name=name)
        if not vars(type(self)).get("_has_divergence"):
            type(self)._has_divergence = True
            tf.distributions.RegisterKL(type(self), type(self))(type(self)._divergence)

    def _divergence(self, other, name=None):
        parts = (tf.distributions.Normal(each.loc, each.scale) for each in (self, other))
        return tf.reduce_sum(tf.distributions.kl_divergence(*parts), axis=-1)

    def _log_prob(self, x):
        return tf.reduce_sum(super()._log_prob(x), axis=-1)

    def _entropy(self):
        return tf.reduce_sum(super()._entropy(), axis=-1)
