"""How groups word the same topic: log-odds with an informative prior, on the topic's own tokens.

The estimate is that of Monroe, Colaresi and Quinn (2008). Their variance takes every token as
independent, and so finds each writer's pet words. Here it is that among the units, if greater.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from themery.analysis.documents import Quoted, quoted_on
from themery.analysis.statistics.formula_effects import adjusted_chances
from themery.analysis.statistics.groups import group_members
from themery.analysis.statistics.intervals import check_level
from themery.analysis.statistics.shares import BLANK
from themery.analysis.token_topics import locate_tokens, quote
from themery.analysis.warnings import check_same_documents, stopped_words
from themery.core.arrays import Array, largest, spread_sample
from themery.core.batches import bare_documents
from themery.core.columns import input_documents, parent_rows
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError, UnknownError
from themery.core.messages import listed
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.inference.regression.effects import source_weights
from themery.inference.regression.units import AUTO, describe_units, find_unit, sources_under
from themery.reading.columns import find_name

MOST_GROUPS = 30
# The prior is the topic's own word shares, worth this part of the smaller side's tokens.
_PRIOR = 0.1
_LEAST_TOKENS, _MOST_WORDS = 10, 2_000
# A row with less of the topic than this many tokens is passed over.
_TRACE = 0.1
_QUOTED_WORDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Wording:
    """What `wording_by_group` found.

    Attributes:
        table: A row for each `word` that a `group` uses more than the others do, the surest first.
            `share` and `other_share` are its parts of the topic's tokens on each side, `log_odds`
            is their shrunken log odds ratio, and `z` that over its error. `low` and `high` bound
            it. Among so many words some exclude zero by chance, so a word is `clear` only if its
            false discovery rate `q` is under 1 − `level`.
        quotations: For each group, a passage on the topic with its own words marked.
        clustered_by: The column whose documents were not taken as independent, if any.
        too_few: The groups that were left out, since they or the others hardly use the topic.
        n_sampled: The documents that were counted, if they are a sample of a very large corpus.
    """

    topic: int
    column: str
    level: float
    table: pl.DataFrame
    quotations: dict[str, Quoted]
    clustered_by: str | None
    too_few: list[str]
    n_sampled: int | None = None

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()

    def leading(self, n: int = 10) -> pl.DataFrame:
        """The first rows of each group."""
        return self.table.filter(pl.int_range(pl.len()).over("group") < n)

    @property
    def note(self) -> str:
        sentences = [describe_units(self.clustered_by, 0)]
        if self.n_sampled:
            sentences.append(f"The words were counted in a sample of {self.n_sampled:,} documents.")
        if self.too_few:
            sentences.append(
                f"Too few documents use this topic in {listed(self.too_few)} to compare."
            )
        if not self.table["clear"].any():
            sentences.append("No word differs clearly: chance could explain all of these.")
        return " ".join(filter(None, sentences))


def topic_counts(model: TopicModel, corpus: Corpus, topic: int, within: Array | None = None) -> Any:
    """Rows by words, sparse: how many of the tokens are expected to be the topic's.

    `within` is true for each row that is to be counted.
    """
    from scipy.sparse import csr_array

    place = model.position(topic)
    rows = np.flatnonzero(model.doc_weights[:, place] > _TRACE)
    if within is not None:
        rows = rows[within[rows]]
    counts = bare_documents(corpus, rows).with_vocabulary(model.vocabulary).counts.tocoo()
    word_topic = np.ascontiguousarray(model.topic_word.T, np.float32)
    expected = np.zeros(counts.nnz)
    step = max(1, SIZES.regression_batch_cells // model.n_topics)
    for start in range(0, counts.nnz, step):
        span = slice(start, start + step)
        own, words = counts.row[span], counts.col[span]
        mixes = model.interpretation.token_weights(model, rows[own[0] : own[-1] + 1])
        mixes = mixes.astype(np.float32)[own - own[0]]
        totals = np.einsum("ij,ij->i", mixes, word_topic[words]).clip(1e-30)
        expected[span] = counts.data[span] * mixes[:, place] * word_topic[words, place] / totals
    return csr_array((expected, (rows[counts.row], counts.col)), (len(corpus), len(word_topic)))


class _Side(NamedTuple):
    """Each word's tokens and their variance among the units; all tokens; and the units' worth."""

    counts: Array
    variances: Array
    total: float
    n_units: float


def _side(counts: Any, totals: Array, weights: Array, units: Array) -> _Side | None:
    """The rows that have weight, summed by unit. None if they have too little of the topic."""
    from scipy.sparse import csr_array

    members = csr_array((weights, (units, np.arange(len(units)))))
    of_units, sizes = members @ counts, members @ totals
    total = float(sizes.sum())
    if np.count_nonzero(sizes) < 2 or total < _LEAST_TOKENS:
        return None
    sums = of_units.sum(axis=0)
    shares = sums / total
    # The sum of (tokens − share × size)², each inflated for its unit's leverage, as in CR2.
    inflation = 1 / (1 - sizes / total).clip(1e-9)
    squares = inflation @ of_units.power(2) - 2 * shares * ((inflation * sizes) @ of_units)
    squares += np.square(shares) * (inflation @ np.square(sizes))
    return _Side(sums, squares.clip(0), total, total**2 / np.square(sizes).sum())


def _log_odds(own: _Side, other: _Side) -> dict[str, Array]:
    """Each word's log odds ratio, with its error and degrees of freedom."""
    both = own.counts + other.counts
    strength = _PRIOR * min(own.total, other.total)
    prior = strength * both / (own.total + other.total)
    # A side that seldom has a word cannot show how it comes in bursts, so both sides say.
    dispersion = ((own.variances + other.variances) / both.clip(1e-9)).clip(1)
    logits, variances, spreads = [], [], []
    for side in (own, other):
        uses = (side.counts + prior).clip(1e-9)
        rest = (side.total + strength - uses).clip(1e-9)
        logits.append(np.log(uses / rest))
        # Where a word is rarer, writers' habits move it by fewer tokens.
        rarity = (uses / (side.total + strength) / (prior / strength).clip(1e-12)).clip(max=1)
        least = (1 + (dispersion - 1) * rarity) * uses * rest / (uses + rest)
        variance = np.maximum(side.variances, least)
        variances.append(variance * np.square(1 / uses + 1 / rest))
        spreads.append(np.square(variances[-1]) / max(side.n_units - 1, 1))
    variance = variances[0] + variances[1]
    return {
        "tokens": own.counts,
        "share": own.counts / own.total,
        "other_share": other.counts / other.total,
        "log_odds": logits[0] - logits[1],
        "error": np.sqrt(variance),
        "freedom": np.square(variance) / (spreads[0] + spreads[1]),  # Welch's.
    }


def _tested(table: pl.DataFrame, level: float) -> pl.DataFrame:
    from scipy.special import stdtr, stdtrit

    odds, errors, freedom = (table[name].to_numpy() for name in ("log_odds", "error", "freedom"))
    adjusted = adjusted_chances(2 * stdtr(freedom, -np.abs(odds) / errors))
    clear = adjusted < 1 - level
    reach = errors * stdtrit(freedom, (1 + level) / 2)
    table = table.drop("freedom").with_columns(
        low=odds - reach, high=odds + reach, z=odds / errors, q=adjusted, clear=clear
    )
    place = pl.int_range(pl.len()).min().over("group")
    return table.sort(place, ~pl.col("clear"), -pl.col("z")).filter(pl.col("log_odds") > 0)


def _quotation(
    model: TopicModel, corpus: Corpus, topic: int, counts: Any, rows: Array, leading: pl.DataFrame
) -> Quoted:
    """Of these rows, the one that is richest in the group's own words, at its best passage."""
    words = leading["id"].to_numpy()
    worth = np.zeros(len(model.vocabulary))
    worth[words] = leading["z"].to_numpy()
    lengths = model.doc_lengths[rows]
    scores = counts[rows][:, words].sqrt() @ worth[words] / np.sqrt(lengths + lengths.mean())
    row = int(rows[scores.argmax()])
    located = locate_tokens(model, corpus, [row])[0]
    tokens = np.flatnonzero(worth[located.words])
    pieces = quote(located, tokens, worth[located.words[tokens]], topic)
    return quoted_on(model, corpus, row, topic, pieces)


def _chosen_sets(names: list[str], groups: Sequence[str] | None, column: str) -> list[int]:
    found = {group: find_name(str(group), names) for group in groups or names}
    for group, name in found.items():
        if name is None:
            raise UnknownError(f"No document has {group!r} as its {column!r}. Try {listed(names)}.")
    sets = [place for place, name in enumerate(names) if name in found.values()]
    if len(sets) < 2:
        raise SettingError(f"Wording is compared between two or more groups of {column!r}.")
    if len(sets) > MOST_GROUPS:
        raise LimitError(
            f"The column {column!r} makes {len(sets):,} groups; the limit is {MOST_GROUPS}. Name "
            "the groups to compare."
        )
    return sets


def _sampled(corpus: Corpus, rows: Array) -> Array | None:
    """True for an even sample of these input documents, if they have far more tokens than that."""
    lengths = np.bincount(parent_rows(corpus), corpus.lengths, len(input_documents(corpus)))
    share = SIZES.wording_sample_tokens / max(lengths[rows].sum(), 1)
    if share >= 0.5:
        return None
    chosen = np.zeros(len(lengths), bool)
    chosen[rows[spread_sample(len(rows), math.ceil(share * len(rows)))]] = True
    return chosen


def wording_by_group(
    model: TopicModel,
    corpus: Corpus,
    topic: int,
    by: str,
    groups: Sequence[str] | None = None,
    *,
    level: float = 0.95,
    unit: str | None = AUTO,
) -> Wording:
    """The words that each group favours when it is on one topic, however much it is on it.

    Args:
        model, corpus: A model with probabilities, and its documents.
        topic: The topic's id.
        by: The column that sorts the documents into groups. Each is held against all the others.
        groups: Only these of its values.
        level: One less this is the false discovery rate among the words that are `clear`.
        unit: The column whose documents are not independent; "auto" looks for one, and "none"
            counts every document apart.

    Returns:
        A `Wording`, with its `table` and a quotation from each group.

    Example:
        `wording_by_group(project.model, project.corpus, 3, "party").leading(10)`
    """
    check_same_documents(model, corpus)
    check_level(level)
    model.require_probabilities("words of a topic to compare")
    column, (rows, sets), labels = group_members(corpus, by)
    names = labels["group"].fill_null(BLANK).to_list()
    chosen = _chosen_sets(names, groups, column)
    rows, sets = rows[np.isin(sets, chosen)], sets[np.isin(sets, chosen)]
    sources, parents = sources_under(corpus, unit, model.settings.get("link")), parent_rows(corpus)
    compared, firsts = np.unique(rows, return_index=True)
    # Writers differ in their words even where their topics are alike, so no shares are asked.
    found = find_unit(corpus, sources, compared, sets[firsts], unit=unit, column=column)
    if found.column == column:
        raise SettingError(
            f"The column {column!r} cannot be both the groups and the unit, which is what counts "
            "as independent. Name another column as the unit, or none."
        )
    weights = np.zeros(len(sources))
    weights[compared] = source_weights(sources[compared])
    sampled = _sampled(corpus, compared)
    if sampled is not None:
        weights *= sampled
    weights, units = weights[parents], found.numbers[parents]

    counts = topic_counts(model, corpus, topic, None if sampled is None else sampled[parents])
    tokens = weights @ counts * ~stopped_words(model)
    words = largest(tokens, _MOST_WORDS)
    words = words[tokens[words] >= _LEAST_TOKENS]
    of_words, totals = counts[:, words], counts.sum(axis=1)
    spelt = pl.Series([model.vocabulary[word] for word in words.tolist()], dtype=pl.String)
    tables, members, too_few = [], {}, []
    for each in chosen:
        inside = np.isin(parents, rows[sets == each])
        own, other = (_side(of_words, totals, weights * at, units) for at in (inside, ~inside))
        if own is None or other is None or not len(words):
            too_few.append(names[each])
            continue
        members[names[each]] = np.flatnonzero(inside)
        named = {"group": names[each], "word": spelt, "id": words}
        tables.append(pl.DataFrame(named | _log_odds(own, other)))
    if not tables:
        raise CorpusError(
            f"Too few documents use topic {topic} to compare its words by {column!r}."
        )
    table = _tested(pl.concat(tables), level)
    quotations = {}
    for own_rows in table.partition_by("group"):
        name = own_rows["group"][0]
        leading = own_rows.head(_QUOTED_WORDS)
        quotations[name] = _quotation(model, corpus, topic, counts, members[name], leading)
    n_sampled = None if sampled is None else int(sampled.sum())
    table = table.drop("id")
    return Wording(topic, column, level, table, quotations, found.column, too_few, n_sampled)
