"""Make ``tf_keras`` do what ``tf.keras`` did until 2.10. Each is called on import."""

import tensorflow as tf

from .numbers import _patch


def _take_outputs_as_given():
    """Let a cross-entropy believe from_logits, and not look behind any activation for logits."""
    from tf_keras.src import backend

    def logits_of(output, from_logits, op_type, fn_name):
        is_made_so = tf.is_symbolic_tensor(output) and output.op.type == op_type
        if is_made_so and not from_logits:
            return output.op.inputs[0], True
        return output, from_logits

    backend._get_logits = logits_of


def _accept_other_input_shapes():
    """Let a model take any input that its layers can, whatever shape its Input declares."""
    from tf_keras.src.engine import functional, sequential

    for kind in (functional.Functional, sequential.Sequential):
        kind.input_spec = kind.input_spec.getter(lambda model: None)


def _give_vectors_a_last_axis():
    """Let fit, evaluate and predict make a column of each array that has one axis."""
    from tf_keras.src.engine.training import Model

    def as_column(value):
        is_vector = isinstance(value, tf.Tensor) and value.shape.rank == 1
        return value[:, None] if is_vector else value

    def step(plain, self, data):
        return plain(self, tf.nest.map_structure(as_column, data))

    for name in ("train_step", "test_step", "predict_step"):
        _patch(Model, name)(step)


def _average_over_masked_steps_too():
    """Count masked steps as zeros in a compiled loss, and ignore the mask in any other."""
    from tf_keras.src.utils import losses_utils

    def weights(losses, given, mask, reduction):
        # An eager model has already put the mask among the weights of a compiled loss.
        if tf.compat.v1.executing_eagerly_outside_functions():
            return given
        return losses_utils.apply_mask(losses, given, mask)

    losses_utils.apply_valid_mask = weights


def _ignore_masks_in_softmax():
    """Let a Softmax layer pass a mask on, and not take it for the places to leave out."""
    from tf_keras.layers import Softmax

    Softmax._expects_mask_arg = False  # A mask that is given by hand still counts.


def _ignore_masks_in_batch_norm():
    """Count masked steps in a batch normalization's mean and variance."""
    from tf_keras.src.layers.normalization.batch_normalization import BatchNormalizationBase

    BatchNormalizationBase._expects_mask_arg = False


def _repeat_outputs_when_masked():
    """Let a bidirectional layer repeat its last output at a masked step, and not give zeros."""
    from tf_keras.layers import Bidirectional

    @_patch(Bidirectional, "__init__")
    def start(plain, self, *args, **kwargs):
        plain(self, *args, **kwargs)
        is_standalone = not tf.compat.v1.executing_eagerly_outside_functions()
        for layer in (self.forward_layer, self.backward_layer):
            # TensorFlow 2.0 and 2.1 did so only in the layers that cuDNN could run.
            if is_standalone or getattr(layer, "_could_use_gpu_kernel", False):
                layer.zero_output_for_mask = False


def _choose_accuracy_by_loss():
    """Let "accuracy" be binary beside a binary cross-entropy, however many outputs there are."""
    from tf_keras import Model, losses

    @_patch(Model, "compile")
    def compile(plain, model, *args, **kwargs):
        plain(model, *args, **kwargs)
        is_named = model.loss in ("binary_crossentropy", losses.binary_crossentropy)
        if is_named or isinstance(model.loss, losses.BinaryCrossentropy):

            @_patch(model.compiled_metrics, "_get_metric_object")
            def by_one_column(choose, metric, targets, outputs):
                return choose(metric, targets, outputs[..., :1])


def _keep_huber_by_value():
    """Let a Huber loss reduce one loss for each value, and not their mean over the last axis."""
    from tf_keras.src import losses

    @_patch(losses, "huber")
    def huber(plain, y_true, y_pred, delta=1.0):
        return plain(tf.expand_dims(y_true, -1), tf.expand_dims(y_pred, -1), delta)


def _ignore_clipping():
    """Let an optimizer's clipnorm and clipvalue do nothing, as in TensorFlow 2.0 and 2.1."""
    from tf_keras.optimizers.legacy import Optimizer

    @_patch(Optimizer, "__init__")
    def start(plain, self, *args, clipnorm=None, clipvalue=None, **kwargs):
        plain(self, *args, **kwargs)


def _clip_only_in_minimize():
    """Let clipnorm and clipvalue act in fit and minimize, and not in apply_gradients."""
    from tf_keras.optimizers.legacy import Optimizer

    clipped = Optimizer._transform_gradients
    Optimizer._transform_gradients = lambda self, pairs: pairs

    @_patch(Optimizer, "_compute_gradients")
    def compute(plain, self, *args, **kwargs):
        return clipped(self, plain(self, *args, **kwargs))


def _find_original_optimizers():
    """Let an optimizer's name mean the class of Keras 2.10."""
    from tf_keras.src import optimizers

    @_patch(optimizers, "deserialize")
    def deserialize(plain, config, *args, **kwargs):
        return plain(config, *args, **kwargs | {"use_legacy_optimizer": True})
