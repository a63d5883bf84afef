"""Words that were broken apart: by a hyphen at a line's end, or by a space after every letter."""

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.text.recipe import Rules

_BREAK = r"[-‐¬\u00ad][ \t]*\r?\n[ \t]*"
_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_REMOVED = np.array([ord(character) for character in "-‐¬\u00ad \t\r\n"], np.uint32)
_MOST_TRIED = 200


def is_hyphenated(sample: pl.Series) -> bool:
    """Whether hyphens at line ends mostly break words, and do not join two, as in "well-known"."""
    texts = sample.filter(sample.str.contains(_BREAK))
    broken = texts.str.extract_all(rf"\p{{L}}+{_BREAK}\p{{Ll}}+").explode(empty_as_null=False)
    words = broken.str.replace(_BREAK, "").unique(maintain_order=True).head(_MOST_TRIED)
    if words.is_empty():
        return False
    whole = sample.str.extract_many(words.to_list()).explode(empty_as_null=False)
    return whole.n_unique() >= len(words) / 3


def is_letter_spaced(sample: pl.Series) -> bool:
    """Whether text that has spaces between its Chinese or Japanese words has them within, too."""
    runs = sample.str.extract_all(f"{_LETTER}+").explode(empty_as_null=False)
    return len(runs) > 0 and (runs.str.len_chars() == 1).sum() >= 0.95 * len(runs)


def mended(texts: pl.Series, rules: Rules) -> pl.Series:
    if rules.hyphenated:
        texts = texts.str.replace_all(rf"{_BREAK}(\p{{Ll}})", "$1")
    if rules.letter_spaced:
        texts = texts.str.replace_all(f"({_LETTER}) ", "$1")
    return texts


def unmend_spans(before: pl.Series, after: pl.Series, spans: Array, offsets: Array) -> None:
    """Change spans in the `mended` texts, in place, to spans in the texts as they were."""
    for row in (before != after).arg_true():
        old, new = _lasting_places(before[row]), _lasting_places(after[row])
        own = spans[offsets[row] : offsets[row + 1]]
        if len(new):
            firsts = np.minimum(np.searchsorted(new, own[:, 0]), len(new) - 1)
            lasts = np.maximum(np.searchsorted(new, own[:, 1]) - 1, 0)
            own[:, 0] = old[firsts]
            own[:, 1] = np.maximum(old[lasts] + 1, own[:, 0])


def _lasting_places(text: str) -> Array:
    """Where the characters are that mending never takes out."""
    return np.flatnonzero(~np.isin(np.frombuffer(text.encode("utf-32-le"), np.uint32), _REMOVED))
