"""Which phrase, or which two, say most about a topic."""

from itertools import combinations
from typing import NamedTuple

from themery.core.word_forms import stem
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
    if short[0] != long[0]:
        return False
    if len(short) < _SHORTEST_STEM:
        return long in (short, short + "s", short + "es")
    return long.startswith(short[: max(_SHORTEST_STEM, len(short) - 2, len(long) - 4)])


def _alone(word: Candidate, keys: dict[str, float]) -> float:
    return float(0.82 * keys.get(word.words[0], 0) * word.wholeness**0.7)


def _together(first: float, second: float) -> float:
    """A second phrase has to earn its place."""
    return 0.82 * max(first, second) + 0.7 * min(first, second)


def _score(phrase: Candidate, keys: dict[str, float], singles: dict[str, Candidate]) -> float:
    """Each word's worth, less for a phrase that accounts for few of the word's uses."""
    if len(phrase.words) == 1:
        return _alone(phrase, keys)
    content = [word for word in phrase.words if word in keys]
    if any(are_alike(*pair) for pair in combinations(content, 2)):
        return 0
    uses = [singles.get(word, phrase).sources for word in content]
    worth = [
        keys[word] * (phrase.sources / n) ** 0.28 for word, n in zip(content, uses, strict=True)
    ]
    total = sum(value * 0.85**place for place, value in enumerate(sorted(worth, reverse=True)))
    sureness = phrase.sources / (phrase.sources + 1.5)
    score = float(total * sureness * phrase.wholeness**0.7 * 0.93 ** (len(phrase.words) - 2))
    is_pair = len(phrase.words) == 2 and all(word in singles for word in phrase.words)
    if is_pair and phrase.sources >= max(4, min(uses, default=0) / 10) and phrase.wholeness > 0.3:
        # "Bad acting" says more than "Acting and bad".
        return max(score, 1.01 * _together(*(_alone(singles[word], keys) for word in phrase.words)))
    return score


def options_for(
    candidates: list[Candidate], keys: dict[str, float], language: str, least: int
) -> list[Option]:
    """A topic's possible names, best first. A phrase needs `least` documents."""
    singles = {each.words[0]: each for each in candidates if len(each.words) == 1}
    # A word that a few documents repeat, such as a person's name, does not speak for the rest.
    most = max((each.sources for each in singles.values()), default=1)
    keys = {
        word: worth * ((singles[word].sources if word in singles else least) / most) ** 0.35
        for word, worth in keys.items()
    }
    scored = [(_score(each, keys, singles), each) for each in candidates if each.sources >= least]
    scored.sort(key=lambda pair: -pair[0])
    best = [(score, phrase) for score, phrase in scored[:_PAIRED] if score > 0]
    options = [Option(score, (phrase,)) for score, phrase in best]

    whole_enough = 0.4 * max((phrase.wholeness for _, phrase in best), default=0)
    best[1:] = [(score, phrase) for score, phrase in best[1:] if phrase.wholeness >= whole_enough]
    stems = _stems([word for _, phrase in best for word in phrase.words if word in keys], language)
    meanings = [{stems[word] for word in phrase.words if word in stems} for _, phrase in best]
    for one, other in combinations(range(len(best)), 2):
        (score, first), (less, second) = best[one], best[other]
        is_short = len(first.words) + len(second.words) < _MOST_WORDS
        if is_short and meanings[one].isdisjoint(meanings[other]):
            options.append(Option(_together(score, less), (first, second)))
    return sorted(options, key=lambda option: -option.score)


def _stems(words: list[str], language: str) -> dict[str, str]:
    """For each word, what it has in common with its other forms among these."""
    stems: dict[str, str] = {}
    for word in dict.fromkeys(words):
        alike = (stems[other] for other in stems if are_alike(word, other))
        stems[word] = next(alike, None) or stem(word, language)
    return stems


def in_plural(phrase: Candidate, candidates: list[Candidate], language: str) -> Candidate:
    """A subject is named in the plural, as *Guns*, if the documents often use that."""
    if language not in _PLURAL_IN_S:
        return phrase
    *first, last = phrase.words
    plurals = {(*first, last + "s"), (*first, last + "es"), (*first, last[:-1] + "ies")}
    enough = max(3, phrase.sources / 5)
    return next((c for c in candidates if c.words in plurals and c.sources >= enough), phrase)
