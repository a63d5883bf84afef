"""What the sampler and its edits ask of a model whose prior differs from document to document."""

from typing import TYPE_CHECKING, Self

from themery.core.arrays import Array
from themery.core.parts import InferencePart

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.core.corpus import Corpus
    from themery.runtime.monitor import Monitor
    from themery.runtime.workers import Workers


class DocumentPriorPart(InferencePart):
    """A function from a document to the pseudo-counts that it adds to α. Topics are ids."""

    def pseudo_counts(
        self, corpus: "Corpus", topic_ids: list[int], workers: "Workers", monitor: "Monitor"
    ) -> "csr_matrix":
        """Documents by these topics, in whole numbers."""
        raise NotImplementedError

    def without(self, topic: int, heir: int | None) -> Self:
        """The prior when a topic is merged into its heir, or else deleted."""
        raise NotImplementedError

    def with_move(
        self, source: int | None, target: int, examples: "Corpus", shares: Array, workers: "Workers"
    ) -> Self:
        """The prior when documents like these examples move to a topic, which may be new.

        Args:
            source: The topic whose part of a document's prior moves; None for all the topics.
            target: The topic that gains it.
            examples: Documents that move, and others that do not.
            shares: How much of each example moves, from 0 to 1.
            workers: The threads.
        """
        raise NotImplementedError

    def rows_moved(self, corpus: "Corpus", workers: "Workers") -> Array:
        """True for each document that the latest `with_move` reaches."""
        raise NotImplementedError
