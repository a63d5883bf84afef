"""Fitting supervised hierarchical LDA: a first tree, sweeps over it, and the nodes to keep."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.inference.checkpoints import Checkpoints
from themery.inference.gibbs.driver import Sampler, run_chain
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.schedule import STARTING_ALPHA_SUM, STARTING_BETA, Schedule
from themery.inference.transform import with_proportions
from themery.kernels.shlda_tables import Priors
from themery.kernels.simd import LANES, padded
from themery.models.shlda.chain import TreeChain, TreeState, shard_count
from themery.models.supervised.predictor import Assigned, Supervision, with_predictor
from themery.models.supervised.slants import SLANTS_EVERY
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.sentences import Sentences, sentences_of

_FIRST_LDA = Schedule(120, 100, 0, 1, 1, True, True, "fixed-point")
# No move takes a framing to another issue, so a small corpus starts from the best of several fits.
_TOKENS_TRIED, _MOST_TRIES = 1_000_000, 8
# A leaf with less than this share of an average first leaf's tokens is dropped as noise.
_LEAST_LEAF = 0.1


def level_starts_for(branches: list[int]) -> Array:
    """Slots for a tree with these children for each node on each level, and for it to grow."""
    return offsets_of(np.array([LANES, *(padded(n + n // 4 + 4) for n in np.cumprod(branches))]))


@dataclass
class _TreeSampler(Sampler):
    chain: TreeChain
    checkpoints: Checkpoints

    def advance(self, stop: int, report: Callable[[int], None]) -> None:
        while self.chain.sweeps < stop:
            if self.chain.sweeps % SLANTS_EVERY == 0:
                self.chain.fit_slants()
            self.chain.sweep(partial(report, self.chain.sweeps))

    def end_round(self) -> float:
        return self.chain.log_likelihood()

    def counts(self) -> list[Array]:
        return [self.chain.word_counts]

    def checkpoint(self, trace: Array) -> None:
        state = {name: array.copy() for name, array in self.chain.state._asdict().items()}
        state |= {"sweeps": np.array([self.chain.sweeps]), "trace": trace}
        self.checkpoints.offer(lambda: state)


@dataclass(frozen=True, eq=False)
class TreeFit:
    """One fit. `branches` has the first tree's children for a node on each level but the last."""

    corpus: Corpus
    supervision: Supervision
    branches: list[int]
    priors: Priors
    schedule: Schedule
    seed: int

    def run(self, workers: Workers, monitor: Monitor) -> TopicModel:
        corpus, documents = self.corpus, self.supervision.response.documents
        responses, starts = self.supervision.targets[:, 0], level_starts_for(self.branches)
        rows = 4 * len(corpus.vocabulary) * (shard_count(len(corpus.words)) + 8) + 40 * len(corpus)
        needed = int(starts[-1]) * rows + 50 * len(corpus.words)
        require_memory(needed, "This fit", "Ask for fewer issues or words.")

        # A document's passages must lie together.
        order = np.argsort(documents, kind="stable")
        ordered = corpus if np.all(np.diff(order) == 1) else corpus.take(order)
        sentences = sentences_of(ordered)
        first_row = offsets_of(np.bincount(documents, minlength=len(responses)))

        fixed_by = self.branches, *self.priors, self.schedule, self.seed, first_row, responses
        checkpoints = Checkpoints(monitor, *sentences, *fixed_by)
        if saved := checkpoints.load():
            monitor.note(f"Resuming from the checkpoint, after {saved['sweeps'][0]:,} sweeps.")
            state = TreeState._make(saved[name].copy() for name in TreeState._fields)
        else:
            state = self._first_tree(
                ordered, sentences, responses[documents[order]], workers, monitor
            )
        chain = TreeChain(
            sentences, first_row, responses, starts, state, self.priors, workers, self.seed
        )
        chain.sweeps = int(saved["sweeps"][0]) if saved else 0
        trace = saved["trace"] if saved else ()
        sampler = _TreeSampler(chain, checkpoints)
        progress = partial(monitor.advance, "Growing the tree")
        with checkpoints.saving_if_stopped():
            n_tokens = len(corpus.words)
            samples = run_chain(sampler, self.schedule, n_tokens, progress, chain.sweeps, trace)
            slots = self._kept_slots(chain)
            model = self._model(chain, slots, samples.means(), samples.summary())

            topics = _positions(slots, len(chain.sizes))[chain.token_slots()]
            kept, beta = topics >= 0, self.priors.beta[chain.slot_levels[slots]]
            token_rows = np.repeat(order.astype(np.int32), ordered.lengths)
            last = Assigned(token_rows[kept], sentences.words[kept], topics[kept], beta)
            del chain, sampler, samples
            model = with_proportions(model, corpus, workers, monitor)
            return with_predictor(
                model, corpus, last, self.supervision, workers, monitor, with_words=True
            )

    def _first_tree(
        self,
        corpus: Corpus,
        sentences: Sentences,
        responses: Array,
        workers: Workers,
        monitor: Monitor,
    ) -> TreeState:
        """LDA's topics as issues, each with framings for low and high responses."""
        rng, n_issues = np.random.default_rng([self.seed, 3]), self.branches[0]
        alpha = np.full(n_issues, STARTING_ALPHA_SUM / n_issues)
        tries = int(np.clip(_TOKENS_TRIED // len(corpus.words), 1, _MOST_TRIES))
        first_fit = GibbsFit(corpus, alpha, STARTING_BETA, _FIRST_LDA, self.seed, tries)
        lda = first_fit.run(workers, monitor)
        rows = np.repeat(np.arange(len(corpus)), np.diff(sentences.first_sentence))
        branch = _likeliest_topics(lda, sentences, rows)

        starts = level_starts_for(self.branches)
        parents = np.zeros(starts[-1], np.uint16)
        for level, children in enumerate(self.branches[1:], 2):
            nodes = np.arange(np.prod(self.branches[:level]))
            parents[starts[level] + nodes] = starts[level - 1] + nodes // children
            if level == 2:
                child = _quantile_bins(responses, children, rng)
            else:
                child = rng.integers(children, size=len(corpus))
            branch = branch * children + child[rows]

        # The sentences of a row that share a leaf start at one table.
        _, hosts, tables = np.unique(
            rows * starts[-1] + branch, return_index=True, return_inverse=True
        )
        places = np.arange(len(hosts)) - np.searchsorted(rows[hosts], rows[hosts])
        seats = (sentences.first_sentence[rows[hosts]] + places)[tables].astype(np.int32)
        leaves = np.zeros(len(seats), np.int32)
        leaves[seats] = starts[-2] + branch
        levels = np.minimum(rng.geometric(self.priors.m, len(corpus.words)) - 1, len(self.branches))
        slants = np.zeros(starts[-1], np.float32)
        return TreeState(levels.astype(np.uint8), seats, leaves, parents, slants)

    def _kept_slots(self, chain: TreeChain) -> Array:
        """The nodes on well-used paths: each before its children, and the largest first."""
        bottom = chain.level_starts[-2]
        leaves = bottom + np.flatnonzero(chain.tables[bottom:])
        sizes = chain.sizes[leaves]
        least = min(_LEAST_LEAF * sizes.sum() / np.prod(self.branches), sizes.max())
        paths = chain.paths(leaves[sizes >= least])
        below = np.bincount(paths.ravel(), np.tile(sizes[sizes >= least], len(paths)))
        keys = [key for slots in paths for key in (-below[slots], slots)]
        ordered = paths.T[np.lexsort(keys[::-1])].ravel()
        return np.array(list(dict.fromkeys(ordered.tolist())))

    def _model(
        self, chain: TreeChain, slots: Array, counts: Array, fit: dict[str, Any]
    ) -> TopicModel:
        priors, levels = self.priors, chain.slot_levels[slots]
        parents = _positions(slots, len(chain.sizes))[chain.state.parents[slots]].astype(np.int64)
        parents[0] = -1
        tree: dict[str, Any] = {"parents": parents, "levels": levels, "tables": chain.tables[slots]}
        tree |= {"alpha": priors.alpha, "gamma": priors.gamma, "m": priors.m, "pi": priors.pi}
        weights = np.ascontiguousarray(counts.T[slots] + priors.beta[levels, None], np.float32)
        sizes = chain.sizes[slots] + 1.0
        parts = {"tree": tree, "fit": fit}
        return TopicModel.without_proportions(self.corpus, weights, sizes / sizes.sum(), parts)


def _positions(slots: Array, width: int) -> Array:
    """For each slot, its place among `slots`, or -1."""
    positions = np.full(width, -1, np.int32)
    positions[slots] = np.arange(len(slots))
    return positions


def _likeliest_topics(lda: TopicModel, sentences: Sentences, rows: Array) -> Array:
    """The one topic that best explains each sentence, given its row's proportions."""
    from scipy.sparse import csr_matrix

    ones, shape = np.ones(len(sentences.words), np.float32), (len(rows), len(lda.vocabulary))
    counts = csr_matrix((ones, sentences.words, sentences.first_token), shape)
    word_topic = np.log(lda.topic_word.T + 0.1 / shape[1]).astype(np.float32, order="C")
    step = 1 + 4_000_000 // lda.n_topics
    spans = (slice(start, start + step) for start in range(0, len(rows), step))
    scores = (counts[span] @ word_topic + 3 * np.log(lda.doc_topic[rows[span]]) for span in spans)
    return np.concatenate([block.argmax(axis=1) for block in scores])


def _quantile_bins(responses: Array, count: int, rng: np.random.Generator) -> Array:
    """Which of `count` bins of about equal size each response is in; any for a blank."""
    known = ~np.isnan(responses)
    ranked = np.sort(responses[known])
    middles = sum(np.searchsorted(ranked, responses, side) for side in ("left", "right")) / 2
    chance = rng.integers(count, size=len(responses))
    return np.where(known, middles * count // len(ranked), chance).astype(np.int64)
