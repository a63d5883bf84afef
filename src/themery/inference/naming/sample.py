"""The sentences that names are drawn from: a sample of each topic's own documents."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.text.cleaning.boilerplate import without_boilerplate
from themery.text.cleaning.broken_words import mended
from themery.text.recipe import Recipe, Rules
from themery.text.sentences import sentence_texts
from themery.text.tokens.markup import without_markup

_MOST_CANDIDATES = 50_000
_MOST_DOCUMENTS = 200
_FEWEST_DOCUMENTS = 10
_LETTERS_PER_TOPIC = 30_000
_LETTERS_PER_DOCUMENT = 600


def candidate_rows(corpus: Corpus, language: str | None) -> Array:
    """The rows that have words, in this language. Of a large corpus, an even sample."""
    is_wanted = corpus.lengths > 0
    if language is not None and corpus.documents.languages is not None:
        is_wanted &= corpus.documents.languages.eq_missing(language).to_numpy()
    rows = np.flatnonzero(is_wanted)
    return rows[:: len(rows) // _MOST_CANDIDATES + 1]


def typical_rows(model: TopicModel, rows: Array, topics: Sequence[int]) -> list[Array]:
    """For each topic, rows spread over the better half of those that it leads, best first.

    The very best are often near copies of one another, and would name only a corner of the topic.
    """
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
        best = largest(scores, max(2 * n_led // 3, min(n_led, 60), _FEWEST_DOCUMENTS))
        best = best[scores[best] >= scores.max() / 4]
        chosen.append(rows[best[scores[best] > 0]])
    return chosen


def _spread(rows: Array, n: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(n, len(rows))).astype(np.intp)]


def sampled_sentences(
    corpus: Corpus, typical: Sequence[Array], recipe: Recipe, rules: Rules
) -> pl.DataFrame:
    """Distinct sentences: the `topic`'s place in `typical`, the `source` document, the `text`."""
    texts = held(corpus.documents, "texts")
    # A kept word stands for about twelve letters of text.
    letters = min(12 * corpus.lengths.mean() + 1, _LETTERS_PER_DOCUMENT)
    n_documents = min(_MOST_DOCUMENTS, int(_LETTERS_PER_TOPIC / letters))
    chosen = [_spread(rows, n_documents) for rows in typical]
    sizes = np.array([len(rows) for rows in chosen])
    rows = np.concatenate(chosen)
    allowed = pl.Series(np.repeat(_LETTERS_PER_TOPIC // np.maximum(sizes, 1), sizes))
    whole = texts[rows]
    # Long texts open with greetings and headings, so their middles are taken.
    skipped = (whole.str.len_chars().cast(pl.Int64) - allowed).clip(0) // 2
    stretches = pl.select(pl.lit(whole).str.slice(pl.lit(skipped), pl.lit(allowed))).to_series()
    stretches = without_boilerplate(stretches, recipe.boilerplate or ())
    cleaned = without_markup(mended(stretches, rules))
    sentences = sentence_texts(cleaned)
    # The first and last sentences of a stretch are broken.
    is_cut = ((skipped > 0) & (sentences.list.len() > 2)).cast(pl.Int64)
    table = pl.DataFrame(
        {
            "topic": np.repeat(np.arange(len(chosen)), sizes),
            "source": rows if corpus.parents is None else corpus.parents.rows[rows],
            "text": sentences,
            "first": is_cut,
            "kept": sentences.list.len() - 2 * is_cut,
        }
    )
    table = table.select("topic", "source", pl.col("text").list.slice("first", "kept"))
    table = table.explode("text", empty_as_null=False).drop_nulls()
    return table.unique(["topic", "text"], keep="first", maintain_order=True)
