"""Which phrase, or which two or three, say most about a topic."""

from itertools import combinations
from typing import NamedTuple

from themery.core.word_forms import stem
from themery.inference.naming.candidates import Candidate
from themery.inference.naming.key_words import KeyWords
from themery.text.languages.grammar import PLURAL_IN_S

_COMBINED = 14
# By how many phrases a name joins, the most words that it may have.
_MOST_WORDS = {2: 6, 3: 5}
_MOST_LETTERS = 42
# What a second or third phrase must add, as a part of the best phrase's score.
_PRICES = {2: 0.1, 3: 0.22}
# A phrase with more `wholeness` than this is taken to be one that people say.
_WHOLE = 0.3
_SHORTEST_STEM = 4
_FIRST_IDEOGRAPH = "\u3400"


class Option(NamedTuple):
    """A possible name: up to three phrases, the weightiest first."""

    score: float
    phrases: tuple[Candidate, ...]


class _Phrase(NamedTuple):
    """A candidate, with the stems of its key words and the bits of the documents that have them."""

    score: float
    candidate: Candidate
    stems: frozenset[str]
    documents: int
    letters: int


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


def _standing_for(phrase: Candidate, word: Candidate) -> float:
    """From 0 to 1, how well a phrase stands for one of its words.

    A third of the word's uses is enough; and fewer for a word such as *bad*, which is in no name
    unless a phrase takes it there.
    """
    enough = 0.08 + 0.25 * word.wholeness
    return float(min(1, phrase.sources / word.sources / enough) ** 0.45)


def _score(phrase: Candidate, keys: KeyWords, singles: dict[str, Candidate], most: int) -> float:
    """Each word's worth, less for a phrase that is rare beside the `most` sources of any word."""
    worth = keys.worth
    if len(phrase.words) == 1:
        (word,) = phrase.words
        # *Care* says little alone, in a topic where it is mostly part of *health care*.
        return worth.get(word, 0) * phrase.wholeness * (1 - 0.6 * keys.in_phrases.get(word, 0) ** 2)
    content = [word for word in phrase.words if word in worth]
    if any(are_alike(*pair) for pair in combinations(content, 2)):
        return 0
    parts = [worth[word] * _standing_for(phrase, singles.get(word, phrase)) for word in content]
    total = sum(value * 0.6**place for place, value in enumerate(sorted(parts, reverse=True)))
    sureness = phrase.sources / (phrase.sources + 1 + most / 50)
    wholeness = min(1, 1.7 * phrase.wholeness) ** 0.9
    return float(1.15 * total * sureness * wholeness * 0.84 ** (len(phrase.words) - 2))


def _fragments(candidates: list[Candidate]) -> set[tuple[str, ...]]:
    """The runs of words that are seldom found outside a longer phrase, as *Saudi* is."""
    sources = {each.words: each.sources for each in candidates}
    found = set()
    for each in candidates:
        if len(each.words) > 1 and each.sources >= 3 and each.wholeness > _WHOLE:
            for start, stop in combinations(range(len(each.words) + 1), 2):
                run = each.words[start:stop]
                if run != each.words and each.sources >= 0.8 * sources.get(run, 0):
                    found.add(run)
    return found


def _best_phrases(candidates: list[Candidate], keys: KeyWords, language: str) -> list[_Phrase]:
    singles = {each.words[0]: each for each in candidates if len(each.words) == 1}
    most = max((each.sources for each in candidates), default=0)
    least = min(3, 1 + most // 4)
    common = [
        each
        for each in candidates
        if each.sources >= least
        or (len(each.words) == 1 and keys.documents.get(each.words[0], 0).bit_count() >= least)
    ]
    fragments = _fragments(candidates)
    scored = [
        (_score(each, keys, singles, most), each) for each in common if each.words not in fragments
    ]
    scored.sort(key=lambda pair: -pair[0])
    best = [(score, each) for score, each in scored[:_COMBINED] if score > 0]
    stems = _stems([w for _, each in best for w in each.words if w in keys.worth], language)
    phrases = []
    for score, each in best:
        content = [word for word in each.words if word in stems]
        documents = -1
        for word in content:
            documents &= keys.documents[word]
        meaning = frozenset(stems[word] for word in content)
        if len(content) > 1:  # *Veterans Affairs* leaves no need for *VA*.
            initials = "".join(word[0] for word in content)
            meaning |= {stems.get(initials, initials)}
        phrases.append(_Phrase(score, each, meaning, documents, sum(map(len, each.words))))
    return phrases


def _addition(name: list[_Phrase], phrases: list[_Phrase]) -> tuple[float, _Phrase] | None:
    """The phrase that adds most to a name, above all for the documents that it does not yet fit."""
    stems = frozenset().union(*(each.stems for each in name))
    words_left = _MOST_WORDS[len(name) + 1] - sum(len(each.candidate.words) for each in name)
    letters_left = _MOST_LETTERS - sum(each.letters for each in name)
    covered = 0
    for each in name:
        covered |= each.documents
    letters = "".join(word for each in name for word in each.candidate.words)
    ideographs = {letter for letter in letters if letter >= _FIRST_IDEOGRAPH}
    most, best = 0.0, None
    for each in phrases:
        if each.score <= most:
            break
        fits = len(each.candidate.words) <= words_left and each.letters <= letters_left
        if fits and stems.isdisjoint(each.stems):
            new = (each.documents & ~covered).bit_count() / max(each.documents.bit_count(), 1)
            gain = each.score * (0.5 + 0.4 * new)
            if not ideographs.isdisjoint("".join(each.candidate.words)):
                gain *= 0.75  # Words that share a character are often near in meaning.
            if gain > most:
                most, best = gain, each
    return None if best is None else (most, best)


def _extended(
    name: list[_Phrase], added: _Phrase, compounds: dict[tuple[str, ...], Candidate]
) -> list[_Phrase]:
    """The name with one more phrase. *Bash* and *script* become *Bash script*, if that is said."""
    for each in name:
        one, other = each.candidate.words, added.candidate.words
        compound = compounds.get(other + one)
        # A rare phrase must not hide the weightier word behind the other.
        if compound is None or 8 * compound.sources < each.candidate.sources:
            compound = compounds.get(one + other)
        if compound:
            stems, letters = each.stems | added.stems, each.letters + added.letters
            whole = _Phrase(each.score, compound, stems, each.documents | added.documents, letters)
            return [whole if kept is each else kept for kept in name]
    return [*name, added]


def options_for(
    candidates: list[Candidate], keys: KeyWords, language: str, n_starts: int
) -> list[Option]:
    """A topic's possible names, best first.

    Each of the `n_starts` best phrases is a name, to which up to two others are added in turn.
    """
    phrases = _best_phrases(candidates, keys, language)
    least = max(2, max((each.sources for each in candidates), default=0) / 60)
    # One that often comes before another noun, as *health care* does, is whole enough here.
    said = [each for each in candidates if each.sources >= least and each.wholeness > _WHOLE / 2]
    compounds = {each.words: each for each in said}
    options: dict[tuple[tuple[str, ...], ...], Option] = {}
    for first in phrases[:n_starts]:
        score, name = first.score, [first]
        while True:
            ordered = tuple(each.candidate for each in sorted(name, key=lambda each: -each.score))
            options.setdefault(tuple(each.words for each in ordered), Option(score, ordered))
            if len(name) + 1 not in _MOST_WORDS or not (added := _addition(name, phrases)):
                break
            score += added[0] - _PRICES[len(name) + 1] * phrases[0].score
            name = _extended(name, added[1], compounds)
    return sorted(options.values(), key=lambda option: -option.score)


def _stems(words: list[str], language: str) -> dict[str, str]:
    """For each word, what it has in common with its other forms among these."""
    stems: dict[str, str] = {}
    for word in dict.fromkeys(words):
        alike = (stems[other] for other in stems if are_alike(word, other))
        stems[word] = next(alike, None) or stem(word, language)
    return stems


def in_plural(phrase: Candidate, candidates: list[Candidate], language: str) -> Candidate:
    """A subject is named in the plural, as *Guns*, if the documents often use that."""
    if language not in PLURAL_IN_S:
        return phrase
    *first, last = phrase.words
    plurals = {(*first, last + "s"), (*first, last + "es"), (*first, last[:-1] + "ies")}
    enough = max(2, phrase.sources / 6)
    for other in candidates:
        is_common = other.words in plurals and other.sources >= enough
        if is_common and stem(other.words[-1], language) == stem(last, language):
            return other
    return phrase
