"""The rule for a result's file: unless told to, replace only an earlier copy of that result."""

from collections.abc import Callable
from pathlib import Path

from themery.core.errors import ProjectError

_OR_OVERWRITE = "Choose another name, or replace it with --overwrite (overwrite=True in Python)."


def refuse_other_file(path: Path, what: str, is_same: Callable[[Path], bool]) -> None:
    """Refuse a place that holds a file, unless that is empty or `is_same` recognises it.

    Args:
        what: The result, as in "is not an earlier copy of this report".
    """
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        recognised = is_same(path)
    except Exception:  # The file may be anything, and whatever cannot be read is not ours.
        recognised = False
    if not recognised:
        raise ProjectError(
            f"{path} exists, and is not an earlier copy of this {what}. {_OR_OVERWRITE}"
        )


def marked_with(mark: bytes, within: int = 65_536) -> Callable[[Path], bool]:
    """An `is_same` for the files that have these bytes near their start."""

    def is_marked(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(within)

    return is_marked
