"""The mean share of each topic in sets of documents, with confidence intervals."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from themery.analysis.faults import check_same_documents
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import LimitError, SettingError, UnknownError
from themery.core.model import TopicModel

MAX_POINTS = 20_000_000
BLANK = "(blank)"
# How much a set borrows from the spread within all sets: as much as about two documents that are
# wholly on the topic would tell it.
_BORROWED = 2.0
_BORROWED_FREEDOM = 10


def input_documents(corpus: Corpus) -> Documents:
    """The documents as they were given, before any was cut into passages."""
    return corpus.documents if corpus.parents is None else corpus.parents.documents


def metadata_column(corpus: Corpus, name: str) -> pl.Series:
    """A column of the input documents, whatever the letter case of its name."""
    documents = input_documents(corpus)
    columns = {column.name: column for column in documents.metadata}
    if documents.languages is not None:
        columns.setdefault("language", documents.languages.alias("language"))
    alike = [known for known in columns if known.strip().casefold() == name.strip().casefold()]
    if name in columns or len(alike) == 1:
        return columns[name if name in columns else alike[0]]
    known = ", ".join(map(repr, get_close_matches(name, columns) or list(columns)[:30]))
    advice = f"Try {known}." if known else "These documents have no metadata."
    raise UnknownError(f"There is no column {name!r}. {advice}")


def check_points(n_sets: int, model: TopicModel, advice: str) -> None:
    if (points := n_sets * model.n_topics) > MAX_POINTS:
        raise LimitError(f"That would be {points:,} points; the limit is {MAX_POINTS:,}. {advice}")


def mean_intervals(
    shares: Array, sets: Array, n_sets: int, level: float = 0.95
) -> tuple[Array, Array, Array]:
    """The mean of the rows in each set, and the ends of its interval; NaN where there is none.

    Shares are mostly near 0 and sometimes large, so a symmetric interval misses too often. This is
    Wilson's, with variance d·p·(1 − p). A set's own d is drawn towards that of all sets, since a
    small one may by chance hold no document on the topic.
    """
    from scipy.sparse import csr_matrix
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise SettingError(f"The confidence level must be between 0 and 1, not {level}.")
    members = csr_matrix((np.ones(len(sets)), (sets, np.arange(len(sets)))), (n_sets, len(sets)))
    sizes = np.bincount(sets, minlength=n_sets)[:, None]
    freedom = np.maximum(sizes - 1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = members @ shares / sizes
        observed = np.nan_to_num(members @ shares**2 - sizes * means**2).clip(0)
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
        shares = self._model.proportions(rows)[:, self._model.position(topic)]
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
    rows, sets = (array[model.doc_lengths[members[0]] > 0] for array in members)
    shares = model.proportions(rows)
    estimates = mean_intervals(shares, sets, labels.height, level)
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
    means = shares.sum(axis=0) / max(len(rows), 1)
    overall = dict(zip(model.topic_ids, means.tolist(), strict=True))
    ids, keys = input_documents(corpus).ids, labels.to_series()
    left_out = len(ids) - len(np.unique(rows))
    return Breakdown(column, unit, level, table, overall, left_out, model, ids, keys, rows, sets)
