"""The variants of Adam and momentum in ``tf.contrib.opt``."""

import tensorflow.compat.v1 as tf


def _adam_on_rows(optimizer, var, rows, gradient, is_nesterov):
    """Take Adam's step on some rows of a variable, and leave the others' moments as they are."""
    settings = optimizer._lr_t, optimizer._beta1_t, optimizer._beta2_t, optimizer._epsilon_t
    rate, beta1, beta2, epsilon, power1, power2 = (
        tf.cast(each, gradient.dtype) for each in (*settings, *optimizer._get_beta_accumulators())
    )
    means, squares = (optimizer.get_slot(var, name) for name in "mv")
    mean = gradient + beta1 * (tf.gather(means, rows) - gradient)
    square = gradient**2 + beta2 * (tf.gather(squares, rows) - gradient**2)
    direction = gradient + beta1 * (mean - gradient) if is_nesterov else mean
    step = rate * tf.sqrt(1 - power2) / (1 - power1) * direction / (tf.sqrt(square) + epsilon)
    with tf.control_dependencies([step]):
        # Nadam lets the other rows' moments fade.
        moments = ((means, beta1), (squares, beta2)) if is_nesterov else ()
        with tf.control_dependencies([slot.assign(beta * slot) for slot, beta in moments]):
            stored = tf.scatter_update(means, rows, mean), tf.scatter_update(squares, rows, square)
    return tf.group(tf.scatter_sub(var, rows, step), *stored)


class _LazyAdamOptimizer(tf.train.AdamOptimizer):
    """Adam that touches only the rows which have a gradient."""

    def _apply_sparse_shared(self, grad, var, indices, scatter_add):
        return _adam_on_rows(self, var, indices, grad, is_nesterov=False)


class _NadamOptimizer(tf.train.AdamOptimizer):
    """Adam with Nesterov's momentum."""

    def _apply_sparse_shared(self, grad, var, indices, scatter_add):
        return _adam_on_rows(self, var, indices, grad, is_nesterov=True)

    def _apply_dense(self, grad, var, kernel=tf.raw_ops.ApplyAdam, handle=lambda each: each):
        names = "lr beta1 beta2 epsilon beta1_power beta2_power"
        values = self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t
        values = (tf.cast(each, grad.dtype) for each in (*values, *self._get_beta_accumulators()))
        slots = {name: handle(self.get_slot(var, name)) for name in "mv"}
        settings = dict(zip(names.split(), values, strict=True))
        return tf.group(kernel(var=handle(var), grad=grad, use_nesterov=True, **slots, **settings))

    def _resource_apply_dense(self, grad, var):
        return self._apply_dense(grad, var, tf.raw_ops.ResourceApplyAdam, lambda each: each.handle)


class _DecoupledWeightDecay:
    """Shrink each weight, or each row that has a gradient, before the optimizer's own step."""

    def __init__(self, weight_decay, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._weight_decay, self._decayed = weight_decay, None

    def minimize(self, *args, decay_var_list=None, **kwargs):
        self._decayed = decay_var_list
        return super().minimize(*args, **kwargs)

    def apply_gradients(self, grads_and_vars, global_step=None, name=None, decay_var_list=None):
        pairs, chosen = list(grads_and_vars), decay_var_list or self._decayed
        decay = self._weight_decay() if callable(self._weight_decay) else self._weight_decay
        gradients = [getattr(grad, "values", grad) for grad, _ in pairs if grad is not None]
        shrunk = []
        with tf.control_dependencies(gradients):
            for grad, var in pairs:
                if grad is None or (chosen and not any(var is each for each in chosen)):
                    continue
                if isinstance(grad, tf.IndexedSlices):
                    rows = tf.unique(grad.indices).y
                    shrunk.append(tf.scatter_sub(var, rows, decay * tf.gather(var, rows)))
                else:
                    shrunk.append(var.assign_sub(decay * var))
        with tf.control_dependencies(shrunk):
            return super().apply_gradients(pairs, global_step, name)


class _AdamWOptimizer(_DecoupledWeightDecay, tf.train.AdamOptimizer):
    """Adam with decoupled weight decay, which the learning rate does not scale."""

    def __init__(self, weight_decay, *args, name="AdamW", **kwargs):
        super().__init__(weight_decay, *args, name=name, **kwargs)


class _MomentumWOptimizer(_DecoupledWeightDecay, tf.train.MomentumOptimizer):
    """Momentum with decoupled weight decay, which the learning rate does not scale."""

    def __init__(self, weight_decay, *args, name="MomentumW", **kwargs):
        super().__init__(weight_decay, *args, name=name, **kwargs)


class _ClippingOptimizer(tf.train.Optimizer):
    """Clip an optimizer's gradients by their global norm, as clip_gradients_by_norm did."""

    def __init__(self, optimizer, clip_norm):
        super().__init__(False, "ClipByNorm" + optimizer.get_name())
        self._inner, self._clip_norm = optimizer, clip_norm
        for name in ("compute_gradients", "get_slot", "get_slot_names", "variables"):
            setattr(self, name, getattr(optimizer, name))

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        gradients, variables = zip(*grads_and_vars, strict=True)
        clipped = tf.clip_by_global_norm(gradients, self._clip_norm)[0]
        return self._inner.apply_gradients(zip(clipped, variables, strict=True), global_step, name)
