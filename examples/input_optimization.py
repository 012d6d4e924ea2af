"""Draw each digit from a trained classifier, by optimizing its input."""

from typing import Any

import keras
import matplotlib.pyplot as plt
import numpy as np
from command_line import options
from data import digits
from keras import ops
from sklearn.neighbors import KNeighborsClassifier

import tf_optzoo

RECIPES = {
    "classifier term alone": {"classifier": 1.0, "style": 0.0, "perceptual": 0.0, "l1": 0.0},
    "all four terms": {"classifier": 1.0, "style": 100.0, "perceptual": 3.0, "l1": 0.05},
}


def trained_features(x: np.ndarray, y: np.ndarray, epochs: int) -> keras.Model:
    """Return a classifier that gives its first layer, its second and its logits."""
    images = keras.Input((8, 8, 1))
    early = keras.layers.Conv2D(16, 3, padding="same", activation="relu")(images)
    late = keras.layers.Conv2D(32, 3, 2, padding="same", activation="relu")(early)
    logits = keras.layers.Dense(10)(keras.layers.Flatten()(late))
    classifier = keras.Model(images, logits)
    classifier.compile(tf_optzoo.Adam(3e-3), keras.losses.SparseCategoricalCrossentropy(True))
    classifier.fit(x.reshape(-1, 8, 8, 1), y, epochs=epochs, verbose=0)
    return keras.Model(images, [early, late, logits])


def gram(features: Any) -> Any:
    """Which channels fire together, wherever in the image: the style."""
    return ops.einsum("bhwc,bhwd->bcd", features, features) / 64


def main() -> None:
    arguments = options(__doc__)
    keras.utils.set_random_seed(arguments.seed)
    (x, y), held_out = digits()
    features = trained_features(x, y, epochs=4 if arguments.quick else 15)
    early, late, _ = features.predict_on_batch(x.reshape(-1, 8, 8, 1))
    style, content = (
        np.stack([values[y == digit].mean(axis=0) for digit in range(10)])
        for values in (ops.convert_to_numpy(gram(early)), late)
    )

    def terms(images: Any) -> dict[str, Any]:
        early, late, logits = features(images)
        return {
            "classifier": -ops.trace(ops.log_softmax(logits)),  # Image i should be the digit i.
            "style": ops.sum(ops.mean(ops.square(ops.subtract(gram(early), style)), axis=(1, 2))),
            "perceptual": ops.sum(ops.square(ops.subtract(late, content))) / 16,
            "l1": ops.sum(ops.abs(images)),
        }

    # A judge that shares nothing with the classifier tells digits from adversarial noise.
    judge = KNeighborsClassifier(1).fit(*held_out)
    figure, (*strips, curves) = plt.subplots(3, height_ratios=[1, 1, 3], layout="constrained")
    for strip, (name, weights) in zip(strips, RECIPES.items(), strict=True):
        result = tf_optzoo.optimize_input(
            terms,
            shape=(10, 8, 8, 1),
            weights=weights,
            learning_rate=0.3,
            seed=arguments.seed,
            output_dir=arguments.output / "input_optimization" / name.replace(" ", "_"),
            overwrite=True,
        )
        own = np.sum(features.predict_on_batch(result.input)[2].argmax(axis=1) == range(10))
        flat = result.input.reshape(10, 64)
        judged, distance = (
            np.sum(judge.predict(flat) == range(10)),
            judge.kneighbors(flat)[0].mean(),
        )
        print(f"{name}: classifier {own}, judge {judged}, distance to a real digit {distance:.2f}")
        strip.imshow(np.hstack(list(result.input)), cmap="gray", vmin=0, vmax=1)
        strip.set(title=name, xticks=[], yticks=[])

    for name, values in result.history.items():
        curves.semilogy(np.multiply(values, weights.get(name, 1)), label=name)
    curves.set(xlabel="step", ylabel="weighted term")
    curves.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(arguments.output / "input_optimization.png")


if __name__ == "__main__":
    main()
