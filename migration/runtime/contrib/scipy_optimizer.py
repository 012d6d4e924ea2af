"""``tf.contrib.opt.ScipyOptimizerInterface``, without its constraints."""

import tensorflow.compat.v1 as tf


class _ScipyOptimizerInterface:
    """Minimize a loss over variables with scipy.optimize.minimize."""

    def __init__(self, loss, var_list=None, **optimizer_kwargs):
        self._loss, self._vars = loss, list(var_list or tf.trainable_variables())
        self._gradients = tf.gradients(loss, self._vars, unconnected_gradients="zero")
        self._gradients = [tf.convert_to_tensor(gradient) for gradient in self._gradients]
        self.optimizer_kwargs = {"method": "L-BFGS-B", **optimizer_kwargs}

    def minimize(
        self, session=None, feed_dict=None, fetches=None, step_callback=None, loss_callback=None
    ):
        import numpy as np
        import scipy.optimize

        session = session or tf.get_default_session()
        start = session.run(self._vars)
        ends = np.cumsum([value.size for value in start])

        def flat(arrays):
            return np.concatenate([np.ravel(array) for array in arrays]).astype(np.float64)

        def unflat(vector):
            parts = zip(np.split(vector, ends[:-1]), start, strict=True)
            return [part.reshape(like.shape) for part, like in parts]

        def evaluate(vector):
            feeds = {**dict(zip(self._vars, unflat(vector), strict=True)), **(feed_dict or {})}
            loss, gradients, seen = session.run([self._loss, self._gradients, fetches or []], feeds)
            if loss_callback:
                loss_callback(*seen)
            return float(loss), flat(gradients)

        best = scipy.optimize.minimize(
            evaluate, flat(start), jac=True, callback=step_callback, **self.optimizer_kwargs
        )
        session.run(
            [variable.initializer for variable in self._vars],
            {v.initializer.inputs[1]: x for v, x in zip(self._vars, unflat(best.x), strict=True)},
        )
