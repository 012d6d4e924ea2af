"""``tf.contrib.seq2seq``, and the ``tf.nn.seq2seq`` that came before it."""
