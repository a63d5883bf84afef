"""How the words of a dynamic model's topics change from period to period."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.core.periods import FIRST_DAY
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.word_trends import with_word_trends, word_trends
from themery.runtime.workers import Workers

NO_CHANGE = "No word rose or fell more clearly than words do when the dates are shuffled."


class Changes(NamedTuple):
    """The words of a topic that lost most, and that gained most, the largest change first."""

    falling: list[str]
    rising: list[str]


def _periods(model: TopicModel, topic: int) -> pl.DataFrame:
    """A row for each period: its name, its start, and the topic's tokens in it during the fit."""
    timeline = TimePart.drift(model).timeline
    starts = timeline.edges[:-1]
    if timeline.dated:
        starts = np.maximum(starts.astype(np.int64).astype("M8[D]"), FIRST_DAY)
    tokens = TimePart.of(model).tokens[:, model.position(topic)].round().astype(np.int64)
    return pl.DataFrame({"period": timeline.labels, "start": starts, "tokens": tokens})


def period_words(
    model: TopicModel, topics: int | Sequence[int] | None = None, n: int = 10
) -> pl.DataFrame:
    """Each topic's likeliest words in each period: a row for each word, by `rank` from 1.

    `tokens` is how much text the topic had in the period. Where it is small, or 0 for a period
    with no documents, the words come from the periods on either side.
    """
    if not isinstance(n, int | np.integer) or n < 1:
        raise SettingError(f"The number of words must be 1 or more, not {n!r}.")
    drift = TimePart.drift(model)
    tables = []
    chosen = [topics] if isinstance(topics, int | np.integer) else topics or model.topic_ids
    for topic in dict.fromkeys(map(int, chosen)):
        position = model.position(topic)
        # The words with no path of their own never change places.
        own = drift.own_words(position)
        words = np.union1d(own, largest(model.word_weights[position], len(own) + n))
        history = drift.history(position, words)
        best = np.array([largest(chances, n) for chances in history])
        periods, ranks = np.indices(best.shape).reshape(2, -1)
        table = _periods(model, topic)[periods].with_columns(
            rank=ranks + 1,
            word=pl.Series(model.vocabulary.spelt(words[best.ravel()]), dtype=pl.String),
            probability=history[periods, best.ravel()],
        )
        name = pl.lit(model.name(topic), pl.String)
        tables.append(table.select(pl.lit(topic, pl.Int64).alias("topic"), name.alias("name"), "*"))
    return pl.concat(tables)


def with_tested_changes(model: TopicModel, corpus: Corpus | None) -> TopicModel:
    """The model, with its words tested against shuffled dates if its fit did not do that.

    Args:
        model: A dynamic model. Those that Themery 0.1.0 saved are untested.
        corpus: The documents that it was fitted to.

    Example:
        >>> changing_words(with_tested_changes(project.model, project.corpus), 3)  # doctest: +SKIP
    """
    if TimePart.of(model).is_tested or corpus is None:
        return model
    with Workers(None) as workers:
        return with_word_trends(model, corpus, workers)


def _changing(model: TopicModel, topic: int, n: int) -> tuple[Array, Array]:
    drift = TimePart.drift(model)
    position = model.position(topic)
    words = drift.own_words(position)
    history = drift.history(position, words)[drift.filled]
    ends = max(1, len(history) // 5)
    gains = history[-ends:].mean(axis=0) - history[:ends].mean(axis=0)
    gains[np.sign(gains) != word_trends(model, position)] = 0
    falling, rising = largest(-gains, n), largest(gains, n)
    return words[falling[gains[falling] < 0]], words[rising[gains[rising] > 0]]


def changing_words(model: TopicModel, topic: int, n: int = 10) -> Changes:
    """The words of a topic that fell or rose more clearly than any does with shuffled dates.

    They are in order of the change in probability from the first fifth of the periods to the last.
    Either list may be empty.
    """
    return Changes(*(model.vocabulary.spelt(ids) for ids in _changing(model, topic, n)))


def word_history(
    model: TopicModel, topic: int, words: str | Iterable[str] | None = None
) -> pl.DataFrame:
    """The probability of some words within a topic, in each period.

    Left out, the words are the three that rose most and the three that fell most, of the
    `changing_words`; or else the topic's likeliest.
    """
    if words is None:
        is_tested = TimePart.of(model).is_tested
        changed = np.concatenate(_changing(model, topic, 3)[::-1]) if is_tested else np.zeros(0)
        ids = changed if len(changed) else model.top_word_ids(topic, 3)
    else:
        from themery.text.lookup import find_word

        typed = [words] if isinstance(words, str) else words
        found = (find_word(word, model.vocabulary, model.recipe) for word in typed)
        ids = np.array(list(dict.fromkeys(found)), np.int64)
    history = TimePart.drift(model).history(model.position(topic), ids).T
    places, periods = np.indices(history.shape).reshape(2, -1)
    return _periods(model, topic)[periods].with_columns(
        word=pl.Series(model.vocabulary.spelt(ids[places]), dtype=pl.String),
        probability=history.ravel(),
    )


def in_period(model: TopicModel, period: Any) -> TopicModel:
    """A model with no drift that has one period's topics, for whatever reads any model's words.

    `period` is a period's name, or a date or number within it.
    """
    drift = TimePart.drift(model)
    chances = drift.word_probabilities(drift.timeline.find(period)).T
    weights = np.array(
        chances * model.word_weights.sum(axis=1, keepdims=True), np.float32, order="C"
    )
    return replace(model.without_part(TimePart), word_weights=weights)
