"""Fitting again, to part of a corpus or with another seed."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.parts.common import LanguagesPart
from themery.runtime.monitor import Monitor

# With fewer input documents than this, such as one book, it is their passages that are dealt.
_LEAST_GROUPS = 10

# Spectral fits would repeat themselves even on noise, so each is given this share of the documents.
RESAMPLED = 0.8


class SubtaskMonitor(Monitor):
    """Shows one of several fits as its part of a single stage, and keeps no checkpoint."""

    def __init__(self, monitor: Monitor | None, stage: str, number: int, steps: int) -> None:
        self._monitor, self._stage = monitor or Monitor(), stage
        self._done, self._first, self._total = 100 * number, 100 * number, 100 * steps

    def advance(self, stage: str, done: int, total: int) -> None:
        self._done = max(self._done, self._first + min(100 * done // max(total, 1), 99))
        self._monitor.advance(self._stage, self._done, self._total)


def estimator_of(model: TopicModel, n_jobs: int | None = None) -> Any:
    """An estimator with the model's settings and present number of topics, but not its edits."""
    from themery.models.registry import estimator_for

    settings = {**model.settings, "n_jobs": n_jobs}
    if model.languages and "dictionary" in settings:
        settings |= _linking(model)
    estimator = estimator_for(model.kind, **settings)
    return resized(estimator, max(model.n_topics, fewest_topics(estimator)))


def fewest_topics(estimator: Any) -> int:
    """Each list of seed words or anchors needs a topic of its own, as do words kept apart."""
    seeds, anchors, apart = (
        getattr(estimator, name, None) for name in ("seed_words", "anchors", "cannot_link")
    )
    needs = [seeds, anchors, *(apart if isinstance(apart, list | tuple) else ())]
    return max((len(each) for each in needs if isinstance(each, list | tuple | dict)), default=1)


def _linking(model: TopicModel) -> dict[str, Any]:
    """The word pairs as they are now: their file may be gone, and some added or removed since."""
    from themery.text.languages.dictionaries import ordered_pairs
    from themery.text.languages.dictionary_entries import Matcher
    from themery.text.recipe import Recipe

    vocabulary = model.vocabulary
    part = LanguagesPart.of(model)
    words, codes = vocabulary.words, vocabulary.languages or ()

    def table(pairs: set[tuple[int, ...]]) -> pl.DataFrame | None:
        rows = [{codes[word]: words[word] for word in pair} for pair in sorted(pairs)]
        columns = dict.fromkeys(vocabulary.by_language, pl.String)
        return pl.DataFrame(rows, columns) if rows else None

    spelt_alike = Matcher(vocabulary, Recipe.from_json(model.recipe)).alike().to_numpy()
    linked, alike = (
        set(map(tuple, ordered_pairs(pairs, vocabulary).tolist()))
        for pairs in (part.pairs, spelt_alike)
    )
    # A fit links the words that are spelt alike, unless it is told not to.
    needs_list = model.settings["dictionary"] or linked - alike
    linking = {
        "dictionary": table(linked) if needs_list else None,
        "remove_pairs": table(alike - linked),
    }
    return linking | ({"method": part.method} if "method" in model.settings else {})


def resized(estimator: Any, n_topics: int, **changes: Any) -> Any:
    """A copy with another number of topics. A prior for each topic becomes their mean."""
    settings = estimator.get_params()
    if np.ndim(prior := settings.get("doc_topic_prior")) and len(prior) != n_topics:
        changes["doc_topic_prior"] = float(np.mean(prior))
    return type(estimator)(**{**settings, "n_components": n_topics, **changes})


def shuffled_groups(corpus: Corpus, seed: int, link: str | None = None) -> Array:
    """A random rank for each row, shared by one document's passages and by linked documents."""
    groups = np.arange(len(corpus))
    if corpus.parents and len(np.unique(corpus.parents.rows)) >= _LEAST_GROUPS:
        groups = corpus.parents.rows
    if link:
        from themery.text.languages.linked_documents import linked_groups

        groups = linked_groups(corpus, link)
    distinct, numbers = np.unique(groups, return_inverse=True)
    return np.asarray(np.random.default_rng(seed).permutation(len(distinct))[numbers])


def split(
    corpus: Corpus, share: float, seed: int = 0, link: str | None = None
) -> tuple[Corpus, Corpus]:
    """Documents to fit, and about this share to set aside. Related ones stay on one side."""
    ranks = shuffled_groups(corpus, seed, link)
    has_words = corpus.lengths > 0
    present = np.unique(ranks[has_words])
    if len(present) < 2:
        raise CorpusError("There are too few documents to set any aside: at least 2 need words.")
    aside = ranks < present[np.clip(round(share * len(present)), 1, len(present) - 1)]
    return corpus.take(np.flatnonzero(~aside)), corpus.take(np.flatnonzero(aside))


def sample(corpus: Corpus, tokens: int, seed: int = 0, link: str | None = None) -> Corpus:
    """About this many tokens: whole documents drawn at random, and thinned when they are long."""
    if len(corpus.words) <= tokens:
        return corpus
    # A few books must not use up the sample, nor a sample of books be a few books.
    longest = max(tokens // 500, tokens // int(np.count_nonzero(corpus.lengths)))
    lengths = np.minimum(corpus.lengths, longest)
    ranks = shuffled_groups(replace(corpus, parents=None), seed + 1, link)
    reached = offsets_of(np.bincount(ranks, lengths).astype(np.int64))[:-1]
    drawn = corpus.take(np.flatnonzero(reached[ranks] < tokens))
    chances = np.repeat(longest / np.maximum(drawn.lengths, 1), drawn.lengths)
    return drawn.keep_tokens(np.random.default_rng(seed).random(len(chances)) < chances)


def is_resampled(model: TopicModel) -> bool:
    """Whether another fit of this kind needs other documents, as well as another seed."""
    return any(part.is_spectral for part in model.parts.values())


def fit_again(
    estimator: Any, like: TopicModel, corpus: Corpus, seed: int, monitor: Monitor
) -> TopicModel:
    """Another fit with this seed; to a sample of the documents, if it `is_resampled`."""
    if is_resampled(like):
        corpus, _ = split(corpus, 1 - RESAMPLED, seed, getattr(estimator, "link", None))
    again = resized(estimator, estimator.n_components, random_state=seed)
    model: TopicModel = again.fit(corpus, monitor=monitor).model_
    return model
