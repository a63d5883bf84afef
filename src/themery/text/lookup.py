"""A user's words, normalised like the text and found in the vocabulary."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import UnknownError
from themery.core.vocabulary import Vocabulary
from themery.text.apply_recipe import entry_parts
from themery.text.filters import FilterResult, filter_by_spelling
from themery.text.languages.codes import language_code
from themery.text.notes import some
from themery.text.pretokenized import as_list
from themery.text.recipe import Recipe, Rules
from themery.text.tokens.normalize import fold, phrase_names
from themery.text.tokens.token_ids import strings

_WHY = {
    FilterResult.PUNCTUATION: "it has no letters",
    FilterResult.ADDRESS: "web and e-mail addresses and @names are dropped",
    FilterResult.NUMBER: "numbers are dropped",
    FilterResult.SINGLE_LETTER: "single letters are dropped",
    FilterResult.TOO_LONG: "it is too long to be a word",
    FilterResult.STOP_WORD: "it is a stop word, one of the common words that are left out",
}


def _normalised(words: list[str], recipe: Recipe, rules: Rules) -> pl.Series:
    return phrase_names(entry_parts(words, recipe, rules, segmented=False))


def normalise_words(
    words: Iterable[str], recipe: dict[str, Any], language: str | None = None
) -> list[str | None]:
    """Each word or phrase as the vocabulary would spell it; None for a stop word or a non-word.

    For a corpus that was given as tokens or counts, words stay as typed, with `_` for spaces.
    """
    steps = Recipe.from_json(recipe)
    entries = as_list(words, "words")
    if steps.verbatim:
        return ["_".join(entry.split()) or None for entry in entries]
    rules = steps.rules_for(language and language_code(language))
    names = _normalised(entries, steps, rules)
    fates = filter_by_spelling(names, steps, rules).tolist()
    return [None if fate else name for name, fate in zip(names, fates, strict=True)]


def _why_missing(name: str, recipe: Recipe, rules: Rules) -> str:
    if recipe.verbatim:
        return "no document has it."
    if fate := FilterResult(filter_by_spelling(strings([name]), recipe, rules)[0]):
        return Message(
            f"{_WHY[fate]}.", Advice("A fit with {} would keep it.", Setting("keep_words"))
        )
    if name in rules.too_common:
        return Message(
            "it is too common.",
            Advice(
                "A fit with {} or a higher {} would keep it.",
                Setting("keep_words"),
                Setting("max_share"),
            ),
        )
    if name in rules.of_one_source:
        return Message(
            f"it is peculiar to one {recipe.across}.",
            Advice("A fit with {} would keep it.", Setting("keep_words")),
        )
    joined = name in rules.small_phrases
    joined |= name.split("_") in rules.found_phrases + rules.given_phrases
    if "_" in name and not joined:
        return Message(
            "those words were not joined into a phrase.",
            Advice("A fit that lists it in {} would join them.", Setting("phrases")),
        )
    if any(name in parts for parts in rules.found_phrases + rules.given_phrases):
        return "it is too rare outside the phrases that it is part of."
    if rules.capped:
        return Message(
            "it is too rare to be among the commonest words, or never occurs.",
            Advice("A fit with a higher {} keeps more.", Setting("max_words")),
        )
    if rules.min_docs > 1:
        rows = "passages" if recipe.split else "documents"
        return f"it is too rare (in fewer than {rules.min_docs:,} {rows}), or never occurs."
    return "no document has it."


def _near_matches(name: str, vocabulary: Vocabulary, language: str | None) -> list[str]:
    words = [vocabulary.words[i] for i in vocabulary.of_language(language).tolist()]
    parts = name.split("_")
    related = [w for w in words if w in parts or ("_" in w and name in w.split("_"))]
    return list(dict.fromkeys(related[:3] + get_close_matches(name, words, 3, 0.7)))


def find_word(
    word: str, vocabulary: Vocabulary, recipe: dict[str, Any], language: str | None = None
) -> int:
    """The id of a word as a user typed it. A phrase may be typed with spaces.

    Raises:
        UnknownError: With the reason and near matches, or when several languages have the word.
    """
    if not isinstance(word, str):
        raise UnknownError(f"A word must be a string, not {word!r}.")
    steps = Recipe.from_json(recipe)
    if language is not None and language not in vocabulary.by_language:
        language = language_code(language)
    allowed = vocabulary.of_language(language)
    choices = [steps.rules_for(language)] if language else steps.rules
    found = set(vocabulary.ids(word, language))
    names = []
    for rules in () if found else choices:
        names.append(_normalised([word], steps, rules)[0])
        found.update(
            vocabulary.ids(names[-1], language or (None if steps.verbatim else rules.language))
        )
    if not found and steps.verbatim:  # Given tokens may have capitals of their own.
        folded = fold(strings([*vocabulary, "_".join(word.split())]), choices[0].language)
        found = set((folded[:-1] == folded[-1]).arg_true()) & set(allowed.tolist())
    if len(found) == 1:
        return int(found.pop())
    if (
        found
        and vocabulary.languages
        and len(codes := {vocabulary.languages[i] for i in found}) > 1
    ):
        raise UnknownError(
            f"{word!r} is a word in several languages ({some(sorted(codes), 20)}). "
            "Say which language you mean."
        )
    if found:
        spelt = some(sorted(vocabulary.words[i] for i in found))
        raise UnknownError(f"{word!r} could be any of {spelt}. Type it as it is spelt there.")

    reasons = [_why_missing(name, steps, rules) for name, rules in zip(names, choices, strict=True)]
    reason = next((why for why in reasons if "stop word" in why or "common" in why), reasons[0])
    if language and vocabulary.languages and (elsewhere := vocabulary.ids(names[0])):
        reason = f"it is a word in {some([vocabulary.languages[i] for i in elsewhere])} only."
    near = _near_matches(names[0] or word, vocabulary, language)
    hint = f"Did you mean {some(near, 6)}?" if near else ""
    raise UnknownError(f"{word!r} is not in the vocabulary:", reason, hint)
