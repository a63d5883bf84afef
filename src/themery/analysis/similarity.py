"""What is near what, by Hellinger distance: documents, topics, and the topics of two models."""

import numpy as np
import polars as pl

from themery.analysis.documents import check_how_many
from themery.analysis.token_topics import find_document
from themery.analysis.warnings import check_same_documents, own_word_shares
from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.core.topic_matching import hellinger, match_topics, without_smoothing
from themery.images.appearance import same_codebook

MAPPED_TOPICS = 300
_LAYOUT_ROUNDS = 120


def nearest_rows(
    model: TopicModel, mix: Array, n: int, skip: int | None = None
) -> tuple[Array, Array]:
    """The rows nearest to a mix of topics, and their distances. Empty documents are left out."""
    weights = model.doc_weights
    prior = model.doc_prior.astype(np.float32)
    root = np.sqrt(np.maximum(mix, 0)).astype(np.float32)
    ones = np.ones_like(prior)
    overlaps = np.empty(len(weights), np.float32)
    step = max(1, SIZES.similarity_block_cells // model.n_topics)
    for first in range(0, len(weights), step):
        block = weights[first : first + step] + prior
        totals = np.maximum(block @ ones, 1e-30)
        overlaps[first : first + step] = np.sqrt(block, out=block) @ root / np.sqrt(totals)
    overlaps[model.doc_lengths == 0] = -1
    if skip is not None:
        overlaps[skip] = -1
    # Single precision finds the candidates, but is too coarse for distances near 0.
    rows = largest(overlaps, 2 * n + 10)
    rows = np.sort(rows[overlaps[rows] >= 0])
    distances = hellinger(model.doc_mix(rows), mix[None])[:, 0]
    order = np.argsort(distances, kind="stable")[:n]
    return rows[order], distances[order]


def _nearest_in_direction(model: TopicModel, row: int, n: int) -> tuple[Array, Array]:
    """For signed scores: half the distance between unit vectors, which also runs from 0 to 1."""
    norms = np.linalg.norm(model.doc_weights, axis=1)
    cosines = model.doc_weights @ model.doc_weights[row] / np.maximum(norms * norms[row], 1e-30)
    cosines[(norms == 0) | (np.arange(len(norms)) == row)] = -np.inf
    rows = largest(cosines, n)
    rows = rows[np.isfinite(cosines[rows])]
    return rows, np.sqrt(np.maximum(1 - cosines[rows], 0) / 2, dtype=np.float64)


def similar_documents(
    model: TopicModel, corpus: Corpus, document: DocumentId, n: int = 10
) -> pl.DataFrame:
    """The documents with the nearest mix of topics: `id`, and `distance` from 0 to 1.

    A passage is compared with passages, and a whole input document with whole documents.
    """
    check_same_documents(model, corpus)
    check_how_many(n)
    row, whole = find_document(corpus, document)
    ids = corpus.ids
    if whole and corpus.parents is not None:
        model = model.rolled_up(corpus.parents)
        ids = corpus.parents.documents.ids
    if model.doc_lengths[row] == 0:
        raise CorpusError(f"Document {document!r} has no known word, so nothing is like it.")
    if model.signed:
        rows, distances = _nearest_in_direction(model, row, n)
    else:
        rows, distances = nearest_rows(model, model.doc_mix(np.array([row]))[0], n, row)
    return pl.DataFrame({"id": ids.gather(rows), "distance": distances})


def related_topics(model: TopicModel, n: int = 3) -> dict[int, list[tuple[int, float]]]:
    """For each topic, up to `n` others with the most similar words, and their distances.

    The prior's smoothing is left out, and topics with no word in common are never related.
    """
    shares = own_word_shares(model)
    distances = hellinger(shares, shares)
    np.fill_diagonal(distances, np.inf)
    ids = model.topic_ids
    return {
        topic: [(ids[other], float(row[other])) for other in largest(-row, n) if row[other] < 1]
        for topic, row in zip(ids, distances, strict=True)
    }


def topic_map(model: TopicModel) -> pl.DataFrame:
    """A place for each topic, near those with similar words. At most the 300 largest are placed."""
    places = np.sort(largest(model.shares, MAPPED_TOPICS))
    points = _by_rank(own_word_shares(model)[places])
    topics = [model.topic_ids[place] for place in places]
    names = [model.name(topic) for topic in topics]
    return pl.DataFrame(
        {"topic": topics, "name": names, "share": model.shares[places]}
        | {"x": points[:, 0], "y": points[:, 1]}
    )


def topic_coordinates(topic_word: Array) -> Array:
    """An x and a y for each topic, near those with similar words."""
    return _by_rank(without_smoothing(np.asarray(topic_word)))


def _by_rank(shares: Array) -> Array:
    count = len(shares)
    distances = hellinger(shares, shares)
    # Topics are all far apart, which alone would draw a ring. Ranks keep the order and spread it.
    pairs = np.triu_indices(count, 1)
    targets = np.zeros((count, count))
    targets[pairs] = np.sqrt(pl.Series(distances[pairs].round(6)).rank() / len(pairs[0])) + 0.05
    return multidimensional_scaling(targets + targets.T)


def multidimensional_scaling(targets: Array) -> Array:
    """Points about these distances apart: classical scaling, refined by stress majorisation."""
    if (count := len(targets)) < 3:
        return np.column_stack([np.arange(count, dtype=float), np.zeros(count)])
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ targets**2 @ centring / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 1e-9))
    points *= np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])
    points += np.random.default_rng(0).normal(0, 1e-3, points.shape)  # Part any that coincide.
    for _ in range(_LAYOUT_ROUNDS):
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        pulls = targets / np.maximum(gaps, 1e-9)
        points = (pulls.sum(axis=1)[:, None] * points - pulls @ points) / count
    return np.asarray(points)


def compare_models(left: TopicModel, right: TopicModel, n_words: int = 10) -> pl.DataFrame:
    """Two models' topics paired one to one, closest first; then those left without a partner.

    The models may differ in vocabulary: a word that only one has counts as a difference.
    """
    if not same_codebook(left.recipe, right.recipe):
        raise CorpusError(
            "These models have different visual words, so their topics cannot be matched. "
            "Fit both to one corpus of pictures."
        )
    ids = right.vocabulary.ids_in(left.vocabulary).astype(np.int64)
    if (ids < 0).all():
        raise CorpusError("These models have no word in common, so their topics cannot be matched.")
    shared = ids >= 0
    # Each side's unshared weight goes to a column where the other has none.
    right_shares = own_word_shares(right)
    ours = np.pad(own_word_shares(left), ((0, 0), (0, 1)))
    theirs = np.zeros((right.n_topics, ours.shape[1]))
    np.add.at(theirs.T, ids[shared], right_shares.T[shared])
    theirs[:, -1] = right_shares[:, ~shared].sum(axis=1)
    lefts, rights, distances = match_topics(ours, theirs)
    order = np.argsort(distances, kind="stable")
    pairs = pl.DataFrame({"left": lefts[order], "right": rights[order]})
    pairs = pairs.with_columns(distance=distances[order])
    for side, model in (("left", left), ("right", right)):
        topics = model.topic_ids
        described = pl.DataFrame(
            {
                side: np.arange(model.n_topics),
                f"{side}_topic": topics,
                f"{side}_name": [model.name(topic) for topic in topics],
                f"{side}_share": model.shares,
                f"{side}_words": [model.top_words(topic, n_words) for topic in topics],
            }
        )
        pairs = pairs.join(described, side, "full", coalesce=True, maintain_order="left_right")
    in_both = pl.col("left_words").list.set_intersection("right_words")
    return pairs.drop("left", "right").with_columns(shared_words=in_both)
