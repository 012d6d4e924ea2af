"""Prune a digit classifier to sparsities of up to 90%, with its last layer held to 50%."""

import math

import keras
import matplotlib.pyplot as plt
import numpy as np
from command_line import options
from data import digits

import tf_optzoo
from tf_optzoo.pruning import MagnitudePruning

(X, Y), (X_TEST, Y_TEST) = digits()
STEPS_PER_EPOCH = math.ceil(len(X) / 64)


def trained(epochs: int, target: float, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    hidden = [keras.layers.Dense(64, "relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((64,)), *hidden, keras.layers.Dense(10, name="head")])
    model.compile(tf_optzoo.Adam(1e-2), keras.losses.SparseCategoricalCrossentropy(True))
    steps, callbacks = epochs * STEPS_PER_EPOCH, []
    if target:
        callbacks = [
            MagnitudePruning(target, steps // 10, steps * 7 // 10, 10, overrides={"head": 0.5})
        ]
    model.fit(X, Y, 64, epochs, verbose=0, callbacks=callbacks)
    return model


def accuracy(model: keras.Model) -> float:
    return float(np.mean(keras.ops.convert_to_numpy(model(X_TEST)).argmax(axis=1) == Y_TEST))


def cut_at_once(dense: keras.Model, target: float) -> keras.Model:
    """The baseline: as many zeros, with no training afterwards."""
    model = keras.models.clone_model(dense)
    for layer, original in zip(model.layers, dense.layers, strict=True):
        kernel, bias = original.get_weights()
        threshold = np.quantile(np.abs(kernel), 0.5 if layer.name == "head" else target)
        layer.set_weights([kernel * (np.abs(kernel) > threshold), bias])
    return model


def main() -> None:
    arguments = options(__doc__)
    epochs, targets = (12, [0.9]) if arguments.quick else (40, [0.5, 0.7, 0.8, 0.9])
    dense = trained(epochs, 0, arguments.seed)
    gradual, at_once = [accuracy(dense)], [accuracy(dense)]
    print(f"dense: {gradual[0]:.1%}")
    for target in targets:
        model = trained(epochs, target, arguments.seed)
        gradual.append(accuracy(model))
        at_once.append(accuracy(cut_at_once(dense, target)))
        zeros = ", ".join(f"{np.mean(layer.kernel.numpy() == 0):.1%}" for layer in model.layers)
        print(f"sparsity {target:.0%}: {gradual[-1]:.1%} (cut at once {at_once[-1]:.1%})")
        print(f"  zeros by layer: {zeros}")

    figure, axes = plt.subplots(layout="constrained")
    axes.plot([0, *targets], gradual, "o-", label="MagnitudePruning")
    axes.plot([0, *targets], at_once, "s--", label="cut at once after training")
    axes.set(xlabel="sparsity of the hidden layers", ylabel="test accuracy")
    axes.legend()
    figure.savefig(arguments.output / "magnitude_pruning.png")


if __name__ == "__main__":
    main()
