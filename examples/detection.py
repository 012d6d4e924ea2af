"""Find and name a digit on a canvas, with `YoloV1Loss`."""

import keras
import matplotlib.pyplot as plt
import numpy as np
from command_line import options
from data import digits, placed_digits
from matplotlib.patches import Rectangle

import tf_optzoo
from tf_optzoo.losses import YoloV1Loss, box_iou

GRID, CLASSES, SIDE = 4, 10, 32


def network() -> keras.Model:
    x = images = keras.Input((SIDE, SIDE, 1))
    for filters, size, stride in [(16, 5, 2), (32, 3, 2), (64, 3, 2), (64, 3, 1)]:
        x = keras.layers.Conv2D(filters, size, stride, "same", activation="relu")(x)
    x = keras.layers.Conv2D(CLASSES + 10, 1, kernel_initializer="zeros")(x)
    # A convolution cannot tell where it is, so it predicts offsets from a box on each cell.
    rows, columns = (np.indices((GRID, GRID)) + 0.5) / GRID
    box = [columns, rows, np.full_like(rows, 0.3), np.full_like(rows, 0.4)]
    priors = np.dstack([np.zeros((GRID, GRID, CLASSES + 2)), *box, *box]).astype("float32")
    return keras.Model(images, x + priors[None])


def outline(box: np.ndarray, color: str) -> Rectangle:
    left, top = (box[:2] - box[2:] / 2) * SIDE - 0.5
    return Rectangle((left, top), box[2] * SIDE, box[3] * SIDE, fill=False, color=color)


def main() -> None:
    arguments = options(__doc__)
    keras.utils.set_random_seed(arguments.seed)
    random, (train, test) = np.random.default_rng(arguments.seed), digits()
    count, epochs = (4000, 3) if arguments.quick else (12000, 8)
    images, labels, boxes = placed_digits(train, count, random, SIDE)
    test_images, test_labels, test_boxes = placed_digits(test, 1000, random, SIDE)

    model, loss = network(), YoloV1Loss(GRID, CLASSES)
    rate = keras.optimizers.schedules.CosineDecay(4e-3, epochs * count // 32)
    model.compile(tf_optzoo.Adam(rate), loss)
    model.fit(images, loss.encode(labels, boxes), 32, epochs, verbose=0)

    decoded = loss.decode(model.predict_on_batch(test_images))
    found_labels, found_boxes, _ = map(keras.ops.convert_to_numpy, decoded)
    for name, guess in [("mean IoU", found_boxes), ("IoU of the average box", boxes.mean(axis=0))]:
        print(f"{name}: {float(keras.ops.mean(box_iou(guess, test_boxes))):.3f}")
    print(f"digits named: {np.mean(found_labels == test_labels):.1%}")

    figure, panels = plt.subplots(3, 6, figsize=(10, 6), layout="constrained")
    figure.suptitle("Test canvases: the true box in green, the predicted one in red")
    for i, axes in enumerate(panels.flat):
        axes.imshow(test_images[i], cmap="gray", vmin=0, vmax=1)
        axes.add_patch(outline(test_boxes[i], "lime"))
        axes.add_patch(outline(found_boxes[i], "red"))
        axes.set(title=f"{test_labels[i]} read as {found_labels[i]}", xticks=[], yticks=[])
    figure.savefig(arguments.output / "detection.png")


if __name__ == "__main__":
    main()
