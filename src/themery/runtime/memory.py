"""Refusing work that cannot fit in memory, and handing back what is no longer used."""

import ctypes
import platform

import psutil

from themery.core.errors import LimitError


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise a `LimitError` if `job` needs more bytes than this machine has."""
    installed = psutil.virtual_memory().total
    if needed > installed:
        raise LimitError(
            f"{job} needs about {needed / 2**30:,.0f} GB of memory, and this machine has "
            f"{installed / 2**30:,.0f} GB. {advice}"
        )


def release_freed_memory() -> None:
    """glibc keeps what one stage's threads freed, where the next stage's arrays cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
