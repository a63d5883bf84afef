"""Threads, memory, files, progress and cancelling."""
