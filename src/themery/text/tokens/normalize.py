"""A form becomes a word: one spelling for all the ways of typing it."""

import re
from collections.abc import Sequence

import polars as pl

from themery.text.languages.scripts import UNSPACED
from themery.text.tokens.tokenize import APOSTROPHES, INVISIBLE

_ENGLISH_CLITIC = r"(?:'(?:s|ve|ll|d|re|m))+$"
_CLITICS = {
    "fr": r"^(?:(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu)')+",
    "it": r"^(?:[cdlmnstv]|un|all|dall|dell|nell|sull|coll|quest|quell|anch|com|dov|senz)'",
    "ca": r"^[dlmnst]'|'(?:[lmnst]|ls|ns|hi|ho)$",
    "tr": r"'.*$",
    "az": r"'.*$",
}
# Only the particles that seldom end a noun of their own accord.
_KOREAN_PARTICLE = (
    r"^([가-힣]{2,}?|[a-z0-9]+)"
    r"(?:들[이의과도]?|들?(?:에서|에게|으로|부터|까지|에)[는도의]?|들?[은는을를])$"
)
_VARIANT_LETTERS = {"ru": {"ё": "е"}, "fa": {"ي": "ی", "ك": "ک"}}
# Optional vowel points and the stretching stroke of Arabic and Hebrew.
_POINTS = "\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05c1\u05c2"
# NFKC takes apart a Thai and a Lao vowel, and lower-casing İ leaves a second dot.
_REPAIRS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3", "i\u0307": "i"}
# simplemma's own codes for Norwegian and Serbo-Croatian.
_LEMMA_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sh": "hbs", "sr": "hbs"}


def _plain(forms: pl.Series) -> pl.Series:
    forms = forms.str.replace_all(f"[{INVISIBLE}{_POINTS}]", "")
    return forms.str.replace_all(f"[{APOSTROPHES}]", "'").str.normalize("NFKC")


def fold(forms: pl.Series, language: str) -> pl.Series:
    """Lower case, in one Unicode form."""
    unusual = forms.str.contains(r"[^ -_a-~]")
    if unusual.any():
        forms = forms.clone().scatter(unusual.arg_true(), _plain(forms.filter(unusual)))
    if language in ("tr", "az"):
        forms = forms.str.replace_all("I", "ı", literal=True)
    return forms.str.to_lowercase().str.replace_many(_REPAIRS | _VARIANT_LETTERS.get(language, {}))


def spell(forms: pl.Series, language: str, stop_words: Sequence[str], lemmas: bool) -> pl.Series:
    """The word that each form stands for. A stop word is never reduced to another word."""
    clitic = _CLITICS.get(language, _ENGLISH_CLITIC)
    words = fold(forms, language).str.replace(clitic, "")
    if language == "ko":
        reduced = words.str.replace(_KOREAN_PARTICLE, "$1")
    elif lemmas and has_lemmas(language):
        # The dictionaries tell German nouns from verbs by their capitals.
        cased = _plain(forms).str.replace(f"(?i){clitic}", "")
        reduced = fold(lemmas_of(cased, language), language)
    else:
        return words
    return words.zip_with(words.is_in(list(stop_words)), reduced)


def without_clitics(phrase: str, language: str) -> str:
    """A phrase as typed, less what `spell` would take from its ends, such as l' or 's."""
    if language == "ko":
        head, space, last = phrase.rpartition(" ")
        return head + space + re.sub(_KOREAN_PARTICLE, r"\1", last)
    clitic = _CLITICS.get(language, _ENGLISH_CLITIC).replace("'", f"[{APOSTROPHES}]")
    return re.sub(clitic, "", phrase, flags=re.IGNORECASE) or phrase


def has_lemmas(language: str) -> bool:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return _LEMMA_CODES.get(language, language) in SUPPORTED_LANGUAGES


def lemmas_of(forms: pl.Series, language: str) -> pl.Series:
    from simplemma import lemmatize

    code = _LEMMA_CODES.get(language, language)
    lemmas = [lemmatize(form, code) if form.isalpha() else form for form in forms]
    return pl.Series(lemmas, dtype=pl.String)


def phrase_names(parts: pl.Series) -> pl.Series:
    """One word for each list of words: `soviet_union`, but `依存関係` and `at&t`."""
    tight = rf"[{UNSPACED}[\W--\n.]]"
    names = parts.list.join("\n").str.replace_all(f"({tight})\n", "$1")
    return names.str.replace_all(f"\n({tight})", "$1").str.replace_all("\n", "_", literal=True)
