"""A stream's trends: over all of it, from each day's sums, and allowing for topics that move.

A rare word stays in the topic that it first arrived to, so early and late documents are read
differently even when they are alike. Common words are far less prone to that. Each interval
therefore also covers what the common words alone would show.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from themery.analysis.statistics.intervals import Spread, Sums, intervals
from themery.analysis.statistics.shares import Breakdown, is_sparse_period
from themery.core.arrays import Array, largest
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError, SettingError
from themery.core.model import TopicModel
from themery.core.parts.common import COMMON_TOKENS, COMMON_WORDS, DaysPart
from themery.core.periods import DOCUMENTS_EACH, MOST_PERIODS, period_numbers
from themery.inference.regression.formula_fit import Outcomes
from themery.inference.transform import infer


def by_common_words(model: TopicModel, corpus: Corpus) -> TopicModel:
    """The model with its documents read again, by its heaviest words alone."""
    common = np.zeros(len(model.vocabulary), bool)
    tokens = model.word_weights.sum(axis=0)
    heaviest = largest(tokens, COMMON_WORDS)
    common[heaviest] = tokens[heaviest] >= COMMON_TOKENS
    weights = infer(model, corpus.keep_tokens(common[corpus.words])).doc_weights
    return model.with_documents(weights, model.doc_lengths)


def with_drifts(outcomes: Outcomes, model: TopicModel, corpus: Corpus) -> Outcomes:
    """Shares that are to be compared over time. A stream's must allow for its common words."""
    if model.kind != "streaming":
        return outcomes
    common = by_common_words(model, corpus).rolled_up(corpus.parents)
    return outcomes._replace(drifts=common.proportions(outcomes.rows) - outcomes.values)


def _departures(trend: Breakdown) -> pl.Series:
    """How far each point is from its topic's overall share."""
    return trend.table["share"] - trend.table["topic"].replace_strict(trend.overall)


def covering(trend: Breakdown, common: Breakdown) -> Breakdown:
    """The trend, with each interval stretched as far as `common` would move its point."""
    shift = _departures(common) - _departures(trend)
    table = trend.table.with_columns(
        low=(pl.col("low") + shift.clip(upper_bound=0)).clip(0, 1),
        high=(pl.col("high") + shift.clip(lower_bound=0)).clip(0, 1),
    )
    return replace(trend, table=table)


def summed_days(model: TopicModel, corpus: Corpus, column: str) -> Array | None:
    """The days of a stream's documents, if it has sums of more than the corpus holds.

    A day is repeated for each of its documents, as far as that matters to the choice of a period.
    """
    part = model.part(DaysPart)
    if part is None or part.summed <= len(input_documents(corpus)) or not len(part.days):
        return None
    if column != part.column:
        raise SettingError(
            f"This stream's trends are kept by {part.column!r}. Only its latest documents are "
            f"held, so a trend by {column!r} would leave out the rest."
        )
    shape = (len(part.days), model.n_topics)
    if any(part[name].shape != shape for name in ("sums", "squares", "mains", "common_sums")):
        raise DamagedError("The stream's sums for each day do not match its topics.")
    repeats = np.minimum(part.sizes, DOCUMENTS_EACH * MOST_PERIODS)
    return np.repeat(part.days.astype("M8[D]"), repeats)


def _design_effect(held: Breakdown, independent: Breakdown) -> float:
    """How many of the held documents are worth one that is independent."""
    ours, theirs = (each.table["high"] - each.table["low"] for each in (held, independent))
    ratios = (ours / theirs).drop_nulls().drop_nans().to_numpy()
    by_units = np.median(ratios) ** 2 if len(ratios) else 1
    by_copies = np.mean(1 / held._weights) if len(held._weights) else 1
    return float(max(1, by_units, by_copies))


def over_whole_stream(
    model: TopicModel, held: Breakdown, independent: Breakdown, first: int
) -> Breakdown:
    """A trend of the held documents, with the figures of the whole stream in place of theirs.

    Sums cannot tell which documents were copies or shared a unit, so the intervals are widened by
    as much as those things widen the held documents'.

    Args:
        held: Its periods span the whole stream, and `first` is the number of the earliest.
        independent: The same trend, with every document counted apart.
    """
    part = DaysPart.of(model)
    n_sets = held.table.height // model.n_topics
    sets = period_numbers(part.days.astype("M8[D]"), held.unit) - first
    sums = Sums(n_sets, model.n_topics)
    mains = np.zeros((n_sets, model.n_topics), np.int64)
    np.add.at(sums.sizes[:, 0], sets, part.sizes)
    np.add.at(sums.plain, sets, part.sums)
    np.add.at(sums.squared, sets, part.squares)
    np.add.at(mains, sets, part.mains)
    means, sizes, freedom, squares = sums.spread()
    effect = _design_effect(held, independent)
    spread = Spread(means, sizes / effect, freedom / effect, squares / effect)
    low, high = np.where(sizes > 1, intervals(spread, held.level, in_time=True), np.nan)
    figures = {"topic_documents": mains, "share": means, "low": low, "high": high}
    table = held.table.with_columns(
        *(pl.Series(name, each.T.ravel(), nan_to_null=True) for name, each in figures.items()),
        documents=np.tile(sizes[:, 0], model.n_topics),
        thin=np.tile(is_sparse_period(sizes[:, 0]), model.n_topics),
        sources=pl.lit(None, pl.Int64),
    )
    counted = int(sizes.sum())
    overall = dict(zip(model.topic_ids, (sums.plain.sum(axis=0) / counted).tolist(), strict=True))
    whole = replace(held, table=table, overall=overall, left_out=part.summed - counted, copies=0)
    return covering(whole, _with_common_sums(whole, part.common_sums, sets, sizes))


def _with_common_sums(whole: Breakdown, daily: Array, sets: Array, sizes: Array) -> Breakdown:
    """The trend with the shares of these sums. `sets` has each day's period."""
    sums = np.zeros((len(sizes), daily.shape[1]))
    np.add.at(sums, sets, daily)
    table = whole.table.with_columns(share=(sums / np.maximum(sizes, 1)).T.ravel())
    overall = (sums.sum(axis=0) / sizes.sum()).tolist()
    return replace(whole, table=table, overall=dict(zip(whole.overall, overall, strict=True)))
