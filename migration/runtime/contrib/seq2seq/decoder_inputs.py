"""The helpers of ``tf.contrib.seq2seq``, which choose a decoder's next input."""

import tensorflow.compat.v1 as tf

from .decoders import _swap_batch_and_time


def _embedder(embedding):
    """Return the function that embeds ids, given it or its table."""
    return embedding if callable(embedding) else lambda ids: tf.nn.embedding_lookup(embedding, ids)


def _drawn_ids(logits, seed):
    """Draw one class for each row."""
    return tf.random.categorical(logits, 1, dtype=tf.int32, seed=seed)[:, 0]


def _time_steps(inputs, time_major):
    """Return a TensorArray of the steps of each input."""

    def split(tensor):
        steps = tf.convert_to_tensor(tensor) if time_major else _swap_batch_and_time(tensor)
        array = tf.TensorArray(steps.dtype, tf.shape(steps)[0], element_shape=steps.shape[1:])
        return array.unstack(steps)

    return tf.nest.map_structure(split, inputs)


class _Helper:
    """What a BasicDecoder asks: initialize(), sample() and next_inputs()."""

    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: self._sample_ids_shape)
    sample_ids_dtype = property(lambda self: self._sample_ids_dtype)
    _sample_ids_shape, _sample_ids_dtype = tf.TensorShape([]), tf.int32


class _CustomHelper(_Helper):
    """A helper made of three functions."""

    def __init__(
        self, initialize_fn, sample_fn, next_inputs_fn, sample_ids_shape=None, sample_ids_dtype=None
    ):
        self._initialize_fn, self._sample_fn = initialize_fn, sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or tf.int32

    def initialize(self, name=None):
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time, outputs, state, name=None):
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class _TrainingHelper(_Helper):
    """Feed the true inputs, whatever the decoder predicts."""

    def __init__(self, inputs, sequence_length, time_major=False, name=None):
        def blank(tensor):
            return tf.zeros_like(tensor[0] if time_major else tensor[:, 0])

        self._inputs = tf.convert_to_tensor(inputs)
        self._input_tas = _time_steps(self._inputs, time_major)
        self._zero_inputs = blank(self._inputs)
        self._sequence_length = tf.convert_to_tensor(sequence_length)
        self._batch_size = tf.size(self._sequence_length)

    inputs = property(lambda self: self._inputs)
    sequence_length = property(lambda self: self._sequence_length)

    def _true_inputs(self, time):
        finished = time >= self._sequence_length
        return finished, tf.cond(
            tf.reduce_all(finished), lambda: self._zero_inputs, lambda: self._input_tas.read(time)
        )

    def initialize(self, name=None):
        return self._true_inputs(0)

    def sample(self, time, outputs, name=None, **unused):
        return tf.argmax(outputs, axis=-1, output_type=tf.int32)

    def next_inputs(self, time, outputs, state, name=None, **unused):
        return (*self._true_inputs(time + 1), state)


class _ScheduledEmbeddingTrainingHelper(_TrainingHelper):
    """Feed some rows a drawn token in place of the true one. The other rows' id is -1."""

    def __init__(
        self,
        inputs,
        sequence_length,
        embedding,
        sampling_probability,
        time_major=False,
        seed=None,
        scheduling_seed=None,
        name=None,
    ):
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._sampling_probability = _embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time, outputs, state, name=None):
        chance = tf.random.uniform([self.batch_size], seed=self._scheduling_seed)
        ids = _drawn_ids(outputs, self._seed)
        return tf.where(chance < self._sampling_probability, ids, -tf.ones_like(ids))

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        finished, truth = self._true_inputs(time + 1)
        is_drawn = (sample_ids >= 0) & ~tf.reduce_all(finished)
        inputs = tf.where(is_drawn, self._embedding_fn(tf.maximum(sample_ids, 0)), truth)
        inputs.set_shape(truth.shape)
        return finished, inputs, state


class _ScheduledOutputTrainingHelper(_TrainingHelper):
    """Feed some rows their own output in place of the true input. Their id is 1."""

    def __init__(
        self,
        inputs,
        sequence_length,
        sampling_probability,
        time_major=False,
        seed=None,
        next_inputs_fn=None,
        auxiliary_inputs=None,
        name=None,
    ):
        self._own_width = None
        if auxiliary_inputs is not None:
            self._own_width = tf.shape(inputs)[-1]
            inputs = tf.concat(values=[inputs, auxiliary_inputs], axis=-1)
        super().__init__(inputs, sequence_length, time_major)
        self._sampling_probability, self._seed = sampling_probability, seed
        self._next_inputs_fn = next_inputs_fn or tf.identity

    def sample(self, time, outputs, state, name=None):
        chance = tf.random.uniform([self.batch_size], seed=self._seed)
        return tf.cast(chance < self._sampling_probability, tf.int32)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        finished, truth = self._true_inputs(time + 1)
        own = self._next_inputs_fn(outputs)
        if self._own_width is not None:
            own = tf.concat(values=[own, truth[..., self._own_width :]], axis=-1)
        inputs = tf.where((sample_ids > 0) & ~tf.reduce_all(finished), own, truth)
        inputs.set_shape(truth.shape)
        return finished, inputs, state


class _GreedyEmbeddingHelper(_Helper):
    """Feed back the likeliest token, until it is the end token."""

    def __init__(self, embedding, start_tokens, end_token):
        self._embedding_fn = _embedder(embedding)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name=None):
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time, outputs, state, name=None):
        return tf.argmax(outputs, axis=-1, output_type=tf.int32)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        finished = tf.equal(sample_ids, self._end_token)
        # The end token need not have an embedding.
        inputs = tf.cond(
            tf.reduce_all(finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(sample_ids),
        )
        return finished, inputs, state


class _SampleEmbeddingHelper(_GreedyEmbeddingHelper):
    """Feed back a token drawn from the output, until it is the end token."""

    def __init__(self, embedding, start_tokens, end_token, softmax_temperature=None, seed=None):
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time, outputs, state, name=None):
        temperature = self._softmax_temperature
        return _drawn_ids(outputs if temperature is None else outputs / temperature, self._seed)


class _InferenceHelper(_Helper):
    """Feed back what a function draws from the output, until another says that it has ended."""

    def __init__(
        self, sample_fn, sample_shape, sample_dtype, start_inputs, end_fn, next_inputs_fn=None
    ):
        self._sample_fn, self._end_fn = sample_fn, end_fn
        self._sample_ids_shape, self._sample_ids_dtype = tf.TensorShape(sample_shape), sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._next_inputs_fn = next_inputs_fn or tf.identity
        self._batch_size = tf.shape(self._start_inputs)[0]

    def initialize(self, name=None):
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time, outputs, state, name=None):
        return self._sample_fn(outputs)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return self._end_fn(sample_ids), self._next_inputs_fn(sample_ids), state
