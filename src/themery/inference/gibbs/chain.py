"""One Markov chain of the collapsed Gibbs sampler (Griffiths and Steyvers 2004)."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.model import MAX_TOPICS
from themery.inference.gibbs.grid import Assigned, Plan
from themery.inference.gibbs.grid_partition import UNASSIGNED as UNASSIGNED
from themery.inference.gibbs.grid_partition import Partition, Setup, route_counts
from themery.inference.gibbs.memory_plan import IN_MEMORY, Placement
from themery.inference.gibbs.priors import DocumentEvidence
from themery.inference.gibbs.routes import Routes
from themery.kernels.simd import padded
from themery.runtime.chunks import pieces
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Counts other than the topics' totals have 32 bits.
MAX_COUNT = 2**31 - 1

# From here on, visiting only a document's own topics beats visiting them all.
SPARSE_FROM = 257

_MISMATCH = "The topic assignments do not match the corpus."


class Chain(Partition):
    """The assignments of a corpus's tokens, their counts, and sweeps over them, on this machine.

    Args:
        topics: A uint16 topic position, or `UNASSIGNED`, for each token of the corpus.
        alpha: One value for each topic.
        seed: With the number of the sweep, it fixes every draw.
        routes: The word side of the model; plain LDA by default. No token may start in a ban.
        choices: For each token, which of its word's routes it takes; random by default.
        groups: For each document, the row of counts that it shares with those linked to it.
        free: True for the tokens that sweeps visit. The others count, but stay as they are.
        pseudo_counts: Documents by topics: whole numbers that each document adds to α.
        sparse, blocks: Overrides of the kernel and the grid that would suit the corpus.
        meanwhile: Called now and then while the tokens are laid out. It may raise.
    """

    keeping_is_due = True  # `kept` costs a small part of a sweep.

    def __init__(
        self,
        corpus: Corpus,
        topics: Array,
        alpha: Array,
        beta: float,
        workers: Workers,
        *,
        seed: int = 0,
        routes: Routes | None = None,
        choices: Array | None = None,
        groups: Array | None = None,
        free: Array | None = None,
        pseudo_counts: "csr_matrix | None" = None,
        sparse: bool | None = None,
        blocks: int | None = None,
        placement: Placement = IN_MEMORY,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        given = routes, choices, groups, free, pseudo_counts, sparse, blocks
        setup, assigned = prepared(corpus, topics, len(alpha), seed, placement, *given)
        self.corpus, self._groups = corpus, assigned.groups
        word_counts = setup.word_counts(setup.plan.blocks)
        word_counts.count(corpus.words, topics, assigned.choices)
        rows = range(setup.plan.blocks)
        super().__init__(setup, rows, assigned, word_counts, workers, placement, meanwhile)
        self.set_priors(alpha, beta)

    @cached_property
    def document_blocks(self) -> Array:
        """Each document's row of the grid."""
        return np.searchsorted(self.setup.plan.first_groups, self._groups, side="right") - 1

    @property
    def mean_length(self) -> float:
        return mean_length(self.group_counts.sizes)

    def topics(self) -> Array:
        """Each token's topic position, in corpus order."""
        return self.in_corpus_order()[0]

    def assignments(self) -> tuple[Array, Array]:
        """Every token's topic and route choice, in corpus order."""
        return self.in_corpus_order()

    def kept(self) -> Callable[[], tuple[Array, Array]]:
        """A function that will give these `assignments`, however far the chain has gone on."""
        return partial(self.in_corpus_order, self.snapshot())

    def edge_counts(self) -> Array:
        """Edges by topics, as a live view. In plain LDA the edges are the words."""
        return self.word_counts.edges[:, : self.n_topics]

    def document_evidence(self) -> DocumentEvidence:
        """It also makes the state depend on the assignments alone, as it would after a reload."""
        self.group_counts.forget_history()
        return self.group_counts.evidence()

    def log_joint(self) -> float:
        """log p(words, topics, routes) under the current priors."""
        documents = self.group_counts.evidence()
        words = self.word_counts.evidence()
        return documents.log_joint(self.alpha) + words.log_joint(self.beta) + self.log_constants()

    def log_constants(self) -> float:
        """The part of the log joint that comes from the routes' constants."""
        if self._fixed is None:
            return self.routes.log_constants(self.route_counts)
        return self.routes.log_constants(
            lambda: route_counts(self.routes, self.corpus.words, self.in_corpus_order()[1])
        )


def mean_length(group_sizes: Array) -> float:
    return int(group_sizes.sum()) / int(np.count_nonzero(group_sizes))


def prepared(
    corpus: Corpus,
    topics: Array,
    n_topics: int,
    seed: int,
    placement: Placement,
    routes: Routes | None = None,
    choices: Array | None = None,
    groups: Array | None = None,
    free: Array | None = None,
    pseudo_counts: "csr_matrix | None" = None,
    sparse: bool | None = None,
    blocks: int | None = None,
) -> tuple[Setup, Assigned]:
    """Check `Chain`'s arguments, which may come from a file, and plan its grid."""
    n_tokens = len(corpus.words)
    routes = routes or Routes.flat(np.zeros(len(corpus.vocabulary), np.int64))
    groups = (np.arange(len(corpus)) if groups is None else groups).astype(np.int32)
    if not 1 <= n_topics <= MAX_TOPICS:
        raise LimitError(f"A model can have from 1 to {MAX_TOPICS:,} topics, not {n_topics:,}.")
    fits = (
        (topics.shape, topics.dtype) == ((n_tokens,), np.dtype(np.uint16))
        and routes.n_words == len(corpus.vocabulary)
        and groups.shape == (len(corpus),)
        and groups.min() >= 0
        and (free is None or (free.shape, free.dtype) == ((n_tokens,), np.dtype(bool)))
        and (pseudo_counts is None or pseudo_counts.shape == (len(corpus), n_topics))
    )
    if not fits:
        raise SettingError(_MISMATCH)
    if n_tokens > MAX_COUNT:
        check_counts_fit(corpus, routes, groups)
    width = padded(n_topics + _has_unassigned(topics, n_topics))
    sparse = n_topics >= SPARSE_FROM if sparse is None else sparse
    choices = _checked_choices(corpus.words, routes, choices, seed, placement.tokens_on_disk)
    mask = np.zeros(0, bool) if free is None else free
    assigned = Assigned(corpus.words, corpus.offsets, groups, topics, choices, mask, pseudo_counts)

    # A token's kind is its root when it is plain, and one past the roots when it is not.
    kinds = np.where(routes.plain_words, routes.edge_nodes[: routes.n_words], routes.n_roots)
    rows = [kinds, np.full_like(kinds, routes.n_roots)] if routes.group_bans else [kinds]
    batched = 0 if sparse else routes.n_roots
    plan = Plan.of(corpus, assigned, routes.families, np.stack(rows), batched, n_topics, blocks)
    return Setup(plan, routes, n_topics, width, sparse, seed), assigned


def check_counts_fit(corpus: Corpus, routes: Routes, groups: Array) -> None:
    """Refuse a corpus in which one topic could gather more of a word or a document than fits."""
    on_edges = np.bincount(routes.step_edges, corpus.word_counts[routes.step_words])
    at_nodes = np.bincount(routes.edge_nodes[: len(on_edges)], on_edges)[routes.n_roots :]
    if max(on_edges.max(), at_nodes.max(initial=0)) > MAX_COUNT:
        word = corpus.vocabulary[int(corpus.word_counts.argmax())]
        raise LimitError(
            f"A word, with those linked to it, can have at most {MAX_COUNT:,} tokens. Make the "
            f"commonest words, such as {word!r}, stop words."
        )
    if np.bincount(groups, corpus.lengths).max() > MAX_COUNT:
        raise LimitError(
            f"A document, with those linked to it, can have at most {MAX_COUNT:,} tokens. Split it."
        )


def _has_unassigned(topics: Array, n_topics: int) -> bool:
    found = False
    for (piece,) in pieces(topics):
        if piece.max() >= n_topics:
            if np.any((piece >= n_topics) & (piece != UNASSIGNED)):
                raise SettingError(_MISMATCH)
            found = True
    return found


def _checked_choices(
    words: Array, routes: Routes, choices: Array | None, seed: int, on_disk: bool
) -> Array:
    if routes.is_plain:
        return np.zeros(0, np.uint16)
    options = np.diff(routes.first_route).astype(np.int32)
    if choices is None:
        choices = mmap.zeros(len(words), np.uint16, on_disk)
        rng = np.random.default_rng(seed)
        for some_words, chosen in pieces(words, choices) if options.max() > 1 else ():
            several = np.flatnonzero((options > 1)[some_words])
            chosen[several] = rng.integers(options[some_words[several]])
    elif (choices.shape, choices.dtype) != (words.shape, np.dtype(np.uint16)) or any(
        np.any(chosen >= options[some_words]) for some_words, chosen in pieces(words, choices)
    ):
        raise SettingError("A token takes a route that its word does not have.")
    return choices
