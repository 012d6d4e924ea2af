"""Checkpoints from before TensorFlow 1.0 and 1.2, each of which renamed the variables of RNNs."""

import tensorflow.compat.v1 as tf


def _timeless_name(name):
    """Return a variable's name in a form that every version shares, and its shard's number."""
    import re

    shard = re.search(r"LSTMCell/W(?:_P)?_(\d+)(/|$)", name)
    for old, new in (
        (r"BiRNN_(FW|BW)", r"BiRNN/\1"),
        (r"BiRNN", "bidirectional_rnn"),
        (r"LSTMCell/W_P_\d+\b", "LSTMCell/projection/kernel"),
        (r"LSTMCell/W_\d+\b", "LSTMCell/kernel"),
        (r"LSTMCell/B\b", "LSTMCell/bias"),
        (r"/(Linear/Matrix|weights)\b", "/kernel"),
        (r"/(Linear/Bias|biases)\b", "/bias"),
    ):
        name = re.sub(old, new, name)
    return name.lower().replace("_", ""), int(shard[1]) if shard else 0


def _read_old_checkpoints():
    """Let Saver.restore find the variables of RNNs under the names of earlier versions."""
    import numpy as np
    from tensorflow.python.training.saving import saveable_object_util

    restore = getattr(tf.train.Saver.restore, "plain", tf.train.Saver.restore)

    def values_for(saver, path):
        """Return each variable with its saved value, or None if one has none or several."""
        reader, shards = tf.train.load_checkpoint(path), {}
        for saved in reader.get_variable_to_shape_map():
            name, number = _timeless_name(saved)
            shards.setdefault(name, []).append((number, saved))
        wanted, found = saver._var_list, []
        if not isinstance(wanted, dict):
            wanted = saveable_object_util.op_list_to_dict(wanted, convert_variable_to_tensor=False)
        for name, variable in wanted.items():
            parts = sorted(shards.get(_timeless_name(name)[0], []))
            is_sharded = len(parts) > 1 and parts[-1][0] == len(parts) - 1
            if reader.has_tensor(name) and not is_sharded:
                parts = [(0, name)]
            if not isinstance(variable, tf.Variable) or not (len(parts) == 1 or is_sharded):
                return None
            values = [reader.get_tensor(saved) for _, saved in parts]
            value = np.concatenate(values) if is_sharded else values[0]
            if not variable.shape.is_compatible_with(np.shape(value)):
                return None
            found.append((variable, value))
        return found

    def restore_any(saver, sess, save_path):
        try:
            restore(saver, sess, save_path)
        except (tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
            found = values_for(saver, save_path)
            if not found:
                raise
            # This adds no operation, so it works in a graph that is finalized.
            for variable, value in found:
                sess.run(variable.initializer, {variable.initializer.inputs[1]: value})

    restore_any.plain = restore
    tf.train.Saver.restore = restore_any
