"""What a dynamic model keeps of its periods."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.parts.regrouping import Regrouping
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from themery.inference.held_out import HeldOut
    from themery.models.dynamic.drift import Drift

_DRIFTS: WeakKeyDictionary[TopicModel, "Drift"] = WeakKeyDictionary()


class TimePart(InferencePart, key="time"):
    """The fields of a `Timeline`, of its `Paths` and of their `Drift`.

    Attributes:
        tokens: Periods by topics.
        variance: How far a word's log weight wanders from one period to the next.
        trends: What the test of each path's trend found, if it was made.
    """

    missing = Message(
        "This model's topics keep the same words over time.",
        Advice("To see them drift, fit with {}.", Setting("model", "dynamic", "DynamicTopics")),
    )
    editor = "weights"

    column: str
    dated: bool
    edges: Array
    labels: list[str]
    words: Array
    word_counts: Array
    filled: Array
    shifts: Array
    tokens: Array
    variance: float
    trends: Array | None = None

    @property
    def is_tested(self) -> bool:
        """Whether the words' changes have been tested against shuffled dates."""
        return "trends" in self

    @classmethod
    def drift(cls, model: TopicModel) -> "Drift":
        """Each period's topics, worked out once for a model."""
        from themery.models.dynamic.drift import Drift, Paths
        from themery.models.dynamic.timeline import Timeline

        if model not in _DRIFTS:
            part = cls.of(model)
            timeline = Timeline(part.column, part.dated, part.edges, part.labels)
            paths = Paths(part.words, part.word_counts, len(model.vocabulary))
            word_topic = np.ascontiguousarray(model.word_weights.T)
            _DRIFTS[model] = Drift(timeline, part.filled, paths, word_topic, part.shifts)
        return _DRIFTS[model]

    def after_edit(self, model: TopicModel, change: Regrouping) -> TopicModel:
        from themery.models.dynamic.editing import with_paths_regrouped

        return with_paths_regrouped(model, change)

    def commands(self) -> dict[str, str]:
        return {"drift": "see how the topics' words change"}

    def check(self, model: TopicModel) -> None:
        n_periods = len(self.labels)
        if (
            self.edges.shape != (n_periods + 1,)
            or self.word_counts.shape != (model.n_topics,)
            or self.shifts.shape != (len(self.filled), len(self.words) + model.n_topics)
            or self.tokens.shape != (n_periods, model.n_topics)
            or self.word_counts.sum() != len(self.words)
            or [*self.filled[:1], *self.filled[-1:]] != [0, n_periods - 1]
            or np.any((self.words < 0) | (self.words >= len(model.vocabulary)))
        ):
            raise DamagedError("The model's periods do not match its topics and words.")

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        from themery.models.dynamic.transform import infer_documents

        return infer_documents(model, corpus, workers, monitor)

    def score(self, inferred: TopicModel, corpus: Corpus) -> "HeldOut":
        from themery.models.dynamic.transform import score_documents

        return score_documents(inferred, corpus)

    def document_columns(
        self, model: TopicModel, corpus: Corpus, passages: bool
    ) -> dict[str, pl.Series]:
        """The period whose topics each document was read with; blank for those over all time."""
        from themery.models.dynamic.timeline import UNDATED

        timeline = self.drift(model).timeline
        times = timeline.times_of(corpus)
        periods = timeline.periods_of(corpus) if passages else timeline.periods_at(times)
        labels = pl.Series("period", [*timeline.labels, None], pl.String)
        return {"period": labels.gather(np.where(periods == UNDATED, len(self.labels), periods))}
