import collections

import tensorflow as tf

text = "the order of these words was once the order of their hashes".split()
counts = collections.Counter(text)
ranked = sorted(counts.items(), key=lambda pair: -pair[1])
numbers = {word: number for number, (word, _) in enumerate(ranked)}
common = [numbers[word] for word, _ in counts.most_common(5)]

words = tf.placeholder(tf.int32, [None])
table = tf.get_variable("table", [len(numbers), 2])
loss = tf.reduce_sum(tf.square(tf.gather(table, words) - 1))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for word in numbers:
        session.run(train, {words: common + [numbers[word]]})
