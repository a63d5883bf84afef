"""Search by meaning: the documents whose vectors are nearest to a query's."""

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import held
from themery.core.sizes import SIZES

# The matches that stand in for a query, where no encoder can read it.
_EXAMPLES = 10
# A document fits if it has come this far from the usual likeness towards that of the best few.
_FITTING, _BEST = 0.6, 5


def require_vectors(corpus: Corpus) -> None:
    if not corpus.has_vectors:
        raise CorpusError(
            "These documents were read by their words alone, with no vectors, so they cannot be "
            "searched by meaning.",
            Advice("Fit them with {}.", Setting("encoder", "auto")),
        )


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30))


def vector_of_matches(corpus: Corpus, scores: Array) -> Array | None:
    """The mean direction of the documents with the best scores; None if none has a score."""
    rows = largest(scores, min(_EXAMPLES, int(np.count_nonzero(scores))))
    if not len(rows):
        return None
    vectors = held(corpus.documents, "vectors")[rows].to_numpy()
    return np.asarray(scores[rows].astype(np.float32) @ _unit(vectors))


def likeness_to(corpus: Corpus, vector: Array) -> Array:
    """Each document's cosine with a vector, less the least that fits; 0 if it does not fit."""
    vectors, direction = held(corpus.documents, "vectors"), _unit(vector)
    cosines = np.empty(len(corpus), np.float32)
    step = max(1, SIZES.similarity_block_cells // len(direction))
    for start in range(0, len(corpus), step):
        block = vectors[start : start + step].to_numpy()
        cosines[start : start + step] = _unit(block) @ direction
    usual, best = np.median(cosines), cosines[largest(cosines, _BEST)].mean()
    return np.asarray(np.maximum(cosines - (usual + _FITTING * (best - usual)), 0), np.float64)
