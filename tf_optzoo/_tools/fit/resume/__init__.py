"""`Resume`, and the backups that it writes."""

from .callback import Position, Resume

__all__ = ["Resume"]
_Position = Position  # Its name in the pickles of release 0.3.
