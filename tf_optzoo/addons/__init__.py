"""`import tf_optzoo.addons as tfa` stands in for TensorFlow Addons' optimizers."""

from typing import NoReturn

from . import callbacks, optimizers
from ._missing import not_provided

__all__ = ["callbacks", "optimizers", "register_all"]


def register_all(keras_objects: bool = True, custom_kernels: bool = True) -> None:
    """Accepted for Addons' sake. Importing the package has registered everything with Keras."""


def __getattr__(name: str) -> NoReturn:
    raise not_provided("tfa", name)
