"""The mean share of each topic in sets of documents, with confidence intervals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.analysis.statistics.intervals import Spread, Sums, clustered_spread, intervals
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array
from themery.core.columns import BLANK as BLANK
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError, UnknownError
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.core.spellings import spelt_as
from themery.inference.regression.units import AUTO, Unit, describe_units, find_unit, sources_under

MAX_POINTS = 20_000_000


def check_points(n_sets: int, model: TopicModel, advice: str) -> None:
    if (points := n_sets * model.n_topics) > MAX_POINTS:
        raise LimitError(f"That would be {points:,} points; the limit is {MAX_POINTS:,}. {advice}")


def restricted(model: TopicModel, corpus: Corpus, within: Array | None) -> TopicModel:
    """The model, with no words in the rows where `within` is false, so that they do not count."""
    if within is None:
        return model
    check_same_documents(model, corpus)
    within = np.asarray(within)
    if within.dtype != bool or within.shape != (len(corpus),):
        raise SettingError(f"`within` needs True or False for each of the {len(corpus):,} rows.")
    weights = held(model, "doc_weights")
    if corpus.parents is not None:  # A document is the sum of its passages.
        weights = model.doc_weights * within[:, None]
    return model.with_documents(weights, model.doc_lengths * within, model.document_bans)


def mean_intervals(
    shares: Array, sets: Array, n_sets: int, level: float = 0.95
) -> tuple[Array, Array, Array]:
    """The mean of the rows in each set, and the ends of its interval; NaN where there is none."""
    (sums := Sums(n_sets, shares.shape[1])).add(shares, sets)
    spread = sums.spread()
    low, high = np.where(spread.sizes > 1, intervals(spread, level), np.nan)
    return spread.means, low, high


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown:
    """Topic shares by period or by group. `trends` and `groups` make one.

    Each source counts once in a period or group, however many passages, copies and translations
    it has there: they are not independent evidence. Documents with no known word are left out.

    Attributes:
        column: The metadata column.
        unit: The length of a period, or "group".
        table: A row for each topic in each period or group. It has the set's `documents` and
            `sources`, the `topic_documents` whose main topic this is, and `share`, `low`, `high`.
        overall: Each topic's share of all the documents that were counted.
        left_out: How many documents had no known word or, in a trend, no date.
        clustered_by: The column whose documents were not taken as independent, if any.
        copies: How many documents shared the weight of an earlier one in their period or group.
        by: The column of a trend that has a line for each `group`. Its points' keys are as
            "1993, East".
    """

    column: str
    unit: str
    level: float
    table: pl.DataFrame
    overall: dict[int, float]
    left_out: int
    clustered_by: str | None
    copies: int
    _model: TopicModel
    _ids: pl.Series
    _keys: pl.Series
    _rows: Array
    _sets: Array
    _weights: Array
    by: str | None = None

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()

    @property
    def note(self) -> str:
        """Sentences on what the intervals count as independent; empty if that is every document."""
        return describe_units(self.clustered_by, self.copies)

    @property
    def members(self) -> tuple[Array, Array, Array]:
        """The input rows that were counted, each with its set's place and its weight there."""
        return self._rows, self._sets, self._weights

    def for_export(self) -> pl.DataFrame:
        """The table, with counts whose names say what they count."""
        whole = "group" if self.unit == "group" else "period"
        names = {"documents": f"{whole}_documents", "sources": f"{whole}_sources"}
        return self.table.rename(names).with_columns(unit=pl.lit(self.clustered_by, pl.String))

    def of(self, topic: int) -> pl.DataFrame:
        """One topic's rows of the table."""
        count = len(self._keys)
        return self.table.slice(self._model.position(topic) * count, count)

    def documents(self, topic: int, key: object) -> pl.DataFrame:
        """The documents behind one point, largest first. Their `contribution`s add up to it.

        A stream gives only those that it still holds, which add up to their own mean.
        """
        keys = self._keys.to_list()
        is_blank = key is None or (key == BLANK and BLANK not in keys)
        spelt = spelt_as(pl.Series([str(key)]), self._keys.drop_nulls().to_list())
        wanted = None if is_blank else spelt.item()
        if wanted not in keys:
            known = ", ".join(repr(each or BLANK) for each in keys[:12])
            if len(keys) > 12:
                known += ", ..."
            raise UnknownError(f"There is no {self._keys.name} {key!r}. Try {known}.")
        own = self._sets == keys.index(wanted)
        rows, weights = self._rows[own], self._weights[own]
        if not len(rows) and (counted := self.table["documents"][keys.index(wanted)]):
            raise UnknownError(
                f"The stream no longer holds the documents of {key} ({counted:,}). Their rows are "
                "in its output file."
            )
        shares = self._model.proportions_of(topic)[rows]
        columns = {"id": self._ids.gather(rows), "share": shares}
        table = pl.DataFrame(columns | {"contribution": shares * weights / (weights.sum() or 1)})
        return table.sort("share", descending=True, maintain_order=True)


class _Cells:
    """The members of each set, gathered by a number that they share: their source, or their unit.

    Attributes:
        places: Each member's cell.
        sets, sizes: Each cell's set, in order, and its members.
    """

    def __init__(self, sets: Array, numbers: Array) -> None:
        stride = int(numbers.max(initial=0)) + 1
        cells, self.places, self.sizes = np.unique(
            sets * stride + numbers, return_inverse=True, return_counts=True
        )
        self.sets = cells // stride


def _tally(
    model: TopicModel, rows: Array, sets: Array, n_sets: int, sources: _Cells, units: _Cells | None
) -> tuple[Spread, Spread | None, Array]:
    """In one pass: the spread among sources, that among units, and each set's main topics."""
    sums = Sums(n_sets, model.n_topics)
    mains = np.zeros((n_sets, model.n_topics), np.int64)
    weights = 1 / sources.sizes[sources.places]
    copied = np.flatnonzero(sources.sizes > 1)
    of_copied = np.zeros((len(copied), model.n_topics))
    of_units = np.zeros((len(units.sets) if units else 0, model.n_topics))
    positions = np.zeros(max(model.topic_ids) + 1, np.intp)
    positions[model.topic_ids] = np.arange(model.n_topics)
    for span, batch in model.batches():
        own = slice(*np.searchsorted(rows, [span.start, span.stop]))
        if not len(places := rows[own] - span.start):
            continue
        shares, lone = batch.proportions(places) * weights[own, None], weights[own] == 1
        sums.add(shares[lone], sets[own][lone])
        np.add.at(of_copied, np.searchsorted(copied, sources.places[own][~lone]), shares[~lone])
        np.add.at(mains, (sets[own], positions[batch.main_topics[places]]), 1)
        if units:
            np.add.at(of_units, units.places[own], shares)
    sums.add(of_copied, sources.sets[copied])
    if not units:
        return sums.spread(), None, mains
    totals = np.bincount(units.places, weights)
    of_units /= totals[:, None]
    return sums.spread(), clustered_spread(of_units, totals, units.sets, n_sets), mains


def _unit_of(
    model: TopicModel,
    corpus: Corpus,
    sources: Array,
    members: tuple[Array, Array],
    days: Array | None,
    column: str,
    unit: str | None,
) -> Unit:
    """The unit of a comparison. A document that is in several groups is judged by its first."""
    rows, firsts = np.unique(members[0], return_index=True)
    sets = members[1][firsts]
    compared = sets if days is None else days[rows]
    found = find_unit(
        corpus, sources, rows, compared, model.proportions, unit=unit, column=column, sets=sets
    )
    if found.column == column and days is None:
        raise SettingError(
            f"The column {column!r} cannot be both the groups and the unit, which is what counts "
            "as independent: each group would be a single piece of evidence. Name another column "
            "as the unit, or none."
        )
    return found


def is_sparse_period(sources: Array) -> Array:
    """Whether each period has few sources, and far fewer than is usual."""
    usual = np.median(sources[sources > 0]) if sources.any() else 0
    return np.asarray((sources > 0) & (sources < max(min(5, usual / 2), min(30, usual / 10))))


def break_down(
    model: TopicModel,
    corpus: Corpus,
    members: tuple[Array, Array],
    labels: pl.DataFrame,
    *,
    column: str,
    level: float,
    unit: str | None = AUTO,
    period: str = "group",
    days: Array | None = None,
) -> Breakdown:
    """`members` pairs input rows with rows of `labels`, whose first column names each set.

    A trend has the length of its `period`, and the `days` of all the input documents, as floats.
    """
    check_same_documents(model, corpus)
    model = model.rolled_up(corpus.parents)
    n_sets = labels.height
    in_time = days is not None
    order = np.argsort(members[0], kind="stable")
    order = order[model.doc_lengths[members[0][order]] > 0]
    rows, sets = members[0][order], members[1][order]
    numbers = sources_under(corpus, unit, model.settings.get("link"))
    found = _unit_of(model, corpus, numbers, (rows, sets), days, column, unit)
    sources = _Cells(sets, numbers[rows])
    units = None if found.column is None else _Cells(sets, found.numbers[rows])
    spread, among_units, mains = _tally(model, rows, sets, n_sets, sources, units)
    low, high = intervals(spread, level, in_time)
    if among_units is not None:
        # A few units may agree by chance, but they are never surer than their documents.
        lower, higher = intervals(among_units, level, in_time)
        low = np.minimum(low, lower)
        high = np.maximum(high, higher)
    low, high = np.where(spread.sizes > 1, [low, high], np.nan)

    n_sources = spread.sizes[:, 0]
    if in_time:
        labels = labels.with_columns(thin=is_sparse_period(n_sources))
    labels = labels.with_columns(documents=np.bincount(sets, minlength=n_sets), sources=n_sources)
    names = pl.Series([model.name(topic) for topic in model.topic_ids])
    topics = pl.DataFrame({"topic": model.topic_ids, "name": names})
    figures = {"topic_documents": mains, "share": spread.means, "low": low, "high": high}
    table = topics[np.repeat(np.arange(model.n_topics), n_sets)].hstack(
        [
            *labels[np.tile(np.arange(n_sets), model.n_topics)],
            *(pl.Series(name, each.T.ravel(), nan_to_null=True) for name, each in figures.items()),
        ]
    )
    means = np.nansum(spread.means * spread.sizes, axis=0) / max(n_sources.sum(), 1)
    ids = input_documents(corpus).ids
    return Breakdown(
        column=column,
        unit=period,
        level=level,
        table=table,
        overall=dict(zip(model.topic_ids, means.tolist(), strict=True)),
        left_out=len(ids) - int(np.count_nonzero(np.diff(rows, prepend=-1))),
        clustered_by=found.column,
        copies=len(rows) - len(sources.sets),
        _model=model,
        _ids=ids,
        _keys=labels.to_series(),
        _rows=rows,
        _sets=sets,
        _weights=1 / sources.sizes[sources.places],
    )
