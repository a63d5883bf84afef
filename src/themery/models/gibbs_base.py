"""The arguments that every estimator on the Gibbs sampler shares."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.schedule import (
    DEFAULT_MAX_SWEEPS,
    DEFAULT_TOLERANCE,
    ROUND,
    STARTING_ALPHA_SUM,
    STARTING_BETA,
    Schedule,
    default_burn_in,
)
from themery.models.anchors.gibbs_start import topics_drawn_from
from themery.models.base import TopicEstimator
from themery.models.validation import non_negative, one_of, prior, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_SAMPLES = 5


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


class SampledEstimator(TopicEstimator):
    """See `LDA` for what the arguments mean."""

    doc_topic_prior: Any
    topic_word_prior: float | None
    max_sweeps: int | None
    tol: float | None
    burn_in: int | None
    n_samples: int | None
    lag: int | None
    n_chains: int
    prior_learning: str
    # Only an estimator that calls `_run_with_links` has these.
    must_link: Any
    cannot_link: Any
    seed_words: Any
    merge_links: bool

    @property
    def _fits_on_cluster(self) -> bool:
        return True

    def gibbs_fit(self, corpus: Corpus, seed: int) -> GibbsFit:
        """A plain LDA fit with these arguments, to which a subclass adds its difference."""
        max_sweeps = whole_number("max_sweeps", _given(self.max_sweeps, DEFAULT_MAX_SWEEPS))
        burn_in = _given(self.burn_in, default_burn_in(len(corpus.words), max_sweeps))
        start = None
        if self._first_topics is not None:
            start = partial(topics_drawn_from, self._first_topics, corpus)
            burn_in = _given(self.burn_in, 0)  # Cooling would melt the topics.
        if whole_number("burn_in", burn_in, least=0) >= max_sweeps:
            raise SettingError(f"burn_in ({burn_in}) must be less than max_sweeps ({max_sweeps}).")
        schedule = Schedule(
            max_sweeps,
            int(burn_in),
            non_negative("tol", _given(self.tol, DEFAULT_TOLERANCE)),
            whole_number("n_samples", _given(self.n_samples, _SAMPLES)),
            whole_number("lag", _given(self.lag, ROUND)),
            learn_alpha=self.doc_topic_prior is None,
            learn_beta=self.topic_word_prior is None,
            learning=one_of("prior_learning", self.prior_learning, ("fixed-point", "slice")),
        )
        n_topics = int(self.n_components)
        alpha = _given(self.doc_topic_prior, STARTING_ALPHA_SUM / n_topics)
        beta = _given(self.topic_word_prior, STARTING_BETA)
        return GibbsFit(
            corpus,
            prior("doc_topic_prior", alpha, n_topics),
            float(prior("topic_word_prior", beta)[0]),
            schedule,
            seed,
            whole_number("n_chains", self.n_chains),
            start=start,
            cluster=self.cluster,
        )

    def _seed_ids(self, corpus: Corpus) -> list[list[int]]:
        """The ids of each topic's seed words."""
        if self.seed_words is None:
            return []
        from themery.inference.gibbs.constrained_fit import word_sets

        seeds = word_sets("seed_words", self.seed_words, corpus, 0)
        if len(seeds) > self.n_components:
            raise SettingError(
                f"There are {len(seeds)} lists of seed words, but {self.n_components} topics."
            )
        return seeds

    def _may_restart(self, fit: GibbsFit) -> bool:
        """A fit whose length or number of chains was chosen gets just that."""
        return (
            fit.schedule.learn_alpha
            and self.max_sweeps is None
            and fit.n_chains == 1
            and self._first_topics is None
        )

    def _run_with_links(self, fit: GibbsFit, workers: Workers, monitor: Monitor) -> TopicModel:
        """Run the fit under the estimator's links and seed words."""
        if self.must_link is None and self.cannot_link is None and self.seed_words is None:
            fit.restarts = self._may_restart(fit)
            return fit.run(workers, monitor)

        from themery.inference.gibbs.constrained_fit import run_with_links, word_sets
        from themery.inference.gibbs.constraints import Constraints

        rules = Constraints(
            len(fit.alpha),
            merged=bool(self.merge_links),
            must=word_sets("must_link", self.must_link, fit.corpus, 2),
            cannot=word_sets("cannot_link", self.cannot_link, fit.corpus, 2),
        )
        model = run_with_links(fit, rules, self._seed_ids(fit.corpus), workers, monitor)
        names = self.seed_words if isinstance(self.seed_words, Mapping) else ()
        return replace(model, names=dict(enumerate(map(str, names))))

    @property
    def doc_topic_prior_(self) -> Any:
        """α for each topic, as given or as learnt."""
        return self._fitted().doc_prior.copy()

    @property
    def topic_word_prior_(self) -> float:
        """β, as given or as learnt."""
        return float(self._fitted().parts["fit"]["topic_word_prior"])
