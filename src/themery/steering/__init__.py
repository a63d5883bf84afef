"""Edits as data, and what each does to a model."""
