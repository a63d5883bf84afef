"""Which words of a corpus translate each other."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, SettingError
from themery.core.messages import counted
from themery.core.parts.common import LanguagesPart
from themery.core.vocabulary import Vocabulary
from themery.reading.dictionaries import WordTable, read_dictionary
from themery.text.languages.codes import language_name
from themery.text.languages.dictionary_entries import PAIR_SCHEMA, Matcher
from themery.text.notes import some
from themery.text.recipe import Recipe

MAX_TRANSLATIONS = 5
# With less of a language's text translated or linked, its topics may match by chance only.
_THIN_TIE = 0.1


@dataclass(frozen=True, eq=False)
class Links:
    """The pairs of words that tie a corpus's languages together.

    Attributes:
        pairs: n x 2 word ids, distinct and sorted. The first word's language sorts first.
        coverage: For each language, the share of its tokens whose word is in a pair.
        notes: What a user should know about how the dictionary was understood.
    """

    pairs: Array
    coverage: dict[str, float]
    notes: tuple[str, ...] = ()

    def as_part(self) -> LanguagesPart:
        return LanguagesPart(codes=list(self.coverage), pairs=self.pairs)


def link_words(dictionary: Any, corpus: Corpus, remove_pairs: Any = None) -> Links:
    """Find a dictionary's pairs in the vocabulary, and add the words that are spelt alike.

    Args:
        dictionary: A path; pairs of words (a list, a mapping or a frame); a list of any of
            these; or None, to link only the words that are spelt alike.
        remove_pairs: Pairs to leave out, given in any of the same ways.
    """
    vocabulary = corpus.vocabulary
    if len(vocabulary.by_language) < 2:
        raise CorpusError(
            "A multilingual model needs documents in two languages or more, but these were read as "
            "one.",
            Advice("Give each document's language with {}.", Setting("language_column")),
        )
    matcher = Matcher(vocabulary, Recipe.from_json(corpus.recipe))
    notes = list[str]()
    words = _word_table(vocabulary, corpus.word_counts)
    listed = [pl.DataFrame(schema=PAIR_SCHEMA)]
    typed = list[pl.DataFrame]()
    for table in _tables(dictionary):
        (typed if table.is_short else listed).append(_pairs_of(table, matcher, notes))
    removed = [_pairs_of(table, matcher, notes, False) for table in _tables(remove_pairs)]

    def kept(pairs: list[pl.DataFrame]) -> pl.DataFrame:
        unwanted = _symmetric_pairs(pl.concat([listed[0], *removed]), words)
        return _symmetric_pairs(pl.concat(pairs), words).join(
            unwanted, on=["left", "right"], how="anti"
        )

    # English "chat" is no French "chat" when the dictionary translates either otherwise.
    known, alike = kept(listed + typed), kept([matcher.alike()])
    for side in (["left", "right_language"], ["right", "left_language"]):
        alike = alike.join(known, on=side, how="anti")
    chosen = pl.concat([_commonest_translations(kept(listed)), kept([listed[0], *typed]), alike])
    pairs = ordered_pairs(chosen.select("left", "right").to_numpy(), vocabulary)
    coverage = coverage_of(pairs, vocabulary, corpus.word_counts)
    shares = [f"{share:.0%} in {language_name(code)}" for code, share in coverage.items()]
    notes.append(
        f"Linked {counted(len(pairs), 'pair')} of words, {alike.height // 2:,} of them for being "
        f"spelt alike. The share of the text that has a translation is {some(shares, 20)}."
    )
    return Links(pairs, coverage, tuple(notes))


def ordered_pairs(pairs: Array, vocabulary: Vocabulary) -> Array:
    """The pairs in the one order of `Links.pairs`, whatever order they came in."""
    pairs = np.array(pairs, np.int64).reshape(-1, 2)
    languages = language_numbers(vocabulary)[pairs]
    backwards = languages[:, 0] > languages[:, 1]
    pairs[backwards] = pairs[backwards, ::-1]
    keys = np.unique(pairs[:, 0] * len(vocabulary) + pairs[:, 1])
    return np.stack(np.divmod(keys, len(vocabulary)), axis=1)


def language_numbers(vocabulary: Vocabulary) -> Array:
    """For each word, the position of its language in `vocabulary.by_language`."""
    numbers = np.zeros(len(vocabulary), np.int64)
    for number, ids in enumerate(vocabulary.by_language.values()):
        numbers[ids] = number
    return numbers


def coverage_of(pairs: Array, vocabulary: Vocabulary, word_counts: Array) -> dict[str, float]:
    """For each language, the share of its tokens whose word is in a pair."""
    covered = np.zeros(len(vocabulary), bool)
    covered[pairs] = True
    return {
        code: float(word_counts[ids] @ covered[ids] / max(1, word_counts[ids].sum()))
        for code, ids in vocabulary.by_language.items()
    }


def low_coverage_note(ties: Mapping[str, float]) -> list[str]:
    """A note, if some language has little of its text tied to another. `ties` are the shares."""
    if not (thin := [language_name(code) for code, share in ties.items() if share < _THIN_TIE]):
        return []
    return [
        f"Under {_THIN_TIE:.0%} of the text in {some(thin, 20)} is tied to another language, so "
        "its topics may not match. Give a fuller dictionary."
    ]


def _word_table(vocabulary: Vocabulary, word_counts: Array) -> pl.DataFrame:
    return pl.DataFrame({"language": language_numbers(vocabulary), "tokens": word_counts})


def _symmetric_pairs(pairs: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Each pair in both directions, with each side's language and tokens."""
    pairs = pl.concat([pairs, pairs.select(left="right", right="left")]).unique()
    return pairs.with_columns(
        column.gather(pairs[side]).alias(f"{side}_{column.name}")
        for side in PAIR_SCHEMA
        for column in words
    )


def _commonest_translations(pairs: pl.DataFrame) -> pl.DataFrame:
    """Only pairs in which each word is among the other's commonest translations."""
    place = pl.int_range(pl.len()).over("left", "right_language")
    best = pairs.sort("right_tokens", "right", descending=[True, False]).filter(
        place < MAX_TRANSLATIONS
    )
    return best.join(best, left_on=["left", "right"], right_on=["right", "left"], how="semi")


def _pairs_of(
    table: WordTable, matcher: Matcher, notes: list[str], needed: bool = True
) -> pl.DataFrame:
    found = matcher.pairs(table)
    notes += table.notes
    entries = pl.DataFrame([cells.alias(str(at)) for at, cells in enumerate(table.columns)])
    unused = entries.with_row_index("row").join(found, on="row", how="anti", maintain_order="left")
    unused = unused.slice(1) if table.exact else unused  # Its header.
    examples = some([" = ".join(filter(None, row[1:])) for row in unused.head(6).iter_rows()])
    if needed and not found.height:
        languages = " and ".join(map(language_name, matcher.codes))
        raise InputError(
            f"No entry of {table.name} links two words of these documents, which are in "
            f"{languages}. It begins: {examples}. Check its languages and its spelling; stop words "
            "and rare words are not in the vocabulary."
        )
    if unused.height and table.is_short:
        notes.append(
            f"Ignored {counted(unused.height, 'row')} of {table.name} whose two words are not "
            f"both among those that the model uses: {examples}."
        )
    return found.select("left", "right")


def _tables(given: Any, depth: int = 0) -> Iterator[WordTable]:
    """A table for each file, frame or list of pairs."""
    rows: list[list[str]] = []
    if isinstance(given, str | PathLike):
        yield read_dictionary(Path(given))
    elif isinstance(given, Mapping):
        for word, others in given.items():
            several = others if isinstance(others, list | tuple | set) else [others]
            rows += (_checked([word, other]) for other in several)
    elif hasattr(given, "columns"):
        cells = [list(given.columns), *given.to_numpy().tolist()]
        rows = [[cell if isinstance(cell, str) else "" for cell in row] for row in cells]
    elif isinstance(given, Iterable) and not isinstance(given, bytes) and depth < 2:
        for item in given:
            is_row = isinstance(item, list | tuple | np.ndarray)
            if is_row and any(isinstance(word, str) for word in item):
                rows.append(_checked(list(item)))
            else:
                yield from _tables(item, depth + 1)
    elif given is not None:
        raise SettingError(f"A dictionary must be a path, or pairs of words, not {given!r}.")
    if rows:
        yield WordTable.of_rows("the given pairs", rows)


def _checked(words: list[Any]) -> list[str]:
    # With three languages or more, a row may have a gap for some.
    given = [word for word in words if word is not None]
    if len(given) < 2 or not all(isinstance(word, str) and word.strip() for word in given):
        raise SettingError(f"A pair must be a word and its translation, not {words!r}.")
    return [word or "" for word in words]
