"""How well names say what their topics' documents mean, by the project's encoder."""

from collections.abc import Sequence

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import ThemeryError
from themery.core.lazy_arrays import held
from themery.encoders import Encoder

_MOST_DOCUMENTS = 300
# A name that is nearer by 0.1 in cosine is worth half as much again.
_SHARPNESS = 4


def encoder_for(corpus: Corpus) -> Encoder | None:
    """The encoder that made the corpus's vectors. Where it is not at hand, words alone must do."""
    if not (corpus.documents.encoder and corpus.has_vectors):
        return None
    try:
        return Encoder(corpus.documents.encoder, download=False)
    except ThemeryError:
        return None


def mean_direction(corpus: Corpus, rows: Array) -> Array:
    """The unit vector along the mean of an even sample of these rows' vectors."""
    sample = np.sort(rows[:: len(rows) // _MOST_DOCUMENTS + 1])
    mean = held(corpus.documents, "vectors")[sample].rechunk().to_numpy().mean(axis=0)
    return np.asarray(mean / max(np.linalg.norm(mean), 1e-12))


def aptness(encoder: Encoder, names: Sequence[str], own: Array, overall: Array) -> Array:
    """A factor for each name's score: large if it points to its topic more than to all the rest."""
    vectors = encoder.encode(names, n_jobs=1)
    lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1e-12)
    return np.asarray(np.exp(_SHARPNESS * (vectors @ (own - overall / 2)) / lengths))
