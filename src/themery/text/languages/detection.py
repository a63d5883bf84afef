"""Which languages a corpus has, and which of them each document is in.

The statistical identifier takes half a second to load, so it is asked only when the script and
the function words leave doubt.
"""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from themery.cluster.shards import Shards
from themery.core.arrays import Array, spread_sample
from themery.runtime.mmap_strings import batches_of, take_rows
from themery.text.languages.codes import UNKNOWN
from themery.text.languages.scripts import (
    CHINESE,
    HAN,
    JAPANESE,
    LATIN,
    NO_SCRIPT,
    language_of_script,
    main_scripts,
)
from themery.text.stop_words import function_words, listed
from themery.text.tokens.markup import without_markup
from themery.text.tokens.normalize import fold

_SAMPLE_SIZE = 600
_OPENING_CHARACTERS = 600
# A rarer language is read as the main one.
_LEAST_SHARE = 0.01
_SMALL_COLLECTION = 100
_TELLING_BYTES = 150
_COMMON_IN_LATIN_SCRIPT = ("de", "es", "fr", "it", "pt", "nl", "sv", "id", "sw")


def openings(texts: pl.Series) -> pl.Series:
    """The start of each text, which is all that detection reads."""
    starts = without_markup(texts.str.head(4 * _OPENING_CHARACTERS)).str.head(_OPENING_CHARACTERS)
    return starts.str.replace_all(r"https?://[!-~]+", " ")


def sample(texts: pl.Series, among: pl.Series | None = None) -> pl.Series:
    """The openings of some of the texts that are not empty; the same ones every time."""
    written = texts.str.len_bytes() > 0
    rows = (written if among is None else written & among).arg_true().to_numpy()
    return openings(take_rows(texts, rows[spread_sample(len(rows), _SAMPLE_SIZE)]))


def usual_script(texts: pl.Series) -> str:
    scripts = Counter(main_scripts(texts).tolist())
    scripts.pop(NO_SCRIPT, None)
    return str(scripts.most_common(1)[0][0]) if scripts else LATIN


@cache
def _identifier(languages: tuple[str, ...] = ()) -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    if not languages:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    narrowed = copy(_identifier())
    narrowed.set_languages(languages)
    return narrowed


class _StopWordEvidence:
    """The words of some texts, to be held against stop lists."""

    def __init__(self, texts: pl.Series) -> None:
        words = fold(texts, UNKNOWN).str.extract_all(r"[\p{L}\p{M}\u200c\u200d]+")
        self.lengths = words.list.len().to_numpy().astype(np.intp)
        self._words = words.explode(empty_as_null=False)
        self._rows = np.repeat(np.arange(len(texts)), self.lengths)

    def hits(self, stop_words: Iterable[str]) -> Array:
        found = self._words.is_in([word for word in stop_words if len(word) > 1]).to_numpy()
        return np.bincount(self._rows[found], minlength=len(self.lengths))

    def coverage(self, language: str, rows: Array | slice = slice(None)) -> float:
        hits = self.hits(function_words(language))
        return float(hits[rows].sum() / max(1, self.lengths[rows].sum()))


def _plainly_english(texts: pl.Series, evidence: _StopWordEvidence, enough: float) -> bool:
    english = evidence.hits(function_words("en"))
    lengths = evidence.lengths
    others = {word for code in _COMMON_IN_LATIN_SCRIPT for word in listed(code)}
    foreign = evidence.hits(others - function_words("en"))
    accents = texts.str.count_matches("[À-ɏḀ-ỿ]").to_numpy()
    suspect = (foreign > np.maximum(english, np.maximum(1, 0.15 * lengths))) | (
        (accents > np.maximum(1, 0.15 * lengths)) & (english < 0.15 * lengths)
    )
    bare = (lengths >= 12) & (english < 0.05 * lengths)
    covered = english.sum() >= 0.15 * lengths.sum()
    return bool(covered and suspect.sum() < enough and bare.mean() < 0.05)


def _sharing_a_script(texts: pl.Series, script: str, enough: float) -> dict[str, int]:
    """The languages among texts of one script, and the number of texts in each."""
    evidence = _StopWordEvidence(texts)
    if script == LATIN and _plainly_english(texts, evidence, enough):
        return {"en": len(texts)}
    labels, certainty = map(np.array, zip(*map(_identifier().classify, texts), strict=True))
    found: dict[str, int] = {}
    # The identifier scatters short texts and jargon, so a language must show its function words.
    counts = Counter(labels.tolist()).most_common()
    for code, count in sorted(counts, key=lambda entry: not function_words(entry[0])):
        if count < min(enough, len(texts)):
            continue
        rows = labels == code
        rival = max((evidence.coverage(other, rows) for other in found), default=0)
        if function_words(code):
            real = evidence.coverage(code, rows) >= max(0.08, 1.3 * rival)
        else:
            sure = np.median(certainty[rows]) > 0.9 and count >= 0.05 * len(texts)
            real = bool(found) and sure and code != "zxx" and rival < 0.15
        if real:
            found[code] = count
    if sum(found.values()) >= len(texts) / 4:
        return found
    together = texts.str.head(100).str.join(" ").item()
    code = _identifier().classify(together)[0]
    if function_words(code):
        plausible = code == "en" or not together.isascii() or evidence.coverage(code) >= 0.03
    else:
        plausible = code != "zxx" and np.mean((labels == code) & (certainty > 0.5)) > 0.5
    return {code if plausible else UNKNOWN: len(texts)}


def discover(texts: pl.Series) -> dict[str, str]:
    """The languages of a corpus, commonest first, each with its script."""
    starts = sample(texts)
    scripts = main_scripts(starts)
    # A Japanese heading may have no kana, but a whole sentence has some.
    brief = starts.str.count_matches(f"[{HAN}]").to_numpy() < 20
    if np.sum(scripts == JAPANESE) > np.sum((scripts == CHINESE) & brief):
        scripts[(scripts == CHINESE) & brief] = JAPANESE
    total = int(np.sum(scripts != NO_SCRIPT))
    enough = max(_LEAST_SHARE * total, min(3, 0.15 * total))
    found = _languages_among(starts, scripts, enough)
    # In a small collection of many languages, each has only a document or two.
    if total <= _SMALL_COLLECTION and enough > 1 and _are_long(starts):
        is_english = list(found) == ["en"] and found["en"][0] > 0.75 * total
        finer = {} if is_english else _languages_among(starts, scripts, 1)
        if sum(count for count, _ in finer.values() if count < enough) >= 0.25 * total:
            found = finer
    ranked = sorted(found, key=lambda code: (-found[code][0], code))
    return {code: found[code][1] for code in ranked} or {UNKNOWN: LATIN}


def _are_long(starts: pl.Series) -> bool:
    """Whether most texts are long enough for each to show its own language."""
    return bool((starts.str.len_bytes() >= _TELLING_BYTES).sum() > len(starts) / 2)


def _languages_among(
    starts: pl.Series, scripts: Array, enough: float
) -> dict[str, tuple[int, str]]:
    """Each language that `enough` texts are in, with their number and its script."""
    groups = Counter(scripts[scripts != NO_SCRIPT].tolist()).most_common()
    total = sum(count for _, count in groups)
    found: dict[str, tuple[int, str]] = {}
    for script, count in groups:
        if found and count < enough:
            break
        if code := language_of_script(script):
            counts = {code: count}
        elif script == LATIN and count < 0.1 * total:
            continue  # Stray English is usual, and every other script's stop list includes it.
        else:
            counts = _sharing_a_script(starts.filter(scripts == script), script, enough)
        for code, n_texts in counts.items():
            found.setdefault(code, (n_texts, script))
    return found


def assign(
    texts: pl.Series,
    scripts: dict[str, str],
    given: pl.Series | None = None,
    shards: Shards | None = None,
) -> pl.Series:
    """The language of each text, among those that `scripts` has; the first is the fallback.

    A text's answer depends on that text alone. A code in `given` stands, if it is one of them.
    """
    codes = pl.repeat(next(iter(scripts)), len(texts), eager=True).alias("language")
    if len(scripts) == 1:
        return codes
    known = pl.repeat(False, len(texts), eager=True)
    if given is not None:
        known = given.is_in(list(scripts)).fill_null(False)
        codes = given.zip_with(known, codes).alias("language")
    rows = (~known).arg_true().to_numpy()
    shards, done = shards or Shards(), 0
    batches = map(openings, batches_of(take_rows(texts, rows))) if len(rows) else ()
    found = []
    for own in shards.map(_identified, batches, scripts):
        found.append(own)
        shards.monitor.advance("Finding the languages", done := done + len(own), len(rows))
    return codes.scatter(rows, pl.concat(found)) if found else codes


def _identified(starts: pl.Series, scripts: dict[str, str]) -> pl.Series:
    codes = pl.repeat(next(iter(scripts)), len(starts), eager=True)
    rows = np.arange(len(starts))
    written_in = main_scripts(starts)
    for script in set(written_in.tolist()):
        kindred = {CHINESE: JAPANESE, JAPANESE: CHINESE}.get(script)
        choices = [code for code in scripts if scripts[code] == script]
        choices = choices or [code for code in scripts if scripts[code] == kindred]
        here = written_in == script
        if len(choices) > 1 and (named := sorted(set(choices) & set(_identifier().labels))):
            classify = _identifier(tuple(named)).classify
            codes.scatter(rows[here], [classify(text)[0] for text in starts.filter(here)])
        elif choices:
            codes.scatter(rows[here], choices[0])
    return codes
