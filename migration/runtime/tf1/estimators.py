"""``tf.estimator``, which TensorFlow 2.16 removed."""

import tensorflow.compat.v1 as tf


def _restore_estimators():
    """Bring tf.estimator back from the package tensorflow-estimator 2.15."""
    import importlib
    import sys
    import types

    import tensorflow
    from tensorflow.python.util import tf_export

    if "estimator" in tf_export.API_ATTRS:
        return
    tf_export.ESTIMATOR_API_NAME = "estimator"
    for table, suffix in ((tf_export.API_ATTRS, ""), (tf_export.API_ATTRS_V1, "_v1")):
        table["estimator"] = type(table["keras"])(
            "_estimator_api_names" + suffix, "_estimator_api_constants" + suffix
        )

    def stand_in(path, **members):
        module = sys.modules["tensorflow.python." + path] = types.ModuleType(path)
        vars(module).update(members)
        package, name = path.split(".")
        setattr(importlib.import_module("tensorflow.python." + package), name, module)

    def init_run_config(config, environment):
        if config.train_distribute and environment.get("cluster"):
            raise NotImplementedError("TensorFlow can no longer distribute an Estimator")
        config._distribute_coordinator_mode = None
        config._init_distributed_setting_from_environment_var(environment)
        config._maybe_overwrite_session_config_for_distributed_training()

    # These four served clusters and TPU embeddings, and are gone from TensorFlow.
    stand_in(
        "distribute.estimator_training",
        init_run_config=init_run_config,
        should_run_distribute_coordinator=lambda config: False,
    )
    kinds = "Adagrad Adam Ftrl Momentum ProximalAdagrad RMSProp StochasticGradientDescent"
    stand_in(
        "tpu.tpu_embedding", **{kind + "Parameters": type(kind, (), {}) for kind in kinds.split()}
    )
    stand_in("tpu.session_support")
    stand_in("tpu.tpu_embedding_gradient")
    api = "tensorflow_estimator.python.estimator.api"
    tf.estimator = importlib.import_module(api + "._v1.estimator")
    tensorflow.compat.v1.estimator = tf.estimator
    tensorflow.estimator = importlib.import_module(api + "._v2.estimator")
    tensorflow.compat.v2.estimator = tensorflow.estimator


def _estimators():
    """Return tf.estimator, for a class that is defined before the program has restored it."""
    _restore_estimators()
    return tf.estimator


def _as_estimator_package(placeholder):
    """Replace a class by the private package that tensorflow-estimator took from TensorFlow."""
    _restore_estimators()
    from tensorflow_estimator.python import estimator

    return estimator


@_as_estimator_package
class _PrivateEstimator:
    """The modules that were in tensorflow.python.estimator."""
