"""Make ``tf_keras`` do what ``tf.keras`` did until 2.9. Each is called on import."""

import tensorflow as tf

from .keras_numbers import _patch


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
