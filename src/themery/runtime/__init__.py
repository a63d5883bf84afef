"""Threads, the block grid, progress, cancelling and checkpoints."""
