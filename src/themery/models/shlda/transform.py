"""The topics of any documents under SHLDA's tree."""

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.inference.finding import STAGE, require_room_for_documents
from themery.models.shlda.part import TreePart
from themery.runtime.chunks import run_in_spans, split_by_cost
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """Each document's expected tokens at each node, on the tree's existing paths."""
    from themery.kernels.shlda_fold_in import fold_in_sentences
    from themery.kernels.simd import aligned_zeros, padded
    from themery.text.sentences import sentences_of

    part = TreePart.of(model)
    paths, chances = part.paths()
    n_levels, n_paths = paths.shape
    width, n_words = padded(n_paths), len(model.vocabulary)
    require_room_for_documents(4 * (len(corpus) * model.n_topics + 3 * n_words * n_levels * width))
    prior, word_paths = aligned_zeros(width), aligned_zeros((n_words, n_levels, width))
    prior[:n_paths] = part.alpha * chances
    # Only a word's relative chances matter. The padding repeats a path, and has no prior.
    relative = normalise_rows(normalise_rows(model.word_weights).T).astype(np.float32)
    np.take(relative, np.pad(paths, [(0, 0), (0, width - n_paths)], "edge"), 1, word_paths, "clip")

    words, first_token, first_sentence = sentences_of(corpus)
    words = np.require(words, np.int32, ["C", "W"])
    doc_weights = np.zeros((len(corpus), model.n_topics), np.float32)

    def fold_in_span(span: slice) -> None:
        bounds = first_sentence[span.start : span.stop + 1]
        fold_in_sentences(
            *(bounds, first_token, words, word_paths.ravel(), paths, prior),
            *(float(part.m), float(part.pi), np.zeros((2, n_levels))),
            aligned_zeros((2 * int(np.diff(bounds).max()) + n_levels + 2) * width),
            doc_weights[span],
        )

    spans = split_by_cost(corpus.lengths * width, SIZES.shlda_transform_task)
    run_in_spans(fold_in_span, spans, workers, monitor, STAGE)
    return doc_weights, corpus.lengths
