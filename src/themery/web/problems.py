"""Errors as the workbench shows them."""

import logging
import re
from dataclasses import dataclass

from themery.core.errors import Cancelled, LimitError, ThemeryError, UnknownError
from themery.project import BusyError, StaleError

# The library's messages name the command line's flags. Here, they are these fields.
_FIELDS = {
    "--text": "Text",
    "--id": "Id",
    "--date": "Date",
    "--date-format": "Date order",
    "--language": "Language",
    "--language-column": "Language column",
    "--split": "Cut into passages",
    "--sheet": "Sheet",
    "--encoding": "Encoding",
    "--dictionary": "Dictionary",
    "--link": "Column that pairs translations",
    "--min-docs": "Fewest documents for a word",
    "--max-words": "Most words",
    "--by": "Group by",
}
# A quoted path, as far as the name that the user knows the file by.
_UPLOAD = re.compile(
    r"""(['"])(?:[/\\]|\w:)(?:(?!\1).)*\.themery[/\\]+uploads[/\\]+(?:[\w-]+[/\\]+)?"""
)
_STATUSES = {UnknownError: 404, StaleError: 409, BusyError: 503, LimitError: 413}


def reworded(message: str) -> str:
    """The message with fields' labels for flags, and uploads under their own names."""
    message = _UPLOAD.sub(r"\1", message)
    message = re.sub(r" \(\w+=\w* in Python\)", "", message)
    return re.sub(
        r"--[a-z-]+", lambda m: f"“{_FIELDS[m[0]]}”" if m[0] in _FIELDS else m[0], message
    )


@dataclass(frozen=True)
class Problem:
    status: int
    message: str
    cancelled: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        match error:
            case Cancelled():
                return cls(200, "Stopped.", cancelled=True)
            case ThemeryError():
                statuses = (code for kind, code in _STATUSES.items() if isinstance(error, kind))
                return cls(next(statuses, 400), reworded(str(error)))
            case OSError():
                place = f"{error.filename}: " if error.filename else ""
                return cls(500, f"{place}{error.strerror or error}.")
            case MemoryError():
                return cls(500, "There is not enough memory. Try fewer topics or fewer words.")
        logging.getLogger("themery").error("The workbench met a fault.", exc_info=error)
        return cls(500, "That is a fault in Themery. Your work is saved; the terminal says more.")
