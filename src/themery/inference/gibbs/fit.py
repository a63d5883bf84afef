"""Fitting LDA by Gibbs sampling: chains run to a schedule, and the best one makes the model."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.cluster.connection import MOST_LOSSES, ClusterError, WorkerLost, connected
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import release_freed_memory
from themery.core.model import TopicModel
from themery.inference.checkpoints import Checkpoints
from themery.inference.distributed import infer_in_batches, infer_on_cluster
from themery.inference.gibbs.chain import Chain
from themery.inference.gibbs.chain_state import ChainState, compare_chains, packed, unpacked
from themery.inference.gibbs.counts import pseudo_count_evidence
from themery.inference.gibbs.driver import Sampler, run_chain
from themery.inference.gibbs.memory_plan import IN_MEMORY, Footprint, Placement
from themery.inference.gibbs.priors import DocumentEvidence, learn_by_fixed_point, learn_by_slice
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.schedule import Schedule
from themery.inference.transform import with_proportions
from themery.runtime.chunks import drawn_topics, pieces
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.inference.gibbs.cluster_chain import ClusterChain

# A topic with this share of the mean size is empty. Only so small a corpus leaves one by mishap.
_EMPTY_SHARE, _SMALL_CORPUS = 0.02, 100_000
_MOST_RESTARTS = 3


class _WorkersJoined(Exception):
    """The cluster has grown enough that the chain should be shared out again."""


@dataclass
class _LDASampler(Sampler):
    """`keep` is given a function that makes the state to resume from."""

    chain: "Chain | ClusterChain"
    alpha: Array
    beta: float
    schedule: Schedule
    keep: Callable[[Callable[[], ChainState]], None]
    of_pseudo_counts: DocumentEvidence | None = None

    def advance(self, stop: int, report: Callable[[int], None]) -> None:
        chain = self.chain
        priors = self.schedule.priors(self.alpha, self.beta, chain.mean_length)
        chain.advance(stop, priors, lambda: report(chain.sweeps))

    def end_round(self) -> float:
        chain, schedule = self.chain, self.schedule
        documents = chain.document_evidence()
        words = chain.word_counts.evidence()
        if chain.sweeps >= schedule.burn_in:
            evidence = (
                documents if schedule.learn_alpha else None,
                words if schedule.learn_beta else None,
            )
            if schedule.learning == "slice":
                rng = np.random.default_rng([chain.seed, chain.sweeps, 1])
                self.alpha, self.beta = learn_by_slice(self.alpha, self.beta, *evidence, rng)
            else:
                self.alpha, self.beta = learn_by_fixed_point(self.alpha, self.beta, *evidence)
        log_joint = documents.log_joint(self.alpha) + words.log_joint(self.beta)
        if self.of_pseudo_counts is not None:
            log_joint -= self.of_pseudo_counts.log_joint(self.alpha)
        return (log_joint + chain.log_constants()) / len(chain.corpus.words)

    def counts(self) -> list[Array]:
        return [self.chain.edge_counts()]

    def checkpoint(self, trace: Array) -> None:
        chain = self.chain
        if not chain.keeping_is_due:
            return
        assignments = chain.kept()
        state = ChainState.of(self.alpha, self.beta, chain.sweeps, trace)
        self.keep(lambda: state.with_assignments(*assignments()))
        if not isinstance(chain, Chain) and chain.is_outgrown():
            raise _WorkersJoined


@dataclass
class GibbsFit:
    """One fit. `routes`, `groups` and `pseudo_counts` are `Chain`'s; `start` gives first topics.

    `parts` join the model before its documents are folded in, which a `languages` part affects.
    `cluster` is a Dask client or address. Another `chain_type` always runs on this machine.
    With `restarts`, a small fit that ends with an empty topic tries again from another start.
    """

    corpus: Corpus
    alpha: Array
    beta: float
    schedule: Schedule
    seed: int
    n_chains: int = 1
    routes: Routes | None = None
    groups: Array | None = None
    pseudo_counts: "csr_matrix | None" = None
    start: Callable[[np.random.Generator], Array] | None = None
    parts: dict[str, Any] = field(default_factory=dict)
    cluster: Any = None
    chain_type: Callable[..., Chain] = Chain
    placement: Placement = IN_MEMORY
    restarts: bool = False
    _client: Any = None
    _ended: list[ChainState] = field(default_factory=list)
    _unfinished: ChainState | None = None
    _losses: int = 0

    def run(self, workers: Workers, monitor: Monitor, identity: object = None) -> TopicModel:
        """`identity` stands for whatever else decides the result, to tell checkpoints apart."""
        corpus = self.corpus
        here = self.cluster is None or self.chain_type is not Chain
        self.placement = self._footprint(here).placement()
        release_freed_memory()
        fixed_by: tuple[object, ...] = (
            self.alpha,
            self.beta,
            self.schedule,
            self.seed,
            self.n_chains,
            identity,
        )
        if (counts := self.pseudo_counts) is not None:
            fixed_by += (counts.indptr, counts.indices, counts.data)
        checkpoints = Checkpoints(monitor, corpus.words, corpus.offsets, corpus, *fixed_by)
        with (
            checkpoints.saving_if_stopped(),
            nullcontext() if here else connected(self.cluster) as self._client,
        ):
            self._resume(checkpoints, monitor)
            while len(self._ended) < self.n_chains or self._is_stuck():
                try:
                    self._run_chain(workers, monitor, checkpoints)
                except WorkerLost as loss:
                    self._recover(loss, monitor)
                except _WorkersJoined:
                    monitor.note("More workers have joined, and will share the work.")
                release_freed_memory()
            return self._model(workers, monitor)

    def _best_chain(self) -> ChainState:
        return max(self._ended, key=lambda chain: chain.trace[-self.schedule.n_samples :].mean())

    def _is_stuck(self) -> bool:
        """A learnt α falls to nothing in a topic that has emptied, so no token can return to it."""
        n_restarts = len(self._ended) - self.n_chains
        if not self.restarts or len(self.corpus.words) > _SMALL_CORPUS:
            return False
        sizes = np.bincount(self._best_chain().topics, minlength=len(self.alpha))
        return n_restarts < _MOST_RESTARTS and bool(sizes.min() < _EMPTY_SHARE * sizes.mean())

    def _footprint(self, here: bool) -> Footprint:
        corpus, routes = self.corpus, self.routes
        n_edges = len(routes.edge_nodes if routes else corpus.vocabulary)
        sizes = len(corpus.words), len(corpus), n_edges, len(self.alpha), self.n_chains
        return Footprint.of(*sizes, routed=bool(routes and not routes.is_plain), grid=here)

    def _resume(self, checkpoints: Checkpoints, monitor: Monitor) -> None:
        self._ended = ended = unpacked(checkpoints.load() or {})
        if ended:
            sweeps = sum(int(chain.sweeps[0]) for chain in ended)
            monitor.note(f"Resuming from the checkpoint, after {sweeps:,} sweeps.")
        self._unfinished = ended.pop() if ended and not ended[-1].word_weights.size else None

    def _recover(self, loss: WorkerLost, monitor: Monitor) -> None:
        self._losses += 1
        if self._losses >= MOST_LOSSES:
            raise ClusterError(
                f"{loss} That is {self._losses} losses with no headway. The workers may need more "
                "memory, or may not be able to reach each other."
            ) from loss
        sweeps = int(self._unfinished.sweeps[0]) if self._unfinished else 0
        monitor.note(f"{loss} The others go on from sweep {sweeps:,}.")

    @contextmanager
    def chain(
        self, topics: Array, alpha: Array, workers: Workers, monitor: Monitor, **options: Any
    ) -> Iterator["Chain | ClusterChain"]:
        """A chain over this fit's corpus, wherever the fit runs. `options` are `Chain`'s."""
        options["placement"] = self.placement
        if self.pseudo_counts is not None:
            options["pseudo_counts"] = self.pseudo_counts
        if self._client is not None or self.placement.tokens_on_disk:
            options["meanwhile"] = partial(monitor.advance, "Laying out the words", 0, 1)
        if self._client is None:
            chain = self.chain_type(self.corpus, topics, alpha, self.beta, workers, **options)
            del topics, options  # The chain has its own copy.
            release_freed_memory()
            yield chain
        else:
            from themery.inference.gibbs.cluster_chain import ClusterChain

            remote = ClusterChain(self.corpus, topics, len(alpha), self._client, **options)
            del topics, options
            with closing(remote):
                yield remote

    def drawn_topics(self, draw: Callable[[Array, Array], Array]) -> Array:
        """A start, from `draw(words, lengths)` of one run of documents after another."""
        corpus = self.corpus
        return drawn_topics(corpus.words, corpus.offsets, self.placement.tokens_on_disk, draw)

    def random_topics(self, rng: np.random.Generator) -> Array:
        return self.drawn_topics(self.plain_start(rng))

    def plain_start(self, rng: np.random.Generator) -> Callable[[Array, Array], Array]:
        """For `drawn_topics`: any topic, or the one that a document's own prior favours."""
        n_topics = len(self.alpha)
        main_topics = self.prior_topics()
        done = 0

        def draw(words: Array, lengths: Array) -> Array:
            nonlocal done
            if main_topics is None:
                return rng.integers(0, n_topics, len(words), np.uint16)
            done += len(lengths)
            return np.repeat(main_topics[done - len(lengths) : done], lengths)

        return draw

    def prior_topics(self) -> Array | None:
        """The topic with the most of each document's pseudo-counts, if there are any."""
        if (counts := self.pseudo_counts) is None:
            return None
        topics = (np.arange(counts.shape[0]) % len(self.alpha)).astype(np.uint16)
        filled = np.diff(counts.indptr) > 0
        keys = counts.data.astype(np.int64) << 16 | counts.indices
        topics[filled] = np.maximum.reduceat(keys, counts.indptr[:-1][filled]) & 0xFFFF
        return topics

    def _first_state(self, seed: int) -> ChainState:
        topics = (self.start or self.random_topics)(np.random.default_rng(seed))
        return ChainState.of(self.alpha, self.beta, 0, np.zeros(0))._replace(topics=topics)

    def _run_chain(self, workers: Workers, monitor: Monitor, checkpoints: Checkpoints) -> None:
        """Take the next chain to its end."""
        number = len(self._ended)
        seed = int(np.random.SeedSequence([self.seed, number]).generate_state(1, np.uint64)[0])
        state = self._unfinished or self._first_state(seed)
        # Only a cluster can lose a chain, and need this state again.
        self._unfinished = None if self._client is None else state
        before = sum(int(ended.sweeps[0]) for ended in self._ended)

        def progress(done: int, expected: int) -> None:
            total = before + expected * max(self.n_chains - number, 1)
            monitor.advance("Finding topics", before + done, total)

        def keep(running: Callable[[], ChainState]) -> None:
            if self._client is not None:
                self._unfinished = running()
                self._losses = 0
            checkpoints.offer(partial(packed, list(self._ended), running))

        choices = state.choices if state.choices.size else None
        options = {"seed": seed, "routes": self.routes, "choices": choices, "groups": self.groups}
        with self.chain(state.topics, state.alpha, workers, monitor, **options) as chain:
            chain.sweeps = int(state.sweeps[0])
            sampler = _LDASampler(chain, state.alpha, float(state.beta[0]), self.schedule, keep)
            if self.pseudo_counts is not None:
                sampler.of_pseudo_counts = pseudo_count_evidence(self.pseudo_counts)
            trace = state.trace
            del state, choices, options  # The chain has its own copy of the assignments.
            n_tokens = len(self.corpus.words)
            samples = run_chain(sampler, self.schedule, n_tokens, progress, chain.sweeps, trace)
            ended = ChainState.of(sampler.alpha, sampler.beta, samples.sweeps, samples.trace)
            ended = ended._replace(
                converged=np.array([int(samples.converged)]),
                word_weights=chain.routes.word_weights(samples.means(), sampler.beta),
            )
            self._ended.append(ended.with_assignments(*chain.assignments()))
        self._unfinished = None
        self._losses = 0
        checkpoints.offer(partial(packed, list(self._ended)))

    def _model(self, workers: Workers, monitor: Monitor) -> TopicModel:
        corpus, best = self.corpus, self._best_chain()
        assignments: dict[str, Any] = {"topics": best.topics, "beta": float(best.beta[0])}
        if any(piece.any() for (piece,) in pieces(best.choices)):
            assignments["routes"] = best.choices
        if self.groups is not None:
            assignments["groups"] = self.groups
        fit: dict[str, Any] = {
            "sweeps": int(best.sweeps[0]),
            "converged": bool(best.converged[0]),
            "log_likelihood": float(best.trace[-1]),
            "trace": best.trace,
            "burn_in": self.schedule.burn_in,
            "topic_word_prior": float(best.beta[0]),
        }
        parts = {"assignments": assignments, "fit": fit, **self.parts}
        if self.n_chains > 1:
            parts["chains"] = compare_chains(best, self._ended, self.schedule.burn_in)
        model = TopicModel.without_proportions(corpus, best.word_weights, best.alpha, parts)
        model = replace(model, kind="lda")
        if self._client is not None:
            found = infer_on_cluster(model, corpus, self._client, monitor)
        elif self.placement.tokens_on_disk:
            found = infer_in_batches(model, corpus, workers.count, monitor)
        else:
            return with_proportions(model, corpus, workers, monitor)
        return replace(model, doc_weights=found.doc_weights, doc_lengths=found.doc_lengths)
