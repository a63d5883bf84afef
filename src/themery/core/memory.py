"""How much memory there is, refusing work that cannot fit, and handing back what is not used."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from themery.core.errors import LimitError, SettingError

BUDGET_VARIABLE = "THEMERY_MEMORY"
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


def _group_limits() -> Iterator[int]:
    """What a container or a Slurm job allows, which may be far less than the machine has."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                own = Path(group.lstrip("/"))
                for level in (own, *own.parents):
                    with suppress(OSError, ValueError):
                        yield int((_CONTROL_GROUPS / controllers / level / name).read_text())


@cache
def installed_memory() -> int:
    """The bytes that this process could ever have."""
    import psutil

    return int(min([psutil.virtual_memory().total, *_group_limits()]))


def memory_budget() -> float:
    """The bytes that a job may hold before its large arrays go to disk.

    Half of the memory, or three quarters of what is free if that is less, unless the user says.
    """
    import psutil

    if not (typed := os.environ.get(BUDGET_VARIABLE)):
        return float(min(installed_memory() / 2, 0.75 * psutil.virtual_memory().available))
    if not (size := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT])(?:I?B)?\s*", typed.upper())):
        raise SettingError(f"{BUDGET_VARIABLE} must be a size such as 4GB or 500MB, not {typed!r}.")
    return float(size[1]) * 1024.0 ** (1 + "KMGT".index(size[2]))


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise a `LimitError` if `job` needs more bytes than this machine has."""
    if needed > (installed := installed_memory()):
        raise LimitError(
            f"{job} needs about {needed / 2**30:,.0f} GB of memory, and this machine has "
            f"{installed / 2**30:,.0f} GB. {advice}"
        )


def shorten_allocator_delay() -> None:
    """Polars keeps freed memory for 1.5 seconds, which is most of a middling job's peak.

    This is for a process of our own, before it imports Polars.
    """
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:50,muzzy_decay_ms:0")


def release_freed_memory() -> None:
    """glibc keeps what one stage's threads freed, where the next stage's arrays cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
