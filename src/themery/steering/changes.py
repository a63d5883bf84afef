"""What an edit changed: which words and documents moved, in which topics."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.model import NO_TOPIC, TopicModel
from themery.steering.edits import Edit, RenameTopic

# Topics are compared on this many top words of each language.
COMPARED = 20


@dataclass(frozen=True)
class TopicChange:
    """One topic, before and after. A deleted topic has the name and words that it had.

    Attributes:
        words: Its top words now. `words_in` are new among them, and `words_out` have left.
            Languages take turns, so that the start of a list shows them all.
        documents_in, documents_out: How many documents gained or lost it as their main topic.
    """

    topic: int
    name: str
    status: Literal["created", "deleted", "changed"]
    words: list[str]
    words_in: list[str]
    words_out: list[str]
    share_before: float
    share_after: float
    documents_in: int
    documents_out: int


@dataclass(frozen=True)
class DocumentMove:
    """A document's main topic before and after; None when it has no known word."""

    document: DocumentId
    before: int | None
    after: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """The result of an edit. The comparisons are worked out when first asked for.

    Attributes:
        edit: As it was given, but with the words of a split that was proposed.
        model, before: The model after the edit, and before it.
        notes: What was decided on the user's behalf.
    """

    edit: Edit
    model: TopicModel
    before: TopicModel
    corpus: Corpus
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Change: {self.edit}; {self.tokens_moved:,} tokens moved>"

    @property
    def created(self) -> list[int]:
        return [topic for topic in self.model.topic_ids if topic not in self.before.topic_ids]

    @cached_property
    def tokens_moved(self) -> int:
        """Tokens that changed topic. For a model with no assignments, their expected number."""
        old, new = self.before, self.model
        if isinstance(self.edit, RenameTopic):
            return 0
        if old.assignments and new.assignments:
            topics = old.assignments.topics, new.assignments.topics
            return int(np.count_nonzero(topics[0] != topics[1]))
        lost = old.doc_weights.copy()
        for topic in set(old.topic_ids) & set(new.topic_ids):
            lost[:, old.position(topic)] -= new.doc_weights[:, new.position(topic)]
        return round(float(np.maximum(lost, 0).sum()))

    @cached_property
    def _moved_rows(self) -> Array:
        return np.flatnonzero(self.before.main_topics != self.model.main_topics)

    @cached_property
    def documents(self) -> list[DocumentMove]:
        """The documents (or passages) whose main topic changed, in corpus order."""
        rows = self._moved_rows
        before, after = (
            [None if topic == NO_TOPIC else topic for topic in model.main_topics[rows].tolist()]
            for model in (self.before, self.model)
        )
        return list(map(DocumentMove, self.corpus.ids.gather(rows).to_list(), before, after))

    @cached_property
    def topics(self) -> list[TopicChange]:
        """The topics whose name, top words or documents changed, the most changed first."""
        ids = dict.fromkeys(self.before.topic_ids + self.model.topic_ids)
        found = [change for topic in ids if (change := self._compared(topic))]
        named = self.edit.named("topic")
        return sorted(
            found,
            key=lambda change: (
                change.status == "changed" and change.topic not in named,
                -len(change.words_in),
                -change.documents_in - change.documents_out,
            ),
        )

    def _compared(self, topic: int) -> TopicChange | None:
        old, new = self.before, self.model
        existed, exists = topic in old.topic_ids, topic in new.topic_ids
        lost, gained = (int((m.main_topics[self._moved_rows] == topic).sum()) for m in (old, new))
        unmoved = existed and exists and not lost + gained
        unmoved = unmoved and old.names.get(topic) == new.names.get(topic)
        if unmoved and np.array_equal(*(m.word_weights[m.position(topic)] for m in (old, new))):
            return None
        was, now = _top_words(old, topic), _top_words(new, topic)
        if unmoved and was == now:
            return None
        spelling = new.vocabulary
        return TopicChange(
            topic,
            (new if exists else old).name(topic),
            "deleted" if not exists else "changed" if existed else "created",
            [spelling[word] for word in (now if exists else was)],
            [spelling[word] for word in now if word not in was],
            [spelling[word] for word in was if word not in now],
            float(old.shares[old.position(topic)]) if existed else 0.0,
            float(new.shares[new.position(topic)]) if exists else 0.0,
            gained,
            lost,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "edit": self.edit.to_json(),
            "text": str(self.edit),
            "notes": list(self.notes),
            "tokens_moved": self.tokens_moved,
            "topics": [asdict(topic) for topic in self.topics],
            "documents": [vars(move) for move in self.documents],
        }


def _top_words(model: TopicModel, topic: int) -> list[int]:
    if topic not in model.topic_ids:
        return []
    languages: list[str | None] = [*model.vocabulary.by_language] or [None]
    lists = [model.likeliest_word_ids(topic, COMPARED, code).tolist() for code in languages]
    return [word for rank in zip_longest(*lists) for word in rank if word is not None]
