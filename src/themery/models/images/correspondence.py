"""Fitting correspondence LDA (Blei and Jordan 2003) by collapsed Gibbs sampling."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.inference.checkpoints import Checkpoints, State
from themery.inference.gibbs.driver import Sampler, run_chain
from themery.inference.gibbs.priors import (
    DocumentEvidence,
    ScaledTerms,
    Terms,
    WordEvidence,
    learn_by_fixed_point,
)
from themery.inference.gibbs.schedule import Schedule
from themery.inference.transform import with_proportions
from themery.kernels.correspondence import (
    BATCH,
    scratch_size,
    sweep_captions,
    sweep_patches,
)
from themery.kernels.gibbs_counts import count_groups, count_words
from themery.kernels.simd import aligned_zeros, padded
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Within a sweep, a block of pictures does not see the others' moves. Their number depends on the
# corpus alone, so that threads change nothing.
_MOST_BLOCKS = 64
# Beyond this, a draw does not see the few patches that are being drawn beside it.
_EXACT_TOKENS = 2000
# Holds a patch as firmly as infinity would, and leaves room in float32 for the other factors.
_LARGEST_FACTOR = 1e15


def _caption_factors(most_words: int, most_patches: int) -> Array:
    """((n + 1)/n)^m: how m words of a caption draw a patch to their topic, which has n."""
    size = 24 * most_words * most_patches
    require_memory(size, "This fit", "Shorten the longest caption, or use larger patches.")
    rises = np.log1p(1 / np.arange(most_patches + 1).clip(1))
    logs = np.outer(np.arange(most_words + 1), rises)
    return np.asarray(np.exp(logs.clip(max=np.log(_LARGEST_FACTOR))), np.float32)


class _Side:
    """The topics of the patches, or of the caption words, and their counts."""

    def __init__(self, corpus: Corpus, topics: Array, n_topics: int) -> None:
        self.corpus, self.topics = corpus, topics.astype(np.uint16)
        self.in_row = np.zeros((len(corpus), padded(n_topics)), np.int32)
        self.padded = aligned_zeros((len(corpus.vocabulary), padded(n_topics)), np.int32)
        count_groups(corpus.offsets, np.arange(len(corpus)), self.topics, self.in_row)
        count_words(corpus.words, self.topics, self.padded)
        self.in_word = self.padded[:, :n_topics]

    def totals(self) -> Array:
        return np.asarray(self.padded.sum(axis=0, dtype=np.int32))

    def evidence(self) -> WordEvidence:
        def terms(counts: Array, scale: int) -> ScaledTerms:
            values, copies = np.unique(counts[counts > 0], return_counts=True)
            return ScaledTerms(values, copies, np.full(len(values), scale), np.zeros(len(values)))

        return WordEvidence(terms(self.in_word, 1), terms(self.totals(), len(self.in_word)))


class CaptionedChain:
    """One state of the sampler. A caption word's topic must be one that its picture has."""

    def __init__(
        self, pictures: Corpus, captions: Corpus, n_topics: int, seed: int, state: State | None
    ) -> None:
        self.seed, self._caption_rows = seed, captions.token_rows()
        if state is None:
            rng, rows = np.random.default_rng(seed), self._caption_rows
            topics = rng.integers(n_topics, size=len(pictures.words), dtype=np.uint16)
            chosen = pictures.offsets[rows] + rng.integers(pictures.lengths[rows])
            state = {"patches": topics, "captions": topics[chosen], "sweeps": np.zeros(1, int)}
        self.patches = _Side(pictures, state["patches"].clip(0, n_topics - 1), n_topics)
        self.captions = _Side(captions, state["captions"].clip(0, n_topics - 1), n_topics)
        self.sweeps = int(state["sweeps"][0])
        room = max(SIZES.correspondence_block_tokens, self.patches.padded.size)
        blocks = min(2 ** int(np.log2(max(len(pictures.words) / room, 1))), _MOST_BLOCKS)
        cuts = np.searchsorted(pictures.offsets, np.linspace(0, len(pictures.words), blocks + 1))
        self._blocks = list(pairwise(np.unique(cuts).tolist()))
        self._caption_factors = _caption_factors(
            int(captions.lengths.max()), int(pictures.lengths.max())
        )

    def state(self) -> State:
        topics = {"patches": self.patches.topics.copy(), "captions": self.captions.topics.copy()}
        return topics | {"sweeps": np.array([self.sweeps])}

    def sweep(self, alpha: Array, beta: float, caption_prior: float, workers: Workers) -> None:
        patches, captions, corpus = self.patches, self.captions, self.patches.corpus
        streams = np.random.SeedSequence([self.seed, self.sweeps]).generate_state(2, np.uint64)
        before, totals, merging = patches.padded.copy(), patches.totals(), threading.Lock()
        prior = aligned_zeros(len(totals))
        prior[: len(alpha)] = alpha

        def sweep_block(block: tuple[int, int]) -> None:
            rows, in_word = slice(*block), aligned_zeros(before.shape, np.int32)
            in_word[:] = before
            sweep_patches(
                corpus.offsets[rows.start : rows.stop + 1],
                corpus.words,
                patches.topics,
                patches.in_row[rows],
                captions.in_row[rows],
                in_word,
                totals.copy(),
                prior,
                np.float32(beta),
                self._caption_factors,
                len(alpha),
                BATCH if len(corpus.words) > _EXACT_TOKENS else 1,
                aligned_zeros(scratch_size(len(totals))),
                streams[0],
            )
            in_word -= before
            with merging:  # Whole numbers add up the same in any order.
                patches.padded += in_word

        workers.run(sweep_block, self._blocks)
        sweep_captions(
            self._caption_rows,
            captions.corpus.words,
            captions.topics,
            patches.in_row,
            captions.in_row,
            captions.padded,
            captions.totals(),
            caption_prior,
            np.empty(len(alpha)),
            streams[1],
        )
        self.sweeps += 1

    def picture_evidence(self) -> DocumentEvidence:
        in_row = self.patches.in_row
        n_topics = in_row.shape[1]
        keys = (in_row * np.int64(n_topics) + np.arange(n_topics))[in_row > 0]
        keys, copies = np.unique(keys, return_counts=True)
        lengths = Terms(*np.unique(self.patches.corpus.lengths, return_counts=True))
        return DocumentEvidence(Terms(keys // n_topics, copies), keys % n_topics, lengths)

    def log_joint(self, alpha: Array, beta: float, caption_prior: float) -> float:
        rows = self._caption_rows
        choices = (
            self.patches.in_row[rows, self.captions.topics] / self.patches.corpus.lengths[rows]
        )
        return (
            self.picture_evidence().log_joint(alpha)
            + self.patches.evidence().log_joint(beta)
            + self.captions.evidence().log_joint(caption_prior)
            + float(np.log(choices).sum())
        )


@dataclass
class _CaptionedSampler(Sampler):
    chain: CaptionedChain
    alpha: Array
    beta: float
    caption_prior: float
    schedule: Schedule
    workers: Workers
    checkpoints: Checkpoints

    averages_every_sweep = True  # Caption words are few, so their counts are noisy.

    def advance(self, stop: int, report: Callable[[int], None]) -> None:
        chain, pictures = self.chain, self.chain.patches.corpus
        mean_length = len(pictures.words) / np.count_nonzero(pictures.lengths)
        priors = self.schedule.priors(self.alpha, self.beta, mean_length)
        while chain.sweeps < stop:
            report(chain.sweeps)
            alpha, beta = priors(chain.sweeps, chain.patches.totals()[: len(self.alpha)])
            chain.sweep(alpha, beta, self.caption_prior, self.workers)

    def end_round(self) -> float:
        chain, schedule = self.chain, self.schedule
        if chain.sweeps >= schedule.burn_in:
            pictures = chain.picture_evidence() if schedule.learn_alpha else None
            patches = chain.patches.evidence() if schedule.learn_beta else None
            self.alpha, self.beta = learn_by_fixed_point(self.alpha, self.beta, pictures, patches)
        n_tokens = len(chain.patches.topics) + len(chain.captions.topics)
        return chain.log_joint(self.alpha, self.beta, self.caption_prior) / n_tokens

    def counts(self) -> list[Array]:
        return [self.chain.patches.in_word, self.chain.captions.in_word]

    def checkpoint(self, trace: Array) -> None:
        priors = {"alpha": self.alpha, "beta": np.array([self.beta])}
        state = self.chain.state() | priors | {"trace": trace}
        self.checkpoints.offer(lambda: state)


def fit_correspondence(
    pictures: Corpus,
    captions: Corpus,
    alpha: Array,
    beta: float,
    caption_prior: float,
    schedule: Schedule,
    seed: int,
    workers: Workers,
    monitor: Monitor,
) -> TopicModel:
    """`captions` has a row for each picture, which is empty where it has no caption."""
    captions = captions.keep_tokens((pictures.lengths > 0)[captions.token_rows()])
    rows = 30 * len(pictures) + 16 * len(captions.vocabulary)
    rows += (16 + 4 * workers.count) * len(pictures.vocabulary)
    require_memory(len(alpha) * rows + 8 * len(pictures.words), "This fit", "Ask for fewer topics.")
    inputs = pictures.words, pictures.offsets, captions.words, captions.offsets
    checkpoints = Checkpoints(monitor, *inputs, alpha, beta, caption_prior, schedule, seed)
    saved = checkpoints.load()
    chain = CaptionedChain(pictures, captions, len(alpha), seed, saved)
    if saved:
        alpha, beta = saved["alpha"], float(saved["beta"][0])
        monitor.note(f"Resuming from the checkpoint, after {chain.sweeps:,} sweeps.")
    trace = saved["trace"] if saved else ()
    sampler = _CaptionedSampler(chain, alpha, beta, caption_prior, schedule, workers, checkpoints)
    n_tokens = len(pictures.words) + len(captions.words)
    progress = partial(monitor.advance, "Finding topics")
    with checkpoints.saving_if_stopped():
        samples = run_chain(sampler, schedule, n_tokens, progress, chain.sweeps, trace)

    fit = samples.summary() | {
        "log_likelihood": float(samples.trace[-1]),
        "burn_in": schedule.burn_in,
        "topic_word_prior": sampler.beta,
    }
    own: dict[str, Any] = {
        "caption_words": list(captions.vocabulary),
        "caption_counts": np.ascontiguousarray(samples.means(1).T),
        "caption_prior": caption_prior,
    }
    weights = np.ascontiguousarray(samples.means(0, np.float64).T + sampler.beta, np.float32)
    parts = {"fit": fit, "pictures": own}
    model = TopicModel.without_proportions(pictures, weights, sampler.alpha, parts)
    model = replace(model, kind="images")
    return with_proportions(model, pictures, workers, monitor)
