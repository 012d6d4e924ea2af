"""Name, build, feed and save models in ``tf_keras`` as standalone Keras did. Called on import."""

import tensorflow as tf

from .numbers import _patch


def _number_layers_from_one():
    """Call the first layer of a kind dense_1, and not dense."""
    from tf_keras.src.engine.base_layer_v1 import Layer

    @_patch(Layer, "_init_set_name")
    def name_layer(plain, self, name, zero_based=True):
        return plain(self, name, zero_based=False)


def _save_weights_as_hdf5():
    """Write weights to one HDF5 file, whatever its name ends in."""
    from tf_keras.src.engine.training import Model

    @_patch(Model, "save_weights")
    def save(plain, self, filepath, overwrite=True, save_format="h5", options=None):
        return plain(self, filepath, overwrite, save_format, options)


def _take_channels_first_anywhere():
    """Let images with their channels first be convolved and pooled on a CPU too."""
    from tf_keras.src.layers.convolutional.conv2d import Conv2D
    from tf_keras.src.layers.pooling.base_pooling2d import Pooling2D

    def with_channels_last(plain, self, inputs, *kernel):
        if self.data_format == "channels_last":
            return plain(self, inputs, *kernel)
        before = vars(self).copy()
        vars(self).update(data_format="channels_last", _tf_data_format="NHWC")
        try:
            outputs = plain(self, tf.transpose(inputs, [0, 2, 3, 1]), *kernel)
        finally:
            vars(self).update(before)
        return tf.transpose(outputs, [0, 3, 1, 2])

    _patch(Conv2D, "convolution_op")(with_channels_last)
    _patch(Pooling2D, "call")(lambda plain, self, inputs: with_channels_last(plain, self, inputs))


def _allow_weights_in_lambdas():
    """Let a Lambda make layers and variables, which no model then trains."""
    from tf_keras.layers import Lambda

    Lambda._check_variables = lambda self, created, accessed: None


def _give_input_layers_one_shape():
    """Let an input layer's shape be a tuple, and not a list of one."""
    from tf_keras.layers import InputLayer

    shape = property(lambda layer: tuple(layer.output.shape.as_list()))
    InputLayer.input_shape = InputLayer.output_shape = shape


def _count_batches_as_keras_2():
    """Take Keras 1's counts of samples as Keras 2 did, and round a count of batches up."""
    import math

    from tf_keras.src.engine.training_v1 import Model

    names = {"samples_per_epoch": "steps_per_epoch", "nb_val_samples": "validation_steps"}
    names["val_samples"] = "steps"

    def run(plain, self, generator, *args, **kwargs):
        if "samples_per_epoch" in kwargs:
            kwargs["samples_per_epoch"] //= getattr(generator, "batch_size", 1)
        kwargs = {names.get(name, name): value for name, value in kwargs.items()}
        for name in names.values():
            if kwargs.get(name):
                kwargs[name] = math.ceil(kwargs[name])
        return plain(self, generator, *args, **kwargs)

    for method in ("fit_generator", "evaluate_generator", "predict_generator"):
        _patch(Model, method)(run)
