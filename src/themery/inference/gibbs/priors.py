"""The log joint as a function of α and β, and two ways to learn them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from themery.core.arrays import Array

# An unused topic would drive its α to zero; counts that look like chance, a prior to infinity.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-6, 1e3

_STEPS = 10


@dataclass(frozen=True)
class Terms:
    """Non-zero counts, each standing for `copies` equal ones."""

    counts: Array
    copies: Array

    def log_rise(self, priors: Array | float) -> float:
        """Σ lnΓ(prior + count) - lnΓ(prior)."""
        return float(np.sum(self.copies * (gammaln(priors + self.counts) - gammaln(priors))))

    def slopes(self, priors: Array | float) -> Array:
        """The derivative of each term of `log_rise` by its prior."""
        slopes: Array = self.copies * (digamma(priors + self.counts) - digamma(priors))
        return slopes


@dataclass(frozen=True)
class DocumentEvidence:
    """All that α needs to know of the documents' counts. `topics` is in line with `cells`."""

    cells: Terms
    topics: Array
    lengths: Terms

    def log_joint(self, alpha: Array) -> float:
        return self.cells.log_rise(alpha[self.topics]) - self.lengths.log_rise(alpha.sum())

    def log_joint_of(self, topic: int, alpha: Array) -> Callable[[float], float]:
        """`log_joint` as a function of one topic's α, less a constant."""
        own = self.topics == topic
        rest = np.delete(alpha, topic).sum()
        cells = Terms(self.cells.counts[own], self.cells.copies[own])
        return lambda value: cells.log_rise(value) - self.lengths.log_rise(rest + value)

    def step(self, alpha: Array) -> Array:
        """One step of Minka's (2000) fixed point, which never lowers the log joint."""
        rises = np.bincount(self.topics, self.cells.slopes(alpha[self.topics]), len(alpha))
        stepped = alpha * rises / self.lengths.slopes(alpha.sum()).sum()
        return np.asarray(np.clip(stepped, SMALLEST_PRIOR, LARGEST_PRIOR))


@dataclass(frozen=True)
class ScaledTerms(Terms):
    """Counts whose priors are `scales * β + fixed`."""

    scales: Array
    fixed: Array

    def priors(self, beta: float) -> Array:
        return self.scales * beta + self.fixed

    def slope(self, beta: float) -> float:
        return float(np.sum(self.scales * self.slopes(self.priors(beta))))


@dataclass(frozen=True)
class WordEvidence:
    """All that β needs to know of the topics' counts."""

    edges: ScaledTerms
    nodes: ScaledTerms

    def log_joint(self, beta: float) -> float:
        edges, nodes = self.edges, self.nodes
        return edges.log_rise(edges.priors(beta)) - nodes.log_rise(nodes.priors(beta))

    def step(self, beta: float) -> float:
        stepped = beta * self.edges.slope(beta) / self.nodes.slope(beta)
        return min(max(stepped, SMALLEST_PRIOR), LARGEST_PRIOR)


def learn_by_fixed_point(
    alpha: Array, beta: float, documents: DocumentEvidence | None, words: WordEvidence | None
) -> tuple[Array, float]:
    """Move toward the likeliest priors; a prior with no evidence stays as it is.

    A few steps are enough, since the next call goes on from here with fresher counts.
    """
    for _ in range(_STEPS):
        alpha = documents.step(alpha) if documents else alpha
        beta = words.step(beta) if words else beta
    return alpha, beta


def learn_by_slice(
    alpha: Array,
    beta: float,
    documents: DocumentEvidence | None,
    words: WordEvidence | None,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Draw each α_k, then β, from its posterior; a prior with no evidence stays as it is."""
    if documents:
        alpha = alpha.copy()
        for topic in range(len(alpha)):
            log_joint = documents.log_joint_of(topic, alpha)
            alpha[topic] = max(slice_sample(log_joint, alpha[topic], rng), SMALLEST_PRIOR)
    if words:
        beta = max(slice_sample(words.log_joint, beta, rng), SMALLEST_PRIOR)
    return alpha, beta


def slice_sample(
    log_joint: Callable[[float], float], value: float, rng: np.random.Generator
) -> float:
    """One slice-sampling draw (Neal 2003) of a positive value with a Gamma(1, 1) prior."""

    def height(x: float) -> float:
        return log_joint(float(np.exp(x))) - float(np.exp(x)) + x  # The last term is the Jacobian.

    here = float(np.log(value))
    level = height(here) - rng.exponential()
    left = here - rng.random()
    right = left + 1
    while height(left) > level:
        left -= 1
    while height(right) > level:
        right += 1
    while True:
        trial = rng.uniform(left, right)
        if height(trial) >= level:
            return float(np.exp(trial))
        left, right = (trial, right) if trial < here else (left, trial)
