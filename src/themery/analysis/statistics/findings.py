"""What rose, what fell and where groups differ, beyond what chance could explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.formula_effects import adjusted_chances, chances_of, share_outcomes
from themery.analysis.statistics.shares import Breakdown
from themery.analysis.statistics.stream_trends import with_drifts
from themery.core.arrays import Array, largest, spread_sample
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.periods import written_span
from themery.inference.regression.formula_fit import Estimates, FormulaFit
from themery.inference.regression.units import NONE, Unit, find_unit, sources_under
from themery.models.supervised.part import ResponsePart
from themery.reading.columns import find_name

# A reader takes a finding as a fact, so this is stricter than the usual 5%.
FALSE_DISCOVERY_RATE = 0.01
MOST_GROUPS = 30
TESTED_DOCUMENTS = 100_000

_LEAST_SOURCES = 5
_STRETCHES = 3
_TOO_FEW = "There are too few independent documents to tell a difference from chance."
_FITTED_TO_IT = "The topics were fitted to predict it, so they would differ even by chance."


@dataclass(frozen=True)
class Finding:
    """One topic's difference, which has passed the test.

    Attributes:
        kind: "rose", "fell", "peaked" or "dipped" over time; "higher" or "lower" in a group.
        shares: Pairs of a name and the topic's share there: stretches of time in order, or else a
            group and the rest. The rest have no name unless they are one group.
        size: The difference less two standard errors, by which findings are ranked.
    """

    topic: int
    kind: str
    shares: tuple[tuple[str | None, float], ...]
    size: float


@dataclass(frozen=True)
class ColumnFindings:
    """What was found by one column: each topic's greatest finding, the greatest first.

    Attributes:
        n_tests: How many comparisons were made.
        untested: Why there were none, in a sentence.
        clustered_by: The column whose documents were not taken as independent, if any.
    """

    column: str
    found: Sequence[Finding] = ()
    n_tests: int = 0
    untested: str = ""
    clustered_by: str | None = None


@dataclass(frozen=True)
class _Pools:
    """Periods or groups, gathered into the pools that are compared.

    Attributes:
        of_sets: Each period's or group's pool, or -1 if it is left out.
        contrasts: Comparisons by pools.
    """

    of_sets: Array
    names: list[str | None]
    contrasts: Array


def _stretches(periods: pl.DataFrame, period: str, sources: Array) -> _Pools | None:
    """Early, middle and late periods, with about as many sources in each."""
    filled = np.flatnonzero(sources)
    middles = np.cumsum(sources[filled]) - sources[filled] / 2
    for count in range(_STRETCHES, 1, -1):
        places = (count * middles / max(sources.sum(), 1)).astype(np.int64)
        if np.bincount(places, sources[filled], count).min() >= _LEAST_SOURCES:
            break
    else:
        return None
    of_sets = np.full(len(sources), -1)
    of_sets[filled] = places
    names: list[str | None] = []
    for place in range(count):
        names.append(written_span(periods[filled[places == place]], period))
    contrasts = [[-1, 0, 1], [-1, 1, 0], [0, 1, -1]] if count == _STRETCHES else [[-1, 1]]
    return _Pools(of_sets, names, np.array(contrasts, float))


def _each_against_the_rest(groups: pl.DataFrame, sources: Array) -> _Pools | None:
    """The largest groups, and one pool for any others. Blanks are no group."""
    sources = sources * groups["group"].is_not_null().to_numpy()
    chosen = np.sort(largest(sources, MOST_GROUPS))
    chosen = chosen[sources[chosen] >= _LEAST_SOURCES]
    of_sets = np.where(sources > 0, len(chosen), -1)
    of_sets[chosen] = np.arange(len(chosen))
    sizes = np.bincount(of_sets[of_sets >= 0], sources[of_sets >= 0])
    if len(sizes) < 2 or sizes.sum() - sizes[: len(chosen)].max() < _LEAST_SOURCES:
        return None
    own = np.eye(len(sizes))[: 1 if len(sizes) == 2 else len(chosen)]
    rest = (1 - own) * sizes
    names = [*groups["group"].gather(chosen), None][: len(sizes)]
    return _Pools(of_sets, names, own - rest / rest.sum(axis=1, keepdims=True))


def _estimates(
    model: TopicModel, corpus: Corpus, breakdown: Breakdown, pools: _Pools, unit: str | None
) -> Estimates:
    """Each comparison of each topic, with the errors of `estimate_effects`."""
    from scipy.sparse import csr_array

    rows, sets, weights = breakdown.members
    places = pools.of_sets[sets]
    n_pools = len(pools.names)
    # Each pool is sampled by itself, so that a small one keeps all its documents.
    members = [np.flatnonzero(places == pool) for pool in range(n_pools)]
    most = TESTED_DOCUMENTS if len(rows) <= TESTED_DOCUMENTS else TESTED_DOCUMENTS // n_pools
    kept = np.sort(np.concatenate([own[spread_sample(len(own), most)] for own in members]))
    rows, places, weights = rows[kept], places[kept], weights[kept]

    outcomes = share_outcomes(model, corpus, rows=rows)
    if breakdown.unit != "group":
        outcomes = with_drifts(outcomes, model, corpus)
    sources = sources_under(corpus, unit, outcomes.link)
    found = find_unit(corpus, sources, rows, places, unit=breakdown.clustered_by or NONE)
    units = found.numbers[rows]
    design = csr_array((np.ones(len(rows)), (np.arange(len(rows)), places)), (len(rows), n_pools))
    terms = np.arange(n_pools), np.eye(n_pools)
    fit = FormulaFit(
        "", [], outcomes, weights, design, *terms, sources[rows], Unit(found.column, units), 0
    )
    estimates = fit.estimate(pools.contrasts)
    # Nothing shows how much a side of one unit, such as one author, varies by chance.
    firsts = np.array([units[places == pool].min() for pool in range(n_pools)])
    lasts = np.array([units[places == pool].max() for pool in range(n_pools)])
    for errors, contrast in zip(estimates.errors, pools.contrasts, strict=True):
        if any(firsts[side].min() == lasts[side].max() for side in (contrast > 0, contrast < 0)):
            errors[:] = np.nan
    return estimates


def _over_time(
    topic: int, pools: _Pools, means: Array, sure: Array, sizes: Array
) -> Finding | None:
    """`sure` has the sign of each comparison that passed, and 0 for the others."""
    shares = tuple(zip(pools.names, means.tolist(), strict=True))
    if len(sure) > 1 and sure[1] == sure[2] != 0:
        return Finding(topic, "peaked" if sure[1] > 0 else "dipped", shares, sizes[1:].min())
    # The last stretch against the first, the middle against the first, and against the last.
    steps = [(0, -1, 1), (0, 1, 1), (1, 2, -1)]
    for (start, end, way), sign, size in zip(steps, sure, sizes, strict=False):
        if sign:
            kind = "rose" if sign * way > 0 else "fell"
            return Finding(topic, kind, (shares[start], shares[end]), size)
    return None


def _in_a_group(
    topic: int, pools: _Pools, means: Array, sure: Array, sizes: Array
) -> Finding | None:
    """The group with most surely more of the topic or, failing that, with less."""
    passed = np.flatnonzero(sure > 0 if (sure > 0).any() else sure)
    if not len(passed):
        return None
    best = passed[sizes[passed].argmax()]
    rest = float(means[best] - pools.contrasts[best] @ means)
    other = pools.names[1] if len(pools.names) == 2 else None
    shares = (pools.names[best], float(means[best])), (other, rest)
    if other is not None and sure[best] < 0:
        return Finding(topic, "higher", shares[::-1], sizes[best])
    return Finding(topic, "higher" if sure[best] > 0 else "lower", shares, sizes[best])


def _by_column(
    model: TopicModel,
    corpus: Corpus,
    breakdown: Breakdown,
    rate: float,
    least: int,
    unit: str | None,
) -> ColumnFindings:
    column = breakdown.column
    if (response := model.part(ResponsePart)) and find_name(response.name, [column]):
        return ColumnFindings(column, untested=_FITTED_TO_IT)
    labels = breakdown.of(model.topic_ids[0])
    _, sets, weights = breakdown.members
    sources = np.bincount(sets, weights, labels.height).round()
    sources[sources < least] = 0
    in_time = breakdown.unit != "group"
    if in_time:
        pools = _stretches(labels, breakdown.unit, sources)
    else:
        pools = _each_against_the_rest(labels, sources)
    if pools is None:
        return ColumnFindings(column, untested=_TOO_FEW)

    topics = shown_topics(model)
    places = [model.position(topic) for topic in topics]
    estimates = _estimates(model, corpus, breakdown, pools, unit)
    chances = chances_of(estimates)[:, places]
    if not (n_tests := np.count_nonzero(~np.isnan(chances))):
        return ColumnFindings(column, untested=_TOO_FEW)
    passed = adjusted_chances(chances.ravel()).reshape(chances.shape) < rate

    # The shares that are quoted are those of the charts, from every document.
    shares = breakdown.table["share"].fill_null(0).to_numpy().reshape(model.n_topics, -1)
    pooling = (pools.of_sets == np.arange(len(pools.names))[:, None]) * sources
    means = pooling @ shares[places].T / pooling.sum(axis=1, keepdims=True)
    signs = np.sign(estimates.values[:, places])
    sure = signs * passed * (signs == np.sign(pools.contrasts @ means))
    sizes = (np.abs(estimates.values) - 2 * estimates.errors)[:, places]
    greatest = _over_time if in_time else _in_a_group
    found = [
        greatest(topic, pools, means[:, at], sure[:, at], sizes[:, at])
        for at, topic in enumerate(topics)
    ]
    ranked = sorted(filter(None, found), key=lambda finding: -finding.size)
    return ColumnFindings(column, ranked, int(n_tests), clustered_by=breakdown.clustered_by)


def findings(
    model: TopicModel,
    corpus: Corpus,
    breakdowns: Sequence[Breakdown],
    unit: str | None = "auto",
    least: int = 1,
) -> list[ColumnFindings]:
    """The changes and differences that pass a test, allowing for every comparison that is made.

    A trend's periods are cut into three stretches, which are compared in pairs. Each of a column's
    30 largest groups is compared with the rest. A false discovery rate of 1% is divided equally
    among the columns. Topics that were set aside are not tested.

    Args:
        model: Any model.
        corpus: Its documents.
        breakdowns: Results of `trends` and `groups`.
        unit: The one that those were given.
        least: A period or group with fewer sources is left out.

    Returns:
        `ColumnFindings` for each breakdown.

    Example:
        `findings(model, corpus, [trends(model, corpus), groups(model, corpus, "party")])`
    """
    rate = FALSE_DISCOVERY_RATE / max(len(breakdowns), 1)
    return [_by_column(model, corpus, each, rate, least, unit) for each in breakdowns]
