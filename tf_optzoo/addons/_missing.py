def not_provided(module: str, name: str) -> AttributeError:
    return AttributeError(
        f"`{module}.{name}` is not in tf_optzoo.addons, which replaces only the part of TensorFlow "
        "Addons that is about optimizers: `tfa.optimizers` and "
        "`tfa.callbacks.AverageModelCheckpoint`."
    )
