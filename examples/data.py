"""Data that the examples share. Nothing is downloaded."""

from typing import TypeAlias

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

Split: TypeAlias = tuple[np.ndarray, np.ndarray]


def digits() -> tuple[Split, Split]:
    """scikit-learn's 1,797 handwritten digits, as 64 values in [0, 1]: training and test splits."""
    images, labels = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(
        (images / 16).astype("float32"), labels, test_size=0.25, random_state=0, stratify=labels
    )
    return (x_train, y_train), (x_test, y_test)
