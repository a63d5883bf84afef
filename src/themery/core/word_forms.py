"""Forms of one word, such as *year* and *years*, which need only one place in a list."""

import re
from collections.abc import Iterable
from functools import lru_cache

# A list is drawn from so many times as many words as it shows.
FORMS_A_WORD = 3

_ROMANCE = r"(?<=\w{3})(?:[aeo]s?|s)$"
_NORDIC = r"(?<=\w{4})(?:[aeo]rn[ae]|ene|[aeo]r|e[nt]|[ae])$"
# The commonest endings are enough, since only the leading words of one topic are compared.
_ENDINGS = {
    "en": r"(?<=\w{3})(?:ie[sd]|y(?:ing|ed|s)?|e[sd]?|(?<!s)s|ing)$",
    "de": r"(?<=\w{4})(?:e[nmrs]?|s)$",
    "es": r"(?<=\w{3})s?(?:[aeo]s?|s)$",
    "fr": r"(?<=\w{3})(?:es?|s|x)$",
    "it": r"(?<=\w{3})[aeio]$",
    "nl": r"(?<=\w{4})(?:en?|s)$",
    "no": _NORDIC,
    "pt": _ROMANCE,
    "ru": r"(?<=\w{3})(?:[ая]ми|[аеоя][вйме]|[ая]х|[иы][ехйм]|ого|ая|ую|и[июя]|[аеиоуыьюя])$",
    "sv": _NORDIC,
}
# They look like forms of other words, and are not.
_OWN_WORDS = (
    "accounting advertising aids arms banking building buildings clothing customs earnings "
    "engineering evening goods hearing hearings housing marketing means meeting meetings news "
    "nursing parking party parties plane planes policy policies rights savings shipping "
    "training united windows"
)
_DOUBLED = re.compile(r"([bdglmnprt])\1$")


@lru_cache(1 << 16)
def stem(word: str, language: str | None) -> str:
    """What the forms of a word have in common. It is for comparing, and is never shown."""
    if language not in _ENDINGS:
        return word
    if language != "en":
        return re.sub(_ENDINGS[language], "", word)
    if word in _OWN_WORDS.split():
        return re.sub("ies$", "y", word).removesuffix("s") + "."
    return _DOUBLED.sub(r"\1", re.sub(_ENDINGS[language], "", word))


def first_forms(words: Iterable[tuple[str, str | None]]) -> list[bool]:
    """For each word and its language, whether no earlier one is a form of the same word.

    Example:
        >>> first_forms([("years", "en"), ("tax", "en"), ("year", "en"), ("taxes", "en")])
        [True, True, False, False]
    """
    seen: set[tuple[str, str | None]] = set()
    firsts = []
    for word, language in words:
        key = stem(word, language), language
        firsts.append(key not in seen)
        seen.add(key)
    return firsts
