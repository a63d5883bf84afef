"""Topic coherence: whether each topic's top words meet in a corpus (NPMI, UMass, C_V).

Every score is one value for each topic, in the order of `model.topic_ids`. A topic with fewer than
two words scores 0. With several languages and no `language`, a score is the mean over them.
Scores compare only under the same reference, window and number of words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from themery.core.arrays import Array, largest, offsets_of, positions_in_runs, row_ranges
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, SettingError
from themery.core.lazy_arrays import held
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.runtime.workers import Workers

NO_WORD = -1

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
    words = held(corpus, "words")[:_ORDER_SAMPLE]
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
    if not corpus.n_tokens:
        raise CorpusError("The reference corpus has none of the model's words.")
    span = int(
        min(window, corpus.n_tokens) if window and has_word_order(corpus) else corpus.n_tokens
    )
    listed = lists != NO_WORD
    entries = np.argwhere(listed)[np.argsort(lists[listed], kind="stable")]
    first_entry = offsets_of(np.bincount(lists[listed], minlength=len(corpus.vocabulary)))
    with Workers(n_jobs) as workers:
        n_tasks = min(workers.count, corpus.n_tokens // SIZES.coherence_task_tokens + 1)
        shape = (n_tasks, *lists.shape, lists.shape[1])
        require_memory(8 * (n_tasks + 6) * lists.size * shape[-1], "This score", "Use fewer words.")
        parts = np.zeros(shape, np.int64)
        cuts = np.searchsorted(corpus.offsets, np.linspace(0, corpus.n_tokens, n_tasks + 1))

        def count(task: tuple[Array, Sequence[int]]) -> None:
            part, (start, stop) = task
            offsets = corpus.offsets[start : stop + 1]
            for rows in row_ranges(offsets, SIZES.corpus_batch_tokens):
                own = offsets[rows.start : rows.stop + 1]
                words = held(corpus, "words")[int(own[0]) : int(own[-1])]
                covered = np.zeros(lists.shape, np.int64)
                count_contexts(own - own[0], words, span, first_entry, entries, covered, part)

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


TOP_WORDS = 10
WINDOW = 10
CV_WINDOW = 110
DIVERSITY_WORDS = 25


def languages_of(model: TopicModel, language: str | None = None) -> list[str | None]:
    """The languages in which each topic has a list of its own; `[None]` when it has just one."""
    if language is None and model.languages and model.vocabulary.by_language:
        return list(model.vocabulary.by_language)
    return [language]


def _mean_where(values: Array, where: Array) -> Array:
    axes = tuple(range(1, values.ndim))
    return np.asarray(values.sum(axis=axes, where=where) / np.maximum(where.sum(axis=axes), 1))


def in_language(model: TopicModel, reference: Corpus, language: str | None) -> Corpus:
    """The reference's documents in this language: the others would make every pair look rare."""
    codes = reference.documents.languages
    if language is None or codes is None or model.vocabulary.languages is None:
        return reference
    return reference.take(np.flatnonzero(codes.eq_missing(language).to_numpy()))


def _with_same_recipe(model: TopicModel, reference: Corpus) -> Corpus:
    """Texts that were read on their own have other phrases and filters, so are read again."""
    if not isinstance(reference, Corpus):
        raise CorpusError("The reference must be a Corpus. Make one with themery.read(...).")
    if not reference.documents.has_texts or reference.recipe == model.recipe:
        return reference
    from themery.inference.new_documents import matched_to

    return matched_to(model, reference)


def _scored(
    score: Callable[[Cooccurrence], Array],
    model: TopicModel,
    reference: Corpus,
    n: int,
    window: int | None,
    language: str | None,
    n_jobs: int | None,
) -> Array:
    reference = _with_same_recipe(model, reference)
    asked = {code: top_word_lists(model, n, code) for code in languages_of(model, language)}
    scores = [
        score(count_top_words(model, texts, lists, window, n_jobs))
        for code, lists in asked.items()
        if len(texts := in_language(model, reference, code))
    ]
    if not scores:
        raise CorpusError(f"The reference has no document in {' or '.join(map(str, asked))}.")
    return np.asarray(np.mean(scores, axis=0))


def npmi(
    model: TopicModel,
    reference: Corpus,
    n: int = TOP_WORDS,
    window: int | None = WINDOW,
    language: str | None = None,
    n_jobs: int | None = None,
) -> Array:
    """The mean NPMI of the top `n` words' pairs, from -1 to 1 (Bouma 2009; Lau et al. 2014).

    Args:
        reference: The corpus that was fitted, or another. Its texts are cut as the model's were.
        window: Tokens in a context. With None, or a corpus made from counts, whole documents.
    """

    def score(counted: Cooccurrence) -> Array:
        return _mean_where(counted.npmi(), counted.pairs)

    return _scored(score, model, reference, n, window, language, n_jobs)


def umass(
    model: TopicModel,
    corpus: Corpus,
    n: int = TOP_WORDS,
    language: str | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Σ ln((documents with both + 1) / those with the higher-ranked word) (Mimno et al. 2011)."""
    return _scored(log_conditionals, model, corpus, n, None, language, n_jobs)


def log_conditionals(counted: Cooccurrence, added: float = 1, added_below: float = 0) -> Array:
    """UMass's sum, with any smoothing. A pair whose denominator is 0 is left out."""
    below = counted.singles[:, None, :] + added_below
    terms = np.log((counted.counts + added) / np.where(below > 0, below, 1))
    return np.asarray(terms.sum(axis=(1, 2), where=counted.pairs & (below > 0)))


def c_v(
    model: TopicModel,
    reference: Corpus,
    n: int = TOP_WORDS,
    window: int | None = CV_WINDOW,
    language: str | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Röder et al. 2015. For comparison only: words that never meet can score well."""

    def score(counted: Cooccurrence) -> Array:
        vectors = counted.npmi()
        whole = vectors.sum(axis=1, keepdims=True)
        sizes = np.linalg.norm(vectors, axis=2) * np.linalg.norm(whole, axis=2)
        cosines = (vectors * whole).sum(axis=2) / np.where(sizes > 0, sizes, 1)
        return _mean_where(
            cosines, counted.listed & (counted.listed.sum(axis=1, keepdims=True) > 1)
        )

    return _scored(score, model, reference, n, window, language, n_jobs)


def diversity(model: TopicModel, n: int = DIVERSITY_WORDS, language: str | None = None) -> float:
    """The share of all topics' top `n` words that are distinct (Dieng et al. 2020)."""
    lists = [top_word_lists(model, n, code) for code in languages_of(model, language)]
    words = np.concatenate([ids[ids != NO_WORD] for ids in lists])
    return len(np.unique(words)) / max(len(words), 1)


def absent_share(model: TopicModel, reference: Corpus, n: int = TOP_WORDS) -> float:
    """The share of the top words that the reference never uses. Their pairs score 0."""

    def score(counted: Cooccurrence) -> Array:
        return np.array(counted.absent_share)

    return float(_scored(score, model, reference, n, None, None, None))


def cross_lingual_npmi(
    model: TopicModel,
    reference: Corpus,
    link: str,
    languages: tuple[str, str] | None = None,
    n: int = TOP_WORDS,
    n_jobs: int | None = None,
) -> Array:
    """The mean NPMI of pairs of top words from two languages (Hao, Boyd-Graber and Paul 2018).

    A context is a group of linked documents that has both languages.

    Args:
        link: The metadata column whose value translations share.
        languages: The two to compare. Left out, the mean over every two that are linked.
    """
    from themery.text.languages.linked_documents import linked_groups

    reference = _with_same_recipe(model, reference)
    codes = reference.documents.languages
    known = list(model.vocabulary.by_language)
    if len(known) < 2 or codes is None:
        raise CorpusError("Cross-lingual NPMI needs a model and a reference in several languages.")
    groups = linked_groups(reference, link)
    scores = []
    every_two = [(one, other) for one in known for other in known if one < other]
    for two in [languages] if languages else every_two:
        left, right = (top_word_lists(model, n, code) for code in two)
        sides = [(reference.lengths > 0) & codes.eq_missing(code).to_numpy() for code in two]
        shared = np.intersect1d(groups[sides[0]], groups[sides[1]])
        if len(shared):
            rows = np.flatnonzero((sides[0] | sides[1]) & np.isin(groups, shared))
            joined = _joined(reference, rows, groups[rows])
            counted = count_top_words(model, joined, np.hstack([left, right]), None, n_jobs)
            across = np.s_[:, left.shape[1] :, : left.shape[1]]
            scores.append(_mean_where(counted.npmi()[across], counted.pairs[across]))
    if not scores:
        raise CorpusError("No document in the reference is linked to one in the other language.")
    return np.asarray(np.mean(scores, axis=0))


def _joined(corpus: Corpus, rows: Array, groups: Array) -> Corpus:
    """One document for each group of these rows."""
    words = corpus.words[positions_in_runs(corpus.offsets, rows[np.argsort(groups)])]
    lengths = np.bincount(groups, corpus.lengths[rows]).astype(np.int64)
    return Corpus(corpus.vocabulary, words, offsets_of(lengths), Documents.numbered(len(lengths)))
