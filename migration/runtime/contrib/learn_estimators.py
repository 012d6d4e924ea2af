"""The Estimator of ``tf.contrib.learn``, which came before ``tf.estimator``'s and runs on it."""

import tensorflow.compat.v1 as tf

from ..tf1.estimators import _estimators


class _ModelFnOps:
    """What the model function of a contrib.learn Estimator returned."""

    def __init__(
        self,
        mode,
        predictions=None,
        loss=None,
        train_op=None,
        eval_metric_ops=None,
        output_alternatives=None,
        training_chief_hooks=None,
        training_hooks=None,
        scaffold=None,
    ):
        self.mode, self.predictions, self.loss, self.train_op = mode, predictions, loss, train_op
        self.eval_metric_ops, self.scaffold = dict(eval_metric_ops or {}), scaffold
        self.training_chief_hooks, self.training_hooks = training_chief_hooks, training_hooks

    def estimator_spec(self):
        trained = ["loss", "train_op", "training_chief_hooks", "training_hooks"]
        needed = {"train": trained, "eval": ["loss", "eval_metric_ops"], "infer": ["predictions"]}
        parts = {name: getattr(self, name) for name in needed[self.mode]}
        return _estimators().EstimatorSpec(self.mode, scaffold=self.scaffold, **parts)


class _MetricSpec:
    """A metric, and the keys of the predictions, labels and weights that it is given."""

    def __init__(self, metric_fn, prediction_key=None, label_key=None, weight_key=None):
        self.metric_fn, self.prediction_key = metric_fn, prediction_key
        self.label_key, self.weight_key = label_key, weight_key

    def create_metric_ops(self, inputs, labels, predictions):
        import inspect

        def pick(tensors, key):
            if key:
                return tensors[key]
            (only,) = tensors.values() if isinstance(tensors, dict) else [tensors]
            return only

        known = inspect.signature(self.metric_fn).parameters
        values = {
            "predictions prediction logits logit": pick(predictions, self.prediction_key),
            "labels label targets target": pick(labels, self.label_key),
            "weights weight": inputs[self.weight_key] if self.weight_key else None,
        }
        named = {
            name: value
            for names, value in values.items()
            for name in names.split()
            if name in known and value is not None
        }
        if not named.keys() & {"predictions", "prediction", "logits", "logit"}:
            first = next(name for name in known if name not in named)
            named[first] = pick(predictions, self.prediction_key)
        return self.metric_fn(**named)


def _array_input(x, y, batch_size, shuffles):
    """Return an input function that gives the batches that contrib.learn made of arrays."""
    import numpy as np

    def shaped(values, is_label):
        if isinstance(values, dict):
            return {key: shaped(part, is_label) for key, part in values.items()}
        array = np.asarray(values)
        if is_label:
            return array[:, 0] if array.shape[1:2] == (1,) else array
        return array[:, None] if array.ndim == 1 else array

    data = shaped(x, False) if y is None else (shaped(x, False), shaped(y, True))
    count = len(tf.nest.flatten(data)[0])

    def batches():
        random, size = np.random.RandomState(42), batch_size or count
        while True:
            order = random.permutation(count) if shuffles else np.arange(count)
            for rows in np.split(order, range(size, count, size)):
                yield tf.nest.map_structure(lambda array, rows=rows: array[rows], data)
            if not shuffles:
                return

    def describe(array):
        return tf.TensorSpec([None, *array.shape[1:]], array.dtype)

    signature = tf.nest.map_structure(describe, data)
    return lambda: tf.data.Dataset.from_generator(batches, output_signature=signature)


class _LearnEstimator:
    """An Estimator with the methods and the model function of contrib.learn's."""

    def __init__(
        self, model_fn=None, model_dir=None, config=None, params=None, feature_engineering_fn=None
    ):
        self._model_fn, self.params, self._prepare = model_fn, params, feature_engineering_fn
        self._metrics = {}
        self._core = _estimators().Estimator(self._build, model_dir, config)
        self.model_dir, self.config = self._core.model_dir, self._core.config
        self.train, self.latest_checkpoint = self._core.train, self._core.latest_checkpoint
        self.get_variable_names = self._core.get_variable_names
        self.get_variable_value = self._core.get_variable_value

    def _build(self, features, labels, mode):
        import inspect

        features, labels = self._prepare(features, labels) if self._prepare else (features, labels)
        offered = dict(mode=mode, params=self.params, config=self.config, model_dir=self.model_dir)
        wanted = inspect.signature(self._model_fn).parameters.keys() & offered.keys()
        made = self._model_fn(features, labels, **{name: offered[name] for name in wanted})
        made = made if hasattr(made, "estimator_spec") else _ModelFnOps(mode, *made)
        for name, metric in self._metrics.items() if mode == "eval" else ():
            name, key = name if isinstance(name, tuple) else (name, None)
            metric = _MetricSpec(metric, key) if callable(metric) else metric
            made.eval_metric_ops[name] = metric.create_metric_ops(
                features, labels, made.predictions
            )
        return made.estimator_spec()

    def fit(
        self,
        x=None,
        y=None,
        input_fn=None,
        steps=None,
        batch_size=None,
        monitors=None,
        max_steps=None,
    ):
        for monitor in monitors or ():
            if hasattr(monitor, "set_estimator"):
                monitor.set_estimator(self)
        self.train(input_fn or _array_input(x, y, batch_size, True), monitors, steps, max_steps)
        return self

    def partial_fit(self, x=None, y=None, input_fn=None, steps=1, batch_size=None, monitors=None):
        return self.fit(x, y, input_fn, steps, batch_size, monitors)

    def evaluate(
        self,
        x=None,
        y=None,
        input_fn=None,
        *,
        batch_size=None,
        steps=None,
        metrics=None,
        name=None,
        checkpoint_path=None,
        hooks=None,
    ):
        self._metrics, input_fn = metrics or {}, input_fn or _array_input(x, y, batch_size, False)
        return self._core.evaluate(input_fn, steps, hooks, checkpoint_path, name)

    def predict(self, x=None, input_fn=None, batch_size=None, outputs=None, as_iterable=True):
        import numpy as np

        given = input_fn or _array_input(x, None, batch_size, False)
        results = self._core.predict(given, outputs, yield_single_examples=as_iterable)
        if as_iterable:
            return results
        batches = [next(results)] if input_fn else results  # An input function may never end.
        return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *batches)


class _SKCompat:
    """A contrib.learn Estimator behind scikit-learn's fit, score and predict."""

    def __init__(self, estimator):
        self._estimator = estimator

    def fit(self, x, y, batch_size=128, steps=None, max_steps=None, monitors=None):
        self._estimator.fit(x, y, None, steps, batch_size, monitors, max_steps)
        return self

    def score(self, x, y, batch_size=128, steps=None, metrics=None, name=None):
        settings = dict(batch_size=batch_size, steps=steps, metrics=metrics, name=name)
        return self._estimator.evaluate(x, y, **settings)

    def predict(self, x, batch_size=128, outputs=None):
        return self._estimator.predict(x, None, batch_size, outputs, as_iterable=False)


class _ValidationMonitor(tf.train.SessionRunHook):
    """Evaluate the newest checkpoint now and then, and stop when a metric no longer improves."""

    def __init__(
        self,
        x=None,
        y=None,
        input_fn=None,
        batch_size=None,
        eval_steps=None,
        every_n_steps=100,
        metrics=None,
        hooks=None,
        early_stopping_rounds=None,
        early_stopping_metric="loss",
        early_stopping_metric_minimize=True,
        name=None,
        check_interval_secs=5,
    ):
        self._data = dict(x=x, y=y, input_fn=input_fn, batch_size=batch_size, steps=eval_steps)
        self._data.update(metrics=metrics, hooks=hooks, name=name)
        self._steps, self._seconds = every_n_steps, check_interval_secs or 0
        self._patience, self._metric = early_stopping_rounds, early_stopping_metric
        self._sign = 1 if early_stopping_metric_minimize else -1
        self._last_step, self._last_time, self._last_checkpoint = 0, 0.0, None
        self.best_step = self.best_value = self.best_metrics = None
        self.early_stopped = False

    def set_estimator(self, estimator):
        self._estimator = estimator

    def after_run(self, run_context, run_values):
        import time

        step = int(run_context.session.run(tf.train.get_global_step(run_context.session.graph)))
        if step < self._last_step + self._steps:
            return
        self._last_step = step
        if time.time() <= self._last_time + self._seconds:
            return
        self._last_time, checkpoint = time.time(), self._estimator.latest_checkpoint()
        if checkpoint in (None, self._last_checkpoint):
            return
        self._last_checkpoint, scores = checkpoint, self._estimator.evaluate(**self._data)
        if self._patience is not None:
            value = scores[self._metric]
            if self.best_value is None or self._sign * value < self._sign * self.best_value:
                self.best_step, self.best_value, self.best_metrics = step, value, scores
            if step - self.best_step >= self._patience:
                self.early_stopped = True
                run_context.request_stop()


def _real_valued_column(
    column_name, dimension=1, default_value=None, dtype=tf.float32, normalizer=None
):
    """Make a numeric column from the arguments of contrib.layers.real_valued_column."""
    return tf.feature_column.numeric_column(
        column_name, [dimension], default_value, dtype, normalizer
    )


def _read_batch_features(
    file_pattern,
    batch_size,
    features,
    reader,
    randomize_input=True,
    num_epochs=None,
    queue_capacity=10000,
    feature_queue_capacity=100,
    *,
    reader_num_threads=1,
    name=None,
):
    """Read and parse batches of examples through queues, as contrib.learn did."""
    patterns = [file_pattern] if isinstance(file_pattern, str) else file_pattern
    files = [path for pattern in patterns for path in sorted(tf.gfile.Glob(pattern))]
    if not files:
        raise ValueError(f"No files match {file_pattern}")
    with tf.name_scope(name, "read_batch_features"):
        paths = tf.train.string_input_producer(files, num_epochs, randomize_input)
        reads = [reader().read_up_to(paths, batch_size) for _ in range(reader_num_threads)]
        queue = dict(capacity=queue_capacity, enqueue_many=True)
        queue["allow_smaller_final_batch"] = num_epochs is not None
        if randomize_input:
            queue["min_after_dequeue"] = max(queue_capacity - 3 * batch_size, batch_size)
        join = tf.train.shuffle_batch_join if randomize_input else tf.train.batch_join
        parsed = tf.parse_example(join(reads, batch_size, **queue)[1], features)
        parts = tf.nest.flatten(parsed, expand_composites=True)
        ready = tf.FIFOQueue(feature_queue_capacity, [part.dtype for part in parts])
        tf.train.add_queue_runner(tf.train.QueueRunner(ready, [ready.enqueue(parts)]))
        taken = tf.nest.flatten(ready.dequeue())
        for tensor, part in zip(taken, parts, strict=True):
            tensor.set_shape(part.shape)
        return tf.nest.pack_sequence_as(parsed, taken, expand_composites=True)
