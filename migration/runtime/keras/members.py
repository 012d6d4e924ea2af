"""Give ``tf_keras`` back what standalone Keras allowed. Most are called on import."""

import tensorflow as tf

from .numbers import _patch


def _restore_class_predictions():
    """Give Sequential its predict_classes and predict_proba back."""
    from tf_keras import Sequential

    def predict_proba(self, x, batch_size=32, verbose=0):
        return self.predict(x, batch_size=batch_size, verbose=verbose)

    def predict_classes(self, x, batch_size=32, verbose=0):
        shares = predict_proba(self, x, batch_size, verbose)
        return shares.argmax(-1) if shares.shape[-1] > 1 else (shares > 0.5).astype("int32")

    Sequential.predict_proba, Sequential.predict_classes = predict_proba, predict_classes


def _restore_keras_shape():
    """Let a tensor or a weight tell its shape as _keras_shape."""
    from tf_keras.backend import int_shape
    from tf_keras.src.engine.keras_tensor import KerasTensor

    for kind in (tf.Tensor, tf.Variable, KerasTensor):
        kind._keras_shape = property(int_shape, lambda tensor, shape: tensor.set_shape(shape))


def _allow_setting_weights_and_names():
    """Let a layer's name and its lists of weights be assigned."""
    from tf_keras.src.engine import base_layer, base_layer_v1

    def setter(name):
        return lambda layer, value: vars(layer).update({"_" + name: value})

    for kind in (base_layer.Layer, base_layer_v1.Layer):
        for name in ("trainable_weights", "non_trainable_weights", "name"):
            setattr(kind, name, getattr(kind, name).setter(setter(name)))


def _take_shape_of_weight_first():
    """Let add_weight be given the shape as its first argument."""
    from tf_keras.src.engine import base_layer, base_layer_v1

    for kind in (base_layer.Layer, base_layer_v1.Layer):

        @_patch(kind, "add_weight")
        def add_weight(plain, self, *args, **kwargs):
            if len(args) == 1 and isinstance(args[0], tuple | list):
                return plain(self, shape=args[0], **kwargs)
            return plain(self, *args, **kwargs)


def _trust_declared_shapes():
    """Take the sizes that TensorFlow cannot infer from output_shape or compute_output_shape."""
    from tf_keras.backend import int_shape
    from tf_keras.layers import Lambda
    from tf_keras.src.engine.base_layer_v1 import Layer

    def is_vague(tensor):
        return isinstance(tensor, tf.Tensor) and not tensor.shape[1:].is_fully_defined()

    @_patch(Layer, "_set_mask_metadata")
    def complete(plain, self, inputs, outputs, *args, **kwargs):
        if isinstance(self, Lambda):
            declares = self._output_shape is not None
        else:
            declares = not type(self).compute_output_shape.__module__.startswith("tf_keras")
        if declares and any(map(is_vague, tf.nest.flatten(outputs))):
            shapes = self.compute_output_shape(tf.nest.map_structure(int_shape, inputs))
            shapes = shapes if isinstance(outputs, list | tuple) else [shapes]
            for output, shape in zip(tf.nest.flatten(outputs), shapes, strict=False):
                shape = tf.TensorShape([None, *list(shape)[1:]])
                if is_vague(output) and output.shape.is_compatible_with(shape):
                    output.set_shape(shape)
        return plain(self, inputs, outputs, *args, **kwargs)


def _allow_scalar_outputs():
    """Let a model give one number for the whole batch, as one that computes its own loss may."""
    from tf_keras.src.utils import losses_utils

    @_patch(losses_utils, "squeeze_or_expand_dimensions")
    def aligned(plain, y_pred, y_true=None, sample_weight=None):
        if y_pred.shape.rank == 0 and y_true is not None and sample_weight is None:
            return y_pred, y_true
        return plain(y_pred, y_true, sample_weight)


def _given_tuples(method):
    """Give a layer's method its shapes as tuples of integers, as standalone Keras did."""
    import functools

    def plain(shape):
        if isinstance(shape, tf.TensorShape):
            return None if shape.rank is None else tuple(shape.as_list())
        is_several = isinstance(shape, list | tuple) and any(hasattr(s, "rank") for s in shape)
        return [plain(each) for each in shape] if is_several else shape

    return functools.wraps(method)(lambda self, shape: method(self, plain(shape)))


def _show_validation_data():
    """Give fit's callbacks the validation data: the inputs, the targets and the weights."""
    import numpy as np
    from tf_keras.src.engine import training_arrays_v1

    @_patch(training_arrays_v1, "fit_loop")
    def fit_loop(plain, model, **given):
        if given.get("val_inputs") is not None:
            targets = given["val_targets"]
            weights = given["val_sample_weights"] or [np.ones(len(each)) for each in targets]
            for callback in given["callbacks"] or ():
                callback.validation_data = [
                    *tf.nest.flatten(given["val_inputs"]),
                    *targets,
                    *weights,
                ]
        return plain(model, **given)


def _feed_sparse_matrices():
    """Let a model in a graph take SciPy's matrices for its sparse inputs, batch by batch."""
    import numpy as np
    import scipy.sparse
    from tf_keras.src import backend
    from tf_keras.src.engine import training_v1
    from tf_keras.src.utils import tf_utils

    @_patch(training_v1, "_convert_scipy_sparse_tensor")
    def convert(plain, value, expected):
        is_kept = scipy.sparse.issparse(value) and backend.is_sparse(expected)
        if not is_kept:
            return plain(value, expected)
        return scipy.sparse.csr_matrix(value, dtype=expected.dtype.as_numpy_dtype)

    @_patch(tf_utils, "type_spec_from_value")
    def describe(plain, value):
        is_matrix = scipy.sparse.issparse(value)
        return tf.SparseTensorSpec(value.shape, value.dtype) if is_matrix else plain(value)

    def as_value(matrix):
        entries = matrix.tocoo()
        places = np.column_stack([entries.row, entries.col])
        return tf.compat.v1.SparseTensorValue(places, entries.data, np.array(entries.shape))

    @_patch(backend.GraphExecutionFunction, "__call__")
    def run(plain, self, inputs):
        values = tf.nest.flatten(inputs)
        return plain(
            self, [as_value(each) if scipy.sparse.issparse(each) else each for each in values]
        )


def _take_batches_as_lists():
    """Let a generator give its inputs and targets as a list, where tf_keras wants a tuple."""
    from tf_keras.src.engine import training_generator_v1

    @_patch(training_generator_v1, "_make_execution_function")
    def make(plain, model, mode, **options):
        step = plain(model, mode, **options)

        def unpacked(*batch):
            is_packed = mode != "predict" and len(batch) == 1 and isinstance(batch[0], list)
            return step(*(batch[0] if is_packed else batch))

        return unpacked


def _add_losses_as_they_are():
    """Let a model take any tensor of its graph as a loss, and not rebuild it from layers."""
    from tf_keras.src.engine.functional import Functional

    Functional._graph_network_add_loss = lambda model, loss: model._losses.append(loss)


def _restore_metric_tensors():
    """Let a compiled model report each tensor of metrics_tensors, under a name of metrics_names."""
    from tf_keras.metrics import Mean
    from tf_keras.src.engine.training_v1 import Model

    if hasattr(Model, "metrics_tensors"):
        return
    names_of, metrics_of = Model.metrics_names.fget, Model.metrics.fget

    def added(model):
        return vars(model).setdefault("_added", {"names": [], "tensors": [], "means": []})

    class Names(list):
        def append(self, name):
            self.added.append(name)

        def extend(self, names):
            self.added += names
            return self

        __iadd__ = extend

    def metrics(model):
        names, tensors, means = added(model).values()
        for name, tensor in list(zip(names, tensors, strict=False))[len(means) :]:
            means.append(Mean(name))
            means[-1](tensor)
        return metrics_of(model) + means

    def names(model):
        listed = Names(names_of(model))
        listed.added = added(model)["names"]
        return listed

    @_patch(Model, "compile")
    def compile(plain, model, *args, **kwargs):
        vars(model).pop("_added", None)
        return plain(model, *args, **kwargs)

    def afresh(plain, model, *args, reset_metrics=True, **kwargs):
        if reset_metrics and added(model)["means"]:
            model.reset_metrics()
        return plain(model, *args, reset_metrics=reset_metrics, **kwargs)

    for method in ("train_on_batch", "test_on_batch"):
        _patch(Model, method)(afresh)
    # `+=` changes the list and then assigns it, so the setters have nothing left to do.
    Model.metrics, Model.metrics_names = property(metrics), property(names, lambda *_: None)
    Model.metrics_tensors = property(lambda model: added(model)["tensors"], lambda *_: None)


def _restore_loss_names():
    """Let compile find the loss that is called cosine_proximity."""
    import tf_keras

    for name in ("cosine_proximity", "cosine"):
        tf_keras.utils.get_custom_objects()[name] = tf_keras.losses.cosine_similarity


def _pop_layer(model, index=-1):
    """Drop a layer from a model's list, and not from its graph, as model.layers.pop() did."""
    from tf_keras import Sequential

    layer = model.layers[index]
    if not isinstance(model, Sequential):
        model._self_tracked_trackables.remove(layer)
    return layer


def _unchanged(function):
    """Stand in for a decorator that only translated the arguments of Keras 1."""
    return function


def _restore_log_writing():
    """Give the TensorBoard callback its _write_logs back, for a subclass with its own writer."""
    from tensorflow.core.framework.summary_pb2 import Summary
    from tf_keras import callbacks
    from tf_keras.src import callbacks_v1

    def write_logs(self, logs, index):
        for name in logs.keys() - {"batch", "size"}:
            value = Summary.Value(tag=name, simple_value=float(logs[name]))
            self.writer.add_summary(Summary(value=[value]), index)
        self.writer.flush()

    callbacks.TensorBoard._write_logs = callbacks_v1.TensorBoard._write_logs = write_logs


def _show_embedding_weights():
    """Let TensorBoard show the embeddings' own weights if it has no data, as until Keras 2.2."""
    import os

    from tensorflow.python.training.saver import Saver
    from tf_keras.src.backend import get_session
    from tf_keras.src.callbacks_v1 import TensorBoard

    @_patch(TensorBoard, "on_epoch_end")
    def on_epoch_end(plain, self, epoch, logs=None):
        every = self.embeddings_freq if self.embeddings_data is None else 0
        self.embeddings_freq -= every
        plain(self, epoch, logs)
        self.embeddings_freq += every
        names = self.embeddings_layer_names
        layers = [each for each in self.model.layers if hasattr(each, "embeddings")]
        tables = {each.name: each.embeddings for each in layers if not names or each.name in names}
        if every and tables and epoch % every == 0:
            from tensorboard.plugins import projector

            config, labels = projector.ProjectorConfig(), self.embeddings_metadata or {}
            for name, table in tables.items():
                path = labels if isinstance(labels, str) else labels.get(name)
                config.embeddings.add(tensor_name=table.name, metadata_path=path)
            projector.visualize_embeddings(self.log_dir, config)
            path = os.path.join(self.log_dir, "keras_embedding.ckpt")
            Saver(list(tables.values())).save(get_session(), path, epoch)
