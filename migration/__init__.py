"""Port TensorFlow 0.x, 1.x and Keras 2 code to today's TensorFlow, keeping its numbers."""

from .findings import Finding, Migration, MigrationError
from .porting import migrate_source

__all__ = ["Finding", "Migration", "MigrationError", "migrate_source"]
