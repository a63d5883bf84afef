"""Words that can be picked up: each knows its id and language."""

from collections.abc import Iterable
from dataclasses import dataclass

from themery.analysis.coherence import languages_of
from themery.analysis.ranking import ranked_word_ids
from themery.core.model import TopicModel


@dataclass(frozen=True)
class Word:
    """`share` is of its topic, if it is listed in one."""

    id: int
    text: str
    language: str | None
    share: float = 0.0


def words_of(model: TopicModel, ids: Iterable[int], topic: int | None = None) -> list[Word]:
    spelling, languages = model.vocabulary, model.vocabulary.languages
    shares = None if topic is None else model.topic_word[model.position(topic)]
    return [
        Word(
            id,
            spelling[id],
            languages[id] if languages else None,
            0.0 if shares is None else float(shares[id]),
        )
        for id in ids
    ]


def top_words(
    model: TopicModel, topic: int, n: int, weight: float = 1.0
) -> dict[str | None, list[Word]]:
    """A topic's words by relevance, in each language that has a list of its own."""
    return {
        code: words_of(
            model, ranked_word_ids(model, topic, n, "relevance", weight, code).tolist(), topic
        )
        for code in languages_of(model)
    }
