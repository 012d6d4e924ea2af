import json

import tensorflow as tf
from tensorflow.contrib.learn import learn_runner
from tensorflow.python.estimator.canned import optimizers

tf.app.flags.DEFINE_float("num_steps", 3, "A count.")


def model(features, labels, mode, params):
    loss = (tf.get_variable("w", initializer=1.0) * features - labels) ** 2
    optimizer = optimizers.get_optimizer_instance("SGD", params.rate)
    step = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


def example():
    return tf.constant(2.0), tf.constant(3.0)


def experiment(config, params):
    estimator = tf.estimator.Estimator(model, params=params, config=config)
    steps = len(range(tf.app.flags.FLAGS.num_steps))
    return tf.contrib.learn.Experiment(estimator, example, example, train_steps=steps, eval_steps=1)


config = tf.contrib.learn.RunConfig(model_dir="model", save_checkpoints_steps=2)
settings = tf.contrib.training.HParams(rate=0.05)
scores = learn_runner.run(experiment, run_config=config, hparams=settings)[0]
print(json.dumps([float(scores["loss"]), int(scores["global_step"])]))
