"""Each day's sums of topic shares over a whole stream, whose documents are not all kept.

A document counts with the shares that it was given on arrival. The sums are saved as the model's
`days` part, in the same commit as its topics, so a resumed stream counts each document once.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.statistics.stream_trends import by_common_words
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import ThemeryError
from themery.core.model import TopicModel
from themery.core.parts.common import DaysPart
from themery.core.periods import date_column, days_of
from themery.project.streaming.journal import typed_documents
from themery.reading.feed import Layout

_UNDATED = np.datetime64("NaT", "D")


def _days(column: pl.Series) -> Array:
    return days_of(column).to_numpy().astype("M8[D]")


def _main_places(model: TopicModel) -> Array:
    """Where each document's main topic stands on the topic axis; -1 if it has no known word."""
    places = np.full(max(model.topic_ids) + 2, -1)
    places[model.topic_ids] = np.arange(model.n_topics)
    return np.asarray(places[model.main_topics])


class DailySums:
    """The sums so far, and the arrivals that have yet to be added to them.

    Args:
        model, corpus: The project as it was last saved.
        rows: The documents that the stream had taken in by then.
    """

    def __init__(self, model: TopicModel, corpus: Corpus, rows: int) -> None:
        self._waiting: list[tuple[pl.DataFrame, Array, Array, Array]] = []
        if kept := model.part(DaysPart):
            self.part: dict[str, Any] = dict(kept)
            return
        self.part = {"column": None, "rows": rows, "summed": 0}
        self.part |= {name: np.zeros(0, np.int64) for name in ("days", "sizes")}
        for figure in ("sums", "squares", "common_sums"):
            self.part[figure] = np.zeros((0, model.n_topics))
        self.part["mains"] = np.zeros((0, model.n_topics), np.int64)
        if rows:  # A fit, or a stream that kept no sums: all that is known is what it holds.
            whole = model.rolled_up(corpus.parents)
            documents = corpus.parents.documents if corpus.parents else corpus.documents
            days = np.full(len(documents), _UNDATED)
            if (name := date_column(corpus)) is not None:
                self.part["column"], days = name, _days(documents.metadata[name])
            common = by_common_words(model, corpus).rolled_up(corpus.parents)
            self._add(days, whole.proportions(), _main_places(whole), common.proportions())

    def arrive(self, rows: pl.DataFrame, arrived: TopicModel, common: TopicModel) -> None:
        """`common` has the same documents, read by their common words alone."""
        mains = _main_places(arrived)
        self._waiting.append((rows, arrived.proportions(), mains, common.proportions()))

    def settle(self, window: pl.DataFrame, corpus: Corpus, layout: Layout) -> None:
        """Add the arrivals. Their dates are read with the window's, as a few can be ambiguous."""
        if not self._waiting:
            return
        frames, shares, mains, common = zip(*self._waiting, strict=True)
        rows, self._waiting = pl.concat(frames), []
        name = self.part["column"] = self.part["column"] or date_column(corpus)
        days = np.full(rows.height, _UNDATED)
        # One bad date among the window's must not cost the arrivals theirs.
        for context in (pl.concat([window, rows]), rows) if name else ():
            with suppress(ThemeryError):
                typed = typed_documents(context, layout, corpus.recipe.get("date_format"))
                days = _days(typed.metadata[str(name)])[-rows.height :]
                break
        self._add(days, np.concatenate(shares), np.concatenate(mains), np.concatenate(common))
        self.part["rows"] += rows.height

    def _add(self, days: Array, shares: Array, mains: Array, common: Array) -> None:
        part, counts = self.part, ~np.isnat(days) & (mains >= 0)
        numbers, shares = days[counts].astype(np.int64), shares[counts].astype(np.float64)
        known = np.union1d(part["days"], numbers)
        is_main = mains[counts, None] == np.arange(shares.shape[1])
        added = {"sizes": 1, "sums": shares, "squares": shares**2, "mains": is_main}
        added["common_sums"] = common[counts].astype(np.float64)
        for name, values in added.items():
            totals = np.zeros((len(known), *part[name].shape[1:]), part[name].dtype)
            totals[np.searchsorted(known, part["days"])] = part[name]
            # One document after another, so that the times of the checkpoints change no bit.
            np.add.at(totals, np.searchsorted(known, numbers), values)
            part[name] = totals
        part["days"] = known
        part["summed"] += len(days)
