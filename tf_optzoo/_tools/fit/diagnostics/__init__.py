"""`Diagnostics`, and the measures that it collects."""

from .callback import Diagnostics

__all__ = ["Diagnostics"]
