"""An edit of a model's weights, as its parts hear of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array

if TYPE_CHECKING:
    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel
    from themery.runtime.monitor import Monitor
    from themery.runtime.workers import Workers

DELETED = -1


@dataclass(frozen=True, eq=False)
class Regrouping:
    """What `Part.after_edit` is told.

    Attributes:
        before: The model as it was.
        places: For each of its topics, the position that it has now, or `DELETED`.
        corpus: The documents, without the words that edits have stopped.
        whole_corpus: The documents as they were read.
    """

    before: "TopicModel"
    places: Array
    corpus: "Corpus"
    whole_corpus: "Corpus"
    workers: "Workers"
    monitor: "Monitor"

    def summed(self, values: Array) -> Array:
        """Values whose last axis is the old topics, added up for the new ones."""
        sums = np.zeros((*values.shape[:-1], self.places.max() + 1), values.dtype)
        for old in np.flatnonzero(self.places != DELETED):
            sums[..., self.places[old]] += values[..., old]
        return sums
