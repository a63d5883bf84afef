"""Which phrase, or which two, say most about a topic."""

from itertools import combinations
from typing import NamedTuple

from themery.inference.naming.candidates import Candidate

_PAIRED = 16
_MOST_WORDS = 7
_SHORTEST_STEM = 4
_FIRST_IDEOGRAPH = "\u3400"
_PLURAL_IN_S = ("en", "es", "fr", "pt")


class Option(NamedTuple):
    """A possible name: one phrase or two, the weightier first."""

    score: float
    phrases: tuple[Candidate, ...]


def are_alike(first: str, second: str) -> bool:
    """Whether two words seem to be forms of one, like tax and taxes, or Paket and Paketen."""
    short, long = (first, second) if len(first) <= len(second) else (second, first)
    if short[0] >= _FIRST_IDEOGRAPH:
        return short in long
    if len(short) < _SHORTEST_STEM:
        return long in (short, short + "s", short + "es")
    stem = short[: max(_SHORTEST_STEM, len(short) - 2, len(long) - 4)]
    return long.startswith(stem)


def _score(phrase: Candidate, keys: dict[str, float], sources: dict[str, int]) -> float:
    """Each word's worth, less for a phrase that accounts for few of the word's uses."""
    content = [word for word in phrase.words if word in keys]
    if len(phrase.words) == 1:
        return 0.9 * keys.get(phrase.words[0], 0) * phrase.wholeness**0.8
    if any(are_alike(*pair) for pair in combinations(content, 2)):
        return 0
    worth = sorted(
        (
            keys[word] * (phrase.sources / sources.get(word, phrase.sources)) ** 0.25
            for word in content
        ),
        reverse=True,
    )
    total = sum(value * 0.85**place for place, value in enumerate(worth))
    sureness = phrase.sources / (phrase.sources + 1.5)
    return float(total * sureness * phrase.wholeness**0.8 * 0.93 ** (len(phrase.words) - 2))


def options_for(candidates: list[Candidate], keys: dict[str, float], least: int) -> list[Option]:
    """A topic's possible names, best first. A phrase needs `least` documents."""
    sources = {each.words[0]: each.sources for each in candidates if len(each.words) == 1}
    scored = [(_score(each, keys, sources), each) for each in candidates if each.sources >= least]
    scored.sort(key=lambda pair: -pair[0])
    best = [(score, phrase) for score, phrase in scored[:_PAIRED] if score > 0]
    words = list({word: 0 for _, phrase in best for word in phrase.words if word in keys})
    stems = {word: next(other for other in words if are_alike(word, other)) for word in words}
    options = [Option(score, (phrase,)) for score, phrase in best]
    for (score, first), (less, second) in combinations(best, 2):
        if len(first.words) + len(second.words) >= _MOST_WORDS:
            continue
        taken = {stems[word] for word in first.words if word in stems}
        if not any(stems.get(word) in taken for word in second.words):
            # A second phrase has to earn its place.
            options.append(Option(0.8 * score + 0.7 * less, (first, second)))
    return sorted(options, key=lambda option: -option.score)


def in_plural(phrase: Candidate, candidates: list[Candidate], language: str) -> Candidate:
    """A subject is named in the plural, as *Guns*, if the documents often use that."""
    if language not in _PLURAL_IN_S:
        return phrase
    *first, last = phrase.words
    plurals = {(*first, last + "s"), (*first, last + "es"), (*first, last[:-1] + "ies")}
    enough = max(3, phrase.sources / 5)
    return next((c for c in candidates if c.words in plurals and c.sources >= enough), phrase)
