"""What the engine needs of PyTorch."""
