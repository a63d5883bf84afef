"""Text becomes *forms*: the words, addresses and punctuation in it, exactly as they were typed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from themery.text.markup import original_spans, without_markup
from themery.text.scripts import UNSPACED
from themery.text.segmenting import segment
from themery.text.stream import Stream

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
    r"|^M[!-`]{60}$"  # A line of a uuencoded attachment.
)
_START = rf"[\p{{L}}\p{{Nd}}--{UNSPACED}ʼ]"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{Nd}}--{UNSPACED}ʼ]"
_WORD = rf"{_START}{_LETTER}*(?:(?:[{INVISIBLE}{JOINERS}]+|[{APOSTROPHES}_·׳״]){_LETTER}+)*"
_ABBREVIATION = r"(?:[A-Za-z]\.){2,}|[Cc]\+\+|[CcFf]#"
# A lone hyphen is no form, so that its two sides can still make a phrase.
_PUNCTUATION = rf"[^\s\p{{L}}\p{{Nd}}{UNSPACED}‐‑-]+|-{{2,}}|^-$"
_FORM = f"{ADDRESS}|{_ABBREVIATION}|{_WORD}|[{UNSPACED}]+|{_PUNCTUATION}"
# How far ahead a token from a user's tokenizer is looked for.
_LONGEST_GAP = 2000


def _pieces(texts: pl.Series) -> pl.Series:
    return without_markup(texts).str.replace_many(["\n", "\r", "\t"], [" "] * 3).str.split(" ")


def cut(
    texts: pl.Series,
    language: str,
    *,
    spaced: bool = False,
    whole: pl.Series | None = None,
    segmented: bool = True,
    spell: Callable[[pl.Series], pl.Series] | None = None,
) -> Stream:
    """The forms of each text, or what `spell` makes of them.

    What stands between spaces is left in one piece if it is in `whole`.
    """

    def unless_whole(parts: pl.Series, pieces: pl.Series) -> pl.Series:
        if whole is None:
            return parts
        return pieces.str.split(" ").zip_with(pieces.is_in(whole.implode()), parts)

    # Splitting on spaces is cheap, and leaves few distinct pieces for the pattern to read.
    pieces = Stream.of(texts, _pieces)
    forms = Stream.of(pieces.words, lambda batch: unless_whole(batch.str.extract_all(_FORM), batch))
    if segmented and forms.words.str.contains(f"^[{UNSPACED}]").any():
        words = Stream.of(
            forms.words, lambda batch: unless_whole(segment(batch, language, spaced), batch)
        )
        forms = forms.expanded(words)
    return pieces.expanded(forms.respelt(spell(forms.words)) if spell else forms)


def located(forms: Stream, texts: pl.Series, *, built_in: bool) -> Stream:
    """The forms with their spans. One that a user's tokenizer rewrote gets an empty span."""
    spans = []
    searched = without_markup(texts) if built_in else texts
    for text, row in zip(searched, forms.lists().to_list(), strict=True):
        if not built_in:
            text, row = _lower_in_place(text), map(_lower_in_place, row)
        position = 0
        for form in row:
            start = text.find(form, position, None if built_in else position + _LONGEST_GAP)
            if start >= 0:
                position = start + len(form)
            spans.append((start if start >= 0 else position, position))
    array = np.array(spans, np.int64).reshape(-1, 2)
    if built_in:
        original_spans(texts, array, forms.offsets)
    return replace(forms, spans=array)


def _lower_in_place(text: str) -> str:
    return text.replace("İ", "i").lower()  # No other letter changes its length.
