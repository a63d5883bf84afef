"""The sentences that names are drawn from: a sample of each topic's own documents."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest, offsets_of, positions_in_runs
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.text.cleaning.boilerplate import without_boilerplate
from themery.text.cleaning.broken_words import mended
from themery.text.recipe import Recipe, Rules
from themery.text.sentences import sentence_texts
from themery.text.tokens.markup import without_markup

_MOST_CANDIDATES, _MOST_CANDIDATES_FOR_SOME = 50_000, 10_000
_MOST_DOCUMENTS = 300
_FEWEST_DOCUMENTS = 10
# The letters that are read for each topic: a part of the corpus, within these bounds.
_PART_READ, _FEWEST_LETTERS, _MOST_LETTERS = 0.05, 15_000, 30_000
# A kept word stands for about so many letters of text.
_LETTERS_PER_TOKEN = 12
_LETTERS_PER_DOCUMENT = 400
# The letters that are lost with the broken sentences at the ends of a stretch.
_BROKEN = 100


def candidate_rows(model: TopicModel, corpus: Corpus, language: str | None, n_topics: int) -> Array:
    """The rows that have words, in this language, but for copies of others.

    Of a large corpus it is an even sample, which is smaller when only some topics are named.
    """
    is_wanted = corpus.lengths > 0
    if model.assignments is not None and model.assignments.copies is not None:
        is_wanted[model.assignments.copies[:, 0]] = False
    if language is not None and corpus.documents.languages is not None:
        is_wanted &= corpus.documents.languages.eq_missing(language).to_numpy()
    rows = np.flatnonzero(is_wanted)
    most = _MOST_CANDIDATES if n_topics >= min(model.n_topics, 50) else _MOST_CANDIDATES_FOR_SOME
    return rows[:: len(rows) // most + 1]


def typical_rows(model: TopicModel, rows: Array, topics: Sequence[int]) -> list[Array]:
    """For each topic, about as many rows as it leads, best first."""
    weights = model.weights_of(rows)
    lengths = model.doc_lengths[rows]
    leaders = weights.argmax(axis=1)
    # Share alone would favour the shortest documents, which say least about the topic.
    padded_lengths = lengths + lengths.mean() / 2
    chosen = []
    for topic in topics:
        place = model.position(topic)
        scores = weights[:, place] / padded_lengths
        n_led = int(np.count_nonzero(leaders == place))
        best = largest(scores, max(n_led, _FEWEST_DOCUMENTS))
        best = best[scores[best] >= scores.max() / 4]
        chosen.append(rows[best[scores[best] > 0]])
    return chosen


def spread(rows: Array, n: int) -> Array:
    """At most `n` of the rows, at even steps."""
    return rows[np.linspace(0, len(rows) - 1, min(n, len(rows))).astype(np.intp)]


def _densest(corpus: Corpus, rows: Array, worth: Array, letters: int) -> Array:
    """For each row, from 0 to 1, the middle of the stretch where its words are worth most."""
    lengths = corpus.lengths[rows]
    offsets = offsets_of(lengths)
    tokens = held(corpus, "words")[positions_in_runs(corpus.offsets, rows)]
    sums = np.append(0, np.cumsum(worth[tokens], dtype=np.float64))
    places = np.arange(len(tokens))
    reach = letters // _LETTERS_PER_TOKEN // 3 + 1
    starts = np.maximum(places - reach, np.repeat(offsets[:-1], lengths))
    stops = np.minimum(places + reach, np.repeat(offsets[1:], lengths))
    nearby = sums[stops] - sums[starts]
    best = np.flatnonzero(nearby == np.repeat(np.maximum.reduceat(nearby, offsets[:-1]), lengths))
    return np.asarray((best[np.searchsorted(best, offsets[:-1])] - offsets[:-1] + 0.5) / lengths)


def sampled_sentences(
    corpus: Corpus,
    typical: Sequence[Array],
    worths: Sequence[Array],
    n_topics: int,
    recipe: Recipe,
    rules: Rules,
) -> pl.DataFrame:
    """Distinct sentences: the `topic`'s place in `typical`, the `source` document, the `text`.

    Of a long text, they are from the stretch with most of its topic's words. `worths` has, for
    each topic, the worth of every word in the vocabulary.
    """
    texts = held(corpus.documents, "texts")
    part = _PART_READ * _LETTERS_PER_TOKEN * corpus.n_tokens / n_topics
    per_topic = int(np.clip(part, _FEWEST_LETTERS, _MOST_LETTERS))
    per_document = min(_LETTERS_PER_TOKEN * corpus.lengths.mean() + 1, _LETTERS_PER_DOCUMENT)
    n_documents = min(_MOST_DOCUMENTS, int(per_topic / per_document))
    chosen = [spread(rows, n_documents) for rows in typical]
    sizes = np.array([len(rows) for rows in chosen])
    rows = np.concatenate(chosen)
    letters = np.maximum(per_topic // np.maximum(sizes, 1), _LETTERS_PER_DOCUMENT) + _BROKEN
    middles = np.full(len(rows), 0.5)
    whole = texts[rows]
    allowed = np.repeat(letters, sizes)
    spare = np.maximum(whole.str.len_chars().fill_null(0).to_numpy() - allowed, 0)
    for start, own, worth, most in zip(offsets_of(sizes), chosen, worths, letters, strict=False):
        if len(long := np.flatnonzero(spare[start : start + len(own)])):
            middles[start + long] = _densest(corpus, own[long], worth, most)
    skipped = np.clip(middles * (spare + allowed) - allowed / 2, 0, spare).astype(np.int64)
    sliced = pl.lit(whole).str.slice(pl.lit(pl.Series(skipped)), pl.lit(pl.Series(allowed)))
    stretches = pl.select(sliced).to_series()
    stretches = without_boilerplate(stretches, recipe.boilerplate or ())
    cleaned = without_markup(mended(stretches, rules))
    sentences = sentence_texts(cleaned)
    # The first and last sentences of a stretch are broken.
    has_several = sentences.list.len().fill_null(0).to_numpy() > 2
    first = (has_several & (skipped > 0)).astype(np.int64)
    last = (has_several & (skipped < spare)).astype(np.int64)
    table = pl.DataFrame(
        {
            "topic": np.repeat(np.arange(len(chosen)), sizes),
            "source": rows if corpus.parents is None else corpus.parents.rows[rows],
            "text": sentences,
            "first": first,
            "kept": sentences.list.len() - pl.Series(first + last),
        }
    )
    table = table.select("topic", "source", pl.col("text").list.slice("first", "kept"))
    table = table.explode("text", empty_as_null=False).drop_nulls()
    return table.unique(["topic", "text"], keep="first", maintain_order=True)
