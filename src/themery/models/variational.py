"""The arguments, attributes and methods that `LDA` shares with scikit-learn's variational one."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache
from inspect import signature
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.special import digamma

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.inference.document_step import Patience
from themery.inference.inferring import infer
from themery.inference.variational import settle, topic_terms
from themery.inference.variational_fit import Plan, Posterior, VariationalFit, require_room
from themery.kernels.jit import announcing_compilation
from themery.models.sampled import SampledEstimator
from themery.models.settings import (
    non_negative,
    one_of,
    prior,
    seed_from,
    topic_count,
    whole_number,
)
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# What only the variational methods take, and its value when it is left out.
_DEFAULTS: dict[str, Any] = {
    "max_iter": 100,
    "learning_decay": 0.7,
    "learning_offset": 10.0,
    "batch_size": 128,
    "total_samples": 1e6,
    "evaluate_every": -1,
    "perp_tol": 0.1,
    "mean_change_tol": 1e-3,
    "max_doc_update_iter": 100,
    "verbose": 0,
}
_FOR_GIBBS = (
    *("max_sweeps", "burn_in", "n_samples", "lag", "n_chains", "prior_learning"),
    *("must_link", "cannot_link", "seed_words", "merge_links"),
)
_TOLERANCE = 1e-4


class NotOfferedError(SettingError, AttributeError):
    """A member that this way of fitting lacks. `hasattr` says so, as scikit-learn expects."""


@cache
def _own_defaults(estimator: type) -> dict[str, Any]:
    return {name: each.default for name, each in signature(estimator).parameters.items()}


class VariationalEstimator(SampledEstimator):
    """Chooses between Gibbs sampling and variational Bayes. See `LDA` for the arguments."""

    learning_method: str | None
    max_doc_update_iter: int | None

    def _given(self, names: Any) -> list[str]:
        defaults = _own_defaults(type(self))  # type: ignore[arg-type]
        return [
            name
            for name in names
            if (value := getattr(self, name)) is not defaults[name]
            and not (isinstance(value, str | int) and value == defaults[name])
        ]

    def _value(self, name: str) -> Any:
        value = getattr(self, name)
        return _DEFAULTS[name] if value is None else value

    @property
    def is_variational(self) -> bool:
        """Whether `fit` uses variational Bayes."""
        if self.learning_method is None:
            return bool(self._given(_DEFAULTS))
        return self.learning_method != "gibbs"

    def _method(self) -> str:
        """The way to fit, once it is clear that no argument belongs to another."""
        method, variational = self.learning_method, self._given(_DEFAULTS)
        reason = f"learning_method is {method!r}"
        if method is None and variational:
            method, reason = "batch", f"{variational[0]} is only for variational Bayes"
        method = one_of("learning_method", method or "gibbs", ("gibbs", "batch", "online"))
        owner, strays = "Gibbs sampling", self._given(_FOR_GIBBS)
        if method == "gibbs":
            owner, strays = "variational Bayes", variational
        if strays:
            limits = {"max_sweeps", "max_iter"}.intersection(strays)
            hint = " Gibbs sampling counts max_sweeps, and the others max_iter." * bool(limits)
            raise SettingError(
                f"Only {owner} takes {', '.join(strays)}, but {reason}. Leave one out.{hint}"
            )
        return method

    def _plan(self, online: bool) -> Plan:
        decay = non_negative("learning_decay", self._value("learning_decay"))
        offset = non_negative("learning_offset", self._value("learning_offset"))
        if decay > 1:
            raise SettingError(f"learning_decay must be from 0 to 1, not {decay:g}.")
        if offset < 1:
            raise SettingError(f"learning_offset must be 1 or more, not {offset:g}.")
        size = whole_number("batch_size", self._value("batch_size"))
        every = self._value("evaluate_every")
        if not (isinstance(every, int | np.integer) and every < 0):
            whole_number("evaluate_every", every, least=0)
        # With scikit-learn's rule for stopping, ours stays out of the way.
        tol = _TOLERANCE * (every <= 0) if self.tol is None else non_negative("tol", self.tol)
        return Plan(
            whole_number("max_iter", self._value("max_iter"), least=0),
            float(tol),
            size if online else None,
            decay,
            offset,
            Patience(
                whole_number("max_doc_update_iter", self._value("max_doc_update_iter"), least=0),
                non_negative("mean_change_tol", self._value("mean_change_tol")),
            ),
            warms_up=self.max_doc_update_iter is None,
            learn_alpha=self.doc_topic_prior is None,
            learn_beta=self.topic_word_prior is None,
            evaluate_every=int(every),
            perplexity_tol=non_negative("perp_tol", self._value("perp_tol")),
        )

    def _population(self) -> float:
        population = non_negative("total_samples", self._value("total_samples"))
        if not population:
            raise SettingError("total_samples must be more than 0.")
        return population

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
        plan = self._plan(online=self.learning_method == "online")

        def tell(passes: int, perplexity: float | None) -> None:
            if self._value("verbose"):
                score = "" if perplexity is None else f", perplexity: {perplexity:.4f}"
                print(f"iteration: {passes} of max_iter: {plan.max_passes}{score}")

        fit = VariationalFit(corpus.counts, self._start(corpus, seed), plan, workers, monitor)
        model, bound = _finished(fit.run(seed, tell), plan, corpus, workers, monitor, scoring=True)
        tokens = corpus.counts.data.sum(dtype=np.float64)
        model.parts["variational"]["bound"] = float((bound + topic_terms(model)) / tokens)
        return model

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """`partial_fit(X)` makes an online update from each `batch_size` documents, in order.

        They stand for `total_samples` documents. The first call fixes the vocabulary, and `model_`
        has the documents of the last.
        """
        strays = self._given(_FOR_GIBBS)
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
        if before is not None and "variational" not in before.parts:
            raise SettingError(
                "This model was fitted by Gibbs sampling, so partial_fit cannot go on from it. "
                'Fit it with learning_method="online".'
            )
        corpus = self._corpus(X, before)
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
        if not (self.is_variational if is_new else "variational" in self.model_.parts):
            return super()._of_counts(counts, words)
        weights = csr_matrix(counts, dtype=np.float32, copy=True)
        weights.sum_duplicates()
        weights.eliminate_zeros()
        corpus = super()._of_counts(weights.ceil(), words)
        vars(corpus)["counts"] = weights
        return corpus

    def transform(self, X: Any, *, normalize: bool = True) -> Array:
        """Documents by topics: each one's proportions, or else its expected tokens plus α."""
        model = self._fitted()
        is_matrix = issparse(X) or len(getattr(X, "shape", ())) == 2
        if normalize and not (is_matrix and "variational" in model.parts):
            return super().transform(X)
        corpus = self._corpus(X, model)
        inferred = infer(model, corpus, self.n_jobs)
        inferred = inferred if isinstance(X, Corpus) else inferred.rolled_up(corpus.parents)
        found = inferred.doc_topic if normalize else inferred.doc_mix()
        return _like(X, found) if "variational" in model.parts else found

    def fit_transform(
        self, X: Any, y: Any = None, monitor: Monitor | None = None, *, normalize: bool = True
    ) -> Array:
        """`fit`, then `transform` of the same documents."""
        model = self.fit(X, y, monitor).model_
        found = model.doc_topic.copy() if normalize else model.doc_mix()
        return _like(X, found) if "variational" in model.parts else found

    def _bound(self, X: Any, sub_sampling: bool = False) -> tuple[float, float]:
        """The evidence lower bound of these documents, and their tokens."""
        matrix, model = self._corpus(X, self.model_).counts, self.model_
        if not matrix.nnz:
            raise CorpusError("There is nothing to score: no document has a word that is known.")
        with Workers(self.n_jobs) as workers:
            bound = settle(model, matrix, workers, Monitor(), scoring=True).bound
        scale = self._population() / matrix.shape[0] if sub_sampling else 1
        return scale * bound + topic_terms(model), scale * matrix.data.sum(dtype=np.float64)

    def score(self, X: Any, y: Any = None) -> float:
        """The evidence lower bound; for a Gibbs fit, held-out completion. Higher is better."""
        return self._bound(X)[0] if "variational" in self._fitted().parts else super().score(X)

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """`score` as a number of equally likely words. Lower is better.

        With `sub_sampling`, a variational model takes `X` to stand for `total_samples` documents.
        """
        if "variational" not in self._fitted().parts:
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
        model, components = vars(self).get("_components", (None, None))
        return components if model is self._fitted() else super().components_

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
        return float(alpha[0]) if is_one and "variational" in model.parts else alpha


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
    settled = settle(model, corpus.counts, workers, monitor, scoring)
    return replace(model, doc_weights=settled.counts), settled.bound
