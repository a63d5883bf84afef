"""A neighbour model's prior, as it is kept with the model."""

from typing import TYPE_CHECKING, Self

from themery.core.arrays import Array
from themery.core.errors import DamagedError
from themery.inference.gibbs.document_prior import DocumentPriorPart

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.core.corpus import Corpus
    from themery.core.model import TopicModel
    from themery.runtime.monitor import Monitor
    from themery.runtime.workers import Workers


class NeighbourPrior(DocumentPriorPart, key="neighbours"):
    """Linear scores of a document, whose softmax shares its pseudo-counts among the first topics.

    Each edit of the topics then adds a transfer, so the documents that it does not reach keep their
    bits. A table of weights has a row of intercepts, any rows for the vectors, and then the words'.
    A document that has no vector, such as the half that a held-out score sees, goes by its words.

    Attributes:
        strength: A factor on the number of pseudo-counts.
        background: In a model of format 2, the topic of which every long document has a little.
        idf: Each word's weight.
        by_words, by_vectors: The weights, with a column for each of the first topics.
        word_trust: How much the words count beside the vectors.
        vector_mean: What is taken from each unit vector.
        transfers: In order, a source (None for all topics), a target (None for none) and a gate
            (None for one that is always open).
        gates_by_words, gates_by_vectors: Weights whose scores say how much each gate lets through.
    """

    # The graph does not depend on the seed, so two fits would agree even on noise.
    is_spectral = True
    prefers_own_words = True

    strength: float
    background: int | None = None
    idf: Array
    by_words: Array
    by_vectors: Array | None = None
    word_trust: float = 1.0
    vector_mean: Array | None = None
    transfers: list[list[int | None]]
    gates_by_words: Array | None = None
    gates_by_vectors: Array | None = None

    @property
    def n_gates(self) -> int:
        return 0 if self.gates_by_words is None else int(self.gates_by_words.shape[1])

    def check(self, model: "TopicModel") -> None:
        n_words, n_groups = len(model.vocabulary), self.by_words.shape[-1]
        tables: list[tuple[Array | None, int, int]] = [(self.by_words, 1, n_groups)]
        tables += [(self.gates_by_words, 1, self.n_gates)] if self.n_gates else []
        if self.vector_mean is not None:
            first_word = 1 + len(self.vector_mean)
            tables += [(self.by_vectors, first_word, n_groups)]
            tables += [(self.gates_by_vectors, first_word, self.n_gates)] if self.n_gates else []
        fits = 0 < len(self.idf) <= n_words and 0 <= (self.background or 0) < n_groups
        fits &= all(gate is None or 0 <= gate < self.n_gates for *_, gate in self.transfers)
        for table, first_word, width in tables:
            shape = () if table is None else table.shape
            fits &= shape[1:] == (width,) and shape[0] <= first_word + n_words
        if not fits:
            raise DamagedError("The model's prior does not match its topics and words.")

    def infer(
        self, model: "TopicModel", corpus: "Corpus", workers: "Workers", monitor: "Monitor"
    ) -> tuple[Array, Array]:
        from themery.models.neighbour.prior import infer

        self.check(model)
        return infer(self, model, corpus, workers, monitor)

    def pseudo_counts(
        self, corpus: "Corpus", topic_ids: list[int], workers: "Workers", monitor: "Monitor"
    ) -> "csr_matrix":
        from themery.models.neighbour.prior import whole_pseudo_counts

        return whole_pseudo_counts(self, corpus, topic_ids, workers, monitor)

    def without(self, topic: int, heir: int | None) -> Self:
        return self | {"transfers": [*self.transfers, [topic, heir, None]]}

    def with_move(
        self, source: int | None, target: int, examples: "Corpus", shares: Array, workers: "Workers"
    ) -> Self:
        from themery.models.neighbour.prior import with_gate

        transfers = [*self.transfers, [source, target, self.n_gates]]
        return self | with_gate(self, examples, shares, workers) | {"transfers": transfers}

    def rows_moved(self, corpus: "Corpus", workers: "Workers") -> Array:
        from themery.models.neighbour.prior import rows_moved

        return rows_moved(self, corpus, workers)
