"""The dynamic topic model (Blei and Lafferty 2006)."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.inference.transform import with_proportions
from themery.models.base import TopicEstimator
from themery.models.dynamic.fit import DynamicFit
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import Timeline
from themery.models.dynamic.word_trends import with_word_trends
from themery.models.lda.estimator import LDA
from themery.models.validation import non_negative, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.notes import documents_named, known_as

_MAX_PASSES, _TOLERANCE = 50, 3e-4
_DRIFT_RANGE = (1e-8, 100)


@dataclass(eq=False, repr=False)
class DynamicTopics(TopicEstimator):
    """Topics that keep their identity while their words drift from period to period.

    `model_.topic_word` has the topics over all time. `themery.analysis.period_words` and
    `word_history` read the periods. A document is read with the topics of its own period: the
    nearest one if it is earlier or later than all, and those over all time if it has no date.

    Args:
        n_components: The number of topics.
        time: A metadata column of dates, or of numbers such as years; by default, the date column.
        period: "day", "week", "month", "quarter", "year" or "decade"; a multiple, as "20 years";
            a length, for numbers; or a list of the periods' starts. Left out, it suits the dates.
        drift: The variance of a word's log weight from one period to the next. Left out, it is
            learnt.
        doc_topic_prior, topic_word_prior: α and β, as for `LDA`. Left out, they are learnt.
        max_iter: The most passes over the documents after the static start; 50 by default.
        tol: The fit has converged when a pass changes the bound by less than this share. With 0
            it runs exactly `max_iter` passes.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or a scheduler's address, for new documents.

    Example:
        >>> words = [["horse", "road"], ["horse", "cart"], ["car", "road"], ["car", "bus"]]
        >>> corpus = Corpus.from_tokens(words, {"year": [1900, 1900, 1950, 1950]})
        >>> DynamicTopics(1, period=50).fit(corpus).periods_
        ['1900–1949', '1950–1999']
    """

    kind = "dynamic"

    n_components: int = 20
    _: KW_ONLY
    time: str | None = None
    period: Any = None
    drift: float | None = None
    doc_topic_prior: Any = None
    topic_word_prior: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        least, most = _DRIFT_RANGE
        if self.drift is not None and not least <= non_negative("drift", self.drift) <= most:
            raise SettingError(f"drift must be from {least} to {most}, not {self.drift!r}.")
        passes = whole_number("max_iter", _MAX_PASSES if self.max_iter is None else self.max_iter)
        tol = non_negative("tol", _TOLERANCE if self.tol is None else self.tol)
        timeline = Timeline.of(corpus, self.time, self.period)
        lda = LDA(
            self.n_components,
            doc_topic_prior=self.doc_topic_prior,
            topic_word_prior=self.topic_word_prior,
        )
        lda._first_topics = self._first_topics
        static = lda.gibbs_fit(corpus, seed)
        labels = timeline.labels
        monitor.note(
            f"{len(labels):,} periods of {timeline.column!r}: {labels[0]} to {labels[-1]}."
        )
        if blanks := undated_note(timeline, corpus):
            (warnings.warn if type(monitor) is Monitor else monitor.note)(blanks)
        fit = DynamicFit(corpus, timeline, self.drift, passes, tol, workers, monitor)
        identity = (static.alpha.tolist(), static.beta, static.schedule, seed, corpus)
        model = fit.run(lambda: static.run(workers, monitor), identity)
        model = with_word_trends(model, corpus, workers)
        return with_proportions(model, corpus, workers, monitor)

    @property
    def periods_(self) -> list[str]:
        """The names of the periods, in order."""
        return list(TimePart.of(self._fitted()).labels)

    @property
    def drift_(self) -> float:
        """`drift`, as given or as learnt."""
        return float(TimePart.of(self._fitted()).variance)


def undated_note(timeline: Timeline, corpus: Corpus) -> str | None:
    blank = np.flatnonzero(np.isnan(timeline.times_of(corpus)))
    if not len(blank):
        return None
    which = documents_named(known_as(input_documents(corpus), blank))
    return (
        f"The column {timeline.column!r} is blank for {counted(len(blank), 'document')} "
        f"({which}). They are read with the topics over all time."
    )
