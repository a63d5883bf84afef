"""The attributes and methods that `LDA` shares with scikit-learn's variational one."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import digamma

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, SettingError
from themery.core.model import TopicModel
from themery.inference.transform import infer
from themery.inference.variational import e_step, topic_terms
from themery.kernels.jit import announcing_compilation
from themery.models.base import transformed
from themery.models.lda.learning_method import FOR_GIBBS, MethodChoice
from themery.models.lda.part import VariationalPart
from themery.models.lda.variational_fit import Plan, Posterior, VariationalFit, require_room
from themery.models.validation import prior, seed_from, topic_count
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class NotOfferedError(SettingError, AttributeError):
    """A member that this way of fitting lacks. `hasattr` says so, as scikit-learn expects."""


class VariationalEstimator(MethodChoice):
    """Where scikit-learn's members mean something else for a Gibbs fit, they follow the model."""

    def _start(self, corpus: Corpus, seed: int) -> Posterior:
        n_topics = topic_count(self.n_components)
        alpha, beta = (
            1 / n_topics if given is None else given
            for given in (self.doc_topic_prior, self.topic_word_prior)
        )
        alpha, beta = prior("doc_topic_prior", alpha, n_topics), prior("topic_word_prior", beta)[0]
        require_room(corpus.counts, n_topics)
        self.random_state_ = np.random.RandomState(seed % 2**32)
        return Posterior.drawn(len(corpus.vocabulary), alpha, float(beta), self.random_state_)

    def _fit_variational(
        self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor
    ) -> TopicModel:
        plan = _for_weights(self._plan(online=self.learning_method == "online"), corpus)
        plan = plan.within(len(corpus), plan.max_passes)

        def tell(passes: int, perplexity: float | None) -> None:
            if self.verbose:
                score = "" if perplexity is None else f", perplexity: {perplexity:.4f}"
                print(f"iteration: {passes} of max_iter: {plan.max_passes}{score}")

        fit = VariationalFit(corpus.counts, self._start(corpus, seed), plan, workers, monitor)
        model, bound = _finished(fit.run(seed, tell), plan, corpus, workers, monitor, scoring=True)
        tokens = corpus.counts.data.sum(dtype=np.float64)
        bound = float((bound + topic_terms(model)) / tokens)
        return model.with_parts(VariationalPart.of(model) | {"bound": bound})

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """`partial_fit(X)` makes an online update from each `batch_size` documents, in order.

        They stand for `total_samples` documents. The first call fixes the vocabulary, and `model_`
        has the documents of the last.
        """
        strays = self._given(FOR_GIBBS)
        if strays or self.learning_method == "gibbs":
            raise NotOfferedError(
                "partial_fit is online variational Bayes, so it cannot go with "
                f"{', '.join(strays) or 'learning_method=gibbs'}."
            )
        return self._partial_fit

    def _partial_fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        self._method()
        online = copy(self)
        online.learning_method = "online"
        online._update(X, monitor or Monitor())
        self.__dict__.update({name: kept for name, kept in vars(online).items() if name[-1] == "_"})
        return self

    def _update(self, X: Any, monitor: Monitor) -> None:
        before = getattr(self, "model_", None)
        plan, population = self._plan(online=True), self._population()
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
        posterior = Posterior.of(before) if before else self._start(corpus, seed)
        with announcing_compilation(monitor.note), Workers(self.n_jobs) as workers:
            fit = VariationalFit(corpus.counts, posterior, plan, workers, monitor)
            fit.online_pass(np.arange(len(corpus)), population)
            model, _ = _finished(posterior, plan, corpus, workers, monitor)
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
        matrix, model = self._corpus(X, self.model_).counts, self.model_
        if not matrix.nnz:
            raise CorpusError("There is nothing to score: no document has a word that is known.")
        with Workers(self.n_jobs) as workers:
            bound = e_step(model, matrix, workers, Monitor(), scoring=True).bound
        scale = self._population() / matrix.shape[0] if sub_sampling else 1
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

    def _own(self, key: str, member: str) -> Any:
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
        return float(np.exp(-self._own("bound", "bound_")))

    @property
    def n_batch_iter_(self) -> int:
        """The number of the next update, from 1."""
        return int(self._own("updates", "n_batch_iter_")) + 1

    @property
    def doc_topic_prior_(self) -> Any:
        """α for each topic. A variational fit that was given one number gives that back."""
        alpha, model = super().doc_topic_prior_, self.model_
        is_one = isinstance(model.settings.get("doc_topic_prior"), int | float)
        return float(alpha[0]) if is_one and model.part(VariationalPart) else alpha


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


def _finished(
    posterior: Posterior,
    plan: Plan,
    corpus: Corpus,
    workers: Workers,
    monitor: Monitor,
    scoring: bool = False,
) -> tuple[TopicModel, float]:
    """The model, with its documents read as new ones would be, and their terms of the bound."""
    weights = np.array(posterior.word_topic.T, np.float32, order="C")
    model = TopicModel.without_proportions(corpus, weights, posterior.alpha, posterior.parts(plan))
    result = e_step(model, corpus.counts, workers, monitor, scoring)
    return replace(model, doc_weights=result.counts), result.bound
