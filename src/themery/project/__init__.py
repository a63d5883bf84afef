"""Fit, edit, label and undo: the only writer."""

from themery.project.project import Inferred, Project
from themery.store import BusyError, Revision, StaleError

__all__ = ["BusyError", "Inferred", "Project", "Revision", "StaleError"]
