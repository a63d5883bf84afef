"""A name for several topics together, from the phrases in their own names."""

from collections.abc import Sequence
from typing import NamedTuple

from themery.core.arrays import Array
from themery.core.model import TopicModel
from themery.core.naming import PhrasesPart
from themery.inference.naming.choosing import are_alike
from themery.inference.naming.wording import joined
from themery.text.recipe import Recipe

_MOST_PHRASES, _MOST_WORDS = 3, 6
# What a phrase keeps of its score for each that comes before it in its topic's name.
_LATER = 0.7


class _Phrase(NamedTuple):
    score: float
    topic: int
    text: str
    words: list[str]


def _phrases(model: TopicModel, topic: int, scores: Array) -> list[_Phrase]:
    entry = PhrasesPart.of(model).entry(topic) or {"phrases": []}
    found = []
    for place, text in enumerate(entry["phrases"]):
        folded = text.casefold().replace("-", " ")
        known = [word for word in entry["named_by"] if word.replace("_", " ") in folded]
        ids = [
            id for word in known if word in model.vocabulary for id in model.vocabulary.ids(word)
        ]
        score = float(scores[ids].max(initial=0)) * _LATER**place
        found.append(_Phrase(score, topic, text, folded.split()))
    return found


def group_name(model: TopicModel, topics: Sequence[int], scores: Array) -> str:
    """Up to three phrases, each from another of the topics. It is empty if they have no names.

    Args:
        scores: For each word of the vocabulary, how well it speaks for these topics together.
    """
    phrases = [phrase for topic in topics for phrase in _phrases(model, topic, scores)]
    chosen: list[_Phrase] = []
    for phrase in sorted(phrases, key=lambda each: -each.score):
        words = [word for each in chosen for word in each.words]
        is_new = not any(are_alike(word, other) for word in phrase.words for other in words)
        is_short = len(words) + len(phrase.words) <= _MOST_WORDS
        if is_new and is_short and all(each.topic != phrase.topic for each in chosen):
            chosen.append(phrase)
        if len(chosen) == _MOST_PHRASES:
            break
    if not chosen:
        return ""
    rules = Recipe.from_json(model.recipe).rules_for(model.interpretation.naming_language())
    return joined([each.text for each in chosen], rules.language)
