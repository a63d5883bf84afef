"""Variational Bayes for LDA: batch (Blei, Ng and Jordan 2003) and online (Hoffman et al. 2010)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import digamma, zeta

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.inference.checkpoints import Checkpoints, State
from themery.inference.e_step import EStep, StoppingRule
from themery.inference.gibbs.priors import LARGEST_PRIOR, SMALLEST_PRIOR, ScaledTerms, WordEvidence
from themery.inference.variational import divergence, e_step
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# A fit's age is its batch updates, or one for so many online ones. At this age topics have formed.
_UPDATES_EACH, _FORMED = 20, 10
_PASSES_BEFORE_BETA = 3
# A document's rounds grow by this factor with each step of age.
_FIRST_ROUNDS, _GROWTH = 4, 1.4
# The passes whose bounds show whether a fit has converged.
_WINDOW = 3
_NEWTON_STEPS, _FIXED_POINT_STEPS = 10, 3
_LEAST_COUNT, _LEAST_SCALE = 1e-3, 1e-30


@dataclass(frozen=True)
class Plan:
    """The course of a fit.

    Attributes:
        batch_size: Documents in each online update; None for batch updates.
        decay, offset: Update i has the weight (offset + i) ** -decay.
        warms_up: Whether documents get few rounds at first. Run to the end on topics that are still
            noise, they commit to that noise, and the fit ends at a worse optimum.
        tol: Converged means that a pass moved the bound by less than this share.
        evaluate_every, perplexity_tol: Or that so many passes moved the perplexity by less than so.
    """

    max_passes: int
    tol: float
    batch_size: int | None
    decay: float
    offset: float
    stopping: StoppingRule
    warms_up: bool
    learn_alpha: bool
    learn_beta: bool
    evaluate_every: int
    perplexity_tol: float

    def _age(self, updates: float) -> float:
        return updates if self.batch_size is None else updates / _UPDATES_EACH

    def within(self, n_documents: float, passes: int) -> Self:
        """This plan for so much work. Cut short, a warm-up would leave the topics all alike."""
        updates = passes * (1 if self.batch_size is None else ceil(n_documents / self.batch_size))
        return replace(self, warms_up=self.warms_up and self._age(updates) >= _FORMED)

    def has_formed(self, updates: float, passes: int) -> bool:
        """Topics start all alike, and priors learnt from those would grow and keep them so."""
        return self._age(updates) >= _FORMED or (passes >= _FORMED and not self.warms_up)

    def stopping_after(self, updates: int) -> StoppingRule:
        if not self.warms_up:
            return self.stopping
        rounds = int(_FIRST_ROUNDS * _GROWTH ** min(self._age(updates), 100))
        return StoppingRule(min(rounds, self.stopping.max_rounds), self.stopping.tolerance)


@dataclass
class Posterior:
    """All that a fit has learnt. `word_topic` is λ: float64, words by topics."""

    word_topic: Array
    alpha: Array
    beta: float
    updates: int = 0
    passes: int = 0
    converged: bool = False
    trace: list[float] = field(default_factory=list)  # The bound for each token, at each pass.
    perplexities: list[float] = field(default_factory=list)

    @classmethod
    def drawn(cls, n_words: int, alpha: Array, beta: float, rng: np.random.RandomState) -> Self:
        """The start that scikit-learn draws from the same generator."""
        return cls(rng.gamma(100, 0.01, (len(alpha), n_words)).T.copy(), alpha, beta)

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        fit, updates = model.parts["fit"], model.parts["variational"]["updates"]
        word_topic = np.array(model.word_weights.T, np.float64, order="C")
        return cls(word_topic, model.doc_prior, fit["topic_word_prior"], updates, fit["sweeps"])

    def packed(self) -> State:
        return {name: np.array(value, ndmin=1) for name, value in vars(self).items()}

    @classmethod
    def unpacked(cls, state: State) -> Self:
        numbers = [state[name].item() for name in ("beta", "updates", "passes", "converged")]
        lists = [state[name].tolist() for name in ("trace", "perplexities")]
        return cls(np.array(state["word_topic"]), state["alpha"], *numbers, *lists)

    def parts(self, plan: Plan) -> dict[str, Any]:
        fit = {"sweeps": self.passes, "converged": self.converged, "topic_word_prior": self.beta}
        own = {"updates": self.updates, "online": plan.batch_size is not None}
        return {
            "fit": fit | {"trace": np.array(self.trace)},
            "variational": own | vars(plan.stopping),
        }


def require_room(matrix: "csr_matrix", n_topics: int) -> None:
    cells = n_topics * (48 * matrix.shape[1] + 24 * matrix.shape[0])
    require_memory(cells + 16 * matrix.nnz, "This fit", "Ask for fewer topics or words.")


def mean_log_shares(counts: Array, alpha: Array) -> Array:
    """E[ln θ] averaged over the documents that have words."""
    lengths = counts.sum(axis=1, dtype=np.float64)
    places = np.flatnonzero(counts)
    topics, unused = places % len(alpha), digamma(alpha)
    rises = digamma(counts.ravel()[places] + alpha[topics]) - unused[topics]
    whole = digamma(lengths[lengths > 0] + alpha.sum())
    return np.asarray(unused + (np.bincount(topics, rises, len(alpha)) - whole.sum()) / len(whole))


def newton_step(alpha: Array, log_shares: Array, rate: float = 1) -> Array:
    """A step toward the α that is likeliest for these mean logs, halved until it stays positive."""
    slope = digamma(alpha.sum()) - digamma(alpha) + log_shares
    curve = -zeta(2, alpha)
    shared = np.sum(slope / curve) / (1 / zeta(2, alpha.sum()) + np.sum(1 / curve))
    step = rate * (slope - shared) / curve
    while np.any(step >= alpha):
        step /= 2
    return np.asarray(np.clip(alpha - step, SMALLEST_PRIOR, LARGEST_PRIOR))


def likeliest_alpha(alpha: Array, counts: Array) -> Array:
    """The α that gives the highest bound for the documents' present γ."""
    if len(alpha) == 1:
        return alpha
    log_shares = mean_log_shares(counts, alpha)
    for _ in range(_NEWTON_STEPS):
        alpha = newton_step(alpha, log_shares)
    return alpha


def likelier_beta(beta: float, counts: Array) -> float:
    """With λ = β + counts, the bound depends on β just as a sampler's log joint does."""
    one, none = np.ones(1), np.zeros(1)
    totals = counts.sum(axis=0)
    evidence = WordEvidence(
        ScaledTerms(counts[counts > _LEAST_COUNT * beta], one, one, none),
        ScaledTerms(totals[totals > 0], one, one * len(counts), none),
    )
    if not evidence.edges.counts.size:
        return beta
    for _ in range(_FIXED_POINT_STEPS):
        beta = evidence.step(beta)
    return beta


class VariationalFit:
    """Improves a posterior, in place, on one matrix of documents."""

    def __init__(
        self,
        matrix: "csr_matrix",
        posterior: Posterior,
        plan: Plan,
        workers: Workers,
        monitor: Monitor,
    ) -> None:
        self.posterior, self._plan, self._monitor = posterior, plan, monitor
        self._matrix, self._tokens = matrix, float(matrix.data.sum(dtype=np.float64))
        self._step = EStep(matrix, len(posterior.alpha), workers, lambda *_: self._report())
        self._words = self._step.words_of(self._step.all_rows)

    def _report(self) -> None:
        self._monitor.advance("Finding topics", self.posterior.passes, self._plan.max_passes)

    def _expect_all(self) -> None:
        word_topic = self.posterior.word_topic
        self._step.expect(self._words, word_topic, word_topic.sum(axis=0))

    def batch_pass(self, scoring: bool = False) -> float:
        """One update from all the documents. Gives their terms of the bound before it."""
        state, plan, step = self.posterior, self._plan, self._step
        self._expect_all()
        stopping = plan.stopping_after(state.updates)
        result = step.run(step.all_rows, state.alpha, stopping, learning=True, scoring=scoring)
        counts = np.zeros_like(state.word_topic)
        step.add_counts(result, counts)
        if plan.learn_alpha and plan.has_formed(state.updates, state.passes):
            state.alpha = likeliest_alpha(state.alpha, result.counts)
        # Counts that are new at each pass let β fall again, and its early rise finds better topics.
        if plan.learn_beta and state.passes >= _PASSES_BEFORE_BETA:
            state.beta = likelier_beta(state.beta, counts)
        counts += state.beta
        state.word_topic = counts
        state.updates += 1
        return result.bound

    def online_pass(self, order: Array, population: float, scoring: bool = False) -> float:
        """An update from each batch of these rows, which stand for `population` documents.

        Meanwhile λ = floor + scale * word_topic, so an update touches only its batch's words.
        """
        state, plan, step = self.posterior, self._plan, self._step
        size, word_topic = plan.batch_size or len(order), state.word_topic
        floor, scale, totals, bound = 0.0, 1.0, word_topic.sum(axis=0), 0.0
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            step.expect(step.words_of(rows), word_topic, totals, floor, scale)
            stopping = plan.stopping_after(state.updates)
            result = step.run(rows, state.alpha, stopping, learning=True, scoring=scoring)
            state.updates += 1
            rate = (plan.offset + state.updates) ** -plan.decay
            gain = rate * population / len(rows)
            floor, scale = (1 - rate) * floor + rate * state.beta, (1 - rate) * scale
            if scale < _LEAST_SCALE:
                word_topic *= scale
                scale = 1
            step.add_counts(result, word_topic, gain / scale)
            sizes = result.counts.sum(axis=0, dtype=np.float64)
            totals = (1 - rate) * totals + rate * state.beta * len(word_topic) + gain * sizes
            learns = plan.learn_alpha and plan.has_formed(state.updates, state.passes)
            if learns and len(sizes) > 1 and sizes.any():
                log_shares = mean_log_shares(result.counts, state.alpha)
                state.alpha = newton_step(state.alpha, log_shares, rate)
            bound += result.bound
        word_topic *= scale
        word_topic += floor
        return bound

    def perplexity(self) -> float:
        """Of the bound on these documents."""
        state, step = self.posterior, self._step
        self._expect_all()
        result = step.run(step.all_rows, state.alpha, self._plan.stopping, scoring=True)
        bound = result.bound - divergence(state.word_topic, state.beta)
        return float(np.exp(-bound / self._tokens))

    def _pass(self, seed: int) -> None:
        state, plan = self.posterior, self._plan
        scoring = plan.tol > 0
        if plan.batch_size is None:
            cost = divergence(state.word_topic, state.beta) if scoring else 0
            bound = self.batch_pass(scoring) - cost
        else:
            # Documents often come sorted by subject, and the last subject would take every topic.
            order = np.random.default_rng([seed, state.passes]).permutation(self._matrix.shape[0])
            bound = self.online_pass(order, len(order), scoring)
            if (
                plan.learn_beta
                and state.passes >= _PASSES_BEFORE_BETA
                and plan.has_formed(state.updates, state.passes)
            ):
                counts = np.maximum(state.word_topic - state.beta, 0)
                state.beta = likelier_beta(state.beta, counts)
                state.word_topic = counts + state.beta
            bound -= divergence(state.word_topic, state.beta) if scoring else 0
        state.passes += 1
        if scoring:
            state.trace.append(bound / self._tokens)
            # The bound also moves little while the topics are still alike, but then ever faster.
            moves, before = np.abs(np.diff(state.trace[-_WINDOW:])), state.passes - _WINDOW
            formed = plan.has_formed(state.updates * before / state.passes, before)
            slow = before >= _WINDOW and formed and moves[1] <= moves[0]
            state.converged = bool(slow and moves[0] < plan.tol * abs(state.trace[-1]))

    def run(self, seed: int, after_pass: Callable[[int, float | None], None]) -> Posterior:
        """Make passes until converged. `after_pass` gets each one's number, and any perplexity."""
        plan, matrix, state = self._plan, self._matrix, self.posterior
        fixed_by = (matrix.shape, state.alpha, state.beta, plan, seed)
        checkpoints = Checkpoints(
            self._monitor, matrix.indptr, matrix.indices, matrix.data, *fixed_by
        )
        if saved := checkpoints.load():
            state = self.posterior = Posterior.unpacked(saved)
            self._monitor.note(f"Resuming from the checkpoint, after {state.passes:,} passes.")
        with checkpoints.saving_if_stopped():
            while state.passes < plan.max_passes and not state.converged:
                self._pass(seed)
                perplexity = None
                if plan.evaluate_every > 0 and state.passes % plan.evaluate_every == 0:
                    state.perplexities.append(perplexity := self.perplexity())
                    moves = np.abs(np.diff(state.perplexities[-2:]))
                    state.converged |= bool(np.any(moves < plan.perplexity_tol))
                checkpoints.offer(state.packed().copy)
                after_pass(state.passes, perplexity)
        return state


def finished_model(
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
