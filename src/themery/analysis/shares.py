"""The mean share of each topic in sets of documents, with confidence intervals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.analysis.faults import check_same_documents
from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError, UnknownError
from themery.core.model import TopicModel

MAX_POINTS = 20_000_000
BLANK = "(blank)"
# How much a set borrows from the spread within all sets: as much as about two documents that are
# wholly on the topic would tell it.
_BORROWED = 2.0
_BORROWED_FREEDOM = 10


def check_points(n_sets: int, model: TopicModel, advice: str) -> None:
    if (points := n_sets * model.n_topics) > MAX_POINTS:
        raise LimitError(f"That would be {points:,} points; the limit is {MAX_POINTS:,}. {advice}")


class _Sums:
    """The rows of each set added up, and their squares. Batches change no bit of the result."""

    def __init__(self, n_sets: int, n_topics: int) -> None:
        self.sizes = np.zeros((n_sets, 1), np.int64)
        self.plain, self.squared = np.zeros((2, n_sets, n_topics))

    def add(self, shares: Array, sets: Array) -> None:
        from scipy.sparse import csr_matrix

        present, places, sizes = np.unique(sets, return_inverse=True, return_counts=True)
        places = np.append(np.arange(len(present)), places)
        entries = np.ones(len(places)), (places, np.arange(len(places)))
        members = csr_matrix(entries, (len(present), len(places)))
        self.sizes[present, 0] += sizes
        self.plain[present] = members @ np.vstack([self.plain[present], shares])
        self.squared[present] = members @ np.vstack([self.squared[present], shares**2])


def mean_intervals(
    shares: Array, sets: Array, n_sets: int, level: float = 0.95
) -> tuple[Array, Array, Array]:
    """The mean of the rows in each set, and the ends of its interval; NaN where there is none."""
    (sums := _Sums(n_sets, shares.shape[1])).add(shares, sets)
    return _intervals(sums, level)


def _intervals(sums: _Sums, level: float) -> tuple[Array, Array, Array]:
    """Means and their intervals.

    Shares are mostly near 0 and sometimes large, so a symmetric interval misses too often. This is
    Wilson's, with variance d·p·(1 − p). A set's own d is drawn towards that of all sets, since a
    small one may by chance hold no document on the topic.
    """
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise SettingError(f"The confidence level must be between 0 and 1, not {level}.")
    sizes = sums.sizes
    freedom = np.maximum(sizes - 1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sums.plain / sizes
        observed = np.nan_to_num(sums.squared - sizes * means**2).clip(0)
        greatest = np.nan_to_num(freedom * means * (1 - means))
        pooled = np.nan_to_num(observed.sum(axis=0) / greatest.sum(axis=0))
        dispersion = (observed + _BORROWED * pooled) / (greatest + _BORROWED)
        t = stdtrit(np.minimum(freedom + _BORROWED_FREEDOM, freedom.sum()), (1 + level) / 2)
        width = np.where(sizes > 1, t**2 * dispersion / sizes, np.nan)
        centre = (means + width / 2) / (1 + width)
        half = np.sqrt(width * means * (1 - means) + width**2 / 4) / (1 + width)
    return means, (centre - half).clip(0, means), (centre + half).clip(means, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown:
    """Topic shares by period or by group. `trends` and `groups` make one.

    Each input document counts once, however many passages it was cut into: they are not
    independent evidence. Documents with no known word are left out.

    Attributes:
        column: The metadata column.
        unit: The length of a period, or "group".
        table: A row for each topic in each period or group: `documents`, `share`, `low`, `high`.
        overall: Each topic's share of all the documents that were counted.
        left_out: How many documents had no known word or, in a trend, no date.
    """

    column: str
    unit: str
    level: float
    table: pl.DataFrame
    overall: dict[int, float]
    left_out: int
    _model: TopicModel
    _ids: pl.Series
    _keys: pl.Series
    _rows: Array
    _sets: Array

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()

    def of(self, topic: int) -> pl.DataFrame:
        """One topic's rows of the table."""
        count = len(self._keys)
        return self.table.slice(self._model.position(topic) * count, count)

    def documents(self, topic: int, key: object) -> pl.DataFrame:
        """The documents behind one point, largest first. Their `contribution`s add up to it."""
        keys = self._keys.to_list()
        is_blank = key is None or (key == BLANK and BLANK not in keys)
        if (wanted := None if is_blank else str(key)) not in keys:
            known = ", ".join(repr(each or BLANK) for each in keys[:12]) + ", ..." * (
                len(keys) > 12
            )
            raise UnknownError(f"There is no {self._keys.name} {key!r}. Try {known}.")
        rows = self._rows[self._sets == keys.index(wanted)]
        shares = self._model.proportions_of(topic)[rows]
        columns = {"id": self._ids.gather(rows), "share": shares}
        table = pl.DataFrame(columns | {"contribution": shares / max(len(rows), 1)})
        return table.sort("share", descending=True, maintain_order=True)


def break_down(
    model: TopicModel,
    corpus: Corpus,
    members: tuple[Array, Array],
    labels: pl.DataFrame,
    *,
    column: str,
    unit: str,
    level: float,
) -> Breakdown:
    """`members` pairs input rows with rows of `labels`, whose first column names each set."""
    check_same_documents(model, corpus)
    model = model.rolled_up(corpus.parents)
    order = np.argsort(members[0], kind="stable")
    order = order[model.doc_lengths[members[0][order]] > 0]
    rows, sets = members[0][order], members[1][order]
    sums, total = _Sums(labels.height, model.n_topics), np.zeros(model.n_topics)
    for span, batch in model.batches():
        if len(rows[own := slice(*np.searchsorted(rows, [span.start, span.stop]))]):
            sums.add(shares := batch.proportions(rows[own] - span.start), sets[own])
            shares[0] += total
            total = shares.sum(axis=0)
    estimates = _intervals(sums, level)
    places = np.repeat(np.arange(model.n_topics), labels.height)
    names = pl.Series([model.name(topic) for topic in model.topic_ids])
    topics = pl.DataFrame({"topic": model.topic_ids, "name": names})[places]
    labels = labels.with_columns(documents=np.bincount(sets, minlength=labels.height))
    numbers = [
        pl.Series(name, values.T.ravel(), nan_to_null=True)
        for name, values in zip(("share", "low", "high"), estimates, strict=True)
    ]
    repeated = labels[np.tile(np.arange(labels.height), model.n_topics)]
    table = topics.hstack([*repeated, *numbers])
    means = total / max(len(rows), 1)
    overall = dict(zip(model.topic_ids, means.tolist(), strict=True))
    ids, keys = input_documents(corpus).ids, labels.to_series()
    left_out = len(ids) - int(np.count_nonzero(np.diff(rows, prepend=-1)))
    return Breakdown(column, unit, level, table, overall, left_out, model, ids, keys, rows, sets)
