import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

layers = tf.keras.layers
model = tf.keras.Sequential([layers.Dense(4), layers.BatchNormalization(), layers.Dropout(0.25), layers.Dense(1)])
model.compile(tfa.optimizers.SGDW(0.01, lr=0.1, momentum=0.9), "mse")
rows = np.random.randn(32, 3)
model.fit(rows, rows[:, :1], batch_size=8, epochs=5)
