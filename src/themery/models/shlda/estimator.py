"""Supervised hierarchical LDA (Nguyen, Boyd-Graber and Resnik 2013)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.model import TopicModel
from themery.inference.gibbs.schedule import Schedule
from themery.kernels.shlda_tables import MAX_LEVELS, Priors
from themery.models.shlda.fit import TreeFit
from themery.models.shlda.part import TreePart
from themery.models.supervised.base import PredictingEstimator
from themery.models.validation import non_negative, prior, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAX_LEAVES = 1000

_MAX_SWEEPS = 500
# Past this many tokens the tolerance grows with them, within limits. The likelihood creeps on for
# a hundred sweeps more, but neither predictions nor coherence gain by it.
_TOLERANCE, _PATIENT_TOKENS, _MOST_TOLERANCE = 1e-3, 50_000, 0.015
_BURN_IN, _N_SAMPLES, _LAG = 40, 5, 3
_ROOT_BETA, _BETA = 1.0, 0.1


@dataclass(eq=False, repr=False)
class SupervisedHierarchicalLDA(PredictingEstimator):
    """A tree of issues and their framings, each with a slant, that predicts a response.

    The model's topics are the tree's nodes: 0 is the background, and each issue comes before its
    framings. The sampler founds and drops nodes, so their number is known only after the fit.

    Args:
        n_components: The issues that the tree starts with.
        response: The metadata column to predict, when `fit` is given no `y`.
        response_type: "number", or "class" for two classes. "auto" takes text as classes.
        unit: The column, such as the author, whose documents are not independent; or "none".
            "auto" looks for one within which the response is constant.
        n_framings: The children that each issue starts with, from low responses to high.
        n_levels: The depth of the tree: background, issues, framings, and any finer ones.
        topic_word_prior: β: one number, or one for each level.
        table_prior: α. The larger, the more paths a document's sentences take.
        branch_prior: γ. The larger, the more readily new nodes are founded.
        level_share, level_strength: m and π: the share of the words still left that stop at each
            level, and how closely documents keep to that.
        response_variance: ρ, as a share of the response's variance. The smaller, the more the
            response shapes the tree.
        slant_variance: σ of a leaf's slant, in the same units. Higher nodes have less.
        max_sweeps: The most passes over the tokens; 500 by default.
        tol: The fit has converged when 30 sweeps change the log likelihood by less than this
            share: by default 0.001, or up to 0.015 for a large corpus. With 0 it runs exactly
            `max_sweeps` sweeps.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address, for new documents. The fit runs on this machine.

    Example:
        >>> documents = [["tax", "burden"], ["tax", "fair"], ["war", "victory"], ["war", "loss"]]
        >>> tree = SupervisedHierarchicalLDA(2).fit(documents, [0.9, -0.8, 0.7, -0.6])
        >>> tree.predict([["tax", "burden"]]).shape
        (1,)
    """

    kind = "shlda"

    n_components: int = 20
    _: KW_ONLY
    response: str | None = None
    response_type: str = "auto"
    unit: str | None = "auto"
    n_framings: int = 2
    n_levels: int = 3
    topic_word_prior: Any = None
    table_prior: float = 1.0
    branch_prior: float = 1.0
    level_share: float = 0.3
    level_strength: float = 50.0
    response_variance: float = 0.25
    slant_variance: float = 1.0
    max_sweeps: int | None = None
    tol: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def _branches(self) -> list[int]:
        n_levels = whole_number("n_levels", self.n_levels, least=2)
        if n_levels > MAX_LEVELS:
            raise LimitError(f"A tree can have at most {MAX_LEVELS} levels, not {n_levels:,}.")
        n_framings = whole_number("n_framings", self.n_framings)
        if (leaves := int(self.n_components) * n_framings ** (n_levels - 2)) > MAX_LEAVES:
            raise LimitError(
                f"The tree would start with {leaves:,} leaves; the limit is {MAX_LEAVES:,}. Ask "
                "for fewer issues, framings or levels."
            )
        return [int(self.n_components), *[n_framings] * (n_levels - 2)]

    def _priors(self, n_levels: int, n_words: int) -> Priors:
        def number(name: str) -> float:
            return float(prior(name, getattr(self, name))[0])

        if number("level_share") >= 1:
            raise SettingError(f"level_share must be less than 1, not {self.level_share!r}.")
        beta = [_ROOT_BETA, *[_BETA] * (n_levels - 1)]
        beta = beta if self.topic_word_prior is None else self.topic_word_prior
        return Priors(
            number("table_prior"),
            np.full(n_levels, number("branch_prior")),
            prior("topic_word_prior", beta, n_levels),
            np.linspace(0, number("slant_variance"), n_levels),
            number("level_share"),
            number("level_strength"),
            number("response_variance"),
            n_words,
        )

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        branches = self._branches()
        priors = self._priors(len(branches) + 1, len(corpus.vocabulary))
        sweeps = _MAX_SWEEPS if self.max_sweeps is None else self.max_sweeps
        is_small = len(corpus.words) <= _PATIENT_TOKENS
        burn_in = min(_BURN_IN * is_small, whole_number("max_sweeps", sweeps) // 2)
        usual = np.clip(
            _TOLERANCE * len(corpus.words) / _PATIENT_TOKENS, _TOLERANCE, _MOST_TOLERANCE
        )
        tol = non_negative("tol", float(usual) if self.tol is None else self.tol)
        schedule = Schedule(int(sweeps), burn_in, tol, _N_SAMPLES, _LAG, False, False, "")
        supervision = self._supervision(corpus, seed)
        if len(classes := supervision.response.classes or ()) > 2:
            raise SettingError(
                f"A tree's slants run along one scale, and {supervision.response.name!r} has "
                f"{len(classes)} classes. Give a number or two classes, leaving the others blank.",
                Advice("Or use {}.", Setting("model", "supervised", "SupervisedLDA")),
            )
        return TreeFit(corpus, supervision, branches, priors, schedule, seed).run(workers, monitor)

    @property
    def parents_(self) -> Array:
        """Each topic's parent; -1 for the root."""
        return np.array(TreePart.of(self._fitted()).parents)

    @property
    def word_weights_(self) -> Array:
        """Each word's own pull on the number, or on the log odds of the second class.

        They are NaN unless `has_slants_`.
        """
        weights = self._learnt("word_weights")
        if not self.has_slants_:
            return np.full(len(weights), np.nan)
        return np.array(weights[:, 0] if weights.shape[1] == 1 else weights[:, 1] - weights[:, 0])
