"""Whether each topic's top words belong together, judged by how they meet in a corpus.

Every score is one value for each topic, in the order of `model.topic_ids`. A topic with fewer than
two words scores 0. With several languages and no `language`, a score is the mean over them.
Scores compare only under the same reference, window and number of words.
"""

from collections.abc import Callable

import numpy as np

from themery.analysis.cooccurrence import NO_WORD, Cooccurrence, count_top_words, top_word_lists
from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError
from themery.core.model import TopicModel

TOP_WORDS, WINDOW, CV_WINDOW, DIVERSITY_WORDS = 10, 10, 110, 25


def languages_of(model: TopicModel, language: str | None = None) -> list[str | None]:
    """The languages in which each topic has a list of its own; `[None]` when it has just one."""
    if language is None and "languages" in model.parts and model.vocabulary.by_language:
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


def _cut_alike(model: TopicModel, reference: Corpus) -> Corpus:
    """Texts that were read on their own have other phrases and filters, so are read again."""
    if not isinstance(reference, Corpus):
        raise CorpusError("The reference must be a Corpus. Make one with themery.read(...).")
    if not reference.documents.has_texts or reference.recipe == model.recipe:
        return reference
    from themery.text import matched

    return matched(reference, model.recipe, model.vocabulary)


def _scored(
    score: Callable[[Cooccurrence], Array],
    model: TopicModel,
    reference: Corpus,
    n: int,
    window: int | None,
    language: str | None,
    n_jobs: int | None,
) -> Array:
    reference = _cut_alike(model, reference)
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
    from themery.text.linked import linked_groups

    reference = _cut_alike(model, reference)
    codes, known = reference.documents.languages, list(model.vocabulary.by_language)
    if len(known) < 2 or codes is None:
        raise CorpusError("Cross-lingual NPMI needs a model and a reference in several languages.")
    groups, scores = linked_groups(reference, link), []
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
