"""Laplace EM for correlated topics (Blei and Lafferty 2007; Roberts, Stewart and Airoldi 2016)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.columns import parent_rows
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.inference.checkpoints import Checkpoints, State
from themery.inference.regression.covariates import learn_design
from themery.inference.regression.effects import Effects, regress_shares
from themery.inference.regression.units import AUTO, NONE, sources_under
from themery.models.anchors.anchoring import Anchoring, recover_topics
from themery.models.anchors.fit import fit_anchors
from themery.models.anchors.rectification import ROUNDS
from themery.models.correlated.e_step import Moments, Posteriors, Topics, centred, padded_rows
from themery.models.correlated.momentum import covariance_ahead, momentum, weights_ahead
from themery.models.correlated.part import CorrelationPart
from themery.models.correlated.prevalence import Prevalence
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_ANCHOR_SHARE = 0.01
# EM multiplies, so a topic could never gain a word that it started without.
_BACKGROUND = 0.1
_FIRST_VARIANCE = 20
# What a document is taken to have of a topic that it lacks, whose log must be finite.
_STARTING_TOKENS = 0.5
# Pseudo-documents with uncorrelated scores, which keep the covariance from becoming singular.
_PRIOR_DOCUMENTS, _PRIOR_VARIANCE = 1, 1.0
# Most passes measure the curvature of about this many documents, and one in so many of them all.
_MEASURED_DOCUMENTS, _MEASURE_ALL_EVERY = 4000, 10
_MODE_TOLERANCE = 1e-3
# The evidence is no bound, and may pause or dip, so one small change proves nothing.
_CALM_PASSES = 3
# The model's prior is in its shares already. This only gives an empty document the mean.
_DOC_PRIOR = 1e-3


def spectral_start(
    corpus: Corpus, n_topics: int, seed: int, workers: Workers, monitor: Monitor
) -> Array:
    """Topics by words, from anchor words; at random when the text is too little to have them."""
    state = Anchoring("l2", "harmonic", False, np.zeros((len(corpus.vocabulary), 0), np.float32))
    try:
        if corpus.lengths.max() < 2:
            raise CorpusError("No two words share a document.")
        settings = np.zeros((0, 2), np.int64), ROUNDS, _ANCHOR_SHARE, seed
        state = fit_anchors(corpus, state, n_topics, *settings, workers, monitor)
        weights = recover_topics(corpus, state, list(range(n_topics)), workers, monitor)
    except CorpusError:
        monitor.note(
            f"There are too few anchor words for {n_topics:,} topics. The fit starts at random "
            "instead."
        )
        shape = n_topics, len(corpus.vocabulary)
        weights = np.random.default_rng(seed).exponential(size=shape) * corpus.word_counts
    background = corpus.word_counts / len(corpus.words)
    return np.asarray((1 - _BACKGROUND) * normalise_rows(weights) + _BACKGROUND * background)


def usual_prior(corpus: Corpus, n_topics: int) -> float:
    """β that grows as the noise in an average count does. One learnt from expected counts comes
    out about four times too large, and predicts held-out words worse."""
    average = len(corpus.words) / (n_topics * len(corpus.vocabulary))
    return float(np.clip(0.04 * np.sqrt(average), 0.01, 1))


def _first_state(weights: Array, covariance: Array, coefficients: Array, scores: Array) -> State:
    """A state has the last pass's results, and the points `ahead` at which the next one starts."""
    found = {"weights": weights, "covariance": covariance, "coefficients": coefficients}
    found["scores"] = scores
    ahead = {f"{name}_ahead": value for name, value in found.items()}
    own = {"trace": np.zeros(0), "correction": np.eye(len(covariance))}
    return found | ahead | own


@dataclass(frozen=True)
class Settings:
    """The estimator's arguments, checked."""

    n_topics: int
    covariates: Sequence[str]
    topic_word_prior: float
    shrinkage: float
    max_passes: int
    tolerance: float
    seed: int


class CorrelatedFit:
    """One fit. Documents with no words take no part in it."""

    def __init__(
        self, corpus: Corpus, settings: Settings, workers: Workers, monitor: Monitor
    ) -> None:
        self._corpus, self._settings = corpus, settings
        self._workers, self._monitor = workers, monitor
        self._covariates, design = learn_design(corpus, settings.covariates)
        rows = np.flatnonzero(corpus.lengths)
        sources = sources_under(corpus, AUTO if self._covariates else NONE)
        parents = parent_rows(corpus)[rows]
        self._prevalence = Prevalence(design, parents, corpus.lengths[rows], sources)
        counts = corpus.counts if len(rows) == len(corpus) else corpus.counts[rows]
        self._documents = Posteriors(counts, settings.n_topics, workers)
        self._learns_words = True
        self._identity = corpus.words, corpus.offsets, design.data, design.indices, design.indptr

    def _start_from(self, model: TopicModel) -> State:
        """A model's topics, and the prior that its documents' shares suggest."""
        tokens = model.doc_weights[self._corpus.lengths > 0]
        scores = np.log(tokens + np.float32(_STARTING_TOKENS))
        scores -= scores.mean(axis=1, keepdims=True)
        coefficients = self._prevalence.regress(scores)
        residuals = scores - self._prevalence.means(coefficients)
        scatter = residuals.T @ residuals / len(scores) + _PRIOR_VARIANCE * np.eye(model.n_topics)
        weights = model.word_weights.T.astype(np.float32, order="C")
        if self._learns_words:
            weights += np.float32(self._settings.topic_word_prior)
        return _first_state(weights, centred(scatter), coefficients, scores)

    def _start(self) -> State:
        n_topics, seed = self._settings.n_topics, self._settings.seed
        topics = spectral_start(self._corpus, n_topics, seed, self._workers, self._monitor)
        weights = topics.T.astype(np.float32, order="C")
        covariance = centred(_FIRST_VARIANCE * np.eye(n_topics))
        coefficients = np.zeros((self._prevalence.n_columns, n_topics))
        scores = np.zeros((len(self._documents.scores), n_topics), np.float32)
        return _first_state(weights, covariance, coefficients, scores)

    def _e_step(
        self, state: State, point: str, strides: set[int], weights: Array | None = None
    ) -> tuple[Topics, dict[int, Moments]]:
        """Move the documents to their modes, under the parameters whose names end in `point`.

        Returns the topics and, for each stride, the sums as told by one document in so many.
        """
        documents, n_topics = self._documents, self._settings.n_topics
        words = state[f"weights{point}"]
        totals = words.sum(axis=0, dtype=np.float64).astype(np.float32)
        topics = Topics.of(padded_rows(words / totals), state[f"covariance{point}"])
        means = self._prevalence.means(state[f"coefficients{point}"])
        documents.scores[:, :n_topics] = state[f"scores{point}"]
        found: dict[tuple[int, int], Moments] = {}

        def measure(span: slice) -> None:
            documents.find_modes(span, topics, padded_rows(means[span]), _MODE_TOLERANCE)
            for stride in strides:
                found[span.start, stride] = documents.measure(span, topics, weights, stride)

        sums = dict.fromkeys(strides, Moments(0.0, *np.zeros((2, n_topics, n_topics))))
        for batch in documents.batches():
            self._workers.run(measure, batch)
            for span, stride in product(batch, strides):
                sums[stride] = sums[stride].plus(found.pop((span.start, stride)))
            self._monitor.advance("Fitting", len(state["trace"]), self._likely_passes(state))
        return topics, sums

    def _em_step(self, state: State) -> State:
        settings, n_topics, passes = self._settings, self._settings.n_topics, len(state["trace"])
        stride = max(1, len(state["scores"]) // _MEASURED_DOCUMENTS)
        measures_all = stride > 1 and passes % _MEASURE_ALL_EVERY == 1
        topics, sums = self._e_step(state, "_ahead", {stride, 1} if measures_all else {stride})
        # The sample is always the same, and so is most of its error, which can be taken out.
        correction = state["correction"]
        if measures_all:
            whole, sample = (np.linalg.cholesky(sums[each].spread) for each in (1, stride))
            correction = whole @ np.linalg.inv(sample)
        spread = correction @ sums[stride].spread @ correction.T

        weights = state["weights"]
        if self._learns_words:
            tokens = self._documents.word_tokens(topics)[:, :n_topics]
            weights = tokens + np.float32(settings.topic_word_prior)
        scores = self._documents.scores[:, :n_topics]
        scores = scores - scores.mean(axis=1, keepdims=True)
        coefficients = self._prevalence.regress(scores)
        covariance = self._covariance(scores - self._prevalence.means(coefficients), spread)
        share = momentum(passes)
        return {
            "weights": weights,
            "covariance": covariance,
            "coefficients": coefficients,
            "weights_ahead": weights_ahead(weights, state["weights"], share),
            "covariance_ahead": covariance_ahead(covariance, state["covariance"], share),
            "coefficients_ahead": coefficients + share * (coefficients - state["coefficients"]),
            "scores": scores,
            "scores_ahead": scores + np.float32(share) * (scores - state["scores"]),
            "trace": np.append(state["trace"], sums[stride].evidence / len(self._corpus.words)),
            "correction": correction,
        }

    def _covariance(self, residuals: Array, spread: Array) -> Array:
        n_topics = self._settings.n_topics
        scatter = spread + residuals.T @ residuals
        scatter += _PRIOR_DOCUMENTS * _PRIOR_VARIANCE * np.eye(n_topics)
        covariance = centred(scatter) / (len(residuals) + _PRIOR_DOCUMENTS)
        apart = centred(np.diag(np.diag(covariance))) * n_topics / max(n_topics - 1, 1)
        return np.asarray(covariance + self._settings.shrinkage * (apart - covariance))

    def _has_converged(self, state: State) -> bool:
        recent = state["trace"][-_CALM_PASSES - 1 :]
        calm = np.abs(np.diff(recent)) < self._settings.tolerance * np.abs(recent[1:])
        return len(calm) == _CALM_PASSES and bool(calm.all())

    def _likely_passes(self, state: State) -> int:
        most = self._settings.max_passes
        return min(most, max(60, len(state["trace"]) + 15)) if self._settings.tolerance else most

    def run(self, start: TopicModel | None = None, learns_words: bool = True) -> TopicModel:
        """The model, before its documents' proportions are found.

        Args:
            start: A model of the same documents, whose topics it begins with.
            learns_words: Whether those topics may change. If not, only the prior is fitted.
        """
        self._learns_words = learns_words
        checkpoints = Checkpoints(self._monitor, "momentum", *self._identity, self._settings)
        with single_threaded_blas():
            given = self._start_from(start) if start else None
        state = given or checkpoints.load() or self._start()
        with checkpoints.saving_if_stopped(), single_threaded_blas():
            while len(state["trace"]) < self._settings.max_passes:
                if self._has_converged(state):
                    break
                state = self._em_step(state)
                checkpoints.offer(state.copy)
            effects, response = self._effects(state)
        prior = CorrelationPart(
            covariance=state["covariance"],
            coefficients=state["coefficients"],
            covariates=[asdict(each) for each in self._covariates],
            response=response,
            **effects._asdict(),
        )
        fit = FitPart(
            sweeps=len(state["trace"]),
            converged=self._has_converged(state),
            evidence=state["trace"],
            word_prior=self._settings.topic_word_prior,
        )
        word_weights = np.ascontiguousarray(state["weights"].T)
        sizes = word_weights.sum(axis=1, dtype=np.float64)
        parts = {"correlation": prior, "fit": fit}
        doc_prior = _DOC_PRIOR * sizes / sizes.sum()
        return TopicModel.without_proportions(self._corpus, word_weights, doc_prior, parts)

    def _effects(self, state: State) -> tuple[Effects, Array]:
        """The covariates' effects, and how the shares answer a pull on the prior."""
        n_topics, prevalence = self._settings.n_topics, self._prevalence
        if not self._covariates:
            nothing = np.zeros((0, n_topics))
            return Effects(nothing, nothing, nothing, [], 0), np.zeros((n_topics, n_topics))
        topics, sums = self._e_step(state, "", {1}, prevalence.passage_weights)
        shares, scores = self._documents.shares[:, :n_topics], self._documents.scores[:, :n_topics]
        response = prevalence.response(topics.precision[:, :n_topics].astype(np.float64), sums[1])
        effects = regress_shares(
            self._corpus,
            self._covariates,
            prevalence.design,
            prevalence.used,
            prevalence.document_shares(shares),
            prevalence.pulls(scores, state["coefficients"], response),
        )
        return effects, response
