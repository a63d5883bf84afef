"""The topics that a document was read with: in a dynamic model, those of its own period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.drift import drift_of
from themery.inference.timeline import UNDATED


class OwnTopics(NamedTuple):
    """A model's topics in one period, or over all time. Only what is asked for is worked out."""

    model: TopicModel
    period: int = UNDATED

    def topic_word(self, words: Array | slice = slice(None)) -> Array:
        """These columns of the model's `topic_word`."""
        if self.period == UNDATED:
            return self.model.topic_word[:, words]
        return drift_of(self.model).chances(self.period, words).T

    def top_word_ids(self, topic: int, n: int, language: str | None = None) -> Array:
        if self.period == UNDATED:
            return self.model.top_word_ids(topic, n, language)
        history = drift_of(self.model).history(self.model.position(topic), periods=[self.period])
        return largest(history[0], n)


def own_topics(model: TopicModel, corpus: Corpus, rows: Sequence[int] | Array) -> list[OwnTopics]:
    """For each of these rows, its topics. Those of one period are equal."""
    if "time" not in model.parts:
        return [OwnTopics(model)] * len(rows)
    periods = drift_of(model).timeline.periods_of(corpus)[np.asarray(rows, np.int64)]
    return [OwnTopics(model, period) for period in periods.tolist()]
