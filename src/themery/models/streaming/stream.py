"""A stream in the terms that the rest of Themery uses: corpora go in, and models come out."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.inference.checkpoints import Checkpoints, State
from themery.models.streaming.learner import Learner
from themery.models.streaming.minibatches import Minibatch
from themery.models.streaming.part import StreamPart
from themery.models.streaming.rising_words import rising
from themery.models.streaming.topics import heaviest_words, spellings, topic_weights
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.recipe import Recipe

_STAGE = "Taking in documents"


@dataclass(eq=False)
class TopicStream:
    """A `Learner`, and what its models are to say about themselves."""

    learner: Learner
    recipe: dict[str, Any]
    settings: dict[str, Any]
    names: dict[int, str] = field(default_factory=dict)

    def spelt(self, vocabulary: Vocabulary) -> list[str]:
        main = (
            Recipe.from_json(self.recipe).rules[0].language if self.learner.lists.tagged else None
        )
        return spellings(vocabulary, main)

    def _documents(self, corpus: Corpus) -> Minibatch:
        words = self.spelt(corpus.vocabulary)
        if corpus.vocabulary.languages is None or self.learner.lists.tagged:
            return Minibatch(words, corpus.words, corpus.offsets)
        # To a stream of one language, what is spelt alike is one word.
        slots: dict[str, int] = {}
        merged = np.array([slots.setdefault(word, len(slots)) for word in words], np.int32)
        return Minibatch(list(slots), merged[corpus.words], corpus.offsets)

    def take_in(
        self,
        corpus: Corpus,
        workers: Workers,
        monitor: Monitor,
        common_readings: list[Array] | None = None,
    ) -> TopicModel:
        """Learn from the documents. Returns their topics on arrival, as a model with no words."""
        first, answers = self.learner.documents, []
        for answer in self.learner.take(self._documents(corpus), workers, common_readings):
            answers.append(answer)
            monitor.advance(_STAGE, self.learner.documents - first, len(corpus))
        no_weights = np.zeros((len(self.learner.schedule.alpha), 0), np.float32)
        wordless = self._model(Vocabulary([]), no_weights, np.zeros(0, np.int64), {})
        return wordless.with_documents(*map(np.concatenate, zip(*answers, strict=True)))

    def take_in_reading_twice(
        self, corpus: Corpus, workers: Workers
    ) -> tuple[TopicModel, TopicModel]:
        """`take_in`, and also the documents' topics on arrival by their common words alone."""
        weights: list[Array] = []
        arrived = self.take_in(corpus, workers, Monitor(), weights)
        return arrived, arrived.with_documents(np.concatenate(weights), arrived.doc_lengths)

    def take_in_rows(
        self,
        corpus: Corpus,
        rows: Array,
        workers: Workers,
        monitor: Monitor,
        checkpoints: Checkpoints,
    ) -> None:
        """Learn from these rows of the first corpus, from wherever the learner has got to."""
        words = self.spelt(corpus.vocabulary)
        with checkpoints.saving_if_stopped():
            for first in range(self.learner.documents, len(rows), SIZES.stream_batch_rows):
                some = corpus.take(rows[first : first + SIZES.stream_batch_rows])
                for _ in self.learner.take(Minibatch(words, some.words, some.offsets), workers):
                    checkpoints.offer(lambda: packed(self.learner.to_part()))
                    monitor.advance(_STAGE, self.learner.documents, len(rows))

    def topics(self, workers: Workers, vocabulary: Vocabulary | None = None) -> TopicModel:
        """The model as it is now, with no documents. By default it has the heaviest words."""
        learner = self.learner
        lists = learner.current_lists(workers)
        vocabulary = vocabulary or heaviest_words(lists)
        ids = lists.ids_of(self.spelt(vocabulary))
        weights = topic_weights(lists, ids, learner.schedule.concentration)
        parts: dict[str, Any] = {
            "stream": StreamPart(**learner.to_part(), rising=rising(lists)),
            "fit": FitPart(sweeps=1, converged=True),
        }
        return self._model(vocabulary, weights, np.append(lists.counts, 0)[ids], parts)

    def label(self, topic: int) -> str:
        """The user's name for a topic, or else its three heaviest words at present."""
        lists = self.learner.lists
        best = lists.of(topic, "words")[largest(lists.of(topic, "mass"), 3)]
        return self.names.get(topic) or ", ".join(map(lists.spelling, best.tolist()))

    def _model(
        self, vocabulary: Vocabulary, weights: Array, counts: Array, parts: dict[str, Any]
    ) -> TopicModel:
        return TopicModel(
            vocabulary,
            list(range(len(weights))),
            weights,
            doc_weights=np.zeros((0, len(weights)), np.float32),
            doc_prior=self.learner.schedule.alpha,
            doc_lengths=np.zeros(0, np.int64),
            word_counts=counts,
            kind="streaming",
            settings=self.settings,
            recipe=self.recipe,
            names=dict(self.names),
            parts=parts,
        )


def packed(part: Mapping[str, Any]) -> State:
    """A part as nothing but arrays, for a checkpoint."""
    arrays = {name: value for name, value in part.items() if isinstance(value, np.ndarray)}
    rest = json.dumps({name: value for name, value in part.items() if name not in arrays})
    return arrays | {"json": np.frombuffer(rest.encode(), np.uint8)}


def unpacked(state: State) -> dict[str, Any]:
    return {**state, **json.loads(state["json"].tobytes())}
