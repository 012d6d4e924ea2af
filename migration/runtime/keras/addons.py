"""The parts of TensorFlow Addons whose equal in Keras takes other arguments."""

import tensorflow as tf

from ..python.naming import _old_class_name


def _gelu(x, approximate=True):
    """Apply GELU in its tanh form unless told otherwise, as Addons did."""
    return tf.keras.activations.gelu(x, approximate)


@tf.keras.utils.register_keras_serializable("Addons")
@_old_class_name
class _GELU(tf.keras.layers.Layer):
    """A layer that applies GELU, by default in its tanh form, as Addons' did."""

    def __init__(self, approximate=True, **kwargs):
        super().__init__(**kwargs)
        self.approximate, self.supports_masking = approximate, True

    def call(self, inputs):
        return _gelu(inputs, self.approximate)

    def get_config(self):
        return {**super().get_config(), "approximate": self.approximate}


@tf.keras.utils.register_keras_serializable("Addons")
@_old_class_name
class _InstanceNormalization(tf.keras.layers.GroupNormalization):
    """Normalize each channel of each example: a group for every channel."""

    def __init__(self, **kwargs):
        super().__init__(**{**kwargs, "groups": -1})


def _sigmoid_focal_crossentropy(y_true, y_pred, alpha=0.25, gamma=2.0, from_logits=False):
    """Return the focal loss summed over the last axis, as in Addons. Keras takes the mean."""
    each = tf.keras.losses.binary_focal_crossentropy(
        tf.expand_dims(y_true, -1),
        tf.expand_dims(y_pred, -1),
        apply_class_balancing=bool(alpha),
        alpha=alpha,
        gamma=gamma or 0.0,
        from_logits=from_logits,
    )
    return tf.reduce_sum(each, axis=-1)


class _SigmoidFocalCrossEntropy(tf.keras.losses.Loss):
    """Addons' focal loss: summed over the last axis, and by default not reduced."""

    def __init__(self, from_logits=False, alpha=0.25, gamma=2.0, reduction="none", name=None):
        super().__init__(reduction=reduction, name=name or "sigmoid_focal_crossentropy")
        self._settings = {"from_logits": from_logits, "alpha": alpha, "gamma": gamma}

    def call(self, y_true, y_pred):
        return _sigmoid_focal_crossentropy(y_true, y_pred, **self._settings)

    def get_config(self):
        return {"reduction": self.reduction, "name": self.name, **self._settings}
