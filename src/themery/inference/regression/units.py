"""Finding the column whose documents are not independent: a country, an author, a thread."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from themery.core.arrays import Array, spread_sample
from themery.core.columns import input_documents, metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.reading.columns import find_name
from themery.text.copies import find_sources

AUTO, NONE = "auto", "none"
# The longest rating scale, from 0 to 10.
MOST_STEPS = 11

_SAMPLE = 50_000
# A query costs far more than a short column does, and a survey may have thousands.
_COLUMNS_AT_ONCE = 100
# What is compared counts as constant within units when they explain this much of it: a speaker
# may change party, and a thread may run past midnight.
_CONSTANT = 0.8
# Units must differ more than their documents do, by this ratio of variances and beyond this chance.
_LEAST_RATIO, _CHANCE = 1.1, 1e-3
# One topic is enough, on stronger evidence, since one topic's shares are far from normal.
_LEAST_TOPIC_RATIO, _TOPIC_CHANCE = 2.0, 1e-6


class Unit(NamedTuple):
    """A column, or None; and for each input document, a number that its whole unit shares."""

    column: str | None
    numbers: Array


class _Evidence(NamedTuple):
    """How many times more the units differ than chance would have it, and on what freedom."""

    column: str
    ratio: float
    freedom: float


def _numbered(columns: list[pl.Series]) -> Iterator[Array]:
    """For each column, a number from 0 for each value. Each blank is a value of its own."""
    labels = pl.all().cast(pl.String).str.strip_chars()
    ranked = labels.replace(["", "NaN"], None).rank("dense").fill_null(0)
    for first in range(0, len(columns), _COLUMNS_AT_ONCE):
        for column in pl.DataFrame(columns[first : first + _COLUMNS_AT_ONCE]).select(ranked):
            ranks = column.to_numpy().astype(np.int64)
            blank = ranks == 0
            ranks[blank] = ranks.max(initial=0) + 1 + np.arange(np.count_nonzero(blank))
            yield ranks - 1


def _can_name_units(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration)


def _less_means(values: Array, numbers: Array) -> Array:
    """Each row less the mean of the rows with its number."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(numbers)), (numbers, np.arange(len(numbers)))))
    means = members @ values / np.bincount(numbers).clip(1)[:, None]
    return np.asarray(values - means[numbers])


def _is_constant(compared: Array, units: Array) -> bool:
    """Whether a measurement or a category varies far less within the units than over all."""
    sizes = np.bincount(units)
    if compared.dtype.kind == "f":
        within = np.square(_less_means(compared[:, None], units)).sum()
        overall = compared.var()
    else:
        n_levels = compared.max() + 1
        cells, counts = np.unique(units * n_levels + compared, return_counts=True)
        within = len(units) - (np.square(counts) / sizes[cells // n_levels]).sum()
        overall = 1 - np.square(np.bincount(compared) / len(units)).sum()
    return bool(within / (len(units) - len(sizes)) < (1 - _CONSTANT) * overall)


def _is_calendar(measures: Array, units: Array) -> bool:
    """Whether the units only cut the measurement into stretches, as reigns cut time."""
    n_units = units.max() + 1
    n_stretches = 1 + np.count_nonzero(np.diff(units[np.lexsort((units, measures))]))
    return bool(n_stretches <= 1.2 * n_units and len(np.unique(measures)) > n_units)


def _is_rating(column: pl.Series, compared: Array) -> bool:
    """Whether the column is a scale that says the same, as stars say "positive"."""
    if not column.dtype.is_numeric():
        return False
    # Many whole numbers that run class by class may well be the ids of authors.
    values = column.drop_nulls()
    if compared.dtype.kind != "f" and values.n_unique() > MOST_STEPS and (values % 1 == 0).all():
        return False
    steps = pl.DataFrame({"step": column, "compared": compared}).drop_nulls().group_by("step")
    typical = steps.median().sort("step")["compared"].to_numpy()
    changes = np.diff(typical)
    if compared.dtype.kind == "f":
        return bool((changes >= 0).all() or (changes <= 0).all())
    return bool(np.count_nonzero(changes) < len(np.unique(typical)))


def _candidates(table: pl.DataFrame, compared: Array, n_terms: int) -> Iterator[tuple[str, Array]]:
    """The columns within whose values the compared variable is constant, with those values."""
    columns = list(filter(_can_name_units, table))
    for column, units in zip(columns, _numbered(columns), strict=True):
        n_units = int(units.max()) + 1
        # The units must be more than what is compared, and some must hold several documents.
        if not max(n_terms + 2, 1.25 * n_terms) <= n_units <= len(units) - max(5, len(units) / 20):
            continue
        if compared.dtype.kind == "f" and _is_calendar(compared, units):
            continue
        if _is_constant(compared, units):
            yield column.name, units


def _evidence(column: str, residuals: Array, units: Array, n_terms: int) -> _Evidence | None:
    """An analysis of variance of the shares, or None if the units do not explain them."""
    from scipy.special import fdtrc

    n_units = int(units.max()) + 1
    above, below = n_units - n_terms, len(units) - n_units
    totals = np.square(residuals).sum(axis=0)
    within = np.square(_less_means(residuals, units)).sum(axis=0)
    if not (varied := totals > 1e-12).any():
        return None
    totals = totals[varied]
    within = within[varied].clip(1e-15)
    ratios = (totals - within) / above / (within / below)
    ratio = (totals - within).sum() / above / (within.sum() / below)
    # Topics differ in size and rise together, so they are worth fewer independent tests.
    n_tests = max(1, totals.sum() ** 2 / np.square(totals).sum() / 2)
    overall = ratio > _LEAST_RATIO and fdtrc(above * n_tests, below * n_tests, ratio) < _CHANCE
    chance = len(ratios) * fdtrc(above, below, ratios.max())
    if overall or (ratios.max() > _LEAST_TOPIC_RATIO and chance < _TOPIC_CHANCE):
        return _Evidence(column, ratio, above * n_tests)
    return None


def _residuals(shares: Array, compared: Array, sets: Array | None) -> Array:
    """The shares less each set's mean, or else less a straight line in the measurement."""
    if sets is not None:
        return _less_means(shares, sets)
    centred, shares = (compared - compared.mean())[:, None], shares - shares.mean(axis=0)
    return np.asarray(shares - centred * (centred * shares).sum(axis=0) / np.square(centred).sum())


def _likeliest(
    table: pl.DataFrame, compared: Array, sets: Array | None, shares: Callable[[], Array] | None
) -> str | None:
    """The finest column that explains the shares, unless a coarser one explains clearly more."""
    from scipy.special import fdtrc

    n_terms = 2 if sets is None else len(np.unique(sets))
    candidates = sorted(_candidates(table, compared, n_terms), key=lambda each: -each[1].max())
    if shares is None:
        candidates = [each for each in candidates if not _is_rating(table[each[0]], compared)]
    if not candidates or shares is None:
        return candidates[-1][0] if candidates else None
    residuals = _residuals(shares(), compared, sets)
    best = None
    for column, units in candidates:
        found = _evidence(column, residuals, units, n_terms)
        if found and (
            best is None or fdtrc(found.freedom, best.freedom, found.ratio / best.ratio) < 0.05
        ):
            best = found
    return best.column if best else None


def sources_under(corpus: Corpus, unit: str | None, link: str | None = None) -> Array:
    """Each input document's source. Under the unit "none", each is its own.

    `link` joins translations, if these documents have such a column.
    """
    if unit in (NONE, None):
        return np.arange(len(input_documents(corpus)))
    return find_sources(corpus, link and find_name(link, corpus.metadata.columns))


def find_unit(
    corpus: Corpus,
    sources: Array,
    rows: Array,
    compared: Array,
    shares: Callable[[Array], Array] | None = None,
    *,
    unit: str | None = AUTO,
    column: str | None = None,
    sets: Array | None = None,
) -> Unit:
    """The units of a comparison: the sets of documents that are independent of each other.

    A column is chosen when what is compared is constant within its values, or nearly so, and its
    values explain topic shares beyond what the comparison does.

    Args:
        corpus: The documents, with their metadata.
        sources: Each input document's source, from `find_sources`.
        rows: The input documents that are compared, in order.
        compared: For each of `rows`, an integer for its category or a float for its measurement.
        shares: Gives the topic shares of some input documents. Without it, the coarsest column
            within which `compared` is constant is chosen, unless it is a rating of the same.
        unit: "auto" to search, a column's name, or "none".
        column: The column that `compared` came from, which cannot be the unit.
        sets: For each of `rows`, its period, where a measurement is compared in periods.

    Returns:
        The column and each input document's unit. With no column, the units are the sources. A
        source is never divided: it goes with the unit of its first document.

    Example:
        >>> towns = [town for town in "abcdef" for _ in range(5)]
        >>> corpus = Corpus.from_tokens([["word"]] * 30, {"town": towns})
        >>> find_unit(corpus, np.arange(30), np.arange(30), np.arange(30) // 15).column
        'town'
    """
    if unit == AUTO:
        unit = None
        metadata = input_documents(corpus).metadata
        others = [each for each in metadata if each.name != column]
        if others and len(rows):
            places = np.sort(np.unique(sources[rows], return_index=True)[1])
            places = places[spread_sample(len(places), _SAMPLE)]
            sets = compared if sets is None and compared.dtype.kind != "f" else sets
            unit = _likeliest(
                pl.DataFrame(others)[rows[places]],
                compared[places],
                None if sets is None else sets[places],
                None if shares is None else lambda: shares(rows[places]),
            )
    elif unit == NONE:
        unit = None
    if unit is None:
        return Unit(None, sources)
    values = metadata_column(corpus, unit)
    if not _can_name_units(values):
        raise SettingError(
            f"The column {values.name!r} cannot be the unit, which is what counts as independent: "
            "it holds no names."
        )
    firsts = np.unique(sources, return_index=True)[1]
    numbers = next(_numbered([values]))[firsts[sources]]
    if len(np.unique(numbers[rows])) < 2:
        raise SettingError(
            f"The column {values.name!r} has one value in these documents, so it cannot be the "
            "unit. Name a column such as the author or the country, or none."
        )
    return Unit(values.name, numbers)


def describe_units(column: str | None, n_copies: int) -> str:
    """Sentences on what the intervals count as independent; empty if that is every document."""
    sentences = []
    if n_copies:
        verb = (
            "document repeats or translates" if n_copies == 1 else "documents repeat or translate"
        )
        sentences.append(
            f"{n_copies:,} {verb} another, wholly or in large part, with short ones where chance "
            "would not explain it; in these intervals, each source counts once."
        )
    if column is not None:
        sentences.append(
            f"Documents with the same {column!r} may be alike, so they do not count as separate "
            "evidence: the intervals are clustered by that column."
        )
    return " ".join(sentences)
