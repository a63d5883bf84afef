"""Fitting by Gibbs sampling: chains run to a schedule, and the best one makes the model."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.cluster.connection import ClusterError, WorkerLost, connected
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import Part, TopicModel
from themery.inference.checkpoints import Checkpoints
from themery.inference.distributed import infer_in_batches, infer_on_cluster
from themery.inference.gibbs.chain import Chain
from themery.inference.gibbs.chain_state import (
    Progress,
    compare_chains,
    mean_counts,
    packed,
    unpacked,
)
from themery.inference.gibbs.memory_plan import IN_MEMORY, Footprint, Placement
from themery.inference.gibbs.priors import learn_by_fixed_point, learn_by_slice
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.schedule import ROUND, Schedule
from themery.inference.transform import with_proportions
from themery.runtime.chunks import drawn_topics, pieces
from themery.runtime.memory import release_freed_memory
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.inference.gibbs.cluster_chain import ClusterChain

# So many lost workers with no headway between them are not bad luck.
_MOST_LOSSES = 5


@dataclass
class GibbsFit:
    """One fit. `routes`, `groups` and `pseudo_counts` are `Chain`'s; `start` gives first topics.

    `parts` join the model before its documents are folded in, which a `languages` part affects.
    `cluster` is a Dask client or address. Another `chain_type` always runs on this machine.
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
    parts: dict[str, Part] = field(default_factory=dict)
    cluster: Any = None
    chain_type: Callable[..., Chain] = Chain
    placement: Placement = IN_MEMORY
    _client: Any = None
    _ended: list[Progress] = field(default_factory=list)
    _unfinished: Progress | None = None
    _losses: int = 0

    def run(self, workers: Workers, monitor: Monitor, identity: object = None) -> TopicModel:
        """`identity` stands for whatever else decides the result, to tell checkpoints apart."""
        corpus, here = self.corpus, self.cluster is None or self.chain_type is not Chain
        self.placement = self._footprint(here).placement()
        release_freed_memory()
        fixed_by = (self.alpha, self.beta, self.schedule, self.seed, self.n_chains, identity)
        checkpoints = Checkpoints(monitor, corpus.words, corpus.offsets, corpus, *fixed_by)
        with (
            checkpoints.saving_if_stopped(),
            nullcontext() if here else connected(self.cluster) as self._client,
        ):
            self._resume(checkpoints, monitor)
            while len(self._ended) < self.n_chains:
                try:
                    self._run_chain(workers, monitor, checkpoints)
                except WorkerLost as loss:
                    self._recover(loss, monitor)
                release_freed_memory()
            return self._model(workers, monitor)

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
        if self._losses >= _MOST_LOSSES:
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
            options["meanwhile"] = partial(monitor.advance, "Laying out the tokens", 0, 1)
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
        n_topics = len(self.alpha)
        return self.drawn_topics(lambda words, _: rng.integers(0, n_topics, len(words), np.uint16))

    def _beginning(self, seed: int) -> Progress:
        topics = (self.start or self.random_topics)(np.random.default_rng(seed))
        nothing = np.zeros(0)
        zero = np.zeros(1, np.int64)
        return Progress(
            topics, nothing, self.alpha, np.array([self.beta]), zero, nothing, zero, nothing
        )

    def _run_chain(self, workers: Workers, monitor: Monitor, checkpoints: Checkpoints) -> None:
        """Take the next chain to its end, unless more workers join first."""
        number = len(self._ended)
        seed = int(np.random.SeedSequence([self.seed, number]).generate_state(1, np.uint64)[0])
        begun = self._unfinished or self._beginning(seed)
        # Only a cluster can lose a chain, and need this state again.
        self._unfinished = None if self._client is None else begun
        choices = begun.choices if begun.choices.size else None
        options = {"seed": seed, "routes": self.routes, "choices": choices, "groups": self.groups}
        with self.chain(begun.topics, begun.alpha, workers, monitor, **options) as chain:
            begun = begun._replace(topics=np.zeros(0), choices=np.zeros(0))
            del choices, options
            ended = self._sample(chain, begun, monitor, checkpoints)
        if ended is None:
            monitor.note("More workers have joined, and will share the work.")
            return
        self._ended.append(ended)
        self._unfinished, self._losses = None, 0
        checkpoints.offer(partial(packed, list(self._ended)))

    def _sample(
        self,
        chain: "Chain | ClusterChain",
        begun: Progress,
        monitor: Monitor,
        checkpoints: Checkpoints,
    ) -> Progress | None:
        corpus, schedule = self.corpus, self.schedule
        alpha, beta, trace = begun.alpha, float(begun.beta[0]), begun.trace.tolist()
        chain.sweeps = int(begun.sweeps[0])
        stop, converged = schedule.max_sweeps, False
        # Sums of whole numbers are exact, as those of float32 would not be past 2^24.
        most = len(corpus.words) * min(schedule.n_samples, stop)
        summed = np.zeros(chain.edge_counts().shape, np.int32 if most < 2**31 else np.int64)
        n_summed = 0

        def report() -> None:
            total = stop if converged else schedule.expected_sweeps(chain.sweeps)
            before = sum(int(ended.sweeps[0]) for ended in self._ended)
            left = self.n_chains - len(self._ended)
            monitor.advance("Finding topics", before + chain.sweeps, before + total * left)

        def progress(assigned: Callable[[], Any], word_weights: Array) -> Callable[[], Progress]:
            rest = (alpha, [beta], [chain.sweeps], trace, [int(converged)])
            arrays = [np.array(value) for value in rest]
            return lambda: Progress._make([*assigned(), *arrays, word_weights])

        while chain.sweeps < stop:
            priors = schedule.priors(alpha, beta, chain.mean_length)
            chain.advance(schedule.next_pause(chain.sweeps, stop), priors, report)
            if chain.sweeps % ROUND == 0 or chain.sweeps == stop:
                alpha, beta, log_joint = self._look(chain, alpha, beta)
                trace.append(log_joint / len(corpus.words))
                if not converged and schedule.has_converged(trace):
                    stop, converged = min(stop, chain.sweeps + schedule.sampling_sweeps), True
            if schedule.is_sample(chain.sweeps, stop):
                summed += chain.edge_counts()
                n_summed += 1
            elif chain.sweeps % ROUND == 0 and not (n_summed or converged) and chain.keeping_is_due:
                self._keep(progress(chain.kept(), np.zeros(0)), checkpoints)
                if not isinstance(chain, Chain) and chain.is_outgrown():
                    return None
        weights = chain.routes.word_weights(mean_counts(summed, n_summed), beta)
        return progress(chain.assignments, weights)()

    def _keep(self, progress: Callable[[], Progress], checkpoints: Checkpoints) -> None:
        if self._client is not None:
            self._unfinished, self._losses = progress(), 0
        checkpoints.offer(partial(packed, list(self._ended), progress))

    def _look(
        self, chain: "Chain | ClusterChain", alpha: Array, beta: float
    ) -> tuple[Array, float, float]:
        """Learn the priors from the chain's state, and score it under them."""
        schedule = self.schedule
        documents, words = chain.document_evidence(), chain.word_counts.evidence()
        if chain.sweeps >= schedule.burn_in:
            learnt = (
                documents if schedule.learn_alpha else None,
                words if schedule.learn_beta else None,
            )
            if schedule.learning == "slice":
                rng = np.random.default_rng([chain.seed, chain.sweeps, 1])
                alpha, beta = learn_by_slice(alpha, beta, *learnt, rng)
            else:
                alpha, beta = learn_by_fixed_point(alpha, beta, *learnt)
        return (
            alpha,
            beta,
            documents.log_joint(alpha) + words.log_joint(beta) + chain.log_constants(),
        )

    def _model(self, workers: Workers, monitor: Monitor) -> TopicModel:
        corpus, n_samples = self.corpus, self.schedule.n_samples
        best = max(self._ended, key=lambda chain: chain.trace[-n_samples:].mean())
        assignments: Part = {"topics": best.topics, "beta": float(best.beta[0])}
        if any(piece.any() for (piece,) in pieces(best.choices)):
            assignments["routes"] = best.choices
        if self.groups is not None:
            assignments["groups"] = self.groups
        fit: Part = {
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
