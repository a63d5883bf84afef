"""Naming and detecting languages, their scripts, and the dictionaries between them."""
