"""Language codes and names, as people type them."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from themery.core.errors import SettingError

UNKNOWN = "und"

# Each entry is the two-letter code, the English name, and the three-letter codes.
_TABLE = """
af Afrikaans afr, am Amharic amh, ar Arabic ara, az Azerbaijani aze, bg Bulgarian bul,
bn Bengali ben, ca Catalan cat, cs Czech ces cze, cy Welsh cym, da Danish dan,
de German deu ger, el Greek ell gre, en English eng, es Spanish spa, et Estonian est,
eu Basque eus, fa Persian fas per, fi Finnish fin, fr French fra fre, ga Irish gle,
gl Galician glg, gu Gujarati guj, ha Hausa hau, he Hebrew heb, hi Hindi hin, hr Croatian hrv,
hu Hungarian hun, hy Armenian hye, id Indonesian ind, is Icelandic isl, it Italian ita,
ja Japanese jpn jp, ka Georgian kat, km Khmer khm, kn Kannada kan, ko Korean kor, la Latin lat,
lo Lao lao, lt Lithuanian lit, lv Latvian lav, ml Malayalam mal, mr Marathi mar, ms Malay msa,
my Burmese mya, ne Nepali nep, nl Dutch nld dut, no Norwegian nor nb, pa Punjabi pan,
pl Polish pol, pt Portuguese por, ro Romanian ron, ru Russian rus, si Sinhala sin,
sk Slovak slk, sl Slovenian slv, so Somali som, sq Albanian sqi, sr Serbian srp, sv Swedish swe,
sw Swahili swa, ta Tamil tam, te Telugu tel, th Thai tha, tl Tagalog tgl, tr Turkish tur,
uk Ukrainian ukr, ur Urdu urd, vi Vietnamese vie, yo Yoruba yor, zh Chinese zho chi cmn cn,
zu Zulu zul
"""
_ENTRIES = [entry.split() for entry in _TABLE.split(",")]
_NAMES = {entry[0]: entry[1] for entry in _ENTRIES}
_CODES = {alias.lower(): entry[0] for entry in _ENTRIES for alias in entry}


def language_name(code: str) -> str:
    return "an unknown language" if code == UNKNOWN else _NAMES.get(code, code)


def language_code(typed: str) -> str:
    """`en` for `EN`, `en-GB`, `eng` or `English`. Any other label stands for itself."""
    label = typed.strip().lower()
    return _CODES.get(re.split("[-_]", label)[0], label)


def given_languages(language: Any, n_rows: int) -> pl.Series | None:
    """A code for each document, from one code or one for each; null where it was left blank."""
    if language is None:
        return None
    if isinstance(language, str):
        code = language_code(language)
        if not re.fullmatch("[a-z]{2,3}", code):
            raise SettingError(f"{language!r} is not a language. Give a code such as en, de or zh.")
        return pl.repeat(code, n_rows, eager=True).alias("language")
    if not isinstance(language, Iterable):
        raise SettingError("language must be a code such as 'en', or one code for each document.")
    if not isinstance(language, pl.Series):
        labels = [label if isinstance(label, str) else None for label in language]
        language = pl.Series(labels, dtype=pl.String)
    if len(language) != n_rows:
        raise SettingError(
            f"There are {len(language):,} languages for {n_rows:,} documents. "
            "Give one code, or one for each document."
        )
    typed: pl.Series = language.cast(pl.String).alias("language")
    codes = {label: language_code(label) or None for label in typed.drop_nulls().unique()}
    return typed.replace(codes) if codes else None
