"""A folder's damaged pictures are left out, and entered in the ledger."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from themery.core.documents import Documents
from themery.core.errors import InputError
from themery.core.ledger import LEFT_OUT
from themery.core.messages import counted, listed
from themery.runtime.monitor import Monitor

if TYPE_CHECKING:
    from themery.images.pixels import Picture

Result = TypeVar("Result")


def without_damaged(
    read: Callable[[list["Picture"], Documents, tuple[str, ...]], Result],
    pictures: list["Picture"],
    documents: Documents,
    notes: tuple[str, ...],
    monitor: Monitor,
) -> Result:
    """What `read` makes of the sound pictures, their documents and the notes.

    Some damage shows only on unpacking, so it is looked for only once a reading has failed. A
    picture in a list is never left out, since results go by its position.
    """
    try:
        return read(pictures, documents, notes)
    except InputError:
        reasons = _reasons(pictures, monitor)
        if len(reasons) in (0, len(pictures)):
            raise
    rows = np.setdiff1d(np.arange(len(pictures)), list(reasons))
    assert documents.ledger is not None
    ledger = _with_failures(documents.ledger, reasons)
    names = listed(documents.ids.gather(list(reasons)))
    note = f"Left out {counted(len(reasons), 'picture')} that could not be read: {names}."
    sound = [pictures[row] for row in rows]
    return read(sound, replace(documents.take(rows), ledger=ledger), (*notes, note))


def _reasons(pictures: list["Picture"], monitor: Monitor) -> dict[int, str]:
    reasons = {}
    for row, picture in enumerate(pictures):
        monitor.advance("Looking for damaged pictures", row, len(pictures))
        try:
            if picture.in_folder:
                picture.pixels(16, 1)
        except InputError as error:
            reasons[row] = error.message.replace(picture.name, "It")
    return reasons


def _with_failures(ledger: pl.DataFrame, reasons: dict[int, str]) -> pl.DataFrame:
    """The ledger starts with an entry for each picture, in order."""
    reason = pl.int_range(pl.len()).replace_strict(reasons, default=None, return_dtype=pl.String)
    failed = pl.when(reason.is_not_null())
    return ledger.with_columns(
        status=failed.then(pl.lit(LEFT_OUT)).otherwise("status"),
        reason=pl.coalesce(reason, "reason"),
        documents=failed.then(0).otherwise("documents"),
    )
