"""`SharpnessAwareMinimization`, and how it is saved."""

from .model import SharpnessAwareMinimization

__all__ = ["SharpnessAwareMinimization"]
