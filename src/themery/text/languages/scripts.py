"""Writing systems: which characters belong to each, and which one a text is written in."""

from functools import cache

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.sizes import SIZES

# The insides of character classes, spelt so that Polars and `re` both read them.
HAN = "\u2f00-\u2fd5\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HIRAGANA = "\u3041-\u3096\u309d-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
KANA = f"{HIRAGANA}{KATAKANA}\u3099\u309a"
# Thai, Lao, Burmese and Khmer, without their digits and punctuation.
SOUTHEAST_ASIAN = (
    "\u0e01-\u0e2e\u0e30-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e\u0e81-\u0ecd"
    "\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
)
UNSPACED = HAN + KANA + SOUTHEAST_ASIAN

LATIN = "Latin"
CHINESE = "Han"
JAPANESE = "Kana"
NO_SCRIPT = ""

# Each script's code points, and its language where the script alone is a safe guide to it.
_SCRIPTS: dict[str, tuple[str | None, list[tuple[int, int]]]] = {
    NO_SCRIPT: (None, []),
    LATIN: (None, [(0x41, 0x5A), (0x61, 0x7A), (0xC0, 0x24F), (0x1E00, 0x1EFF), (0xFF21, 0xFF5A)]),
    CHINESE: ("zh", [(0x3400, 0x9FFF)]),
    JAPANESE: ("ja", [(0x3041, 0x30FA), (0xFF66, 0xFF9F)]),
    "Hangul": ("ko", [(0x1100, 0x11FF), (0xAC00, 0xD7A3)]),
    "Greek": ("el", [(0x370, 0x3FF), (0x1F00, 0x1FFF)]),
    "Cyrillic": (None, [(0x400, 0x52F)]),
    "Armenian": ("hy", [(0x531, 0x587)]),
    "Hebrew": ("he", [(0x5D0, 0x5EA)]),
    "Arabic": (None, [(0x620, 0x6FF), (0xFB50, 0xFDFF), (0xFE70, 0xFEFC)]),
    "Devanagari": (None, [(0x900, 0x97F)]),
    "Bengali": ("bn", [(0x980, 0x9FF)]),
    "Gurmukhi": ("pa", [(0xA00, 0xA7F)]),
    "Gujarati": ("gu", [(0xA80, 0xAFF)]),
    "Odia": ("or", [(0xB00, 0xB7F)]),
    "Tamil": ("ta", [(0xB80, 0xBFF)]),
    "Telugu": ("te", [(0xC00, 0xC7F)]),
    "Kannada": ("kn", [(0xC80, 0xCFF)]),
    "Malayalam": ("ml", [(0xD00, 0xD7F)]),
    "Sinhala": ("si", [(0xD80, 0xDFF)]),
    "Thai": ("th", [(0xE01, 0xE7F)]),
    "Lao": ("lo", [(0xE80, 0xEFF)]),
    "Burmese": ("my", [(0x1000, 0x109F)]),
    "Georgian": ("ka", [(0x10A0, 0x10FF)]),
    "Ethiopic": (None, [(0x1200, 0x137F)]),
    "Khmer": ("km", [(0x1780, 0x17FF)]),
}
_NAMES = list(_SCRIPTS)


def language_of_script(script: str) -> str | None:
    """The language that a script stands for, unless several share it."""
    return _SCRIPTS[script][0]


@cache
def _script_of_code_point() -> Array:
    table = np.zeros(0x110000, np.uint8)
    for number, (_, ranges) in enumerate(_SCRIPTS.values()):
        for first, last in ranges:
            table[first : last + 1] = number
    return table


def main_scripts(texts: pl.Series) -> Array:
    """The name of the script that each of these short texts is mostly written in."""
    han, kana = _NAMES.index(CHINESE), _NAMES.index(JAPANESE)
    # Latin names and commands turn up in every language, so other letters say more.
    weights = np.full(len(_NAMES), 3)
    weights[[0, _NAMES.index(LATIN), han]] = 0, 1, 6
    best = np.zeros(len(texts), np.intp)
    for start in range(0, len(texts), SIZES.script_batch_texts):
        batch = texts.slice(start, SIZES.script_batch_texts)
        points = np.frombuffer(batch.str.join("").item().encode("utf-32-le"), "<u4")
        cells = np.repeat(np.arange(len(batch)) * len(_NAMES), batch.str.len_chars().to_numpy())
        cells += _script_of_code_point()[points]
        letters = np.bincount(cells, minlength=len(batch) * len(_NAMES)).reshape(len(batch), -1)
        letters[:, han] += letters[:, kana]
        chosen = np.argmax(letters * weights, axis=1)
        chosen[(chosen == han) & (10 * letters[:, kana] > letters[:, han])] = kana
        best[start : start + len(batch)] = chosen
    return np.array(_NAMES)[best]
