"""Annotating pictures with the caption words that their topics go with."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest, normalise_rows
from themery.core.corpus import Corpus
from themery.core.looks import caption_counts, caption_topics, has_captions
from themery.core.model import TopicModel

ANNOTATION_WORDS = 5


def caption_chances(model: TopicModel, rows: Array | slice = slice(None)) -> Iterator[Array]:
    """p(word | picture) = Σ_k (n_dk/N_d) χ_kw, for each of these pictures in turn."""
    topics = caption_topics(model)
    # One at a time and without BLAS, so that no picture's result depends on the others.
    return (np.einsum("k,kw->w", mix, topics) for mix in normalise_rows(model.doc_weights[rows]))


def annotations(
    model: TopicModel, n: int = ANNOTATION_WORDS, rows: Array | slice = slice(None)
) -> list[list[str]]:
    """The likeliest caption words for each of the model's pictures, best first."""
    chances, words = caption_chances(model, rows), caption_counts(model)[0]
    return [[words[word] for word in largest(row, n) if row[word] > 0] for row in chances]


def document_columns(model: TopicModel, corpus: Corpus, passages: bool) -> pl.DataFrame:
    if not has_captions(model):
        return pl.DataFrame()
    return pl.DataFrame({"annotation": [", ".join(words) for words in annotations(model)]})
