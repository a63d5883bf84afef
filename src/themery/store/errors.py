"""What can go wrong with stored files, each worded once."""

from pathlib import Path

from themery.core.errors import DamagedError, ProjectError

# Each format only adds to those before it, so the same code reads them all.
FORMAT = 3

ALTERED = "its contents are not what was saved"
RESTORE = "Restore it from a copy. If you have none, keep it, and fit again under another name."


class StaleError(ProjectError):
    """The project has changed since it was read. Nothing was written."""


class BusyError(ProjectError):
    """Another writer has the project. Nothing was written."""


def damaged(path: Path, detail: str = ALTERED, advice: str = RESTORE) -> DamagedError:
    """The error for a damaged file. Its advice must never destroy what is still whole."""
    return DamagedError(f"{path} is damaged: {detail}. {advice}")


def check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise ProjectError(
            f"{path} was saved by a newer Themery (format {version}; this one reads up to "
            f"{FORMAT}). Upgrade Themery to open it."
        )
