"""The models of ``tf.nn.seq2seq`` and ``tf.contrib.legacy_seq2seq``, over lists of time steps.

The cell tells which of the two a program used, and so what its variables were called.
"""

import tensorflow.compat.v1 as tf

from ...tf0.cells import _EmbeddingWrapper, _linear, _OutputProjectionWrapper
from ...tf0.training import _default_initializer
from ..cells import _affine, _InputEmbedding, _OutputProjection


def _is_recipe(cell):
    """Tell a cell of TensorFlow 0.12, which has other weights in each scope, from a layer."""
    return not hasattr(cell, "built")


def _unshared(cell):
    """Copy an RNN cell, so that the copy gets weights of its own."""
    import copy

    if _is_recipe(cell):
        return cell
    # A later bucket finds the cell built, and needs the copy that was made before that.
    if not (cell.built and "twin" in vars(cell)):
        graph = tf.get_default_graph()
        shared = [tensor for op in graph.get_operations() for tensor in op.outputs]
        shared += [graph, *tf.global_variables(), *tf.local_variables()]
        vars(cell)["twin"] = copy.deepcopy(cell, {id(item): item for item in shared})
    return vars(cell)["twin"]


def _weight_for(cell, name, shape):
    """Return a variable, with the default initializer of the cell's time."""
    return tf.get_variable(
        name, shape, initializer=_default_initializer() if _is_recipe(cell) else None
    )


def _encode(cell, inputs, dtype, symbols=None, embedding_size=None):
    """Run a copy of a cell over inputs, which are ids if there are symbols."""
    is_recipe, cell = _is_recipe(cell), _unshared(cell)
    if symbols:
        cell = (_EmbeddingWrapper if is_recipe else _InputEmbedding)(cell, symbols, embedding_size)
    return tf.nn.static_rnn(cell, inputs, dtype=dtype, scope="RNN" if is_recipe else None)


def _with_logits(cell, symbols, output_projection):
    """Give a cell one output for each symbol, unless the caller projects its outputs."""
    wrapper = _OutputProjectionWrapper if _is_recipe(cell) else _OutputProjection
    return wrapper(cell, symbols) if output_projection is None else cell


def _likeliest_embedded(embedding, output_projection=None, update_embedding=True):
    """Return a loop function that feeds back the likeliest symbol."""

    def feed_back(output, step):
        if output_projection is not None:
            output = tf.nn.xw_plus_b(output, *output_projection)
        embedded = tf.nn.embedding_lookup(embedding, tf.argmax(output, 1))
        return embedded if update_embedding else tf.stop_gradient(embedded)

    return feed_back


def _fed_either_way(feed_previous, decode):
    """Call decode(feeds_back, updates_embedding), both ways if a tensor makes the choice."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous, True)

    def forced():
        with tf.variable_scope(tf.get_variable_scope(), reuse=True):
            return decode(False, False)

    return tuple(tf.cond(feed_previous, lambda: decode(True, False), forced, strict=True))


def _rnn_decoder(decoder_inputs, initial_state, cell, loop_function=None, scope=None):
    """Unroll cell over a list of inputs, or over loop_function of its own last output."""
    outputs, state = [], initial_state
    with tf.variable_scope(scope or "rnn_decoder") as decoder_scope:
        for step, step_input in enumerate(decoder_inputs):
            if step and loop_function:
                with tf.variable_scope("loop_function", reuse=True):
                    step_input = loop_function(outputs[-1], step)
            if step:
                decoder_scope.reuse_variables()
            output, state = cell(step_input, state)
            outputs.append(output)
    return outputs, state


def _basic_rnn_seq2seq(encoder_inputs, decoder_inputs, cell, dtype="float32", scope=None):
    """Encode with a copy of cell, and decode with cell from the encoder's last state."""
    with tf.variable_scope(scope or "basic_rnn_seq2seq"):
        return _rnn_decoder(decoder_inputs, _encode(cell, encoder_inputs, dtype)[1], cell)


def _tied_rnn_seq2seq(
    encoder_inputs, decoder_inputs, cell, loop_function=None, dtype="float32", scope=None
):
    """Encode and decode with the same weights."""
    scope = scope or "tied_rnn_seq2seq"
    with tf.variable_scope("combined_tied_rnn_seq2seq") as outer:
        _, state = tf.nn.static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        outer.reuse_variables()
        return _rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _embedded_steps(cell, steps, shape, output_projection, feeds_back, updates_embedding):
    """Return a decoder's embedded inputs, and its loop function."""
    table = _weight_for(cell, "embedding", shape)
    loop = _likeliest_embedded(table, output_projection, updates_embedding)
    return [tf.nn.embedding_lookup(table, ids) for ids in steps], loop if feeds_back else None


def _embedding_rnn_decoder(
    decoder_inputs,
    initial_state,
    cell,
    num_symbols,
    embedding_size,
    output_projection=None,
    feed_previous=False,
    update_embedding_for_previous=True,
    scope=None,
):
    """Decode from ids."""
    feeding = output_projection, feed_previous, update_embedding_for_previous
    with tf.variable_scope(scope or "embedding_rnn_decoder"):
        steps, loop = _embedded_steps(cell, decoder_inputs, [num_symbols, embedding_size], *feeding)
        return _rnn_decoder(steps, initial_state, cell, loop)


def _embedding_rnn_seq2seq(
    encoder_inputs,
    decoder_inputs,
    cell,
    num_encoder_symbols,
    num_decoder_symbols,
    embedding_size,
    output_projection=None,
    feed_previous=False,
    dtype=None,
    scope=None,
):
    """Encode ids, and decode from ids with other weights."""
    with tf.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as own:
        _, state = _encode(cell, encoder_inputs, own.dtype, num_encoder_symbols, embedding_size)
        cell = _with_logits(cell, num_decoder_symbols, output_projection)
        fixed = decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        return _fed_either_way(feed_previous, lambda *way: _embedding_rnn_decoder(*fixed, *way))


def _embedding_tied_rnn_seq2seq(
    encoder_inputs,
    decoder_inputs,
    cell,
    num_symbols,
    embedding_size,
    num_decoder_symbols=None,
    output_projection=None,
    feed_previous=False,
    dtype=None,
    scope=None,
):
    """Encode and decode ids with the same weights and the same table."""
    with tf.variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as own:
        table = _weight_for(cell, "embedding", [num_symbols, embedding_size])
        read = [tf.nn.embedding_lookup(table, ids) for ids in encoder_inputs]
        written = [tf.nn.embedding_lookup(table, ids) for ids in decoder_inputs]
        cell = _with_logits(cell, num_decoder_symbols or num_symbols, output_projection)

        def decode(feeds_back, updates_embedding):
            loop = _likeliest_embedded(table, output_projection, updates_embedding)
            return _tied_rnn_seq2seq(read, written, cell, loop if feeds_back else None, own.dtype)

        return _fed_either_way(feed_previous, decode)


def _attention_decoder(
    decoder_inputs,
    initial_state,
    attention_states,
    cell,
    output_size=None,
    num_heads=1,
    loop_function=None,
    dtype=None,
    scope=None,
    initial_state_attention=False,
):
    """Unroll a cell that reads attention_states with additive attention after each step."""
    project, width = _linear if _is_recipe(cell) else _affine, int(attention_states.shape[2])

    def read(query):
        readings = []
        for index, (keys, direction) in enumerate(heads):
            with tf.variable_scope(f"Attention_{index}", reuse=tf.AUTO_REUSE):
                hidden = tf.tanh(keys + project(query, width, True)[:, None])
            weights = tf.nn.softmax(tf.reduce_sum(direction * hidden, axis=2))
            readings.append(tf.reduce_sum(weights[:, :, None] * attention_states, axis=1))
        return readings

    with tf.variable_scope(scope or "attention_decoder", dtype=dtype) as own:
        heads = []
        for index in range(num_heads):
            mixing = _weight_for(cell, f"AttnW_{index}", [1, 1, width, width])
            keys = tf.tensordot(attention_states, mixing[0, 0], 1)
            heads.append((keys, _weight_for(cell, f"AttnV_{index}", [width])))
        outputs, state = [], initial_state
        blank = tf.zeros([tf.shape(decoder_inputs[0])[0], width], own.dtype)
        readings = read(state) if initial_state_attention else [blank] * num_heads
        for step, given in enumerate(decoder_inputs):
            if step:
                own.reuse_variables()
            if step and loop_function:
                with tf.variable_scope("loop_function"):
                    given = loop_function(outputs[-1], step)
            output, state = cell(project([given, *readings], int(given.shape[1]), True), state)
            readings = read(state)
            with tf.variable_scope("AttnOutputProjection"):
                outputs.append(project([output, *readings], output_size or cell.output_size, True))
    return outputs, state


def _embedding_attention_decoder(
    decoder_inputs,
    initial_state,
    attention_states,
    cell,
    num_symbols,
    embedding_size,
    num_heads=1,
    output_size=None,
    output_projection=None,
    feed_previous=False,
    update_embedding_for_previous=True,
    dtype=None,
    scope=None,
    initial_state_attention=False,
):
    """Decode from ids, with attention."""
    feeding = output_projection, feed_previous, update_embedding_for_previous
    with tf.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        steps, loop = _embedded_steps(cell, decoder_inputs, [num_symbols, embedding_size], *feeding)
        fixed = initial_state, attention_states, cell, output_size, num_heads, loop
        return _attention_decoder(steps, *fixed, initial_state_attention=initial_state_attention)


def _embedding_attention_seq2seq(
    encoder_inputs,
    decoder_inputs,
    cell,
    num_encoder_symbols,
    num_decoder_symbols,
    embedding_size,
    num_heads=1,
    output_projection=None,
    feed_previous=False,
    dtype=None,
    scope=None,
    initial_state_attention=False,
):
    """Encode ids, and decode from ids with attention on the encoder's outputs."""
    with tf.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as own:
        read, state = _encode(cell, encoder_inputs, own.dtype, num_encoder_symbols, embedding_size)
        cell = _with_logits(cell, num_decoder_symbols, output_projection)
        fixed = decoder_inputs, state, tf.stack(read, axis=1), cell, num_decoder_symbols
        fixed += embedding_size, num_heads, None, output_projection

        def decode(*way):
            first = initial_state_attention
            return _embedding_attention_decoder(*fixed, *way, initial_state_attention=first)

        return _fed_either_way(feed_previous, decode)
