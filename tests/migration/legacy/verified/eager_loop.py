import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(16), tf.keras.layers.Dropout(0.5)])
optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.ExponentialDecay(0.1, 5, 0.5, True))
rows = tf.random.normal([40, 4])
for batch in tf.data.Dataset.from_tensor_slices(rows).shuffle(40).batch(5):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(batch, training=True) - 1))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
print("%.3f" % tf.reduce_mean(tf.abs(model(rows, training=False))))
