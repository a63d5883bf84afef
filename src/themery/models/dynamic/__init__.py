"""The dynamic topic model."""
