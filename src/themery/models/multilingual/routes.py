"""The word side of each multilingual model, as `Routes` for the one sampler.

`languages` numbers each word's language from 0, and `pairs` is n x 2 word ids.
"""

from collections import defaultdict

import numpy as np

from themery.core.arrays import Array
from themery.inference.gibbs.routes import Route, Routes

METHODS = ("polylingual", "joint", "tree", "mcta")

# The prior of a concept's edge to each of its words, when the languages are equally large.
TREE_STRENGTH = 100.0
# The share of a topic that MCTA takes from its twin in the other languages.
MCTA_SHARE = 0.5


def concepts_of(pairs: Array) -> list[list[int]]:
    """Sets of words that all translate each other, which between them cover every pair.

    With two languages these are the pairs. Concepts that merely share a word are not merged, since
    that would join most of a real dictionary into one.
    """
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    for one, other in pairs.tolist():
        neighbours[one].add(other)
        neighbours[other].add(one)
    concepts, covered = [], set[tuple[int, int]]()
    for one, other in pairs.tolist():
        if (one, other) in covered:
            continue
        concept, candidates = [one, other], neighbours[one] & neighbours[other]
        while candidates:
            concept.append(min(candidates))
            candidates &= neighbours[concept[-1]]
        covered.update((left, right) for left in concept for right in concept)
        concepts.append(concept)
    return concepts


def _word_scales(n_words: int, pairs: Array) -> Array:
    """A word in a concept is never reached by its own edge, which then has no prior."""
    scales = np.ones(n_words)
    scales[pairs] = 0
    return scales


def joint_routes(n_words: int, pairs: Array) -> Routes:
    """JointLDA (Jagarlamudi and Daumé 2010): topics range over concepts, not words."""
    concepts = concepts_of(pairs)
    routes: defaultdict[int, list[Route]] = defaultdict(list)
    for edge, concept in enumerate(concepts, n_words):
        for word in concept:
            routes[word].append((1.0, [edge]))
    scales = np.append(_word_scales(n_words, pairs), np.ones(len(concepts)))
    nothing = np.zeros(len(scales))
    return Routes.build(1, nothing, scales, nothing, routes, n_words)


def tree_routes(
    languages: Array, pairs: Array, word_counts: Array, strength: float = TREE_STRENGTH
) -> Routes:
    """The polylingual tree (Hu, Zhai, Eidelman and Boyd-Graber 2014): root, concept, word.

    A concept's prior is split among its words as the tokens are among their languages.
    """
    n_words = len(languages)
    sizes = np.maximum(np.bincount(languages, word_counts), 1)[languages].tolist()
    nodes, scales, fixed = [0] * n_words, _word_scales(n_words, pairs).tolist(), [0.0] * n_words
    routes: defaultdict[int, list[Route]] = defaultdict(list)
    for node, concept in enumerate(concepts_of(pairs), 1):
        stem, mean_size = len(nodes), sum(sizes[word] for word in concept) / len(concept)
        for leaf, word in enumerate(concept, stem + 1):
            routes[word].append((1.0, [stem, leaf]))
        nodes += [0] + [node] * len(concept)
        scales += [len(concept)] + [0] * len(concept)
        fixed += [0] + [strength * sizes[word] / mean_size for word in concept]
    return Routes.build(1, np.array(nodes), np.array(scales), np.array(fixed), routes, n_words)


def mcta_routes(
    languages: Array, pairs: Array, word_counts: Array, share: float = MCTA_SHARE
) -> Routes:
    """MCTA (Shi, Lam, Bing and Xu 2016): a word is its own language's, or a translated one.

    A source word goes to its translations in proportion to their counts plus one. With more than
    two languages, `share` is divided evenly among the others.
    """
    n_words, n_languages = len(languages), int(languages.max()) + 1
    sources, targets = np.concatenate([pairs, pairs[:, ::-1]]).T if share else np.zeros((2, 0), int)
    rows, counts = sources * n_languages + languages[targets], word_counts[targets] + 1.0
    weights = share / max(1, n_languages - 1) * counts / np.bincount(rows, counts)[rows]
    routes: dict[int, list[Route]] = {word: [(1 - share, [word])] for word in range(n_words)}
    for source, target, weight in zip(
        *(a.tolist() for a in (sources, targets, weights)), strict=True
    ):
        routes[target].append((weight, [source]))
    return Routes.build(n_languages, languages, np.ones(n_words), np.zeros(n_words), routes)


def routes_for(method: str, languages: Array, pairs: Array, word_counts: Array) -> Routes:
    """The routes of one of `METHODS`."""
    if method == "joint":
        return joint_routes(len(languages), pairs)
    if method == "tree":
        return tree_routes(languages, pairs, word_counts)
    if method == "mcta":
        return mcta_routes(languages, pairs, word_counts)
    return Routes.flat(languages)
