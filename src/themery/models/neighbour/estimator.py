"""Neighbour LDA, a relative of Dirichlet-multinomial regression (Mimno and McCallum 2008)."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from themery.cluster.shards import sharded
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.core.parts.common import LanguagesPart
from themery.encoders import encoded
from themery.inference.gibbs.fit import GibbsFit
from themery.models.gibbs_base import SampledEstimator
from themery.models.neighbour.consensus import consensus_groups
from themery.models.neighbour.copies import (
    note_on_copies,
    spare_copies,
    with_copies,
    without_copies,
)
from themery.models.neighbour.features import Sample
from themery.models.neighbour.graph import SAMPLE_SIZE, graph_of
from themery.models.neighbour.mixing import neighbours_add_nothing
from themery.models.neighbour.part import NeighbourPrior
from themery.models.neighbour.prior import learn_prior, whole_pseudo_counts
from themery.models.neighbour.refinement import refined_groups
from themery.models.validation import non_negative
from themery.runtime.monitor import Monitor, PrintingMonitor
from themery.runtime.workers import Workers

_MAX_STRENGTH = 100
# A group needs this many documents, and the sample holds up to this many for each.
_FEWEST_DOCUMENTS_A_TOPIC, _DOCUMENTS_A_TOPIC, _LARGEST_SAMPLE = 3, 50, 50_000
# Longer documents say enough themselves, and their neighbours share an author or a country.
_LONG = 600
# The chain starts where it will stay, so it needs no burn-in, and its samples may lie close.
_ALPHA_SUM, _TOLERANCE, _SAMPLES, _LAG = 0.5, 2e-3, 10, 2

_TOO_FEW = "there are too few different documents to group into so many topics"
_TOO_LONG = "the documents are so long that their own words say enough"
_TRULY_MIXED = "the documents mix their themes freely, so similar ones tell nothing more"


@dataclass(eq=False, repr=False)
class NeighbourLDA(SampledEstimator):
    """LDA whose prior for each document comes from the documents like it.

    It uses the corpus's vectors if it has any, and otherwise its words alone. Where neighbours
    cannot help, as with very few, very long or truly mixed documents, it fits plain LDA.
    Copies and near-copies count once in finding the topics, and each gets its shares of them.

    Args:
        n_components: The number of topics.
        encoder: Gives the documents vectors, for better topics: "auto", a name on the Hugging Face
            hub, a folder, or any object with `encode(texts)`. A named model is downloaded once.
        prior_strength: A factor on the neighbours' say. 0 is plain LDA. Left out, it is 1, or 0
            where they cannot help.
        doc_topic_prior: α, which every document has besides. Left out, it sums to 0.5.
        tol: The fit has converged when ten sweeps change the log likelihood by less than this
            share; 0.002.
        burn_in, n_samples, lag: As for `LDA`. Left out, 0, 10 and 2.

    The other arguments are those that `LDA` has for Gibbs sampling, and plain LDA keeps their
    defaults. After a fit, `prior_strength_` is the strength that was used.

    Example:
        >>> pets, law = ["cat", "dog", "pup"], ["tax", "law", "act"]
        >>> documents = [own[:n] + own[n + 1 :] for own in (pets, law) for n in range(4)]
        >>> model = NeighbourLDA(n_components=2).fit(documents).model_
        >>> len(set(model.main_topics[:4])), len(set(model.main_topics))
        (1, 2)
    """

    kind = "neighbour"

    n_components: int = 20
    _: KW_ONLY
    encoder: Any = None
    prior_strength: float | None = None
    doc_topic_prior: Any = None
    topic_word_prior: float | None = None
    max_sweeps: int | None = None
    tol: float | None = None
    burn_in: int | None = None
    n_samples: int | None = None
    lag: int | None = None
    n_chains: int = 1
    prior_learning: str = "fixed-point"
    must_link: Any = None
    cannot_link: Any = None
    seed_words: Any = None
    merge_links: bool = True
    verbose: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @property
    def prior_strength_(self) -> float:
        """The neighbours' say in the fitted model; 0 if it is plain LDA."""
        return float(prior.strength) if (prior := self._fitted().part(NeighbourPrior)) else 0.0

    def prepared(self, corpus: Corpus, monitor: Monitor | None = None) -> Corpus:
        """The corpus with the encoder's vectors, so that several fits encode it only once."""
        return encoded(corpus, self.encoder, self.n_jobs, monitor, self.cluster)

    def _keep(self, model: TopicModel, corpus: Corpus, seed: int) -> None:
        super()._keep(model, corpus, seed)
        settings = {**self.model_.settings, "encoder": corpus.documents.encoder}
        self.model_ = replace(self.model_, settings=settings)

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        if self.verbose:
            monitor = PrintingMonitor(monitor)
        copies = spare_copies(corpus, int(self.n_components))
        if len(copies):
            monitor.note(note_on_copies(corpus, len(copies)))
        model = self._fit_distinct(without_copies(corpus, copies), seed, workers, monitor)
        return with_copies(model, corpus, copies, workers.count)

    def _fit_distinct(
        self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor
    ) -> TopicModel:
        fit, n_topics = self.gibbs_fit(corpus, seed), int(self.n_components)
        if self._strength == 0 or n_topics == 1:
            return self._run_with_links(fit, workers, monitor)

        size = min(max(SAMPLE_SIZE, _DOCUMENTS_A_TOPIC * n_topics), _LARGEST_SAMPLE)
        sample = Sample.of(corpus, size)
        if reason := self._why_plain(corpus, sample, workers):
            monitor.note(f"These are plain LDA's topics, from the words alone, because {reason}.")
            model = self._run_with_links(fit, workers, monitor)
            return model.with_parts(model.fit | {"plain_because": reason})
        prior = self._prior(corpus, sample, seed, workers, monitor)
        self._add_prior(fit, prior, workers, monitor)
        return self._run_with_links(fit, workers, monitor)

    @property
    def _strength(self) -> float:
        given = self.prior_strength
        strength = 1.0 if given is None else non_negative("prior_strength", given)
        if strength > _MAX_STRENGTH:
            raise SettingError(f"prior_strength can be at most {_MAX_STRENGTH}, not {given!r}.")
        return strength

    def _why_plain(self, corpus: Corpus, sample: Sample, workers: Workers) -> str | None:
        """Why neighbours cannot help, if they cannot."""
        n_topics = int(self.n_components)
        if len(sample.rows) < _FEWEST_DOCUMENTS_A_TOPIC * n_topics:
            return _TOO_FEW
        if self.prior_strength is not None or corpus.has_vectors:
            return None
        if np.median(corpus.lengths[corpus.lengths > 0]) > _LONG:
            return _TOO_LONG
        if neighbours_add_nothing(sample, n_topics, workers):
            return _TRULY_MIXED
        return None

    def _prior(
        self, corpus: Corpus, sample: Sample, seed: int, workers: Workers, monitor: Monitor
    ) -> NeighbourPrior:
        n_topics, seeds = int(self.n_components), self._seed_ids(corpus)
        with sharded(self.cluster, monitor) as shards:
            where = workers, monitor, shards.client
            graph = graph_of(sample, corpus.vocabulary, n_topics, *where, keeps_words=True)
        groups = consensus_groups(graph.points, n_topics, seed, workers, monitor)
        groups = refined_groups(graph, groups, n_topics, workers)
        if seeds:
            from themery.models.neighbour.seeds import seeded_groups

            groups = seeded_groups(graph, groups, n_topics, seeds)
        return learn_prior(graph, groups, n_topics, self._strength, workers, monitor)

    def _add_prior(
        self, fit: GibbsFit, prior: NeighbourPrior, workers: Workers, monitor: Monitor
    ) -> None:
        n_topics, schedule = len(fit.alpha), fit.schedule
        fit.parts[prior.key] = prior
        codes = list(fit.corpus.vocabulary.by_language)
        if fit.corpus.has_vectors and len(codes) > 1:
            no_pairs = np.zeros((0, 2), np.int64)
            fit.parts[LanguagesPart.key] = LanguagesPart(codes=codes, pairs=no_pairs)
        with sharded(self.cluster, monitor) as shards:
            fit.pseudo_counts = whole_pseudo_counts(
                prior, fit.corpus, list(range(n_topics)), workers, monitor, shards.client
            )
        if self.doc_topic_prior is None:
            fit.alpha = np.full(n_topics, _ALPHA_SUM / n_topics)
        fit.schedule = replace(
            schedule,
            learn_alpha=False,
            window=1,
            burn_in=0 if self.burn_in is None else schedule.burn_in,
            tol=_TOLERANCE if self.tol is None else schedule.tol,
            n_samples=_SAMPLES if self.n_samples is None else schedule.n_samples,
            lag=_LAG if self.lag is None else schedule.lag,
        )
