"""Plain warnings on each topic, and the detectors of the usual faults that are behind them.

A detector returns its findings, worst first, with topic ids and the numbers behind them. None
refits the model or needs its assignments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from themery.analysis.coherence import (
    NO_WORD,
    count_top_words,
    in_language,
    languages_of,
    top_word_lists,
)
from themery.analysis.sources import one_source_topics
from themery.core.arrays import Array, largest, normalise_rows, spread_sample
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId, Documents
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.core.topic_matching import without_smoothing
from themery.inference.structure import why_no_structure

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
if TYPE_CHECKING:
    from themery.analysis.stability import Stability


DUPLICATE_OVERLAP = 0.7
CHAIN_WORDS = 20
CHAIN_WINDOW = 50
CHAIN_GROUP = 4
CHAIN_WITHIN = 0.15
CHAIN_BETWEEN = 0.1
CHAIN_MEETINGS = 3
CHAIN_TOKENS = 10_000_000
BACKGROUND_FOCUS = 0.3
ONE_DOCUMENT_SHARE = 0.5
UNUSED_SHARE = 0.02

_OVERLAP_WORDS = 30
_LEAST_SAMPLED = 10_000

_samples: WeakKeyDictionary[Corpus, Corpus] = WeakKeyDictionary()


@dataclass(frozen=True)
class Duplicate:
    """Two topics, the larger first. `overlap` runs from 0 to 1; `words` lead both."""

    topics: tuple[int, int]
    overlap: float
    words: list[str]


@dataclass(frozen=True)
class ChainedTopic:
    """A topic whose top words form two groups, with the median NPMI in and between them.

    The first group has the better-ranked word. `language` is that of the words, in a model that
    has several.
    """

    topic: int
    groups: tuple[list[str], list[str]]
    within: float
    between: float
    language: str | None = None


@dataclass(frozen=True)
class BackgroundTopic:
    """A topic that is spread thinly over the documents. See `focus`."""

    topic: int
    focus: float
    words: list[str]


@dataclass(frozen=True)
class OneDocument:
    """A topic, and the input document that holds this share of its tokens."""

    topic: int
    document: DocumentId
    share: float


def stopped_words(model: TopicModel) -> Array:
    """True for each word that an edit made a stop word. The corpus still holds its tokens."""
    stopped = np.zeros(len(model.vocabulary), bool)
    for part in model.parts.values():
        stopped[list(part.stopped_words())] = True
    return stopped


def unused_topics(model: TopicModel) -> list[int]:
    """Topics with under a fiftieth of an average topic's tokens. No other detector judges them."""
    return [model.topic_ids[k] for k in np.flatnonzero(~in_use(model))]


def in_use(model: TopicModel) -> Array:
    """True for each topic that is not among the `unused_topics`."""
    tokens = model.interpretation.sizes(model)
    return np.asarray(tokens >= UNUSED_SHARE * tokens.mean())


def own_word_shares(model: TopicModel) -> Array:
    """`word_shares` without the prior's smoothing. Topics are always compared by these."""
    if model.signed:
        return model.word_shares
    shares = np.zeros(model.word_weights.shape)
    stopped = stopped_words(model)
    for language in languages_of(model):
        ids = model.vocabulary.of_language(language)
        if len(ids := ids[~stopped[ids]]):
            shares[:, ids] = without_smoothing(model.word_weights[:, ids])
    return shares


def leading_words(model: TopicModel) -> "csr_matrix":
    """Topics by words: √p of each topic's top 30 words, with p scaled to sum to 1.

    The product of two rows is their *overlap*, from 0 to 1. The long tail is left out, since a fit
    deals rare words between two copies of a theme at random. An axis is the same either way round,
    so its p is the squared loading.
    """
    from scipy.sparse import csr_matrix

    sizes = own_word_shares(model)
    codes = languages_of(model)
    lists = np.hstack([top_word_lists(model, _OVERLAP_WORDS, code, sizes) for code in codes])
    listed = lists != NO_WORD
    weights = np.take_along_axis(sizes, lists, axis=1) * listed
    entries = np.sqrt(normalise_rows(weights))[listed], (np.nonzero(listed)[0], lists[listed])
    return csr_matrix(entries, shape=model.word_weights.shape)


def near_duplicates(model: TopicModel) -> list[Duplicate]:
    """Pairs of topics whose `leading_words` overlap by at least `DUPLICATE_OVERLAP`."""
    roots = leading_words(model)
    used = in_use(model)
    found = []
    pairs = (roots @ roots.T).tocoo()
    close = (
        (pairs.data >= DUPLICATE_OVERLAP)
        & (pairs.row < pairs.col)
        & used[pairs.row]
        & used[pairs.col]
    )
    for *two, overlap in zip(pairs.row[close], pairs.col[close], pairs.data[close], strict=True):
        one, other = sorted(two, key=lambda k: -model.shares[k])
        both = roots[one].multiply(roots[other])
        words = model.vocabulary.spelt(both.indices[largest(both.data, 10)])
        topics = model.topic_ids[one], model.topic_ids[other]
        found.append(Duplicate(topics, min(1.0, float(overlap)), words))
    return sorted(found, key=lambda pair: (-pair.overlap, pair.topics))


def chained_topics(model: TopicModel, corpus: Corpus) -> list[ChainedTopic]:
    """Topics with two groups of top words that each go together, but not with the other."""
    found: dict[int, ChainedTopic] = {}
    for language in languages_of(model):
        if not (texts := in_language(model, counted_sample(corpus), language)).n_tokens:
            continue
        lists = top_word_lists(model, CHAIN_WORDS, language)
        counted = count_top_words(model, texts, lists, CHAIN_WINDOW)
        scores = counted.npmi()
        for k in np.flatnonzero(in_use(model)).tolist():
            places = np.flatnonzero(
                _frequent_top_words(model, k, lists[k]) & (counted.singles[k] > 0)
            )
            if len(places) < 2 * CHAIN_GROUP:
                continue
            first, within, between = two_groups(scores[k][np.ix_(places, places)])
            # In a few short texts, words that met once or twice form groups by accident.
            alike = np.tril(first[:, None] == first, -1)
            met = np.median(counted.counts[k][np.ix_(places, places)][alike]) >= CHAIN_MEETINGS
            if met and within >= CHAIN_WITHIN and between <= CHAIN_BETWEEN * within:
                ids, topic = lists[k, places], model.topic_ids[k]
                groups = model.vocabulary.spelt(ids[first]), model.vocabulary.spelt(ids[~first])
                found.setdefault(topic, ChainedTopic(topic, groups, within, between, language))
    return sorted(found.values(), key=lambda chain: chain.between - chain.within)


def counted_sample(corpus: Corpus) -> Corpus:
    """Of a very large corpus, documents from all through it. More would tell no more."""
    size = max(len(corpus) * CHAIN_TOKENS // max(corpus.n_tokens, 1), _LEAST_SAMPLED)
    if 2 * size > len(corpus):
        return corpus
    if corpus not in _samples:
        blank = pl.repeat("", len(corpus), eager=True) if corpus.documents.has_texts else None
        bare = Documents(corpus.ids, blank, languages=corpus.documents.languages)
        _samples[corpus] = replaced(corpus, documents=bare).take(spread_sample(len(corpus), size))
    return _samples[corpus]


def _frequent_top_words(model: TopicModel, position: int, ids: Array) -> Array:
    """The top words with enough tokens in the topic that two which never meet are no accident."""
    weights = model.word_weights[position]
    share = weights[ids] / weights.sum(dtype=np.float64)
    tokens = share * model.topic_tokens[position]
    return np.asarray((ids != NO_WORD) & (tokens >= 10) & (share >= share[0] / 50))


def two_groups(scores: Array) -> tuple[Array, float, float]:
    """Cut a matrix of affinities in two: the first's members, and the medians in and between.

    `within` is that of the looser group. Medians let a word or two belong to both themes.
    """
    size = len(scores)
    apart = ~np.eye(size, dtype=bool)
    links = np.where(apart, np.maximum(scores, 0), 0) + 1e-3
    scale = 1 / np.sqrt(links.sum(axis=1))
    # The second eigenvector lines the words up with the weakest cut somewhere along the line.
    line = np.linalg.eigh(links * scale * scale[:, None])[1][:, -2] * scale
    sides = np.argsort(np.argsort(line)) < np.arange(CHAIN_GROUP, size - CHAIN_GROUP + 1)[:, None]
    crossing = ((sides @ links) * ~sides).sum(axis=1)
    side = sides[np.argmin(crossing / (sides @ scale**-2) + crossing / (~sides @ scale**-2))]
    first = side == side[0]
    within = min(np.median(scores[np.outer(group, group) & apart]) for group in (first, ~first))
    return first, float(within), float(np.median(scores[np.outer(first, ~first)]))


def focus(model: TopicModel) -> Array:
    """For each topic: 1 if it has its documents to itself, 0 if all have the same share of it.

    It is the mutual information of a token's document and whether the token is of this topic,
    over the entropy of the latter.
    """
    tokens = max(float(model.topic_tokens.sum()), 1e-9)
    after = np.zeros(model.n_topics)
    for _, batch in model.batches():
        lengths = batch.doc_weights.sum(axis=1, dtype=np.float32)
        after += lengths @ _entropy(batch.doc_weights / np.maximum(lengths, 1e-9)[:, None])
    before = _entropy(model.topic_tokens / tokens)
    return np.asarray(np.clip(1 - after / tokens / np.maximum(before, 1e-9), 0, 1), float)


def _entropy(chances: Array) -> Array:
    """Of a yes or a no. SciPy's `entr` takes several times as long."""
    yes, no = np.clip(chances, 1e-30, 1), np.clip(1 - chances, 1e-30, 1)
    return np.asarray(-(yes * np.log(yes) + no * np.log(no)))


def background_topics(model: TopicModel) -> list[BackgroundTopic]:
    """Topics that are a little of most documents, where the model's other topics are not."""
    used = in_use(model)
    values = focus(model)
    if used.sum() < 3:  # Each of two topics is exactly as focused as the other.
        return []
    limit = min(BACKGROUND_FOCUS, 0.7 * float(np.median(values[used])))
    common = model.topic_tokens >= model.topic_tokens.mean() / 2
    return [
        BackgroundTopic(topic := model.topic_ids[k], float(values[k]), model.top_words(topic))
        for k in np.argsort(values, kind="stable")
        if common[k] and values[k] < limit
    ]


def one_document_topics(model: TopicModel, corpus: Corpus) -> list[OneDocument]:
    """Topics with over half of their tokens in one input document, all its passages together."""
    check_same_documents(model, corpus)
    whole = model.rolled_up(corpus.parents)
    if np.count_nonzero(whole.doc_lengths) < 2:  # One book, cut into passages.
        return []
    ids = input_documents(corpus).ids
    most, rows = np.zeros(model.n_topics, np.float32), np.zeros(model.n_topics, np.int64)
    for span, batch in whole.batches():
        better = np.flatnonzero((peaks := batch.doc_weights.max(axis=0)) > most)
        most[better] = peaks[better]
        rows[better] = span.start + batch.doc_weights[:, better].argmax(axis=0)
    shares = most / np.maximum(model.topic_tokens, 1e-9)
    return [
        OneDocument(model.topic_ids[k], ids[int(rows[k])], min(1.0, float(shares[k])))
        for k in np.argsort(-shares, kind="stable")
        if shares[k] > ONE_DOCUMENT_SHARE and model.topic_tokens[k] >= 1
    ]


def check_same_documents(model: TopicModel, corpus: Corpus) -> None:
    """Refuse a corpus that is not the one whose topics the model holds."""
    if not isinstance(corpus, Corpus) or len(corpus) != len(model.doc_lengths):
        raise CorpusError(
            f"This needs the Corpus of the model's own {len(model.doc_lengths):,} documents."
        )


# Each has a topic, a code, a reason and the evidence.
_Findings = Iterator[tuple[int, str, str, dict[str, Any]]]

# Each code, and the few words that stand for it in a table or on a badge.
TITLES = {
    "no-structure": "no structure found",
    "unused": "hardly used",
    "one-document": "mostly one document",
    "one-source": "largely one source",
    "duplicate": "nearly the same as another topic",
    "mixed": "mixes two themes",
    "background": "background words",
    "unstable": "may be an accident of this fit",
}


@dataclass(frozen=True)
class TopicWarning:
    """`code` is a key of `TITLES`, `text` a sentence for a reader, and `evidence` JSON values."""

    code: str
    text: str
    evidence: dict[str, Any]

    @property
    def title(self) -> str:
        return TITLES[self.code]


def topic_warnings(
    model: TopicModel, corpus: Corpus, stability: "Stability | None" = None
) -> dict[int, list[TopicWarning]]:
    """Every topic's warnings; a sound topic has an empty list. Nothing is refitted.

    `stability` adds the topics that other seeds did not find. A project keeps one: see
    `themery.project.judging.project_warnings`.
    """
    check_same_documents(model, corpus)
    warnings: dict[int, list[TopicWarning]] = {topic: [] for topic in model.topic_ids}
    # Axes are meant to mix themes and share words.
    found = () if model.signed else _findings(model, corpus)
    for topic, code, reason, evidence in (
        *_chance(model, corpus),
        *found,
        *_unstable(model, stability),
    ):
        title = TITLES[code].capitalize()
        warnings[topic].append(TopicWarning(code, f"{title}: {reason}.", evidence))
    return warnings


def _chance(model: TopicModel, corpus: Corpus) -> _Findings:
    if reason := why_no_structure(corpus):
        for topic in model.topic_ids:
            yield topic, "no-structure", reason, {}


def _few(words: Sequence[str]) -> str:
    return ", ".join(words[:4])


def _findings(model: TopicModel, corpus: Corpus) -> _Findings:
    tokens = model.topic_tokens
    unused = unused_topics(model)
    for topic in unused:
        count = round(float(tokens[model.position(topic)]))
        reason = f"it accounts for about {count:,} of {tokens.sum():,.0f} words"
        yield topic, "unused", reason, {"tokens": count}
    narrow = one_document_topics(model, corpus)
    for one in narrow:
        reason = f"{one.share:.0%} of its words are in document {one.document}"
        yield one.topic, "one-document", reason, {"document": one.document, "share": one.share}
    for source in one_source_topics(model, corpus):
        if all(one.topic != source.topic for one in narrow):
            reason = (
                f"{source.share:.0%} of its words are from the {source.column} {source.value}, "
                f"which has {source.usual:.0%} of the text. For topics that they share, fit again "
                f"and leave out the words that are peculiar to one {source.column}"
            )
            yield source.topic, "one-source", reason, asdict(source)
    repeated = set()
    for pair in near_duplicates(model):
        for topic, other in (pair.topics, pair.topics[::-1]):
            if topic not in repeated:
                repeated.add(topic)
                evidence = {"other": other, "overlap": pair.overlap, "words": pair.words}
                yield topic, "duplicate", f"topic {other} also has {_few(pair.words)}", evidence
    for chain in chained_topics(model, corpus):
        one_side, other_side = map(_few, chain.groups)
        reason = f"“{one_side}” and “{other_side}” seldom appear together"
        yield chain.topic, "mixed", reason, {**asdict(chain), "groups": list(chain.groups)}
    for thin in background_topics(model):
        reason = "many documents have a little of it, but few are about it"
        yield thin.topic, "background", reason, {"focus": thin.focus, "words": thin.words}


def _unstable(model: TopicModel, stability: "Stability | None") -> _Findings:
    unused = [] if model.signed else unused_topics(model)
    for lost in stability.lost_topics(model) if stability else ():
        if lost["topic"] not in unused:
            reason = (
                f"{lost['found']} of {lost['runs']} other fits, each from another random start, "
                "had a topic like it"
            )
            yield lost["topic"], "unstable", reason, lost
