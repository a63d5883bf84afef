"""Thin commands over a project."""
