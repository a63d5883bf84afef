"""A start for dictionary models: each language's own topics, renumbered to match the others'.

From a random start each language finds good topics in an order of its own, and moving one token
at a time cannot swap two whole topics.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.sizes import SIZES
from themery.inference.gibbs.fit import GibbsFit
from themery.inference.gibbs.routes import Routes
from themery.runtime.chunks import pieces
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

SWEEPS = 100

# By two languages' numbers: how much speaks for pairing each topic of one with each of the other.
Scores = dict[tuple[int, int], Array]


def _overlaps(left: Array, right: Array) -> Array:
    """Topics by topics: the Bhattacharyya coefficient of each two rows, times their length."""
    overlaps = np.sqrt(normalise_rows(left)) @ np.sqrt(normalise_rows(right)).T
    return np.asarray(left.shape[1] * overlaps)


def scores_by_words(word_weights: Array, languages: Array, pairs: Array) -> Scores:
    """Compare topics over the pairs of words. A word's weight is split evenly among its pairs."""
    between, scores = languages[pairs], {}
    for one, other in np.unique(between, axis=0).tolist():
        sides = pairs[(between == (one, other)).all(axis=1)].T
        scores[one, other] = _overlaps(*(word_weights[:, w] / np.bincount(w)[w] for w in sides))
    return scores


def scores_by_links(
    corpus: Corpus, topics: Array, languages: Array, groups: Array, n_topics: int
) -> Scores:
    """Compare topics over the groups of documents that have both languages."""
    from scipy.sparse import csr_array

    scores, shape = {}, (int(groups.max()) + 1, n_topics)
    counts = {
        code: csr_array(shape) for code in np.unique(languages[corpus.word_counts > 0]).tolist()
    }
    for rows, words in corpus.token_batches(SIZES.matched_start_batch):
        own_topics = topics[corpus.offsets[rows.start] : corpus.offsets[rows.stop]]
        token_groups = np.repeat(groups[rows], corpus.lengths[rows])
        for language in counts:
            own = (languages == language)[words]
            cells = token_groups[own], own_topics[own]
            counts[language] += csr_array((np.ones(len(cells[0])), cells), shape)
        mmap.release(own_topics)
    for two in combinations(counts, 2):
        shared = np.flatnonzero(counts[two[0]].sum(axis=1) * counts[two[1]].sum(axis=1))
        if len(shared):
            scores[two] = _overlaps(*(counts[side][shared].toarray().T for side in two))
    return scores


def matched_numbers(n_languages: int, n_topics: int, *evidence: Scores) -> Array:
    """Languages by topics: the new number of each. The best-tied language is matched next."""
    from scipy.optimize import linear_sum_assignment

    ties = np.zeros((n_languages, n_languages))
    directed = [item for scores in evidence for item in scores.items()]
    directed += [((other, one), table.T) for (one, other), table in directed]
    for two, table in directed:
        ties[two] += table.sum()
    numbers = np.tile(np.arange(n_topics), (n_languages, 1))
    placed = [int(ties.sum(axis=1).argmax())]
    while waiting := [language for language in range(n_languages) if language not in placed]:
        language = waiting[int(ties[np.ix_(waiting, placed)].sum(axis=1).argmax())]
        total = np.zeros((n_topics, n_topics))
        for (one, other), table in directed:
            if one == language and other in placed:
                total[:, numbers[other]] += table
        numbers[language] = linear_sum_assignment(total, maximize=True)[1]
        placed.append(language)
    return numbers


def matched_topics(
    fit: GibbsFit,
    languages: Array,
    pairs: Array,
    workers: Workers,
    monitor: Monitor,
    rng: np.random.Generator,
) -> Array:
    """A topic for each token. With one root a language and no links, one chain fits them all."""
    corpus, n_topics = fit.corpus, len(fit.alpha)
    topics, routes = fit.random_topics(rng), Routes.flat(languages)
    even, seed = np.full(n_topics, fit.alpha.mean()), int(rng.integers(2**63))
    with fit.chain(topics, even, workers, monitor, seed=seed, routes=routes) as chain:
        cooling = replace(fit.schedule, burn_in=SWEEPS)
        chain.advance(
            SWEEPS,
            cooling.priors(even, fit.beta, chain.mean_length, tilted=False),
            lambda: monitor.advance("Matching the languages' topics", chain.sweeps, SWEEPS),
        )
        topics, _ = chain.assignments()
        evidence = [scores_by_words(chain.edge_counts().T + fit.beta, languages, pairs)]
    if fit.groups is not None:
        evidence.append(scores_by_links(corpus, topics, languages, fit.groups, n_topics))
    numbers = matched_numbers(routes.n_roots, n_topics, *evidence).astype(np.uint16)
    for words, own in pieces(corpus.words, topics):
        own[:] = numbers[languages[words], own]
    return topics
