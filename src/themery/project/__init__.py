"""Fit, edit, label and undo: the only writer."""
