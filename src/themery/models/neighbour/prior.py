"""Each document's pseudo-counts: learning the function that gives them, and working it out."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from themery.cluster.shards import Shards
from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.vocabulary import Vocabulary
from themery.inference.fold_in import fold_in
from themery.inference.gibbs.constraints import Constraints
from themery.models.neighbour.algebra import product, unit, widened, with_values
from themery.models.neighbour.features import sublinear_tfidf
from themery.models.neighbour.part import NeighbourPrior
from themery.models.neighbour.ridge import STAGE, discriminant, ridge, scores_of
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_spans, split_by_cost
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from themery.models.neighbour.graph import NeighbourGraph

# Saved models are read with these constants, so a change to any is a change of format.
# A document of N tokens has 8 + N/4 pseudo-counts. Past this length, its own words say enough.
_LEAST_COUNTS, _COUNTS_A_TOKEN, _LONGEST = 8, 0.25, 240
# And so many more in a stored background topic, for each token past the first few.
_BACKGROUND_A_TOKEN, _BACKGROUND_FROM = 0.08, 15
# No share is ever quite 0, so that one which is deleted or barred leaves others to take its place.
_LEAST_SCORE, _WIDEST_GATE = -60, 0.999
_GATE_PENALTY = 1.0
# A gate is shut below the first score and open above the second.
_GATE_SHUT, _GATE_OPEN = 0.25, 0.75
_TASK_SIZE = 4_000_000
_SPANS_A_CLUSTER_TASK = 32


def learn_prior(
    graph: "NeighbourGraph",
    groups: Array,
    n_topics: int,
    strength: float,
    workers: Workers,
    monitor: Monitor,
) -> NeighbourPrior:
    """The prior that says which of these groups of the graph's documents any document is like."""
    sample = graph.sample
    words, nothing = sample.words, np.zeros((len(groups), 0), np.float32)
    of_vectors: dict[str, Any] = {}
    with single_threaded_blas():
        by_words = discriminant(words, nothing, 1, groups, n_topics, workers, monitor)
        if sample.vectors is not None:
            mean = sample.vectors.mean(axis=0)
            given = words, unit(sample.vectors - mean), sample.word_trust
            of_vectors = {
                "by_vectors": discriminant(*given, groups, n_topics, workers, monitor),
                "word_trust": sample.word_trust,
                "vector_mean": mean,
            }

    return NeighbourPrior(
        strength=strength, idf=sample.idf, by_words=by_words, transfers=[], **of_vectors
    )


class PriorOf:
    """A prior, made ready for the documents of one corpus. Any thread may ask it."""

    def __init__(self, prior: NeighbourPrior, corpus: Corpus) -> None:
        self._prior, self._n_words = prior, len(corpus.vocabulary)
        # A word that came after the fit is as rare as any.
        self._idf = np.pad(prior.idf, (0, self._n_words - len(prior.idf)), "maximum")
        self._mean = prior.vector_mean if corpus.has_vectors else None
        weights, gates = prior.by_words, prior.gates_by_words
        if self._mean is not None:
            weights, gates = prior["by_vectors"], prior.gates_by_vectors
        self._n_groups = weights.shape[1]
        tables = [weights] if gates is None else [weights, gates]
        height = 1 + (0 if self._mean is None else len(self._mean)) + self._n_words
        self._weights = widened(_side_by_side(tables, height))

    def features(self, corpus: Corpus, rows: Array | slice) -> tuple[csr_matrix, Array]:
        """These documents' tf-idf, and their centred vectors if the prior can use any."""
        documents = bare_documents(corpus, rows)
        words, vectors = sublinear_tfidf(documents.counts, self._idf), documents.vectors
        if self._mean is None or vectors is None:
            return words, np.zeros((len(documents), 0), np.float32)
        if vectors.shape[1] != len(self._mean):
            raise CorpusError(
                f"The model was fitted with vectors of {len(self._mean):,} numbers, and these have "
                f"{vectors.shape[1]:,}. Make them in the same way as the model's own."
            )
        return words, unit(unit(vectors) - self._mean)

    def last_gate(self, corpus: Corpus, rows: slice) -> Array:
        """The share of these documents' priors that the latest edit moves."""
        scores = scores_of(*self.features(corpus, rows), self._weights)
        return _opening(scores[:, self._n_groups + self._prior.n_gates - 1])

    def pseudo_counts(
        self, corpus: Corpus, rows: slice, topic_ids: list[int], steered: "Steered | None" = None
    ) -> Array:
        """These documents by these topics."""
        prior, n_groups = self._prior, self._n_groups
        words, meanings = self.features(corpus, rows)
        scores = scores_of(words, meanings, self._weights)
        lengths = np.minimum(corpus.lengths[rows], _LONGEST).astype(np.float32)
        totals = _LEAST_COUNTS + _COUNTS_A_TOKEN * lengths

        n_ids = max([n_groups, *(1 + (target or 0) for _, target, _ in prior.transfers)])
        shares = np.zeros((len(scores), max(n_ids, max(topic_ids) + 1)), np.float32)
        own = scores[:, :n_groups]
        own = np.exp(np.maximum(own - own.max(axis=1, keepdims=True), _LEAST_SCORE))
        shares[:, :n_groups] = _summing_to(own, np.ones_like(totals))
        if prior.background is not None:
            extra = _BACKGROUND_A_TOKEN * np.maximum(lengths - _BACKGROUND_FROM, 0)
            shares[:, prior.background] += extra / totals
            totals = totals + extra
        for source, target, gate in prior.transfers:
            opening = np.ones(len(shares), np.float32)
            if gate is not None:
                opening = _opening(scores[:, n_groups + gate])
            sources = slice(None) if source is None else slice(source, source + 1)
            moved = shares[:, sources] * opening[:, None]
            shares[:, sources] -= moved
            if target is not None:
                shares[:, target] += moved.sum(axis=1)

        shares = np.ascontiguousarray(shares[:, topic_ids])
        if steered is not None:
            shares = steered.applied(_summing_to(shares, np.ones_like(totals)), words)
        return _summing_to(shares, totals * np.float32(prior.strength) * (lengths > 0))


class Steered:
    """What a model's edits of words and documents do to the prior.

    A word has a say in a document's prior as large as its squared tf-idf. One that was put in a
    topic pulls that much towards it. One that was taken out of a topic takes that much of the
    topic's share along, to the topics that have the word now.
    """

    def __init__(self, model: TopicModel) -> None:
        rules = Constraints.of(model)
        placed = {(rank.topic, rank.word) for rank in rules.ranks}
        banned = rules.word_bans | rules.link_bans
        self._words = sorted({word for _, word in placed | banned})
        homes = model.word_weights[:, self._words].T
        self._homes = _summing_to(homes, np.ones(len(homes), np.float32))
        self._pulls = self._homes * self._marked(model, placed)
        self._bans = self._marked(model, banned)
        self._is_open = model.doc_prior > 0  # A document that was removed from a topic has no α.

    def _marked(self, model: TopicModel, pairs: set[tuple[int, int]]) -> Array:
        table = np.zeros((len(self._words), model.n_topics), np.float32)
        places = {topic: place for place, topic in enumerate(model.topic_ids)}
        rows = np.searchsorted(self._words, [word for _, word in pairs])
        table[rows, [places[topic] for topic, _ in pairs]] = 1
        return table

    def applied(self, shares: Array, words: csr_matrix) -> Array:
        """`shares` is documents by topics, and `words` their tf-idf."""
        if self._words:
            says = words[:, self._words]
            says = with_values(says, says.data**2)
            rows = np.repeat(np.arange(len(shares)), np.diff(says.indptr))
            taken = says.data * (shares[rows] * self._bans[says.indices]).sum(axis=1)
            shares = shares * np.maximum(1 - product(says, self._bans), 0)
            shares += product(with_values(says, taken), self._homes)
            pulls = np.ascontiguousarray(product(says, self._pulls))
            shares = shares * np.maximum(1 - pulls.sum(axis=1, keepdims=True), 0) + pulls
        return np.asarray(shares * self._is_open)


def whole_pseudo_counts(
    prior: NeighbourPrior,
    corpus: Corpus,
    topic_ids: list[int],
    workers: Workers,
    monitor: Monitor,
    client: Any = None,
) -> csr_matrix:
    """Documents by topics, rounded for the sampler. A Dask `client`'s workers find the same."""
    ready, found = PriorOf(prior, corpus), {}

    def find(span: slice) -> None:
        found[span.start] = _rounded(ready, corpus, span, topic_ids)

    spans = split_by_cost((corpus.lengths + 1) * max(len(topic_ids), 32), _TASK_SIZE)
    if client is None:
        run_in_spans(find, spans, workers, monitor, STAGE)
    else:
        step = _SPANS_A_CLUSTER_TASK
        tasks = (_pieces(corpus, spans[n : n + step]) for n in range(0, len(spans), step))
        for tables in Shards(client).map(_find_priors, tasks, ready, corpus.vocabulary, topic_ids):
            for table in tables:
                found[spans[len(found)].start] = table
            monitor.advance(STAGE, len(found), len(spans))
    return vstack([found[span.start] for span in spans], "csr")


def _rounded(ready: PriorOf, corpus: Corpus, span: slice, topic_ids: list[int]) -> csr_matrix:
    return csr_matrix(np.rint(ready.pseudo_counts(corpus, span, topic_ids)).astype(np.uint16))


# A corpus without its vocabulary, which the workers have already.
_Piece = tuple[Array, Array, Documents]


def _pieces(corpus: Corpus, spans: list[slice]) -> list[_Piece]:
    parts = (bare_documents(corpus, span) for span in spans)
    return [(part.words, part.offsets, part.documents) for part in parts]


def _find_priors(
    pieces: list[_Piece], ready: PriorOf, vocabulary: Vocabulary, topic_ids: list[int]
) -> list[csr_matrix]:
    parts = (Corpus(vocabulary, *piece) for piece in pieces)
    return [_rounded(ready, part, slice(0, len(part)), topic_ids) for part in parts]


def infer(
    prior: NeighbourPrior, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """Fold-in, with each document's own prior."""
    if prior.vector_mean is not None and not corpus.has_vectors:
        cause = (
            "The model was fitted with vectors. These documents have none, so their words decide."
        )
        monitor.note(Message(cause, Advice("Give their vectors with {}.", Setting("vectors"))))
    ready = PriorOf(prior, corpus)
    pseudo_counts = partial(ready.pseudo_counts, topic_ids=model.topic_ids, steered=Steered(model))
    return fold_in(corpus, model.word_weights, model.doc_prior, workers, monitor, pseudo_counts)


def with_gate(
    prior: NeighbourPrior, examples: Corpus, shares: Array, workers: Workers
) -> dict[str, Array]:
    """The prior's tables of gates, with one more that lets through these shares of the examples."""
    words, meanings = PriorOf(prior, examples).features(examples, slice(0, len(examples)))
    given = shares[:, None], _GATE_PENALTY, workers, Monitor()
    with single_threaded_blas():
        new = {"gates_by_words": (by_words := ridge(words, meanings[:, :0], 1, *given))}
        if meanings.shape[1]:
            new["gates_by_vectors"] = ridge(words, meanings, prior.word_trust, *given)
        elif prior.vector_mean is not None:
            new["gates_by_vectors"] = np.insert(by_words, [1] * len(prior.vector_mean), 0, axis=0)
    if not prior.n_gates:
        return new
    return {name: _side_by_side([prior[name], gate], len(gate)) for name, gate in new.items()}


def rows_moved(prior: NeighbourPrior, corpus: Corpus, workers: Workers) -> Array:
    """True for each document whose prior the latest gate changes."""
    ready, moved = PriorOf(prior, corpus), np.zeros(len(corpus), bool)

    def find(span: slice) -> None:
        moved[span] = ready.last_gate(corpus, span) > 0

    workers.run(find, split_by_cost((corpus.lengths + 1) * 32, _TASK_SIZE))
    return moved


def _opening(scores: Array) -> Array:
    return np.asarray(np.clip((scores - _GATE_SHUT) / (_GATE_OPEN - _GATE_SHUT), 0, _WIDEST_GATE))


def _summing_to(rows: Array, totals: Array) -> Array:
    sums = np.maximum(np.ascontiguousarray(rows).sum(axis=1), np.float32(1e-30))
    return np.asarray(rows / sums[:, None] * totals[:, None])


def _side_by_side(tables: list[Array], height: int) -> Array:
    """Words that came after a table was learnt have no weight in it."""
    return np.hstack([np.pad(table, ((0, height - len(table)), (0, 0))) for table in tables])
