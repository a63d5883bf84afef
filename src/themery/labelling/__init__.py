"""Choosing documents, learning from the answers, and a simulated user. Nothing here saves."""
