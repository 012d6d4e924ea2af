"""The attention of ``tf.contrib.seq2seq``, with the variable names that its checkpoints hold.

The scores are those of Bahdanau et al. (arXiv:1409.0473), Luong et al. (arXiv:1508.04025) and, for
monotonic attention, Raffel et al. (arXiv:1704.00784).
"""

import tensorflow.compat.v1 as tf


def _size_of(tensor, axis):
    """Return the size of an axis, as an integer if it is known."""
    return tf.compat.dimension_value(tensor.shape[axis]) or tf.shape(tensor)[axis]


def _hardmax(logits, name=None):
    """Put all the weight on the largest logit."""
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), _size_of(logits, -1), dtype=logits.dtype, name=name)


def _safe_cumprod(x, *args, **kwargs):
    """Return the running product of probabilities, summed as logarithms."""
    import numpy as np

    x = tf.convert_to_tensor(x)
    positive = tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1)
    return tf.exp(tf.cumsum(tf.math.log(positive), *args, **kwargs))


def _monotonic_attention(p_choose_i, previous_attention, mode):
    """Return the chance of stopping at each place, having started where the last step stopped."""
    stops, starts = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "hard":
        stops *= tf.cumsum(starts, axis=1)
        return stops * tf.math.cumprod(1 - stops, axis=1, exclusive=True)
    if mode == "parallel":
        passes = _safe_cumprod(1 - stops, axis=1, exclusive=True)
        return stops * passes * tf.cumsum(starts / tf.clip_by_value(passes, 1e-10, 1.0), axis=1)
    if mode != "recursive":
        raise ValueError(f"mode must be recursive, parallel or hard, not {mode!r}")
    passes = tf.pad(1 - stops[:, :-1], [[0, 0], [1, 0]])
    reaches = tf.scan(
        lambda reach, place: reach * place[0] + place[1],
        (tf.transpose(passes), tf.transpose(starts)),
        tf.zeros_like(stops[:, 0]),
    )
    return stops * tf.transpose(reaches)


class _AttentionMechanism:
    """What an AttentionWrapper calls with a query and a state, for alignments and a new state."""


class _AttentionOverMemory(_AttentionMechanism):
    """Hold a masked memory and its keys, and turn scores into alignments."""

    def __init__(
        self,
        query_layer,
        memory,
        probability_fn,
        memory_sequence_length=None,
        memory_layer=None,
        check_inner_dims_defined=True,
        score_mask_value=None,
        custom_key_value_fn=None,
        name=None,
    ):
        def alignments(score, previous):
            if memory_sequence_length is not None:
                is_real = tf.sequence_mask(memory_sequence_length, tf.shape(score)[1])
                lowest = float("-inf") if score_mask_value is None else score_mask_value
                score = tf.where(is_real, score, tf.zeros_like(score) + lowest)
            return probability_fn(score, previous)

        values = tf.convert_to_tensor(memory)
        if memory_sequence_length is not None:
            mask = tf.sequence_mask(memory_sequence_length, tf.shape(values)[1], values.dtype)
            values *= mask[(..., *[None] * (values.shape.rank - 2))]
            values.set_shape(tf.convert_to_tensor(memory).shape)
        keys = memory_layer(values) if memory_layer else values
        if custom_key_value_fn:
            keys, values = custom_key_value_fn(keys, values)
        self._query_layer, self._memory_layer = query_layer, memory_layer
        self._keys, self._values, self.dtype = keys, values, values.dtype
        self._batch_size, self._alignments_size = _size_of(keys, 0), _size_of(keys, 1)
        self._probability_fn, self._name = alignments, name

    query_layer = property(lambda self: self._query_layer)
    memory_layer = property(lambda self: self._memory_layer)
    keys = property(lambda self: self._keys)
    values = property(lambda self: self._values)
    batch_size = property(lambda self: self._batch_size)
    state_size = alignments_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size, dtype):
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size, dtype):
        return self.initial_alignments(batch_size, dtype)

    def _align(self, score, previous, probability_fn):
        return probability_fn(score)

    def __call__(self, query, state):
        with tf.variable_scope(None, self._scope_name):
            alignments = self._probability_fn(self._score(query), state)
        return alignments, alignments


def _unbiased_dense(units, name, dtype):
    """Return a linear layer."""
    return tf.layers.Dense(units, use_bias=False, name=name, dtype=dtype or tf.float32)


class _LuongAttention(_AttentionOverMemory):
    """Score each key by its product with the query."""

    _scope_name = "luong_attention"

    def __init__(
        self,
        num_units,
        memory,
        memory_sequence_length=None,
        scale=False,
        probability_fn=None,
        score_mask_value=None,
        dtype=None,
        custom_key_value_fn=None,
        name="LuongAttention",
    ):
        self._num_units, self._scale = num_units, scale
        super().__init__(
            None,
            memory,
            lambda score, previous: self._align(score, previous, probability_fn or tf.nn.softmax),
            memory_sequence_length,
            _unbiased_dense(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )

    def _score(self, query):
        score = tf.matmul(self._keys, query[:, :, None])[:, :, 0]
        if self._scale:
            score *= tf.get_variable("attention_g", (), query.dtype, tf.ones_initializer())
        return score


class _BahdanauAttention(_AttentionOverMemory):
    """Score each key by a small network on its sum with the query."""

    _scope_name = "bahdanau_attention"

    def __init__(
        self,
        num_units,
        memory,
        memory_sequence_length=None,
        normalize=False,
        probability_fn=None,
        score_mask_value=None,
        dtype=None,
        custom_key_value_fn=None,
        name="BahdanauAttention",
    ):
        self._num_units, self._normalize = num_units, normalize
        super().__init__(
            _unbiased_dense(num_units, "query_layer", dtype),
            memory,
            lambda score, previous: self._align(score, previous, probability_fn or tf.nn.softmax),
            memory_sequence_length,
            _unbiased_dense(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )

    def _score(self, query):
        units, dtype = self._num_units, query.dtype
        hidden = self._keys + self.query_layer(query)[:, None]
        direction = tf.get_variable("attention_v", [units], dtype)
        if self._normalize:
            gain = tf.get_variable("attention_g", (), dtype, tf.constant_initializer(units**-0.5))
            hidden += tf.get_variable("attention_b", [units], dtype, tf.zeros_initializer())
            direction = gain * direction * tf.math.rsqrt(tf.reduce_sum(tf.square(direction)))
        return tf.reduce_sum(direction * tf.tanh(hidden), axis=2)


class _Monotonic:
    """Make an attention mechanism move only forwards through its memory."""

    def _set_monotonic(self, noise, seed, score_bias_init, mode):
        self._noise, self._noise_seed = noise, seed
        self._score_bias_init, self._mode = score_bias_init, mode

    def initial_alignments(self, batch_size, dtype):
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _score(self, query):
        score, start = super()._score(query), tf.constant_initializer(self._score_bias_init)
        return score + tf.get_variable("attention_score_bias", (), score.dtype, start)

    def _align(self, score, previous, probability_fn):
        if self._noise > 0:
            score += tf.random.normal(
                tf.shape(score), 0, self._noise, score.dtype, self._noise_seed
            )
        stops = tf.cast(score > 0, score.dtype) if self._mode == "hard" else tf.sigmoid(score)
        return _monotonic_attention(stops, previous, self._mode)


class _LuongMonotonicAttention(_Monotonic, _LuongAttention):
    """Luong's score, with monotonic alignments."""

    _scope_name = "luong_monotonic_attention"

    def __init__(
        self,
        num_units,
        memory,
        memory_sequence_length=None,
        scale=False,
        score_mask_value=None,
        sigmoid_noise=0.0,
        sigmoid_noise_seed=None,
        score_bias_init=0.0,
        mode="parallel",
        dtype=None,
        name="LuongMonotonicAttention",
    ):
        self._set_monotonic(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)
        lengths = memory_sequence_length
        super().__init__(
            num_units, memory, lengths, scale, None, score_mask_value, dtype, name=name
        )


class _BahdanauMonotonicAttention(_Monotonic, _BahdanauAttention):
    """Bahdanau's score, with monotonic alignments."""

    _scope_name = "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units,
        memory,
        memory_sequence_length=None,
        normalize=False,
        score_mask_value=None,
        sigmoid_noise=0.0,
        sigmoid_noise_seed=None,
        score_bias_init=0.0,
        mode="parallel",
        dtype=None,
        name="BahdanauMonotonicAttention",
    ):
        self._set_monotonic(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)
        lengths = memory_sequence_length
        super().__init__(
            num_units, memory, lengths, normalize, None, score_mask_value, dtype, name=name
        )
