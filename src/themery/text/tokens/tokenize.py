"""Text becomes *forms*: the words, addresses and punctuation in it, exactly as they were typed."""

from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of
from themery.text.languages.scripts import UNSPACED
from themery.text.languages.segmentation import segment
from themery.text.recipe import Rules
from themery.text.tokens.markup import original_spans, without_markup
from themery.text.tokens.token_ids import Split, TokenIds, expanded
from themery.text.tokens.whitespace_split import pieces_of

APOSTROPHES = "'’‘ʼ´`＇"
# Soft hyphens, direction marks, byte-order marks and variation selectors.
INVISIBLE = "\u00ad\u200e\u200f\u2060\ufeff\ufe00-\ufe0f"
JOINERS = "\u200c\u200d"

# Repeats are bounded so that a failed match looks only a few words ahead.
_NAME = r"[A-Za-z0-9_]+(?:[.+-][A-Za-z0-9_]+){0,5}"
_REST = rf"[^\s<>\"\u3000-\u303f\uff00-\uffef{UNSPACED}]*"
ADDRESS = (
    rf"(?i-u:https?://|ftp://|www\.){_REST}"
    rf"|{_NAME}@[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+"
    rf"|{_NAME}\.(?:com|org|net|edu|gov)(?-u:\b)(?:\.[a-z]{{2}}(?-u:\b))?(?:/{_REST})?"
)
# Attachments in old mail are long runs of capitals strewn with these symbols.
CODE_SYMBOLS = r"[#$%<=>@\\^\[\]].*[A-Za-z0-9].*[#$%<=>@\\^\[\]]"
_START = rf"[\p{{L}}\p{{Nd}}--{UNSPACED}ʼ]"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{Nd}}--{UNSPACED}ʼ]"
_WORD = rf"{_START}{_LETTER}*(?:(?:[{INVISIBLE}{JOINERS}]+|[{APOSTROPHES}_·׳״]){_LETTER}+)*"
_ABBREVIATION = r"(?:[A-Za-z]\.){2,}|[Cc]\+\+|[CcFf]#"
# A lone hyphen is no form, so that its two sides can still make a phrase.
_PUNCTUATION = rf"[^\s\p{{L}}\p{{Nd}}{UNSPACED}‐‑-]+|-{{2,}}"
_FORM = f"{ADDRESS}|{_ABBREVIATION}|{_WORD}|[{UNSPACED}]+|{_PUNCTUATION}"
HANDLE = r"@[A-Za-z0-9_]+"
# Punctuation before a handle, as in ".@name", must not take its sign.
_FORM_OR_HANDLE = rf"[^\w\s]*{HANDLE}|{_FORM}"
# How far ahead a token from a user's tokenizer is looked for.
_LONGEST_GAP = 2000


@dataclass(frozen=True)
class SplitTexts:
    """Texts as stretches of what stands between their spaces, and the forms of each such piece."""

    pieces: list[TokenIds]
    forms: TokenIds

    def respelt(self, spell: Split) -> "SplitTexts":
        return replace(self, forms=self.forms.respelt(spell))

    def stream(self, kept: Array | None = None) -> TokenIds:
        """The tokens of the texts; `kept` is a mask of the `forms.words` that are wanted."""
        ids = self.forms.ids if kept is None else np.where(kept[self.forms.ids], self.forms.ids, -1)
        return expanded(self.pieces, replace(self.forms, ids=ids))


def _forms(pieces: pl.Series, whole: pl.Series | None, pattern: str) -> pl.Series:
    # In the main pattern, these anchors would make all of it several times slower.
    single = pieces.str.contains("^[!-`]{20,}$")
    single.scatter(single.arg_true(), pieces.filter(single).str.contains(CODE_SYMBOLS))
    single |= pieces == "-"
    if whole is not None:
        single |= pieces.is_in(whole.implode())
    forms = pieces.clone().scatter(single.arg_true(), "").str.extract_all(pattern)
    return pieces.reshape((-1, 1)).arr.to_list().zip_with(single, forms) if single.any() else forms


def cut(
    texts: pl.Series, rules: Rules, *, whole: pl.Series | None = None, segmented: bool = True
) -> SplitTexts:
    """The forms of each text. What stands between spaces stays one form if it is in `whole`."""
    pieces = pieces_of(texts)
    pattern = _FORM_OR_HANDLE if rules.handles else _FORM
    forms = TokenIds.of(pieces[0].words, lambda batch: _forms(batch, whole, pattern))
    return SplitTexts(pieces, segment(forms, rules, whole) if segmented else forms)


def located(forms: TokenIds, texts: pl.Series, *, built_in: bool) -> TokenIds:
    """The forms with their spans. One that a user's tokenizer rewrote gets an empty span."""
    from themery.kernels.text_spans import find_in_turn

    fold = str if built_in else _lower_in_place
    words = list(map(fold, forms.words.to_list()))
    letters = _code_points("".join(words))
    starts = offsets_of(np.fromiter(map(len, words), int))
    spans = np.empty((len(forms.ids), 2), np.int64)
    searched = without_markup(texts) if built_in else texts
    for text, row in zip(searched, starmap(slice, pairwise(forms.offsets)), strict=True):
        reach = len(text) if built_in else _LONGEST_GAP
        ids = forms.rows.ids[row]
        find_in_turn(_code_points(fold(text)), letters, starts, ids, reach, spans[row])
    if built_in:
        original_spans(texts, spans, forms.offsets)
    return replace(forms, spans=spans)


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _lower_in_place(text: str) -> str:
    return text.replace("İ", "i").lower()  # No other letter changes its length.
