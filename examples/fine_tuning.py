"""Pretrain on the digits 0 to 4, then fine-tune on 5 to 9 with parameter groups."""

import keras
import numpy as np
from command_line import options
from data import Split, five_digits

import tf_optzoo


def network(pretrained: keras.Model | None = None) -> keras.Model:
    model = keras.Sequential(
        [
            keras.Input((64,)),
            keras.layers.Dense(128, "relu", name="stem"),
            keras.layers.Dense(64, "relu", name="body"),
            keras.layers.Dense(5, name="head"),
        ]
    )
    if pretrained is not None:
        for name in ("stem", "body"):
            model.get_layer(name).set_weights(pretrained.get_layer(name).get_weights())
    return model


def train(
    model: keras.Model, optimizer: keras.Optimizer, splits: tuple[Split, Split], epochs: int
) -> float:
    """Return the test accuracy."""
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(*splits[0], epochs=epochs, verbose=0)
    images, labels = splits[1]
    return float(np.mean(model.predict_on_batch(images).argmax(axis=1) == labels))


def main() -> None:
    arguments = options(__doc__)
    keras.utils.set_random_seed(arguments.seed)
    epochs, new_digits = 10 if arguments.quick else 40, five_digits(5)

    pretrained = network()
    accuracy = train(pretrained, tf_optzoo.Adam(), five_digits(0), epochs)
    print(f"pretrained on 0 to 4: {accuracy:.1%}")

    tuned = network(pretrained)
    groups = tf_optzoo.fine_tuning(head="head", frozen="stem", l2=1e-4)
    accuracy = train(tuned, tf_optzoo.Momentum(3e-3, groups=groups), new_digits, epochs)
    print(f"fine-tuned on 5 to 9: {accuracy:.1%}")
    for name in ("stem", "body"):
        weights = (model.get_layer(name).get_weights() for model in (tuned, pretrained))
        change = max(np.abs(new - old).max() for new, old in zip(*weights, strict=True))
        print(f"largest change in the {name}: {change:.3g}")

    accuracy = train(network(), tf_optzoo.Momentum(3e-2), new_digits, epochs)
    print(f"from scratch on 5 to 9: {accuracy:.1%}")

    # The lasso goes on the hidden layer: a unit of the last one is a class.
    slim, frozen = network(pretrained), [tf_optzoo.Group("stem", lr_multiplier=0)]
    optimizer = tf_optzoo.AdamL21(1e-2, head="body", group_lasso=2.0, groups=frozen)
    accuracy = train(slim, optimizer, new_digits, epochs)
    switched_off = np.sum(~slim.get_layer("body").kernel.numpy().any(axis=0))
    print(f"AdamL21 on 5 to 9: {accuracy:.1%}")
    print(f"units switched off: {switched_off} of 64")


if __name__ == "__main__":
    main()
