"""Cutting text into tokens, spelling each in one way, and numbering them."""
