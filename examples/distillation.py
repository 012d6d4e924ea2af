"""Distill a wide digit classifier into a small one in three ways, beside training it alone."""

import math

import keras
import numpy as np
from command_line import options
from data import digits

import tf_optzoo
from tf_optzoo import losses

(X, Y), (X_TEST, Y_TEST) = digits()
BATCH = 64


def network(*widths: int) -> keras.Model:
    hidden = [keras.layers.Dense(width, "relu") for width in widths]
    return keras.Sequential([keras.Input((64,)), *hidden, keras.layers.Dense(10)])


def train(model: keras.Model, loss: keras.Loss, rate: float, epochs: int) -> float:
    """Train with the rate cut tenfold at 80%, and return the test accuracy."""
    steps = math.ceil(len(X) / BATCH)
    cut = round(0.8 * epochs * steps)
    schedule = keras.optimizers.schedules.PiecewiseConstantDecay([cut], [rate, rate / 10])
    model.compile(tf_optzoo.Adam(schedule), loss, steps_per_execution=steps)
    model.fit(X, Y, BATCH, epochs, verbose=0)
    return float(np.mean(keras.ops.convert_to_numpy(model(X_TEST)).argmax(axis=1) == Y_TEST))


def main() -> None:
    arguments = options(__doc__)
    keras.utils.set_random_seed(arguments.seed)
    epochs, repeats = (15, 1) if arguments.quick else (60, 3)
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    teacher = network(256, 256)
    print(f"teacher: {train(teacher, cross_entropy, 2e-3, epochs // 2):.1%}")

    sigmoid = losses.SigmoidDistillation(temperature=2.0)
    noisy = losses.NoisyTeacher(probability=0.15, stddev=0.5, seed=arguments.seed)
    # The mode, the labels' loss, and the labels' share of the total.
    recipes = {
        "alone": (None, cross_entropy, 1.0),
        "logit matching": (losses.LogitMatching(), cross_entropy, 0.0),
        "noisy teacher": (noisy, cross_entropy, 0.0),
        "sigmoid": (sigmoid, sigmoid.label_loss, 0.5),
    }
    for name, (mode, label_loss, hard_weight) in recipes.items():
        accuracies = []
        for repeat in range(repeats):
            keras.utils.set_random_seed(arguments.seed + repeat)  # The same students for each mode.
            model = network(16)
            if mode is not None:
                model = keras.distillation.Distiller(
                    teacher, model, mode, student_loss_weight=hard_weight
                )
            accuracies.append(train(model, label_loss, 2e-2, epochs))
        print(f"{name}: {np.mean(accuracies):.1%} ({min(accuracies):.1%} to {max(accuracies):.1%})")


if __name__ == "__main__":
    main()
