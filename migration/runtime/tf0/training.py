"""Variables, optimizers and moving averages as TensorFlow 0.12 had them."""

import tensorflow.compat.v1 as tf


def _default_initializer():
    """Return the scope's initializer, or else the default of TensorFlow 0.12."""
    return tf.get_variable_scope().initializer or tf.uniform_unit_scaling_initializer()


def _allow_slots_under_reuse():
    """Let optimizers and moving averages make their slots in a reusing scope, as 0.12 did."""
    from tensorflow.python.training import slot_creator

    create = vars(slot_creator).setdefault("_create_scoped_slot", slot_creator._create_slot_var)

    def create_anywhere(primary, value, scope, validate_shape, shape, dtype, **options):
        if tf.get_variable_scope().reuse is not True:
            return create(primary, value, scope, validate_shape, shape, dtype, **options)
        start = (lambda: value(shape, dtype=dtype)) if callable(value) else value
        name = tf.get_default_graph().get_name_scope() + "/"
        return tf.Variable(start, trainable=False, validate_shape=validate_shape, name=name)

    slot_creator._create_slot_var = create_anywhere


def _row_by_row(optimizer):
    """Apply a sparse gradient's repeated rows one by one, as 0.12 did. Today they are summed."""

    def adagrad(grad, var):
        # Today's kernel shares the rows among threads, which would race for a repeated one.
        order = tf.argsort(grad.indices, stable=True)
        rows, values = tf.gather(grad.indices, order), tf.gather(grad.values, order)
        squares = tf.square(tf.cast(values, tf.float64))
        earlier = tf.cumsum(squares, exclusive=True)
        earlier -= tf.gather(earlier, tf.searchsorted(rows, rows))
        slot = optimizer.get_slot(var, "accumulator")
        totals = tf.gather(slot, rows) + tf.cast(earlier + squares, values.dtype)
        steps = tf.cast(optimizer._learning_rate_tensor, values.dtype) * values / tf.sqrt(totals)
        with tf.control_dependencies([steps]):
            return tf.group(tf.scatter_add(slot, rows, values**2), tf.scatter_sub(var, rows, steps))

    is_adagrad = isinstance(optimizer, tf.train.AdagradOptimizer)
    optimizer._apply_sparse_duplicate_indices = adagrad if is_adagrad else optimizer._apply_sparse
    return optimizer


class _AdadeltaOptimizer(tf.train.AdadeltaOptimizer):
    """Adadelta as in TensorFlow 0.12, whose step used the mean square that it had just updated."""

    def _apply_dense(self, grad, var):
        rho, epsilon, learning_rate = (
            tf.cast(setting, var.dtype.base_dtype)
            for setting in (self._rho_t, self._epsilon_t, self._lr_t)
        )
        squares, steps = self.get_slot(var, "accum"), self.get_slot(var, "accum_update")
        squares = tf.assign(squares, rho * squares + (1 - rho) * tf.square(grad))
        scaled = grad * tf.math.rsqrt(squares + epsilon)
        steps = tf.assign(steps, rho * steps + (1 - rho) * (steps + epsilon) * tf.square(scaled))
        return tf.assign_sub(var, learning_rate * tf.sqrt(steps + epsilon) * scaled).op


def _assign_moving_average(variable, value, decay, zero_debias=True, name=None):
    """Update an average as TensorFlow 0.12 did: its debiasing counted the first update as two."""
    decay = tf.cast(decay, variable.dtype.base_dtype)
    if not zero_debias:
        return tf.assign_sub(variable, (variable - value) * (1 - decay), name=name)
    with tf.init_scope(), tf.name_scope(variable.op.name + "/"):
        biased = tf.Variable(tf.zeros(variable.shape, decay.dtype), trainable=False, name="biased")
        count = tf.Variable(tf.ones([], decay.dtype), trainable=False, name="local_step")
    biased = tf.assign_sub(biased, (biased - value) * (1 - decay))
    return tf.assign(variable, biased / (1 - decay ** tf.assign_add(count, 1)), name=name)


class _ExponentialMovingAverage(tf.train.ExponentialMovingAverage):
    """A moving average that debiases tensors, though not variables, as in TensorFlow 0.12."""

    def apply(self, var_list=None):
        var_list = tf.trainable_variables() if var_list is None else list(var_list)
        updates = [super().apply([item for item in var_list if isinstance(item, tf.Variable)])]
        decay = self._decay
        if self._num_updates is not None:
            count = tf.cast(self._num_updates, tf.float32)
            decay = tf.minimum(decay, (1 + count) / (10 + count))
        for tensor in (item for item in var_list if not isinstance(item, tf.Variable)):
            with tf.init_scope(), tf.name_scope(None):
                name = tensor.op.name + "/" + self.name
                zeros = tf.zeros(tensor.shape, tensor.dtype)
                average = tf.Variable(zeros, trainable=False, name=name)
            self._averages[tensor.ref()] = average
            updates.append(_assign_moving_average(average, tensor, decay))
        return tf.group(*updates)
