"""Online LDA with an infinite vocabulary (Zhai and Boyd-Graber 2013)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.core.vocabulary import Vocabulary
from themery.inference.checkpoints import Checkpoints
from themery.inference.transform import with_proportions
from themery.kernels.jit import announcing_compilation
from themery.models.base import TopicEstimator, first_entry, is_matrix, transformed
from themery.models.lda.estimator import LDA
from themery.models.streaming.learner import Learner, Schedule
from themery.models.streaming.part import StreamPart
from themery.models.streaming.stream import TopicStream, unpacked
from themery.models.validation import (
    as_json,
    non_negative,
    prior,
    seed_from,
    topic_count,
    whole_number,
)
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.build import as_texts
from themery.text.open_vocabulary import opening_options, read_opening, read_unbounded
from themery.text.pretokenized import as_list, numbered

# The warm-up is a short Gibbs fit with fixed priors: α summed over the topics, β and the sweeps.
_WARM_ALPHA_SUM, _WARM_BETA, _WARM_SWEEPS = 2.5, 0.02, 300


@dataclass(eq=False, repr=False)
class StreamingLDA(TopicEstimator):
    """Topics of a stream of documents, each seen once. Words join topics and leave them.

    Args:
        n_components: The number of topics.
        doc_topic_prior: α for each topic; 1 / `n_components` by default.
        concentration: The scale of each topic's Dirichlet process. More favours new words.
        words_per_topic: The words that each topic keeps when its list is reordered.
        reorder_every: The minibatches between reorderings.
        batch_size: The documents in a minibatch.
        total_samples: The size of the stream that a minibatch stands for.
        learning_offset, learning_decay, min_step: Minibatch i has the weight
            (`learning_offset` + i) ** -`learning_decay`, or `min_step` if that is more.
        character_model: Favour words that are spelt like words. True learns spelling from the first
            documents; or give a list of words, or a dict of their frequencies.
        warm_up: The topics start from a Gibbs fit to this many documents. 0 starts from nothing.
        max_iter, shuffle: The passes that `fit` makes, and whether in random order. `partial_fit`
            makes one, in the order given.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address. The fit itself runs on this machine.

    Example:
        >>> stream = StreamingLDA(2).partial_fit([["cat", "dog"], ["tax", "law"]])
        >>> "quokka" in stream.partial_fit([["cat", "quokka"]]).model_.vocabulary
        True
    """

    kind = "streaming"

    _model: TopicModel | None = field(default=None, init=False)
    # The words of a matrix's columns, while the stream is given matrices.
    _columns: Vocabulary | None = field(default=None, init=False)

    n_components: int = 20
    _: KW_ONLY
    doc_topic_prior: Any = None
    concentration: float = 3000.0
    words_per_topic: int = 40_000
    reorder_every: int = 10
    batch_size: int = 155
    total_samples: float = 20_000
    learning_offset: float = 64.0
    learning_decay: float = 0.6
    min_step: float = 0.01
    character_model: Any = False
    warm_up: int = 2000
    max_iter: int = 1
    shuffle: bool = True
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @classmethod
    def from_model(cls, model: TopicModel, n_jobs: int | None = None) -> Self:
        """An estimator that carries on exactly where this model's stream stopped."""
        if not isinstance(model, TopicModel) or not model.part(StreamPart):
            raise SettingError(
                "Only a streaming model can be carried on, as in "
                "StreamingLDA.from_model(themery.load(path))."
            )
        resumed = cls(**model.settings, n_jobs=n_jobs)
        learner = Learner.from_part(StreamPart.of(model), resumed._schedule(resumed.random_state))
        resumed.stream_ = TopicStream(learner, model.recipe, model.settings, model.names)
        resumed.model_, resumed.n_features_in_ = model, len(model.vocabulary)
        return resumed

    @property
    def model_(self) -> TopicModel:
        """The topics as they are now, over the documents of the last call."""
        if self._model is None:  # Made only when it is asked for: it costs several minibatches.
            with Workers(self.n_jobs) as workers:
                topics = self.stream_.topics(workers, self._columns)
                self._model = with_proportions(topics, self._latest, workers, Monitor())
            self.n_features_in_ = len(topics.vocabulary)
        return self._model

    @model_.setter
    def model_(self, model: TopicModel) -> None:
        self._model, self.stream_.names = model, model.names

    @property
    def n_documents_seen_(self) -> int:
        """The documents that the stream has taken in."""
        return self.stream_.learner.documents

    def partial_fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        """Take in more documents. After the first call, how the stream is cut changes nothing."""
        self._take_in(X, monitor or Monitor())
        return self

    def partial_fit_transform(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Array:
        """`partial_fit`, and each document's proportions under the topics that it arrived to."""
        arrived = self._take_in(X, monitor or Monitor())
        parents = None if isinstance(X, Corpus) else self._latest.parents
        return transformed(arrived.rolled_up(parents))

    def begin(self, opening: Corpus, workers: Workers, monitor: Monitor) -> TopicStream:
        """A new stream, warmed up on the first of these documents. It has taken none in."""
        seed, rows = seed_from(self.random_state), np.flatnonzero(opening.lengths)
        return self._warmed(opening, rows, seed, workers, monitor)

    def _take_in(self, X: Any, monitor: Monitor) -> TopicModel:
        with announcing_compilation(monitor.note), Workers(self.n_jobs) as workers:
            corpus = self._arriving(list(X) if isinstance(X, Iterator) else X)
            if not hasattr(self, "stream_"):
                self.stream_ = self.begin(corpus, workers, monitor)
            learner = self.stream_.learner
            schedule = self._schedule(learner.schedule.seed)
            if len(schedule.alpha) != len(learner.schedule.alpha):
                raise SettingError(
                    f"This stream has {len(learner.schedule.alpha)} topics, and that cannot "
                    "change on the way. Call fit to start again."
                )
            learner.schedule, self.stream_.settings = schedule, self._settings(schedule.seed)
            self._model, self._latest = None, corpus
            return self.stream_.take_in(corpus, workers, monitor)

    def _arriving(self, X: Any) -> Corpus:
        """`X` as a corpus that has all of its words, known or not."""
        is_first = not hasattr(self, "stream_")
        if not isinstance(X, Corpus) and is_matrix(X):
            columns = None if is_first else self._columns or self.model_.vocabulary
            corpus = self._from_counts(X, columns)
            self._columns = corpus.vocabulary
            return corpus
        self._columns = None
        source: Any = X if isinstance(X, Corpus) else as_list(X, "documents")
        are_texts = not isinstance(source, Corpus) and isinstance(first_entry(source), str)
        if are_texts:
            source = replace(numbered(len(source), None), texts=as_texts(source))
        if not is_first:
            return read_unbounded(source, self.stream_.recipe)
        if are_texts:
            source = read_opening(source, opening_options())
        return self._corpus(source)

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        passes, rng = whole_number("max_iter", self.max_iter), np.random.default_rng(seed)
        order = rng.permutation if self.shuffle else np.asarray
        rows = np.concatenate([order(np.arange(len(corpus))) for _ in range(passes)])
        checkpoints = Checkpoints(monitor, corpus.words, corpus.offsets, self._settings(seed))
        if state := checkpoints.load():
            learner = Learner.from_part(unpacked(state), self._schedule(seed))
            stream = TopicStream(learner, corpus.recipe, self._settings(seed))
        else:
            first = rows[: len(corpus)]
            stream = self._warmed(corpus, first[corpus.lengths[first] > 0], seed, workers, monitor)
        stream.take_in_rows(corpus, rows, workers, monitor, checkpoints)
        topics = stream.topics(workers, corpus.vocabulary)
        topics = topics.with_parts(FitPart(sweeps=passes, converged=True))
        topics = replace(topics, word_counts=corpus.word_counts)
        model = with_proportions(topics, corpus, workers, monitor)
        self.stream_, self._columns = stream, None
        return model

    def _warmed(
        self, corpus: Corpus, rows: Array, seed: int, workers: Workers, monitor: Monitor
    ) -> TopicStream:
        """A new stream, whose topics are those of the first `warm_up` of these rows."""
        if not len(rows):
            raise CorpusError("The documents have no words, so there are no topics to find.")
        schedule, size = self._schedule(seed), whole_number("warm_up", self.warm_up, least=0)
        sample = corpus.take(rows[: size or self.batch_size])
        used = sample.vocabulary.take(np.flatnonzero(sample.word_counts))
        sample = sample.with_vocabulary(used)
        learner = Learner(schedule, self._reference(sample), used.languages is not None)
        stream = TopicStream(learner, corpus.recipe, self._settings(seed))
        if size:
            gibbs = LDA(
                self.n_components,
                doc_topic_prior=_WARM_ALPHA_SUM / max(self.n_components, 25),
                topic_word_prior=_WARM_BETA,
                max_sweeps=_WARM_SWEEPS,
            )
            counts = gibbs.gibbs_fit(sample, seed).run(workers, monitor).word_weights - _WARM_BETA
            learner.start_from(stream.spelt(used), counts, len(sample), workers)
        return stream

    def _reference(self, sample: Corpus) -> dict[str, float] | None:
        """The words and frequencies that the character model learns from."""
        given = self.character_model
        if given is None or isinstance(given, bool | np.bool_):
            counts = sample.word_counts.tolist()
            return dict(zip(sample.vocabulary, counts, strict=True)) if given else None
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        words = list(given) if is_list else []
        if not words or not all(isinstance(word, str) for word in words):
            raise SettingError(
                "character_model must be True, False, a list of words or a dict of their "
                f"frequencies, not {given!r:.80}."
            )
        weights = list(given.values()) if isinstance(given, Mapping) else 1
        frequencies = prior("Each frequency in character_model", weights, len(words))
        return dict(zip(words, frequencies.tolist(), strict=True))

    def _settings(self, seed: int) -> dict[str, Any]:
        settings = self.get_params(deep=False) | {"random_state": seed}
        del settings["n_jobs"], settings["cluster"]
        return dict(as_json(settings))

    def _schedule(self, seed: int) -> Schedule:
        n_topics = topic_count(self.n_components)
        alpha = 1 / n_topics if self.doc_topic_prior is None else self.doc_topic_prior
        return Schedule(
            prior("doc_topic_prior", alpha, n_topics),
            _within("concentration", self.concentration, 1, 1e10),
            whole_number("words_per_topic", self.words_per_topic),
            whole_number("reorder_every", self.reorder_every),
            whole_number("batch_size", self.batch_size),
            _within("total_samples", self.total_samples, 1, 1e10),
            non_negative("learning_offset", self.learning_offset),
            _within("learning_decay", self.learning_decay, 0, 1),
            _within("min_step", self.min_step, 0, 1),
            seed,
        )


def _within(name: str, value: Any, least: float, most: float) -> float:
    if not least <= non_negative(name, value) <= most:
        raise SettingError(f"{name} must be from {least:g} to {most:g}, not {value!r}.")
    return float(value)
