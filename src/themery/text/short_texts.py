"""In a short text the small words carry the point: "not working", "top up", "@name"."""

from dataclasses import replace

import numpy as np
import polars as pl

from themery.core.arrays import Array, spread_sample
from themery.runtime.mmap_strings import take_rows, text_bytes
from themery.text.recipe import Rules
from themery.text.tokens.token_ids import TokenIds, index_in, strings
from themery.text.tokens.tokenize import HANDLE

# About 50 words.
_SHORT_BYTES = 300
_SAMPLE_SIZE = 20_000
_SHARE_WITH_HANDLES = 0.02
_LEAST_TOKENS = 3
# A particle belongs to a verb if it follows this share of the verb's tokens.
_SHARE_WITH_PARTICLE = 0.25

_NOT = (
    "not never isn't isnt aren't arent wasn't wasnt weren't werent don't dont doesn't doesnt "
    "didn't didnt hasn't hasnt haven't havent hadn't won't wont wouldn't wouldnt ain't"
)
_CANNOT = "cannot can't cant couldn't couldnt"
# For each language, the words that deny what follows them, by the word that stands for them.
_NEGATIONS = {
    "en": {"not": _NOT, "cannot": _CANNOT, "no": "no"},
    "de": {"nicht": "nicht nie", "kein": "kein keine keinen keinem keiner"},
    "es": {"no": "no nunca"},
    "fr": {"pas": "pas jamais"},
    "it": {"non": "non"},
    "nl": {"niet": "niet nooit", "geen": "geen"},
    "no": {"ikke": "ikke"},
    "pl": {"nie": "nie"},
    "pt": {"não": "não nunca"},
    "ru": {"не": "не"},
    "sv": {"inte": "inte"},
}
# These may stand between a negation and its word, as in "has not yet been sent".
_FILLERS = {
    "en": "be been being yet very really even too so at all quite always get got seem to",
    "de": "sehr so mehr ganz",
    "es": "es muy me se lo le ha he está",
    "fr": "très de du assez encore",
    "it": "è molto mi si ha ho",
    "pt": "é muito me se está",
    "ru": "очень",
}
_MOST_FILLERS = 2
_PARTICLES = ["up", "out", "off", "down", "back"]
# "In" follows too many nouns to be judged by its frequency.
_VERBS_WITH_IN = r"^(?:log|logg|sign|check|opt|plug|plugg)(?:s|ed|ing)?$"


def sample_if_short(texts: pl.Series) -> pl.Series | None:
    """Some of the texts, if most are a sentence or two."""
    sizes = text_bytes(texts)
    written = np.flatnonzero(sizes)
    if not len(written) or np.median(sizes[written]) > _SHORT_BYTES:
        return None
    short = written[sizes[written] <= 10 * _SHORT_BYTES]
    return take_rows(texts, short[spread_sample(len(short), _SAMPLE_SIZE)])


def has_handles(texts: pl.Series) -> bool:
    return bool(texts.str.contains(rf"(?:^|\s){HANDLE}").sum() >= _SHARE_WITH_HANDLES * len(texts))


def has_small_words(language: str) -> bool:
    return language in _NEGATIONS


def _pair_names(words: pl.Series, first: Array, second: Array) -> pl.Series:
    return words.gather(first) + "_" + words.gather(second)


def _with_particles(stream: TokenIds) -> tuple[Array, pl.Series]:
    """The places of the tokens that a particle follows, and the name of each pair."""
    words, ids = stream.words, stream.ids
    is_particle = words.is_in(_PARTICLES).to_numpy()[ids[1:]]
    takes_in = words.str.contains(_VERBS_WITH_IN).to_numpy()[ids[:-1]]
    is_in = (words == "in").to_numpy()[ids[1:]]
    places = np.flatnonzero(is_particle | (takes_in & is_in))
    places = places[~np.isin(places + 1, stream.offsets)]
    return places, _pair_names(words, ids[places], ids[places + 1])


def _negated(stream: TokenIds, language: str) -> tuple[Array, Array, pl.Series]:
    """The places of the negations, those of the tokens that they deny, and each pair's name."""
    words, ids = stream.words, stream.ids
    spellings = {
        spelling: name
        for name, listed in _NEGATIONS.get(language, {}).items()
        for spelling in listed.split()
    }
    starts = np.flatnonzero(words.is_in(list(spellings)).to_numpy()[ids])
    is_filler = words.is_in(_FILLERS.get(language, "").split()).to_numpy()
    places = starts + 1
    for _ in range(_MOST_FILLERS):
        places += is_filler[ids[np.minimum(places, len(ids) - 1)]]
    within = places < stream.offsets[np.searchsorted(stream.offsets, starts, "right")]
    starts, places = starts[within], places[within]
    negations = words.gather(ids[starts]).replace(spellings)
    return starts, places, negations + "_" + words.gather(ids[places])


def find_small_phrases(
    stream: TokenIds, is_content: Array, rules: Rules, min_docs: int
) -> list[str]:
    """The verbs with particles, and the negated words, that recur in a stream of all the forms.

    `is_content` is a mask of the stream's words. A small word that the user keeps stays single.
    """
    least = max(_LEAST_TOKENS, min_docs)
    kept = set(rules.keep_words)
    is_free = is_content & ~stream.words.is_in(rules.keep_words).to_numpy()

    def recurring(places: Array, names: pl.Series, share: float) -> list[str]:
        ids = stream.ids[places]
        table = pl.DataFrame({"name": names, "all": stream.token_counts[ids]}).filter(is_free[ids])
        table = table.group_by("name").agg(pl.len(), pl.first("all"))
        enough = (pl.col("len") >= least) & (pl.col("len") >= share * pl.col("all"))
        return [name for name in table.filter(enough)["name"] if kept.isdisjoint(name.split("_"))]

    found = recurring(*_negated(stream, rules.language)[1:], 0)
    if rules.language == "en":
        found += recurring(*_with_particles(stream), _SHARE_WITH_PARTICLE)
    return sorted(set(found))


def join_small_phrases(stream: TokenIds, rules: Rules) -> TokenIds:
    """The stream with the content word of each of `rules.small_phrases` renamed for the phrase.

    The small words stay, to be dropped with the other stop words. "Cannot top up" has `top_up`.
    """
    if not rules.small_phrases:
        return stream
    phrases = strings(rules.small_phrases)
    words = pl.concat([stream.words, phrases.filter(index_in(phrases, stream.words) < 0)])
    phrase_ids = index_in(phrases, words)
    ids = stream.ids.copy()
    spans = None if stream.spans is None else stream.spans.copy()

    def rename(places: Array, names: pl.Series, firsts: Array, lasts: Array) -> None:
        numbers = index_in(names, phrases)
        joins = (numbers >= 0) & (ids[places] == stream.ids[places])
        ids[places[joins]] = phrase_ids[numbers[joins]]
        if spans is not None:
            spans[places[joins], 0] = spans[firsts[joins], 0]
            spans[places[joins], 1] = spans[lasts[joins], 1]

    verbs, names = _with_particles(stream)
    rename(verbs, names, verbs, verbs + 1)
    negations, denied, names = _negated(stream, rules.language)
    rename(denied, names, negations, denied)
    return replace(stream, words=words, ids=ids, spans=spans)
