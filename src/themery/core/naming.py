"""Topics' names and descriptions, apart from the names that the user typed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from themery.core.parts import Part

if TYPE_CHECKING:
    from themery.core.model import TopicModel

MAX_NAME_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 1000


class ByTopicPart(Part):
    """A part that has one JSON value for some of the topics.

    Attributes:
        entries: The values by topic id, spelt as a string because JSON has no other keys.
    """

    entries: Mapping[str, Any] = {}

    def entry(self, topic: int) -> Any:
        """The topic's value, or None."""
        return self.entries.get(str(topic))

    def updated(self, changes: Mapping[int, Any]) -> Self:
        """The part with these topics' values. An empty value takes a topic's entry out."""
        entries = {**self.entries, **{str(topic): value for topic, value in changes.items()}}
        return self | {"entries": {topic: value for topic, value in entries.items() if value}}


class PhrasesPart(ByTopicPart, key="phrases"):
    """The names that were drawn from the documents.

    Each entry has the `name`, which is empty if none was found; the `phrases` that it joins; and
    the `words` that led the topic then, by which a later edit tells whether it still holds.
    """


class QuotationsPart(ByTopicPart, key="quotations"):
    """A typical sentence from each topic's documents."""


class WrittenPart(ByTopicPart, key="written"):
    """What a language model wrote. Each entry has a `name`, a `description` and its `writer`."""


class DescriptionsPart(ByTopicPart, key="descriptions"):
    """The descriptions that the user gave."""


def with_wording_of(source: "TopicModel", model: "TopicModel") -> "TopicModel":
    """`model`, with all the names and descriptions that the same topics have in `source`."""
    parts = [part for part in source.parts.values() if isinstance(part, ByTopicPart)]
    return model.with_parts(*parts).renamed(dict(source.names))
