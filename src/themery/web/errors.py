"""Errors as the workbench shows them."""

import logging
from dataclasses import dataclass

from themery.core.errors import Cancelled, LimitError, ThemeryError, UnknownError
from themery.project import BusyError, StaleError
from themery.web.fields import for_workbench

_STATUSES = {UnknownError: 404, StaleError: 409, BusyError: 503, LimitError: 413}


@dataclass(frozen=True)
class Problem:
    status: int
    message: str
    cancelled: bool = False
    repeatable: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        match error:
            case Cancelled():
                return cls(200, "Stopped.", cancelled=True)
            case ThemeryError():
                statuses = (code for kind, code in _STATUSES.items() if isinstance(error, kind))
                return cls(next(statuses, 400), for_workbench(error.message))
            case OSError():
                place = f"{error.filename}: " if error.filename else ""
                return cls(500, f"{place}{error.strerror or error}.")
            case MemoryError():
                return cls(500, "There is not enough memory. Try fewer topics or fewer words.")
        logging.getLogger("themery").error("The workbench met a fault.", exc_info=error)
        return cls(
            500,
            "A fault in Themery stopped this. The details are in the window from which Themery "
            "was started.",
        )
