"""Inference algorithms, one a file. They know the model contract, and no model."""
