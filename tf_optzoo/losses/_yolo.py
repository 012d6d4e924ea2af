"""The YOLO v1 loss for one object an image. A box is centre x, centre y, width and height."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from .._engine.options.checks import invalid, non_negative, period
from ..parts import Tensor
from ._tensors import as_floats, check_vectors, fits, misfit, serializable


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    """Return the intersection over union of boxes, which measures how well they overlap.

    A box with a side of zero or less is empty, and gives 0.

    Args:
        a: Boxes of shape `(..., 4)`: centre x, centre y, width and height.
        b: Boxes in the same form. The other axes broadcast against those of `a`.

    Example:
        >>> float(tf_optzoo.losses.box_iou([0.5, 0.5, 1.0, 1.0], [0.5, 0.5, 0.5, 0.5]))
        0.25
    """
    a, b = as_floats(a, b)
    check_vectors(a=a, b=b)
    if not fits(tuple(a.shape)[-1:], (4,)):
        raise misfit("Boxes must have 4 values on the last axis", a=a, b=b)
    size_a, size_b = ops.relu(a[..., 2:]), ops.relu(b[..., 2:])
    reach = (size_a + size_b) / 2 - ops.abs(a[..., :2] - b[..., :2])
    intersection = _area(ops.minimum(ops.relu(reach), ops.minimum(size_a, size_b)))
    union = _area(size_a) + _area(size_b) - intersection
    return intersection / ops.where(union > 0, union, ops.ones_like(union))


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


@serializable
class YoloV1Loss(keras.losses.Loss):
    """Trains a detector of one object in each image, with the loss of YOLO v1.

    A prediction is `(grid, grid, classes + 10)`, or that flattened. Each cell has class scores,
    two confidences and two boxes. The truth is `classes + 4 + grid²` long: the one-hot class, the
    box and the one-hot cell, in row-major order. With no cell set, the image has no object.

    In the object's cell, the box with the higher IoU is responsible, and the first on a tie.
    An image's loss is

        lambda_coordinate·‖responsible box − box‖² + (its confidence − 1)²
            + ‖the cell's class scores − class‖² + lambda_no_object·Σ (other confidences)²

    Unlike in the paper, sizes are compared without square roots, and the target confidence is 1
    and not the IoU. A box's four values must share their units.

    Args:
        grid: The number of cells on each side. Defaults to 7.
        classes: The number of classes. Defaults to 20.
        lambda_coordinate: The weight of the box's error. Defaults to 5.
        lambda_no_object: The weight of the confidences that should be 0. Defaults to 0.5.
        **kwargs: `name`, `reduction` and `dtype`, as for any Keras loss.

    Example:
        >>> loss = tf_optzoo.losses.YoloV1Loss(grid=2, classes=3)
        >>> model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(2 * 2 * (3 + 10))])
        >>> model.compile(tf_optzoo.Adam(), loss=loss)
        >>> targets = loss.encode(labels=[1], boxes=[[0.5, 0.5, 0.2, 0.4]])  # For `fit`.
        >>> labels, boxes, confidences = loss.decode(model(np.ones((1, 16))))

    References:
        - Redmon et al., 2015, "You Only Look Once",
          [arXiv 1506.02640](https://arxiv.org/abs/1506.02640).
        - [The authors' code](https://github.com/pjreddie/darknet/blob/master/src/detection_layer.c)
    """

    def __init__(
        self,
        grid: int = 7,
        classes: int = 20,
        lambda_coordinate: float = 5.0,
        lambda_no_object: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.grid = period("grid", grid)
        self.classes = period("classes", classes)
        self.lambda_coordinate = non_negative("lambda_coordinate", lambda_coordinate)
        self.lambda_no_object = non_negative("lambda_no_object", lambda_no_object)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        y_true, y_pred = as_floats(y_true, y_pred)
        scores, confidences, boxes = self._split(y_pred, y_true=y_true, y_pred=y_pred)
        length = self.classes + 4 + self.grid**2
        if not fits(tuple(y_true.shape), (y_pred.shape[0], length)):
            raise misfit(
                f"`y_true` must have classes + 4 + grid² = {length} values for each prediction",
                y_true=y_true,
                y_pred=y_pred,
            )
        true_class = y_true[:, None, : self.classes]
        true_box = y_true[:, None, None, self.classes : self.classes + 4]
        in_cell = y_true[:, self.classes + 4 :] > 0

        overlaps = box_iou(ops.stop_gradient(boxes), true_box)
        second = overlaps[..., 1] > overlaps[..., 0]
        better = ops.stack([ops.logical_not(second), second], axis=-1)
        responsible = ops.logical_and(in_cell[..., None], better)

        box_error = _squared_error(boxes, true_box, responsible[..., None])
        found = _squared_error(confidences, 1.0, responsible)
        class_error = _squared_error(scores, true_class, in_cell[..., None])
        imagined = _squared_error(confidences, 0.0, ops.logical_not(responsible))
        return (
            self.lambda_coordinate * box_error
            + found
            + class_error
            + self.lambda_no_object * imagined
        )

    def encode(self, labels: ArrayLike, boxes: ArrayLike) -> np.ndarray:
        """Return the truth for `labels`, `(batch,)`, and `boxes`, `(batch, 4)`.

        The boxes are in fractions of the image. An object's cell is the one with its centre.
        """
        labels, boxes = np.asarray(labels), np.asarray(boxes, "float32")
        if labels.ndim != 1 or boxes.shape != (len(labels), 4):
            raise misfit("Each label needs one box of 4 values", labels=labels, boxes=boxes)
        one_hot = labels[:, None] == np.arange(self.classes)
        if not (known := one_hot.any(axis=1)).all():
            expected = f"whole numbers in [0, {self.classes})"
            raise invalid("labels", expected, labels[~known][0].item())
        if not (inside := ((boxes >= 0) & (boxes <= 1)).all(axis=1)).all():
            raise invalid("boxes", "fractions of the image, in [0, 1]", boxes[~inside][0].tolist())
        column, row = np.minimum((boxes[:, :2] * self.grid).astype(int), self.grid - 1).T
        cell = (row * self.grid + column)[:, None] == np.arange(self.grid**2)
        return np.concatenate([one_hot, boxes, cell], axis=1, dtype="float32")

    def decode(self, predictions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the label, the box and the confidence of each image's most confident box."""
        (predictions,) = as_floats(predictions)
        scores, confidences, boxes = self._split(predictions, predictions=predictions)
        count = 2 * self.grid**2
        confidences = ops.reshape(confidences, (-1, count))
        best = ops.argmax(confidences, axis=1)[:, None, None]
        box = ops.take_along_axis(ops.reshape(boxes, (-1, count, 4)), best, axis=1)[:, 0]
        label = ops.argmax(ops.take_along_axis(scores, best // 2, axis=1)[:, 0], axis=-1)
        return label, box, ops.max(confidences, axis=1)

    def _split(self, prediction: Tensor, **shown: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the class scores, confidences and boxes, each with an axis of cells."""
        grid, cells, depth = self.grid, self.grid**2, self.classes + 10
        shape = tuple(prediction.shape)[1:]
        if not (fits(shape, (grid, grid, depth)) or fits(shape, (cells * depth,))):
            raise misfit(
                f"With grid={grid} and classes={self.classes}, predictions must have the shape "
                f"(batch, {grid}, {grid}, {depth}) or (batch, {cells * depth})",
                **shown,
            )
        by_cell = ops.reshape(prediction, (-1, cells, depth))
        boxes = ops.reshape(by_cell[..., -8:], (-1, cells, 2, 4))
        return by_cell[..., :-10], by_cell[..., -10:-8], boxes

    def get_config(self) -> dict[str, Any]:
        names = ("grid", "classes", "lambda_coordinate", "lambda_no_object")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _squared_error(values: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Each image's sum. Masking before squaring keeps an overflow elsewhere out of it."""
    errors = ops.where(counted, values - target, ops.zeros_like(values))
    return ops.sum(ops.square(errors), axis=tuple(range(1, len(values.shape))))
