"""How often each topic's top words meet in a corpus: the counts behind every coherence score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from themery.core.arrays import Array, largest, offsets_of
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.runtime.memory import require_memory
from themery.runtime.workers import Workers

NO_WORD = -1

# Less than this is counted faster than a thread starts.
_TOKENS_PER_THREAD = 200_000
_ORDER_SAMPLE = 10_000


@dataclass(frozen=True)
class Cooccurrence:
    """Counts of contexts, for several lists of words.

    Attributes:
        counts: Lists by places by places: the contexts with both words; on the diagonal, with one.
        listed: Lists by places: whether there is a word. A topic may have fewer than were asked.
        contexts: How many contexts there are.
    """

    counts: Array
    listed: Array
    contexts: int

    @property
    def singles(self) -> Array:
        return self.counts.diagonal(axis1=1, axis2=2)

    @property
    def absent_share(self) -> float:
        """The share of the listed words that the corpus never uses."""
        return float((self.listed & (self.singles == 0)).sum() / max(self.listed.sum(), 1))

    @property
    def pairs(self) -> Array:
        """Lists by places by places: true once for each two words, the lower-ranked first."""
        return np.tril(self.listed[:, :, None] & self.listed[:, None, :], -1)

    def npmi(self) -> Array:
        """Each pair's NPMI: -1 when they never meet, and 0 when the corpus lacks either."""
        joint, single = self.counts / self.contexts, self.singles / self.contexts
        chance = single[:, :, None] * single[:, None, :]
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.log(joint / chance) / -np.log(joint)
        return np.select([chance == 0, joint == 0, joint == 1], [0.0, -1.0, 1.0], scores)


def top_word_lists(
    model: TopicModel, n: int, language: str | None = None, weights: Array | None = None
) -> Array:
    """Topics by `n`: the ids of the top words, and `NO_WORD` where a topic has no more.

    `weights` ranks the words in place of the model's own.
    """
    if not isinstance(n, Integral) or n < 2:
        raise SettingError(f"The number of top words must be 2 or more, not {n!r}.")
    ids = model.vocabulary.of_language(language)
    lists = np.full((model.n_topics, min(n, max(len(ids), 2))), NO_WORD)
    for row, topic in zip(lists, model.word_weights if weights is None else weights, strict=True):
        best = ids[largest(topic[ids], n)]
        row[: len(best)] = np.where(topic[best] > 0, best, NO_WORD)
    return lists


def has_word_order(corpus: Corpus) -> bool:
    """False for counts laid out as tokens, word by word: windows over them would mean nothing."""
    if corpus.documents.has_texts:
        return True
    words = corpus.words[:_ORDER_SAMPLE]
    rows = np.searchsorted(corpus.offsets, np.arange(len(words)), side="right")
    keys = rows * len(corpus.vocabulary) + words
    steps = np.diff(keys)
    in_runs = np.count_nonzero(steps) + 1 == len(np.unique(keys))
    return not (in_runs and (np.all(steps >= 0) or np.mean(steps == 0) > 0.05))


def count_pairs(
    corpus: Corpus, lists: Array, window: int | None, n_jobs: int | None = None
) -> Cooccurrence:
    """Count windows of this many tokens, or whole documents for None. An empty one is no context.

    `lists` holds the corpus's word ids; one past the last stands for a word that it lacks.
    A corpus with no word order is counted by documents.
    """
    from themery.kernels.cooccurrence import count_contexts

    if window is not None and (not isinstance(window, Integral) or window < 2):
        raise SettingError(f"A window must be 2 tokens or more, not {window!r}.")
    if not len(corpus.words):
        raise CorpusError("The reference corpus has none of the model's words.")
    span = int(
        min(window if window and has_word_order(corpus) else len(corpus.words), len(corpus.words))
    )
    listed = lists != NO_WORD
    seats = np.argwhere(listed)[np.argsort(lists[listed], kind="stable")]
    first_seat = offsets_of(np.bincount(lists[listed], minlength=len(corpus.vocabulary)))
    with Workers(n_jobs) as workers:
        n_tasks = min(workers.count, len(corpus.words) // _TOKENS_PER_THREAD + 1)
        shape = (n_tasks, *lists.shape, lists.shape[1])
        require_memory(8 * (n_tasks + 6) * lists.size * shape[-1], "This score", "Use fewer words.")
        parts = np.zeros(shape, np.int64)
        cuts = np.searchsorted(corpus.offsets, np.linspace(0, len(corpus.words), n_tasks + 1))

        def count(task: tuple[Array, Sequence[int]]) -> None:
            part, (start, stop) = task
            offsets, covered = corpus.offsets[start : stop + 1], np.zeros(lists.shape, np.int64)
            count_contexts(offsets, corpus.words, span, first_seat, seats, covered, part)

        workers.run(count, list(zip(parts, pairwise(cuts), strict=True)))
    halves = parts.sum(axis=0)
    counts = halves + halves.transpose(0, 2, 1) * ~np.eye(lists.shape[1], dtype=bool)
    contexts = np.maximum(corpus.lengths[corpus.lengths > 0] - span + 1, 1).sum()
    return Cooccurrence(counts, listed, int(contexts))


def count_top_words(
    model: TopicModel,
    reference: Corpus,
    lists: Array,
    window: int | None,
    n_jobs: int | None = None,
) -> Cooccurrence:
    """`count_pairs` for lists of the model's word ids, in a corpus with any vocabulary."""
    ours, theirs = model.vocabulary, reference.vocabulary
    if ours is not theirs and ours != theirs:
        used = np.unique(lists[lists != NO_WORD])
        found = ours.take(used.tolist()).ids_in(theirs)
        ids = np.where(found < 0, len(theirs), found)[np.searchsorted(used, lists)]
        lists = np.where(lists == NO_WORD, NO_WORD, ids)
    return count_pairs(reference, lists, window, n_jobs)
