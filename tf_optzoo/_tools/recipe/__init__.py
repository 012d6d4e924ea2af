"""The one call that makes an optimizer for a model."""
