"""What the readers record of each file, from which the ledger is made."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import without_advice
from themery.core.arrays import Array
from themery.core.ledger import LEDGER_SCHEMA, LEFT_OUT, PARTLY_READ, READ
from themery.core.messages import counted

ANSWER = "answer"


@dataclass(frozen=True)
class LeftOut:
    """A part of a file that is in no document.

    Attributes:
        part: What `numbers` counts, such as "page"; or, with none, such as "the sheet 'Codes'".
        reason: A whole sentence.
        numbers: As the user would count them, in rising order.
        is_loss: False for what nobody would miss, such as a title or a blank row. A loss makes
            its file "partly read".

    Example:
        >>> LeftOut("page", "There is only a picture.", [3, 4]).size
        '2 pages'
    """

    part: str
    reason: str
    numbers: Sequence[int] | Array = ()
    is_loss: bool = True

    @property
    def size(self) -> str:
        return counted(len(self.numbers), self.part) if len(self.numbers) else self.part


@dataclass
class File:
    """One file of the input.

    Attributes:
        n_rows: How many rows of the table are its own. They follow those of the file before.
        unit: What the numbers of its rows count; None if the whole file is one document.
        failure: Why none of it was read.
        has_folders: Whether `path` is as the user typed it, and not one within their folder.
    """

    path: str
    n_rows: int = 0
    unit: str | None = "row"
    failure: str | None = None
    left_out: list[LeftOut] = field(default_factory=list)
    has_folders: bool = False


def without_shared_folder(files: Sequence[File]) -> None:
    """Shorten typed paths. The ledger goes into reports, and the folders above are private."""
    whole = [file for file in files if file.has_folders or os.path.isabs(file.path)]  # noqa: PTH117
    shared = os.path.commonprefix([file.path for file in whole])  # noqa: RUF071 - cut below
    folder = shared[: max(shared.rfind("/"), shared.rfind(os.sep)) + 1]
    for file in whole:
        path = file.path.removeprefix(folder)
        file.failure = file.failure and file.failure.replace(repr(file.path), repr(path))
        file.path = path


def ledger_of(files: Sequence[File]) -> pl.DataFrame:
    """An entry for each file, followed by one for each run of its parts that were left out.

    What several files lose as a matter of course, as messages lose their quoted replies, has one
    entry at the end. An entry for each would bury the files that could not be read.
    """
    entries: list[tuple[Any, ...]] = []
    counts = Counter(key for file in files for key in map(_routine, file.left_out) if key)
    shared = {key: count for key, count in counts.items() if count > 1}
    for file in files:
        path = file.path.encode(errors="replace").decode()
        status, reason = _status(file)
        entries.append((path, None, None, None, status, reason, 0 if file.failure else file.n_rows))
        own = [left_out for left_out in file.left_out if _routine(left_out) not in shared]
        runs = [(run, left_out) for left_out in own for run in _runs(left_out.numbers)]
        runs.sort(key=lambda item: item[0][0] or 0)
        for (first, last), left_out in runs:
            entries.append((path, left_out.part, first, last, LEFT_OUT, left_out.reason, 0))
    for (part, reason), count in shared.items():
        entries.append((None, f"in {count:,} files, {part}", None, None, LEFT_OUT, reason, 0))
    ledger = pl.DataFrame(entries, LEDGER_SCHEMA, orient="row")
    return ledger.rechunk()


def _routine(left_out: LeftOut) -> tuple[str, str] | None:
    """The part and the reason, if nobody would miss it or ask where in its file it was."""
    if left_out.is_loss or len(left_out.numbers):
        return None
    return left_out.part, left_out.reason


def _status(file: File) -> tuple[str, str | None]:
    losses = [left_out for left_out in file.left_out if left_out.is_loss]
    reasons = [f"Left out {loss.size}. {loss.reason}" for loss in losses[:3]]
    if file.failure:
        failure = without_advice(file.failure).encode(errors="replace").decode()
        return LEFT_OUT, " ".join([failure, *reasons])
    if not losses:
        return READ, None
    return PARTLY_READ if file.n_rows else LEFT_OUT, " ".join(reasons)


def _runs(numbers: Sequence[int] | Array) -> list[tuple[int | None, int | None]]:
    """The first and last of each run of consecutive numbers."""
    if not len(numbers):
        return [(None, None)]
    values = np.asarray(numbers)
    breaks = np.flatnonzero(np.diff(values) != 1)
    firsts = values[np.append(0, breaks + 1)]
    lasts = values[np.append(breaks, len(values) - 1)]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))
