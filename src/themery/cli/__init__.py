"""Thin commands over a project."""

from themery.cli.app import main, run

__all__ = ["main", "run"]
