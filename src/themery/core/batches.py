"""A corpus in stretches, so that a table of its documents' topics never has to be held whole."""

from collections.abc import Iterator

import numpy as np

from themery.core.arrays import Array, offsets_of, positions_in_runs, row_ranges
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.lazy_arrays import held, replaced
from themery.core.sizes import SIZES


def bare_documents(corpus: Corpus, rows: Array | slice) -> Corpus:
    """`corpus.take(rows)` with nothing but what a model reads: the words, and any vectors."""
    words, offsets = held(corpus, "words"), offsets_of(corpus.lengths[rows])
    if isinstance(rows, slice):
        taken = words[int(corpus.offsets[rows.start]) : int(corpus.offsets[rows.stop])]
    else:
        # Positions are twice the size of the words at them, so a batch's are made at a time.
        taken = np.empty(offsets[-1], np.int32)
        for own in row_ranges(offsets, SIZES.document_batch_cells):
            positions = positions_in_runs(corpus.offsets, rows[own])
            taken[offsets[own.start] : offsets[own.stop]] = words[positions]
    documents = Documents.numbered(len(offsets) - 1)
    if (vectors := held(corpus.documents, "vectors")) is not None:
        documents = replaced(documents, vectors=vectors[rows])
    return Corpus(corpus.vocabulary, taken, offsets, documents)


def in_batches(corpus: Corpus, n_topics: int) -> Iterator[tuple[slice, Corpus]]:
    """Ranges of rows, each as a corpus; at least one. The last has the notes.

    The passages of a document stay together, and a batch's `parents` are only its own.
    """
    parents = corpus.parents
    if parents is not None and np.any(np.diff(parents.rows) < 0):
        yield slice(0, len(corpus)), corpus
        return
    firsts = np.arange(len(input_documents(corpus)) + 1)
    if parents is not None:
        firsts = np.searchsorted(parents.rows, firsts)
    for inputs in row_ranges(
        corpus.offsets[firsts] + firsts * n_topics, SIZES.document_batch_cells
    ):
        rows = slice(int(firsts[inputs.start]), int(firsts[inputs.stop]))
        own = parents and Parents(
            parents.documents.take(inputs), parents.rows[rows] - inputs.start, parents.starts[rows]
        )
        notes = corpus.notes if inputs.stop == len(firsts) - 1 else ()
        yield rows, replaced(corpus.take(rows), parents=own, notes=notes)
