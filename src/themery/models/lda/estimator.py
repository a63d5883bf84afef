"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

from collections.abc import Callable
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import digamma

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, SettingError
from themery.core.model import TopicModel
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.schedule import ROUND, Schedule
from themery.inference.transform import infer
from themery.inference.variational import e_step, topic_terms
from themery.kernels.jit import announcing_compilation
from themery.models.base import transformed
from themery.models.gibbs_base import SampledEstimator
from themery.models.lda import learning_method as arguments
from themery.models.lda.part import VariationalPart
from themery.models.lda.variational_fit import (
    Plan,
    Posterior,
    VariationalFit,
    finished_model,
    require_room,
)
from themery.models.validation import prior, seed_from, topic_count
from themery.runtime.monitor import Monitor, PrintingMonitor
from themery.runtime.workers import Workers

# A fit of fewer passes is meant to be quick, and a larger corpus needs no better start.
_FEWEST_PASSES, _SMALL_CORPUS = 10, 300_000
_STARTING_DRAWS, _MOST_STARTING_SWEEPS = 30_000_000, 400


class NotOfferedError(SettingError, AttributeError):
    """A member that this way of fitting lacks. `hasattr` says so, as scikit-learn expects."""


@dataclass(eq=False, repr=False)
class LDA(SampledEstimator):
    """Latent Dirichlet allocation, fitted by collapsed Gibbs sampling or by variational Bayes.

    Args:
        n_components: The number of topics.
        doc_topic_prior: α for each topic: one number, or one for each. Left out, it is learnt.
        topic_word_prior: β. Left out, it is learnt.
        learning_method: "gibbs", or variational "batch" or "online". Left out, it is "gibbs",
            or "batch" if an argument that only variational Bayes takes is given.
        tol: The fit has converged when 30 sweeps change the log likelihood, or a pass the bound,
            by less than this share. With 0 it runs exactly `max_sweeps` or `max_iter`.
        verbose: Whether to print the progress of the sweeps or passes. It changes no result.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or a scheduler's address, among whose workers to share Gibbs
            sampling and new documents. Variational Bayes fits on this machine.

    Args for Gibbs sampling:
        max_sweeps: The most passes over the tokens; 2,000 by default.
        burn_in: The first sweeps, in which large priors cool to their own values.
        n_samples, lag: The topics are the mean of the last `n_samples` states, `lag` sweeps apart.
        n_chains: Independent runs. The likeliest is kept, and `model_.parts["chains"]` compares.
        prior_learning: "fixed-point" finds the likeliest priors; "slice" samples them.
        must_link, cannot_link: Lists of word lists: words to keep together, and to keep apart.
        seed_words: A list of words for each of the first topics, or a dict of them by name.
        merge_links: Whether must-links that share a word join. If not, they act as two senses.

    Args for variational Bayes, as in scikit-learn's `LatentDirichletAllocation`:
        max_iter: The most passes over the documents; 100 by default.
        batch_size: The documents in each online update; 128.
        learning_offset, learning_decay: Update i has the weight (offset + i) ** -decay; 10 and 0.7.
        total_samples: The documents that those given to `partial_fit` stand for; a million.
        evaluate_every, perp_tol: Find the perplexity after every so many passes, and stop when it
            changes by less than this; never, and 0.1.
        mean_change_tol, max_doc_update_iter: A document is done when a round changes its weights
            by less than this on average, or after so many rounds; 0.001 and 100. Left out,
            a long fit starts with 4 and reaches 100 as the topics form, which finds better ones.

    Example:
        >>> lda = LDA(n_components=2).fit([["cat", "dog"], ["tax", "law"], ["dog", "cat"]])
        >>> lda.transform([["cat"]]).shape
        (1, 2)
    """

    kind = "lda"

    n_components: int = 20
    _: KW_ONLY
    doc_topic_prior: Any = None
    topic_word_prior: float | None = None
    learning_method: str | None = None
    max_sweeps: int | None = None
    max_iter: int | None = None
    tol: float | None = None
    burn_in: int | None = None
    n_samples: int = 5
    lag: int = 10
    n_chains: int = 1
    prior_learning: str = "fixed-point"
    must_link: Any = None
    cannot_link: Any = None
    seed_words: Any = None
    merge_links: bool = True
    learning_decay: float | None = None
    learning_offset: float | None = None
    batch_size: int | None = None
    total_samples: float | None = None
    evaluate_every: int | None = None
    perp_tol: float | None = None
    mean_change_tol: float | None = None
    max_doc_update_iter: int | None = None
    verbose: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @property
    def is_variational(self) -> bool:
        """Whether `fit` uses variational Bayes."""
        if self.learning_method is None:
            return bool(arguments.variational_arguments(self))
        return self.learning_method != "gibbs"

    @property
    def _fits_on_cluster(self) -> bool:
        return not self.is_variational

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        if arguments.checked_method(self) != "gibbs":
            return self._fit_variational(corpus, seed, workers, monitor)
        if self.verbose:
            monitor = PrintingMonitor(monitor)
        return self._run_with_links(self.gibbs_fit(corpus, seed), workers, monitor)

    def _first_posterior(self, corpus: Corpus, seed: int) -> Posterior:
        n_topics = topic_count(self.n_components)
        alpha = 1 / n_topics if self.doc_topic_prior is None else self.doc_topic_prior
        beta = 1 / n_topics if self.topic_word_prior is None else self.topic_word_prior
        alpha = prior("doc_topic_prior", alpha, n_topics)
        beta = prior("topic_word_prior", beta)[0]
        require_room(corpus.counts, n_topics)
        self.random_state_ = np.random.RandomState(seed % 2**32)
        return Posterior.drawn(len(corpus.vocabulary), alpha, float(beta), self.random_state_)

    def _fit_variational(
        self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor
    ) -> TopicModel:
        plan = arguments.variational_plan(self, online=self.learning_method == "online")
        plan = _for_weights(plan, corpus)
        start = self._first_posterior(corpus, seed)
        is_left_to_us = plan.warms_up and plan.learn_alpha and plan.learn_beta
        if self._first_topics is not None:
            start.word_topic = np.array(
                self._first_topics.word_weights.T + start.beta, np.float64, order="C"
            )
            plan = replace(plan, warms_up=False)
        elif (
            is_left_to_us and plan.max_passes >= _FEWEST_PASSES and corpus.n_tokens <= _SMALL_CORPUS
        ):
            start.word_topic = _sampled_start(corpus, start, seed, workers)
            plan = replace(plan, warms_up=False)
        plan = plan.within(len(corpus), plan.max_passes)

        def print_pass(passes: int, perplexity: float | None) -> None:
            if self.verbose:
                score = "" if perplexity is None else f", perplexity: {perplexity:.4f}"
                print(f"iteration: {passes} of max_iter: {plan.max_passes}{score}")

        posterior = VariationalFit(corpus.counts, start, plan, workers, monitor).run(
            seed, print_pass
        )
        model, bound = finished_model(posterior, plan, corpus, workers, monitor, scoring=True)
        tokens = corpus.counts.data.sum(dtype=np.float64)
        bound = float((bound + topic_terms(model)) / tokens)
        return model.with_parts(VariationalPart.of(model) | {"bound": bound})

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """`partial_fit(X)` makes an online update from each `batch_size` documents, in order.

        They stand for `total_samples` documents. The first call fixes the vocabulary, and `model_`
        has the documents of the last.
        """
        misplaced = arguments.gibbs_arguments(self)
        if misplaced or self.learning_method == "gibbs":
            raise NotOfferedError(
                "partial_fit is online variational Bayes, so it cannot go with "
                f"{', '.join(misplaced) or 'learning_method=gibbs'}."
            )
        return self._partial_fit

    def _partial_fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        arguments.checked_method(self)
        online = copy(self)
        online.learning_method = "online"
        online._update(X, monitor or Monitor())
        self.__dict__.update({name: kept for name, kept in vars(online).items() if name[-1] == "_"})
        return self

    def _update(self, X: Any, monitor: Monitor) -> None:
        before = getattr(self, "model_", None)
        plan = arguments.variational_plan(self, online=True)
        population = arguments.total_samples(self)
        if before is not None and not before.part(VariationalPart):
            raise SettingError(
                "This model was fitted by Gibbs sampling, so partial_fit cannot go on from it. "
                'Fit it with learning_method="online".'
            )
        if before is not None and before.n_topics != self.n_components:
            raise SettingError(
                f"partial_fit goes on from {before.n_topics:,} topics, so n_components cannot "
                f"become {self.n_components!r}. Start again with a new LDA."
            )
        corpus = self._corpus(X, before)
        # Only a `total_samples` that was given says that many more documents will follow.
        plan = _for_weights(plan, corpus).within(population if self.total_samples else 0, 1)
        if not len(corpus.words):
            if before is None:
                raise CorpusError("The documents have no words, so there are no topics to find.")
            return
        seed = before.settings["random_state"] if before else seed_from(self.random_state)
        posterior = Posterior.of(before) if before else self._first_posterior(corpus, seed)
        with announcing_compilation(monitor.note), Workers(self.n_jobs) as workers:
            fit = VariationalFit(corpus.counts, posterior, plan, workers, monitor)
            fit.online_pass(np.arange(len(corpus)), population)
            model, _ = finished_model(posterior, plan, corpus, workers, monitor)
        word_counts = model.word_counts + (before.word_counts if before else 0)
        self._keep(replace(model, word_counts=word_counts), corpus, seed)
        if before is not None:
            self.model_ = replace(self.model_, recipe=before.recipe)

    def _of_counts(self, counts: Any, words: Any) -> Corpus:
        """Variational Bayes takes any weights. To the rest, part of a token counts as one."""
        is_new = not hasattr(self, "model_") or words is not self.model_.vocabulary
        if not (self.is_variational if is_new else self.model_.part(VariationalPart)):
            try:
                return super()._of_counts(counts, words)
            except InputError as error:
                if is_new and "whole number" in str(error):
                    raise InputError(f'{error} Or fit with learning_method="batch".') from None
                raise
        weights = csr_matrix(counts, dtype=np.float32, copy=True)
        weights.sum_duplicates()
        weights.eliminate_zeros()
        corpus = super()._of_counts(weights.ceil(), words)
        vars(corpus)["counts"] = weights
        return corpus

    def transform(self, X: Any, *, normalize: bool = True) -> Array:
        """Documents by topics: each one's proportions, or else its expected tokens plus α."""
        model = self._fitted()
        corpus = self._corpus(X, model)
        # A cluster is sent tokens, which weights are not.
        cluster = None if self.cluster is None or _has_weights(corpus) else self.cluster
        inferred = infer(model, corpus, self.n_jobs, cluster=cluster)
        inferred = inferred if isinstance(X, Corpus) else inferred.rolled_up(corpus.parents)
        found = transformed(inferred, normalize)
        return _like(X, found) if model.part(VariationalPart) else found

    def fit_transform(
        self, X: Any, y: Any = None, monitor: Monitor | None = None, *, normalize: bool = True
    ) -> Array:
        """`fit`, then `transform` of the same documents."""
        model = self.fit(X, y, monitor).model_
        found = transformed(model, normalize)
        return _like(X, found) if model.part(VariationalPart) else found

    def _bound(self, X: Any, sub_sampling: bool = False) -> tuple[float, float]:
        """The evidence lower bound of these documents, and their tokens."""
        model = self.model_
        matrix = self._corpus(X, model).counts
        if not matrix.nnz:
            raise CorpusError("There is nothing to score: no document has a word that is known.")
        with Workers(self.n_jobs) as workers:
            bound = e_step(model, matrix, workers, Monitor(), scoring=True).bound
        scale = arguments.total_samples(self) / matrix.shape[0] if sub_sampling else 1
        return scale * bound + topic_terms(model), scale * matrix.data.sum(dtype=np.float64)

    def score(self, X: Any, y: Any = None) -> float:
        """The evidence lower bound; for a Gibbs fit, held-out completion. Higher is better."""
        return self._bound(X)[0] if self._fitted().part(VariationalPart) else super().score(X)

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """`score` as a number of equally likely words. Lower is better.

        With `sub_sampling`, a variational model takes `X` to stand for `total_samples` documents.
        """
        if not self._fitted().part(VariationalPart):
            return super().perplexity(X)
        bound, tokens = self._bound(X, sub_sampling)
        return float(np.exp(-bound / tokens))

    def _variational_value(self, key: str, member: str) -> Any:
        if key not in (part := self._fitted().parts.get("variational", {})):
            raise NotOfferedError(f"{member} comes only from a fit by variational Bayes.")
        return part[key]

    @property
    def components_(self) -> Array:
        """Topics by words: expected counts plus the prior. Changing it changes no result."""
        # Ported code reads it a cell at a time, and writes into it, so there is one array.
        if vars(self).get("_components", (None,))[0] is not self._fitted():
            self.components_ = super().components_
        return self._components[1]

    @components_.setter
    def components_(self, components: Array) -> None:
        self._components = self._fitted(), components

    @property
    def exp_dirichlet_component_(self) -> Array:
        """Topics by words: exp E[ln φ]."""
        weights = self._fitted().word_weights.astype(np.float64)
        return np.asarray(np.exp(digamma(weights) - digamma(weights.sum(axis=1, keepdims=True))))

    @property
    def bound_(self) -> float:
        """The `perplexity` of the documents that were fitted."""
        return float(np.exp(-self._variational_value("bound", "bound_")))

    @property
    def n_batch_iter_(self) -> int:
        """The number of the next update, from 1."""
        return int(self._variational_value("updates", "n_batch_iter_")) + 1

    @property
    def doc_topic_prior_(self) -> Any:
        """α for each topic. A variational fit that was given one number gives that back."""
        alpha = super().doc_topic_prior_
        if self.model_.part(VariationalPart) is None:
            return alpha
        is_one = isinstance(self.model_.settings.get("doc_topic_prior"), int | float)
        return float(alpha[0]) if is_one else alpha


def _sampled_start(corpus: Corpus, drawn: Posterior, seed: int, workers: Workers) -> Array:
    """Words by topics from a short Gibbs run.

    In a small corpus, variational Bayes leaves a rare word in whichever topic it starts in.
    """
    sweeps = min(_STARTING_DRAWS // corpus.n_tokens, _MOST_STARTING_SWEEPS)
    schedule = Schedule(sweeps, sweeps - 2 * ROUND, tol=0, n_samples=5, lag=2, learn_alpha=True)
    fit = GibbsFit(corpus, drawn.alpha, drawn.beta, schedule, seed, restarts=True)
    return np.array(fit.run(workers, Monitor()).word_weights.T, np.float64, order="C")


def _for_weights(plan: Plan, corpus: Corpus) -> Plan:
    """Parts of tokens, as in TF-IDF, look like so little text that learnt priors would swamp it."""
    return replace(plan, learn_alpha=False, learn_beta=False) if _has_weights(corpus) else plan


def _has_weights(corpus: Corpus) -> bool:
    """Only a corpus that was made from a matrix has one already."""
    matrix = vars(corpus).get("counts")
    return matrix is not None and bool(matrix.data.sum(dtype=np.float64) != corpus.n_tokens)


def _like(X: Any, found: Array) -> Array:
    is_single = isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype == np.float32
    return found.astype(np.float32) if is_single else found
