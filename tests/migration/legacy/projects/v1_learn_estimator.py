import functools
import json

import numpy as np
import tensorflow as tf
from tensorflow.contrib import learn
from tensorflow.contrib.learn.python.learn.estimators import model_fn as model_fn_lib
from tensorflow.contrib.learn.python.learn.metric_spec import MetricSpec

x = np.sin(np.arange(14, dtype="float32")).reshape(7, 2)
y = np.cos(np.arange(7, dtype="float32")).reshape(7, 1)


def line(inputs, targets, mode, params):
    inputs = inputs["x"] if isinstance(inputs, dict) else inputs
    guess = tf.reduce_sum(tf.get_variable("w", initializer=[1.0, -1.0]) * inputs, 1)
    if mode == learn.ModeKeys.INFER:
        return {"guess": guess}, 0.0, None
    loss = tf.reduce_mean((guess - tf.reshape(targets, [-1])) ** 2)
    step = tf.train.GradientDescentOptimizer(params["rate"]).minimize(loss, tf.train.get_global_step())
    return {"guess": guess}, loss, step


def line_as_ops(features, labels, mode):
    return model_fn_lib.ModelFnOps(mode, *line(features, labels, mode, {"rate": 0.2}))


def far(values, labels, times):
    return tf.metrics.mean(times * tf.abs(values - labels))


def weights(estimator):
    return estimator.get_variable_value("w").tolist()


metrics = {
    "error": MetricSpec(tf.contrib.metrics.streaming_mean_absolute_error, prediction_key="guess"),
    "far": MetricSpec(functools.partial(far, times=2.0)),
}
first = learn.Estimator(line, "first", params={"rate": 0.1}).fit(x, y, batch_size=3, steps=5)
scores = first.evaluate(x, y, batch_size=4, metrics=metrics)
result = [weights(first), [float(scores[key]) for key in sorted(scores)]]
result.append([float(row["guess"]) for row in first.predict(x)])

wrapped = learn.SKCompat(learn.Estimator(model_fn=line_as_ops, model_dir="second"))
wrapped.fit({"x": x}, y, batch_size=4, steps=3)
result += [float(wrapped.score({"x": x}, y)["loss"]), wrapped.predict({"x": x}, 3)["guess"].tolist()]

with tf.python_io.TFRecordWriter("rows.tfrecords") as writer:
    for row, label in zip(x, y):
        lists = {"x": tf.train.FloatList(value=row), "y": tf.train.FloatList(value=label)}
        features = {name: tf.train.Feature(float_list=each) for name, each in lists.items()}
        writer.write(tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString())


def records():
    columns = [tf.contrib.layers.real_valued_column("x", 2), tf.contrib.layers.real_valued_column("y")]
    spec = tf.contrib.layers.create_feature_spec_for_parsing(set(columns))
    batch = tf.contrib.learn.io.read_batch_features(
        "rows.*", 7, spec, tf.TFRecordReader, randomize_input=False
    )
    return batch, batch.pop("y")


# So large a rate makes the loss rise, and the monitor stop the run.
config = learn.RunConfig(save_checkpoints_steps=2)
third = learn.Estimator(line, "third", config, {"rate": 2.5})
monitor = learn.monitors.ValidationMonitor(
    input_fn=records, eval_steps=1, every_n_steps=2, early_stopping_rounds=4, check_interval_secs=None
)
third.fit(input_fn=records, steps=20, monitors=[monitor])
result += [weights(third), monitor.early_stopped, int(monitor.best_step), float(monitor.best_value)]
print(json.dumps(result))
