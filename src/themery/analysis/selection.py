"""Choosing the number of topics, from short trial fits of several sizes."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.coherence import npmi
from themery.analysis.likelihood import without_seen_documents
from themery.analysis.refit import SubtaskMonitor, fewest_topics, fit_again, resized, sample, split
from themery.analysis.stability import FOUND_OVERLAP, matched_overlaps
from themery.analysis.warnings import in_use, leading_words
from themery.core.advice import Advice, Setting
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.inference.held_out import completion
from themery.models.registry import estimator_for
from themery.models.validation import seed_from, topic_count
from themery.runtime.monitor import Monitor

LADDER = (2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
TRIAL_TOKENS, SET_ASIDE = 450_000, 0.12
_SHORT_FIT = {"max_sweeps": 130, "burn_in": 100, "tol": 0, "n_samples": 3, "lag": 5, "n_chains": 1}

# Sizes whose coherence is this close to the best, and of them those with this share of their best
# stability, are in the running. Coherence comes first, since a few vague topics are always stable.
# The smallest with this much of their best fit wins.
COHERENCE_SLACK = 0.03
ENOUGH_STABILITY = 0.8
ENOUGH_FIT = 0.98

_LEAST_DOCUMENTS = 10
_DOCUMENTS_EACH = 3
_WORDS_EACH = 3
_REFINEMENTS = 2


@dataclass(frozen=True)
class _Trial:
    topics: int
    held_out: float
    coherence: float
    stability: float
    exclusivity: float


@dataclass(frozen=True, eq=False)
class SizeChoice:
    """A number of topics, and why.

    Attributes:
        table: A row for each size: `topics`; `held_out`, the log likelihood of a token by document
            completion; `coherence`, the mean NPMI; `stability`, the share of the topics that a
            second fit found again; `exclusivity`, the part of their top words' weight that topics
            keep to themselves, which falls as they are split; and `chosen`.
    """

    best: int
    reason: str
    table: pl.DataFrame

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.table}"

    def details(self) -> dict[str, Any]:
        """For `Project.create`, so that the report says how the number was chosen."""
        return {"topics_chosen": self.best, "topics_compared": sorted(self.table["topics"])}


def choose_k(
    corpus: Corpus,
    estimator: Any = None,
    sizes: Iterable[int] | None = None,
    monitor: Monitor | None = None,
) -> SizeChoice:
    """Compare numbers of topics on held-out fit, coherence and stability, and pick one.

    Args:
        estimator: The kind of model, with its settings, seed and threads; `LDA()` by default.
        sizes: The numbers to try. Left out, they climb from 2 to at most 80 until the fit stops
            improving, and then close in on the pick. For `NeighbourLDA`, they are the three of
            `suggest_k`, whose pick stands.
    """
    if not isinstance(corpus, Corpus):
        raise CorpusError("choose_k needs a Corpus. Make one with themery.read(...).")
    if np.count_nonzero(corpus.lengths > 1) < _LEAST_DOCUMENTS:
        raise CorpusError(
            f"Choosing the number of topics needs {_LEAST_DOCUMENTS} documents of two words or "
            "more. Give the number yourself.",
            Advice("Long documents can be cut into passages with {}.", Setting("split")),
        )
    estimator = estimator or estimator_for("lda")
    if estimator.kind == "lsi":
        raise SettingError(
            "The topics of LSI are axes, so numbers of them cannot be compared on unseen text. "
            "Ask for plenty: a fit contains the smaller ones, and says how much each axis "
            "explains."
        )
    trials = _Trials(corpus, estimator, monitor)
    if sizes is None and estimator.kind == "neighbour":
        from themery.models.neighbour.sizes import suggest_k

        found = suggest_k(corpus, fewest_topics(estimator), estimator.n_jobs, monitor)
        trials.expected = len(around := [n for n in (found.coarser, found.best, found.finer) if n])
        for size in around:
            trials.run(size)
        reason = (
            f"Chose {found.best} topics, by how clearly the documents fall into groups. The scores "
            "are those of short trial fits."
        )
        return SizeChoice(found.best, reason, trials.table(found.best))
    if sizes is None:
        _search(trials, max(LADDER[0], fewest_topics(estimator)))
    else:
        asked = sorted(set(map(topic_count, sizes))) if isinstance(sizes, Iterable) else []
        if not asked:
            raise SettingError(f"sizes must be a list of numbers of topics, not {sizes!r}.")
        trials.expected = len(asked)
        for size in asked:
            trials.run(size)
    best = trials.pick().topics
    return SizeChoice(best, _reason(trials), trials.table(best))


def _exclusivity(model: TopicModel) -> float:
    """Over the topics in use and their top ten words: the topic's part of all topics' weight."""
    shares = model.word_shares[in_use(model)]
    parts = shares / shares.sum(axis=0).clip(1e-30)
    top = np.argsort(-shares, axis=1)[:, :10]
    return float(np.take_along_axis(parts, top, axis=1).mean())


class _Trials:
    """Two short fits of each size, all to the same documents and scored on the same others."""

    def __init__(self, corpus: Corpus, estimator: Any, monitor: Monitor | None) -> None:
        self._corpus, self._estimator, self._monitor = corpus, estimator, monitor
        self._seed = seed_from(estimator.random_state)
        link = getattr(estimator, "link", None)
        drawn = sample(corpus, TRIAL_TOKENS, self._seed, link)
        self.share = len(drawn.words) / len(corpus.words)
        self.train, aside = split(drawn, SET_ASIDE, self._seed, link)
        self._test = without_seen_documents(aside, self.train)[0]
        settings = estimator.get_params()
        variational = getattr(estimator, "is_variational", False)
        sampled = settings.keys() >= _SHORT_FIT.keys() and not variational
        self._short = _SHORT_FIT if sampled else {}
        self.done: dict[int, _Trial] = {}
        self.expected = 0
        self._baseline = self._without_topics()

    def _without_topics(self) -> float:
        """The score of the words' frequencies alone, from which gains in fit are measured."""
        train = self.train
        weights = train.word_counts[None].astype(np.float32)
        lengths = train.lengths
        parts: dict[str, Any] = {"languages": {}} if hasattr(self._estimator, "dictionary") else {}
        shares = lengths[:, None].astype(np.float32)
        arrays = weights, shares, np.ones(1), lengths, train.word_counts
        return self._score(TopicModel(train.vocabulary, [0], *arrays, kind="lda", parts=parts))

    def _score(self, model: TopicModel) -> float:
        scored = completion(model, self._test, self._seed, self._estimator.n_jobs)
        return scored.log_likelihood / scored.tokens

    def run(self, size: int) -> None:
        estimator = resized(self._estimator, size, random_state=self._seed, **self._short)
        steps = [
            SubtaskMonitor(
                self._monitor, "Trying numbers of topics", 2 * len(self.done) + n, 2 * self.expected
            )
            for n in range(2)
        ]
        first = estimator.fit(self.train, monitor=steps[0]).model_
        second = fit_again(estimator, first, self.train, self._seed + 1, steps[1])
        overlaps = matched_overlaps(leading_words(first), leading_words(second))
        scores = [npmi(fit, self._corpus, n_jobs=estimator.n_jobs) for fit in (first, second)]
        self.done[size] = _Trial(
            size,
            # A short fit may stall, which says nothing against its size.
            max(self._score(first), self._score(second)),
            float(np.concatenate([scores[0][in_use(first)], scores[1][in_use(second)]]).mean()),
            float(np.mean((overlaps >= FOUND_OVERLAP) & in_use(first))),
            (_exclusivity(first) + _exclusivity(second)) / 2,
        )

    def in_order(self) -> list[_Trial]:
        return [self.done[size] for size in sorted(self.done)]

    def table(self, chosen: int) -> pl.DataFrame:
        rows = [{**asdict(trial), "chosen": trial.topics == chosen} for trial in self.in_order()]
        return pl.DataFrame(rows)

    def coherent(self) -> list[_Trial]:
        best = max(trial.coherence for trial in self.done.values())
        return [trial for trial in self.in_order() if trial.coherence >= best - COHERENCE_SLACK]

    def in_the_running(self) -> list[_Trial]:
        best = max(trial.stability for trial in self.coherent())
        return [trial for trial in self.coherent() if trial.stability >= ENOUGH_STABILITY * best]

    def gain(self, trial: _Trial) -> float:
        return trial.held_out - self._baseline

    def smallest_that_fits(self, trials: list[_Trial]) -> _Trial:
        best = max(map(self.gain, trials))
        enough = best - (1 - ENOUGH_FIT) * abs(best)
        return next(trial for trial in trials if self.gain(trial) >= enough)

    def pick(self) -> _Trial:
        if max(map(self.gain, self.done.values())) <= 0:
            return self.in_order()[0]
        return self.smallest_that_fits(self.in_the_running())


def _search(trials: _Trials, least: int) -> None:
    documents = int(np.count_nonzero(trials.train.lengths))
    words = int(np.count_nonzero(trials.train.word_counts))
    most = min(documents // _DOCUMENTS_EACH, words // _WORDS_EACH)
    ladder = [least, *(size for size in LADDER if least < size <= most)]
    trials.expected = len(ladder) + _REFINEMENTS
    for size in ladder:
        trials.run(size)
        tried = trials.in_order()
        if trials.smallest_that_fits(tried) in tried[:-2]:
            break
    trials.expected = len(trials.done) + _REFINEMENTS
    for _ in range(_REFINEMENTS):
        # The answer lies between the pick and the size below it, or the next one that fits better.
        best = trials.pick()
        tried = trials.in_order()
        place = tried.index(best)
        rising = trials.smallest_that_fits(tried[place : place + 2]) is not best
        other = tried[place + 1] if rising else tried[max(place - 1, 0)]
        middle = round((best.topics * other.topics) ** 0.5)
        if middle not in trials.done:
            trials.run(middle)


def _reason(trials: _Trials) -> str:
    best = trials.pick()
    tried = trials.in_order()
    larger = [trial for trial in tried if trial.topics > best.topics]
    better = trials.smallest_that_fits([best, *larger])
    if not larger:
        limit = "It is the largest size tried, so more topics may do better still"
    elif better is best or better in trials.in_the_running():
        limit = "More topics are hardly any better at predicting unseen text"
    elif better in trials.coherent():
        limit = (
            f"{better.topics} topics predict unseen text better, but only {better.stability:.0%} "
            "of them came back in a second fit"
        )
    else:
        limit = (
            f"{better.topics} topics predict unseen text better, but their words go together less "
            f"well (coherence {better.coherence:.2f})"
        )
    notes = [
        (
            f"Chose {best.topics} topics, of {len(tried)} sizes from {tried[0].topics} to "
            f"{tried[-1].topics}: {best.stability:.0%} of them came back in a second fit, and "
            f"their coherence (how well their words go together) is {best.coherence:.2f}"
        ),
        limit,
    ]
    if trials.gain(best) <= 0:
        notes.append(
            "Knowing only how common each word is predicts as well, so there may be no topics to "
            "find"
        )
    if trials.share < 1:
        notes.append(f"The trials used {trials.share:.0%} of the text; all of it may support more")
    return ". ".join(notes) + "."
