"""Make ``tf_keras`` compute in a graph what standalone Keras 2.2 did. Each is called on import."""

import tensorflow.compat.v1 as tf


def _patch(owner, name):
    """Return a decorator that replaces a function by one that is given the original first."""
    plain = getattr(owner, name)

    def replace(around):
        def patched(*args, **kwargs):
            return around(plain, *args, **kwargs)

        # Several files of a project may ask for one patch.
        patched.patches = {*getattr(plain, "patches", ()), around.__qualname__}
        if around.__qualname__ not in getattr(plain, "patches", ()):
            setattr(owner, name, patched)

    return replace


def _moving_average(average, value, momentum):
    """Return the update that moves an average towards a value."""
    from tf_keras import backend

    return backend.update_sub(average, (average - value) * (1 - momentum))


def _debiased_moving_average(average, value, momentum):
    """Return the update of an average in which the starting value has no weight."""
    from tf_keras import backend

    with tf.init_scope():
        biased, count = backend.zeros(average.shape, average.dtype), backend.zeros(())
    biased = backend.update(biased, momentum * biased + (1 - momentum) * value)
    share = 1 - momentum ** backend.update_add(count, 1)
    return backend.update(average, biased / tf.cast(share, biased.dtype))


def _normalize_as_standalone_keras(averaged, is_fused=True, corrects_variance=True):
    """Let a frozen batch normalization use its batch, and update its statistics by a function."""
    from tf_keras.src import backend
    from tf_keras.src.engine.base_layer_v1 import Layer
    from tf_keras.src.layers.normalization.batch_normalization import BatchNormalizationBase

    unfused = backend._broadcast_normalize_batch_in_training
    normalize = backend.normalize_batch_in_training if is_fused else unfused

    @_patch(BatchNormalizationBase, "call")
    def call(plain, self, inputs, training=None, mask=None):
        if training in (0, False) or isinstance(self, tf.layers.Layer):
            return plain(self, inputs, training)
        axes = [axis for axis in range(len(inputs.shape)) if axis not in self.axis]
        gamma = self.gamma if self.scale else tf.ones_like(self.moving_mean)
        beta = self.beta if self.center else tf.zeros_like(self.moving_mean)
        normalized, mean, variance = normalize(inputs, gamma, beta, axes, self.epsilon)
        if corrects_variance:
            size = tf.cast(tf.size(inputs) // tf.size(mean), inputs.dtype)
            variance = variance * size / (size - 1 - self.epsilon)
        pairs = (self.moving_mean, mean), (self.moving_variance, variance)
        self.add_update([averaged(*pair, self.momentum) for pair in pairs])
        return backend.in_train_phase(normalized, lambda: plain(self, inputs, False), training)

    # What was frozen at the first batch decided which statistics moved, not what was at compile().
    Layer._set_trainable_state = lambda self, state: None


def _normalize_as_keras_2_0():
    """Let a frozen batch normalization use its batch, and average the batches' plain variance."""
    _normalize_as_standalone_keras(_moving_average, is_fused=False, corrects_variance=False)


def _normalize_as_keras_2_1_3():
    """Let a frozen batch normalization use its batch, and debias its uncorrected statistics."""
    _normalize_as_standalone_keras(_debiased_moving_average, corrects_variance=False)


def _normalize_as_keras_2_2():
    """Let a frozen batch normalization use its batch, and debias the moving statistics."""
    _normalize_as_standalone_keras(_debiased_moving_average)


def _normalize_as_keras_2_3():
    """Let a frozen batch normalization use its batch."""
    _normalize_as_standalone_keras(_moving_average)


def _weigh_losses_as_keras_2_2():
    """Average a weighted loss over the samples whose weight is not zero."""
    from tf_keras.src.utils import losses_utils

    @_patch(losses_utils, "apply_valid_mask")
    def weights(plain, losses, given, mask, reduction):
        masked = plain(losses, given, mask, reduction)
        if given is None or given is mask:
            return masked
        return masked / tf.reduce_mean(tf.cast(tf.not_equal(given, 0), masked.dtype))


def _sum_activity_losses():
    """Sum an activity regularizer's loss over the batch, where tf_keras takes the mean."""
    from tf_keras.src.engine.base_layer_v1 import Layer

    def summed(self, inputs, outputs):
        for output in tf.nest.flatten(outputs) if self._activity_regularizer else ():
            self.add_loss(self._activity_regularizer(output), inputs=inputs)

    Layer._handle_activity_regularization = summed


def _move_every_row():
    """Let momentum move an embedding's rows also in the batches that do not hold them."""
    from tf_keras.optimizers import legacy

    def dense(plain, self, loss, params):
        return [tf.convert_to_tensor(gradient) for gradient in plain(self, loss, params)]

    for optimizer in (legacy.SGD, legacy.Nadam, legacy.Adamax, legacy.Adadelta):
        _patch(optimizer, "get_gradients")(dense)


def _draw_initial_weights_anew():
    """Let an initializer with no seed give other values each time, where today it repeats them."""
    from tf_keras.src.backend import RandomGenerator

    @_patch(RandomGenerator, "__init__")
    def start(plain, self, seed=None, rng_type=None, **options):
        is_repeating = seed is None and rng_type == self.RNG_STATELESS
        plain(self, seed, self.RNG_LEGACY_STATEFUL if is_repeating else rng_type, **options)


def _augment_as_old_keras():
    """Shift, shear and zoom an image along the axes that ImageDataGenerator once took."""
    import numpy as np
    from tf_keras.src.preprocessing import image

    def centred(matrix, height, width):
        there, back = np.eye(3), np.eye(3)
        there[:2, 2] = height / 2 + 0.5, width / 2 + 0.5
        back[:2, 2] = -there[:2, 2]
        # tf_keras goes on to swap the rows' axis and the columns', which this undoes.
        return (there @ matrix @ back)[[1, 0, 2]][:, [1, 0, 2]]

    image.transform_matrix_offset_center = centred


def _clip_probabilities():
    """Compute each cross-entropy from clipped probabilities, and not from their logits."""
    from tf_keras.src import backend

    def logits_of(output, from_logits, op_type, fn_name):
        if from_logits or op_type == "Softmax":
            return output, from_logits
        share = tf.clip_by_value(output, backend.epsilon(), 1 - backend.epsilon())
        return tf.math.log(share / (1 - share)), True

    backend._get_logits = logits_of


def _keep_hinge_labels():
    """Let a hinge loss take a label of 0 as it is, where tf_keras reads it as -1."""
    from tf_keras.src import losses

    losses._maybe_convert_labels = lambda labels: labels


def _keep_moments_by_model():
    """Give each model its own moments, where one optimizer trains a weight in several."""
    from tf_keras.optimizers.legacy import Optimizer

    @_patch(Optimizer, "get_updates")
    def get_updates(plain, self, loss, params):
        self._slots = {}
        return plain(self, loss, params)


def _upsample_from_corners():
    """Let a bilinear UpSampling2D put its first sample on the first pixel."""
    from tf_keras.src import backend

    @_patch(backend, "resize_images")
    def resize(plain, x, height_factor, width_factor, data_format, interpolation="nearest"):
        if interpolation != "bilinear":
            return plain(x, height_factor, width_factor, data_format, interpolation)
        is_first = data_format == "channels_first"
        images = tf.transpose(x, [0, 2, 3, 1]) if is_first else x
        sides = images.shape[1:3]
        sides = tf.constant(sides.as_list()) if sides.is_fully_defined() else tf.shape(images)[1:3]
        images = tf.image.resize_bilinear(images, sides * [height_factor, width_factor])
        return tf.transpose(images, [0, 3, 1, 2]) if is_first else images


def _use_smaller_epsilon():
    """Give the adaptive optimizers the epsilon that they had until Keras 2.1.2."""
    from tf_keras.optimizers import legacy

    def start(plain, self, *args, **kwargs):
        plain(self, *args, **{"epsilon": 1e-8} | kwargs)

    for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Nadam", "RMSprop"):
        _patch(getattr(legacy, name), "__init__")(start)


def _name_optimizers_as_keras_2_2():
    """Give an optimizer that is named by a string the defaults of standalone Keras."""
    from tf_keras.src import optimizers

    defaults = {"adadelta": 1.0, "adagrad": 0.01, "adamax": 0.002, "nadam": 0.002}

    @_patch(optimizers, "deserialize")
    def deserialize(plain, config, *args, **kwargs):
        name = config["class_name"].lower()
        if name in defaults and not config["config"]:
            start = {"initial_accumulator_value": 0.0} if name == "adagrad" else {}
            config = config | {"config": {"learning_rate": defaults[name], **start}}
        return plain(config, *args, **kwargs)
