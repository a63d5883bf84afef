"""What an edit changed: which words and documents moved, in which topics."""

from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.model import NO_TOPIC, TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.steering.edits import Edit, RenameTopic

# Topics are compared on this many top words of each language.
COMPARED = 20


@dataclass(frozen=True)
class WordChange:
    """One topic's words, before and after. A deleted topic has the name and words that it had.

    Attributes:
        words: Its likeliest words now, with any that `TopicModel.top_words` passes over.
            `words_in` are new among them, and `words_out` have left.
            Languages take turns, so that the start of a list shows them all.
    """

    topic: int
    name: str
    status: Literal["created", "deleted", "changed"]
    words: list[str]
    words_in: list[str]
    words_out: list[str]


@dataclass(frozen=True)
class TopicChange(WordChange):
    """One topic's words and documents, before and after.

    Attributes:
        documents_in, documents_out: How many documents gained or lost it as their main topic.
    """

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

    def without_old_tokens(self) -> "Change":
        """For keeping until `topics` is wanted: the assignments before the edit are let go."""
        before = copy(self.before)  # A copy keeps the shares that have been worked out.
        vars(before)["parts"] = self.before.without_part(AssignmentsPart).parts
        return replace(self, before=before)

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
    def words(self) -> list[WordChange]:
        """The topics whose name or top words changed, the most changed first.

        Unlike `topics`, this needs nothing of the documents, and so never waits for their shares.
        """
        changed = filter(self._has_other_words, self._topic_ids)
        return sorted(map(self._words_of, changed), key=self._order)

    @cached_property
    def topics(self) -> list[TopicChange]:
        """The topics whose name, top words or documents changed, the most changed first."""
        old, new = self.before, self.model
        worded = {change.topic: change for change in self.words}
        leaving, joining = (model.main_topics[self._moved_rows] for model in (old, new))
        found = []
        for topic in self._topic_ids:
            lost, gained = int((leaving == topic).sum()), int((joining == topic).sum())
            if topic in worded or lost or gained:
                words = worded.get(topic) or self._words_of(topic)
                found.append(
                    TopicChange(
                        **vars(words),
                        share_before=_share(old, topic),
                        share_after=_share(new, topic),
                        documents_in=gained,
                        documents_out=lost,
                    )
                )
        return sorted(found, key=lambda c: (*self._order(c), -c.documents_in - c.documents_out))

    @property
    def _topic_ids(self) -> list[int]:
        return list(dict.fromkeys(self.before.topic_ids + self.model.topic_ids))

    def _order(self, change: WordChange) -> tuple[bool, int]:
        is_bystander = change.status == "changed" and change.topic not in self.edit.named("topic")
        return is_bystander, -len(change.words_in)

    def _has_other_words(self, topic: int) -> bool:
        old, new = self.before, self.model
        if topic not in old.topic_ids or topic not in new.topic_ids:
            return True
        if old.names.get(topic) != new.names.get(topic):
            return True
        if np.array_equal(*(model.word_weights[model.position(topic)] for model in (old, new))):
            return False
        return _top_words(old, topic) != _top_words(new, topic)

    def _words_of(self, topic: int) -> WordChange:
        old, new = self.before, self.model
        existed, exists = topic in old.topic_ids, topic in new.topic_ids
        was, now = _top_words(old, topic), _top_words(new, topic)
        spelling = new.vocabulary
        return WordChange(
            topic,
            (new if exists else old).name(topic),
            "deleted" if not exists else "changed" if existed else "created",
            [spelling[word] for word in (now if exists else was)],
            [spelling[word] for word in now if word not in was],
            [spelling[word] for word in was if word not in now],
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


def _share(model: TopicModel, topic: int) -> float:
    return float(model.shares[model.position(topic)]) if topic in model.topic_ids else 0.0


def _top_words(model: TopicModel, topic: int) -> list[int]:
    if topic not in model.topic_ids:
        return []
    languages: list[str | None] = [*model.vocabulary.by_language] or [None]
    lists = [model.likeliest_word_ids(topic, COMPARED, code).tolist() for code in languages]
    return [word for rank in zip_longest(*lists) for word in rank if word is not None]
