"""Which words are dropped, and why."""

from enum import IntEnum

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.text.languages.scripts import HAN, HIRAGANA
from themery.text.languages.segmentation import is_chinese_noun
from themery.text.recipe import Recipe, Rules
from themery.text.tokens.token_ids import TokenIds
from themery.text.tokens.tokenize import ADDRESS, CODE_SYMBOLS, HANDLE

LONGEST_WORD = 64
DEFAULT_MAX_WORDS = 100_000
# With no `max_share`, a word goes if over this share of the documents have it, and it is among
# the most widespread one in so many words.
AUTOMATIC_MAX_SHARES = ((0.5, 100), (0.9, 10))
_FEWEST_DOCUMENTS_FOR_SHARES = 20
_NUMBER = r"^\P{L}*$|^\d+(?:st|nd|rd|th|s|am|pm|er|e|ème|º|ª)$"
_JAPANESE_ENDING = (
    rf"^[{HIRAGANA}]{{2}}$|^[っん][{HIRAGANA}]*$|っ$"
    rf"|^[{HIRAGANA}]*(?:ます|ませ|ません|まし|しま|した|して|ない|なく|です|れる|れた|れて|って|った|れば|よう|ように)$"
)


class FilterResult(IntEnum):
    """What becomes of a word."""

    KEPT = 0
    PUNCTUATION = 1
    ADDRESS = 2
    NUMBER = 3
    SINGLE_LETTER = 4
    TOO_LONG = 5
    STOP_WORD = 6
    TOO_RARE = 7
    TOO_COMMON = 8
    PAST_MAX_WORDS = 9
    ONE_SOURCE = 10

    @property
    def reason(self) -> str:
        special = {
            FilterResult.ADDRESS: "address or code",
            FilterResult.PAST_MAX_WORDS: "not among the commonest",
            FilterResult.ONE_SOURCE: "peculiar to one source",
        }
        return special.get(self, self.name.lower().replace("_", " "))


def is_punctuation(words: pl.Series) -> Array:
    return (~words.str.contains(r"[\p{L}\p{N}]")).to_numpy()


def among(words: pl.Series, listed: list[str]) -> Array:
    return words.is_in(listed).to_numpy()


def _filter_by_shape(words: pl.Series, rules: Rules) -> Array:
    fates = np.zeros(len(words), np.uint8)
    letters = words.str.len_chars().to_numpy()
    fates[letters > LONGEST_WORD] = FilterResult.TOO_LONG
    fates[letters == 1] = FilterResult.SINGLE_LETTER
    # One Chinese character can be a word, but is worth keeping only as a noun.
    characters = np.flatnonzero(words.str.contains(f"^[{HAN}]$").to_numpy())
    if rules.spaced or rules.language == "ja":
        fates[characters] = FilterResult.KEPT
    elif rules.chinese:
        fates[characters[list(map(is_chinese_noun, words.gather(characters)))]] = FilterResult.KEPT
    fates[words.str.contains(f"{ADDRESS}|{CODE_SYMBOLS}").to_numpy()] = FilterResult.ADDRESS
    if rules.handles:
        fates[words.str.contains(HANDLE).to_numpy()] = FilterResult.ADDRESS
    fates[words.str.contains(_NUMBER).to_numpy()] = FilterResult.NUMBER
    fates[is_punctuation(words)] = FilterResult.PUNCTUATION
    return fates


def filter_by_spelling(words: pl.Series, recipe: Recipe, rules: Rules) -> Array:
    """The `FilterResult` of each word, as far as the word itself decides it."""
    fates = np.zeros(len(words), np.uint8)
    if recipe.tokenizer is None:
        unusual = ~words.str.contains(f"^[a-z]{{2,{LONGEST_WORD}}}$")
        fates[unusual.to_numpy()] = _filter_by_shape(words.filter(unusual), rules)
    else:
        fates[(words.str.strip_chars() == "").to_numpy()] = FilterResult.PUNCTUATION
    if rules.language == "ja" and rules.stop_words:
        fates[words.str.contains(_JAPANESE_ENDING).to_numpy()] = FilterResult.STOP_WORD
    fates[among(words, rules.keep_words)] = FilterResult.KEPT
    fates[among(words, rules.stop_words + rules.derived_stop_words)] = FilterResult.STOP_WORD
    return fates


def usual_min_docs(n_docs: int) -> int:
    return 1 if n_docs < 50 else 2 if n_docs < 1000 else 3 if n_docs < 10_000 else 5


def filter_by_frequency(
    stream: TokenIds, originals: Array, recipe: Recipe, rules: Rules
) -> tuple[Array, int]:
    """The `FilterResult` of each content word of some texts, and the `min_docs` that was used.

    `originals` is a mask of the rows that are not copies of an earlier one.
    """
    has_words = np.diff(stream.offsets) > 0
    docs = stream.document_counts()
    counts = stream.token_counts
    n_originals = int(np.sum(has_words & originals))

    min_docs = recipe.min_docs or usual_min_docs(n_originals)
    while (
        not recipe.min_docs and min_docs > 1 and 2 * counts[docs >= min_docs].sum() < counts.sum()
    ):
        min_docs -= 1
    fates = np.where(docs >= min_docs, FilterResult.KEPT, FilterResult.TOO_RARE).astype(np.uint8)

    if recipe.max_share is not None:
        fates[docs > recipe.max_share * has_words.sum()] = FilterResult.TOO_COMMON
    elif n_originals >= _FEWEST_DOCUMENTS_FOR_SHARES and 2 * docs.max(initial=0) > n_originals:
        # A text that was pasted many times does not make its words common.
        spread = docs - stream.counts_in(~originals)[1]
        ranked = np.sort(spread[fates == FilterResult.KEPT])[::-1]
        # In long documents or a small vocabulary most words are widespread, so few may go.
        for share, one_in in AUTOMATIC_MAX_SHARES if len(ranked) else ():
            limit = max(share * n_originals, ranked[len(ranked) // one_in])
            fates[spread > limit] = FilterResult.TOO_COMMON

    protected = among(stream.words, rules.keep_words) & (counts > 0)
    fates[protected] = FilterResult.KEPT
    kept = np.flatnonzero(fates == FilterResult.KEPT)
    max_words = recipe.max_words or DEFAULT_MAX_WORDS
    if len(kept) > max_words:
        table = pl.DataFrame({"protected": protected, "count": counts, "word": stream.words})
        order = table[kept].select(pl.arg_sort_by(table.columns, descending=[True, True, False]))
        surplus = kept[order.to_series().to_numpy()[max_words:]]
        fates[surplus[~protected[surplus]]] = FilterResult.PAST_MAX_WORDS
    return fates, min_docs
