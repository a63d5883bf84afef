"""A user's word where several languages may have it. `fr:chat` names the language."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from themery.core.corpus import Corpus
from themery.core.errors import UnknownError
from themery.core.vocabulary import Vocabulary
from themery.text.languages.codes import language_code
from themery.text.lookup import find_word
from themery.text.notes import some


def senses(typed: str, vocabulary: Vocabulary, recipe: dict[str, Any]) -> dict[str, int]:
    """The word's id in each language that has it."""
    prefix, _, rest = typed.partition(":")
    if rest and (code := language_code(prefix)) in vocabulary.by_language:
        return {code: find_word(rest, vocabulary, recipe, code)}
    found = {}
    for code in vocabulary.by_language:
        with suppress(UnknownError):
            found[code] = find_word(typed, vocabulary, recipe, code)
    if not found:
        find_word(typed, vocabulary, recipe)  # It raises, with near matches.
    return found


def find_words(words: Sequence[Any], corpus: Corpus, language: str | None = None) -> list[int]:
    """The ids of words that go together. One of several languages is in that of the others."""
    vocabulary = corpus.vocabulary
    if language or not vocabulary.by_language or not all(isinstance(w, str) for w in words):
        return [find_word(word, vocabulary, corpus.recipe, language) for word in words]
    options = [senses(word, vocabulary, corpus.recipe) for word in words]
    certain, ids = {code for found in options if len(found) == 1 for code in found}, []
    for word, found in zip(words, options, strict=True):
        if not (meant := [found[code] for code in found if code in certain]):
            raise UnknownError(
                f"{word!r} is a word in several languages ({some(list(found), 20)}). Say which, "
                f"as in {next(iter(found))}:{word}."
            )
        ids += meant
    return ids
