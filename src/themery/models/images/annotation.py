"""Annotating pictures with the caption words that their topics go with."""

from collections.abc import Iterator

import numpy as np

from themery.core.arrays import Array, largest, normalise_rows
from themery.core.model import TopicModel
from themery.images.appearance import caption_counts, caption_topics

ANNOTATION_WORDS = 5
# Where no number of words was asked for, one that is far less likely than the best is only noise.
_WORTH_SHOWING = 0.1


def caption_chances(model: TopicModel, rows: Array | slice = slice(None)) -> Iterator[Array]:
    """p(word | picture) = Σ_k (n_dk/N_d) χ_kw, for each of these pictures in turn."""
    topics = caption_topics(model)
    # One at a time and without BLAS, so that no picture's result depends on the others.
    return (np.einsum("k,kw->w", mix, topics) for mix in normalise_rows(model.doc_weights[rows]))


def annotations(
    model: TopicModel, n: int | None = None, rows: Array | slice = slice(None)
) -> list[list[str]]:
    """The `n` likeliest caption words for each of the model's pictures, or those worth showing."""
    least = 0 if n else _WORTH_SHOWING
    chances, words = caption_chances(model, rows), caption_counts(model)[0]
    return [
        [words[w] for w in largest(row, n or ANNOTATION_WORDS) if row[w] > least * row.max()]
        for row in chances
    ]
