"""Whether effects survive other seeds and other numbers of topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from themery.analysis.refit import SubtaskMonitor, estimator_of, fewest_topics, fit_again, resized
from themery.analysis.stability import FOUND_OVERLAP, SEEDS, topic_matches
from themery.analysis.statistics.formula_effects import FormulaEffects, effects_on, share_outcomes
from themery.analysis.warnings import leading_words
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.runtime.monitor import Monitor

HOLDS, SIZE_VARIES, FRAGILE, UNSTABLE = "holds", "size varies", "fragile", "topic unstable"
_NEARBY = 0.2
# An effect keeps its size while it is within this factor of the first estimate.
_SAME_SIZE = 2
_KEYS = ["covariate", "comparison", "topic"]


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """What `robustness` found.

    Attributes:
        table: The rows of the effects' table, with how many of the `runs` `found` the topic, in
            how many of those the effect has the `same_sign` and is `clear_again`, its `least` and
            `most`, and a `verdict`. It "holds" if each kept the sign and half to twice the size;
            otherwise its "size varies", or it is "fragile" if one changed the sign. The verdict is
            "topic unstable" if fewer than half of the runs found the topic.
        runs: Each run's `topics` and `seed`, and its estimate of each effect whose topic it found.
        fits: Each run's number of topics and seed.
    """

    table: pl.DataFrame
    runs: pl.DataFrame
    fits: list[tuple[int, int]]

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.claims}"

    @property
    def claims(self) -> pl.DataFrame:
        """The rows for the effects that were discoveries."""
        return self.table.filter("discovery")

    @property
    def summary(self) -> str:
        """Sentences on the runs, and on how many discoveries hold."""
        sizes = sorted({size for size, _ in self.fits})
        span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else f"{sizes[0]}"
        opening = (
            f"The model was fitted again {counted(len(self.fits), 'time')}, with {span} topics."
        )
        verdicts = self.claims["verdict"].to_list()
        if not verdicts:
            return f"{opening} There is no clear difference to check."
        endings = {
            HOLDS: "kept their direction and rough size wherever the topic was found",
            SIZE_VARIES: "kept only their direction",
            FRAGILE: "changed direction",
            UNSTABLE: "had a topic that most fits did not find",
        }
        parts = [f"{verdicts.count(k):,} {text}" for k, text in endings.items() if k in verdicts]
        return f"{opening} Of {counted(len(verdicts), 'clear effect')}, {'; '.join(parts)}."


def _matched_effects(
    model: TopicModel, other: TopicModel, corpus: Corpus, effects: FormulaEffects
) -> pl.DataFrame:
    """The other fit's effects on the same design, under the ids of the topics that they match."""
    partners, overlaps = topic_matches(leading_words(model), leading_words(other))
    pairs = zip(model.topic_ids, partners.tolist(), overlaps, strict=True)
    ours = {other.topic_ids[at]: topic for topic, at, overlap in pairs if overlap >= FOUND_OVERLAP}
    first = effects.fit.outcomes
    outcomes = share_outcomes(other, corpus, first.variances is not None)
    fit = replace(effects.fit, outcomes=outcomes.kept(np.isin(outcomes.rows, first.rows)))
    table = effects_on(fit, dict.fromkeys(other.topic_ids, ""), effects.level).table
    table = table.filter(pl.col("topic").is_in(list(ours)))
    topics = pl.col("topic").replace_strict(ours, return_dtype=pl.Int64)
    return table.select("covariate", "comparison", topics, "effect", "low", "high", "clear")


def _judged(table: pl.DataFrame, runs: pl.DataFrame, n_runs: int) -> pl.DataFrame:
    ratio = pl.col("effect") / pl.col("first")
    grouped = runs.join(table.select(*_KEYS, first="effect"), _KEYS).group_by(_KEYS)
    tallies = grouped.agg(
        found=pl.len(),
        same_sign=(ratio > 0).sum(),
        clear_again=((ratio > 0) & pl.col("clear")).sum(),
        least=pl.col("effect").min(),
        most=pl.col("effect").max(),
        same_size=ratio.is_between(1 / _SAME_SIZE, _SAME_SIZE).all(),
    )
    table = table.with_columns(runs=n_runs).join(tallies, _KEYS, "left", maintain_order="left")
    table = table.with_columns(pl.col("found", "same_sign", "clear_again").fill_null(0))
    verdict = (
        pl.when(2 * pl.col("found") < n_runs)
        .then(pl.lit(UNSTABLE))
        .when(pl.col("same_sign") < pl.col("found"))
        .then(pl.lit(FRAGILE))
        .when("same_size")
        .then(pl.lit(HOLDS))
        .otherwise(pl.lit(SIZE_VARIES))
    )
    return table.with_columns(verdict=verdict).drop("same_size")


def robustness(
    model: TopicModel,
    corpus: Corpus,
    effects: FormulaEffects,
    seeds: int = SEEDS,
    sizes: Sequence[int] | None = None,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> Robustness:
    """Fit again with other seeds and numbers of topics, match the topics, and compare the effects.

    Args:
        model, corpus: Those that the effects came from. The new fits have none of the edits.
        effects: From `estimate_effects`.
        seeds: How many fits have the model's own number of topics.
        sizes: Other numbers of topics, for one fit each. Left out, a fifth fewer and a fifth more.

    Returns:
        A `Robustness`, with a verdict on each effect.

    Example:
        `robustness(model, corpus, estimate_effects(model, corpus, "party")).claims`
    """
    from themery.inference.transform import infer
    from themery.models.validation import topic_count, whole_number

    if list(effects.topics) != model.topic_ids:
        raise SettingError("Robustness is checked on the effects of the model's own topics.")
    estimator = estimator_of(model, n_jobs)
    size = estimator.n_components
    if sizes is None:
        step = max(1, round(_NEARBY * size))
        sizes = [n for n in (size - step, size + step) if n >= max(2, fewest_topics(estimator))]
    sizes = [*[size] * whole_number("The number of seeds", seeds), *map(topic_count, sizes)]
    first_seed = model.settings.get("random_state", 0) + 1
    fits = [(n_topics, first_seed + run) for run, n_topics in enumerate(sizes)]
    tables = []
    for run, (n_topics, seed) in enumerate(fits):
        progress = SubtaskMonitor(monitor, "Fitting again", run, len(fits))
        other = fit_again(resized(estimator, n_topics), model, corpus, seed, progress)
        if len(other.doc_lengths) != len(corpus):
            other = infer(other, corpus, n_jobs)
        found = _matched_effects(model, other, corpus, effects)
        tables.append(found.with_columns(topics=n_topics, seed=seed))
    runs = pl.concat(tables)
    return Robustness(_judged(effects.table, runs, len(fits)), runs, fits)
