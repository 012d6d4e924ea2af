"""Groups that are read from a model's layers."""
