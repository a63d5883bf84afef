"""Orders for a topic's words: the likeliest, or those that set it apart."""

import numpy as np
import polars as pl

from themery.analysis.coherence import languages_of
from themery.core.arrays import Array, largest
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.core.word_forms import FORMS_A_WORD

RANKINGS = ("probability", "relevance", "frex")
_USUAL_WEIGHTS = {"probability": 1.0, "relevance": 0.6, "frex": 0.5}
# A word seen once looks perfectly exclusive. Small corpora have no words to spare.
_MIN_COUNT = 5
_TOKENS_PER_COUNT = 5_000


def relevance(probabilities: Array, corpus_shares: Array, weight: float = 0.6) -> Array:
    """Sievert and Shirley's relevance: log probability at weight 1, and log lift at 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(probabilities) - (1 - weight) * np.log(corpus_shares)
    return np.where(np.isfinite(scores), scores, -np.inf)


def frex(probabilities: Array, totals: Array, weight: float = 0.5) -> Array:
    """The harmonic mean of each word's ranks by frequency and by exclusivity.

    `totals` is each word's probability summed over all topics; `weight` is that of frequency.
    """
    exclusivity = probabilities / np.where(totals > 0, totals, 1)
    frequent, exclusive = (
        pl.Series(values).rank().to_numpy() / len(values) for values in (probabilities, exclusivity)
    )
    return np.asarray(1 / (weight / frequent + (1 - weight) / exclusive))


def ranked_word_ids(
    model: TopicModel,
    topic: int,
    n: int = 10,
    by: str = "relevance",
    weight: float | None = None,
    language: str | None = None,
) -> Array:
    """The ids of `ranked_words`."""
    if by not in RANKINGS:
        raise SettingError(f"Rank words by {', '.join(RANKINGS)}; not by {by!r}.")
    weight = _USUAL_WEIGHTS[by] if weight is None else weight
    if not 0 <= weight <= 1:
        raise SettingError(f"The weight of frequency must be from 0 to 1, not {weight}.")
    if by == "probability" or (by, weight) == ("relevance", 1) or model.signed:
        return model.likeliest_word_ids(topic, n, language)
    ids = model.vocabulary.of_language(language)
    probabilities, counts = model.topic_word[model.position(topic), ids], model.word_counts[ids]
    if by == "frex":
        scores = frex(probabilities, model.topic_word_totals[ids], weight)
    else:
        scores = relevance(probabilities, _corpus_shares(model)[ids], weight)
    enough = np.clip(counts.sum() // _TOKENS_PER_COUNT, 1, _MIN_COUNT)
    eligible = np.flatnonzero((counts >= enough) & (probabilities > 0))
    best = ids[eligible[largest(scores[eligible], FORMS_A_WORD * n)]]
    return model.distinct_words(topic, best)[:n]


def ranked_words(
    model: TopicModel,
    topic: int,
    n: int = 10,
    by: str = "relevance",
    weight: float | None = None,
    language: str | None = None,
) -> list[str]:
    """A topic's words, best first, by `probability`, `relevance` or `frex`.

    `weight` is that of frequency, from 0 to 1: by default 0.6 for relevance and 0.5 for FREX.
    """
    ids = ranked_word_ids(model, topic, n, by, weight, language)
    return model.vocabulary.spelt(ids)


def _corpus_shares(model: TopicModel) -> Array:
    """Each word's share of the tokens, on the same footing as `topic_word`."""
    shares = model.word_counts.astype(np.float64)
    for language in languages_of(model):
        ids = model.vocabulary.of_language(language)
        shares[ids] /= max(shares[ids].sum(), 1)
    return shares
