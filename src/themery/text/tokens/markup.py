"""HTML and terminals' colour codes left in text, and the way back to positions in the original."""

import html
import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl

from themery.core.arrays import Array

_ENTITY = r"&(?:amp;)*(?:[A-Za-z][A-Za-z0-9]{1,9}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
# Segmenters know neither decomposed kana nor the look-alike characters that PDFs give.
_LOOK_ALIKE = "[\u3041-\u30fe][\u3099\u309a]|[\u2f00-\u2fd5\uf900-\ufaff]"
# An attribute needs its "=", so that "if a <b and c> d" stays text.
_ATTRIBUTE = r"""\s+[A-Za-z_:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
_COLOUR_CODE = r"(?:\x1b|␛|\\033|\\x1[bB]|\\u001[bB])\[[0-9;?]*[A-Za-z]"
_TAG = (
    r"(?is:<script[\s>].*?</script>|<style[\s>].*?</style>|<!--.*?-->|<!doctype[^<>]*>)"
    rf"|</?[A-Za-z][A-Za-z0-9:]*(?:{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s+[a-z]+)*)?\s*/?>"
    rf"|{_COLOUR_CODE}"
)
_IN_PLACE_OF_TAG = " | "  # Punctuation, so that no phrase runs across a tag.


def _unescape(entity: str) -> str:
    if not entity.startswith("&"):
        return unicodedata.normalize("NFKC", entity)
    return html.unescape("&" + entity[1:].split(";")[-2] + ";")


def without_markup(texts: pl.Series) -> pl.Series:
    """The texts with entities spelt out and tags taken away."""
    return _without_tags(_unescaped(texts))


def _unescaped(texts: pl.Series) -> pl.Series:
    beyond_ascii = texts.filter(texts.str.len_bytes() > texts.str.len_chars())
    matches = texts.str.extract_all(_ENTITY).append(beyond_ascii.str.extract_all(_LOOK_ALIKE))
    found = matches.explode(empty_as_null=False).unique().to_list()
    if not found:
        return texts
    return texts.str.replace_many(found, [_unescape(entity) for entity in found], leftmost=True)


def _without_tags(texts: pl.Series) -> pl.Series:
    if not texts.str.contains(r"[<\x1b]|␛|\\(?:033|x1[bB]|u001[bB])").any():
        return texts
    return texts.str.replace_all(_TAG, _IN_PLACE_OF_TAG)


def original_spans(texts: pl.Series, spans: Array, offsets: Array) -> None:
    """Change spans in `without_markup(texts)`, in place, to spans in `texts`."""
    steps: list[tuple[pl.Series, str, Callable[[str], str]]] = [
        (_unescaped(texts), _TAG, lambda _: _IN_PLACE_OF_TAG),
        (texts, f"{_ENTITY}|{_LOOK_ALIKE}", _unescape),
    ]
    for before, pattern, replacement in steps:
        matches = before.str.extract_all(pattern)
        for row in (matches.list.len() > 0).arg_true():
            text = before[row]
            position = 0
            shift = 0
            ends, shifts = [], [0]
            for match in matches[row]:
                position = text.index(match, position) + len(match)
                shift += len(match) - len(replacement(match))
                ends.append(position - shift)
                shifts.append(shift)
            own = spans[offsets[row] : offsets[row + 1]]
            own += np.array(shifts)[np.searchsorted(ends, own, side="right")]
