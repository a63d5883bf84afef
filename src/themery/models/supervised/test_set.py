"""The responses that a supervised fit hides, and all that it claims from them.

Topics that were fitted with a response have seen its noise, and no later cross-validation undoes
that. So whether the text predicts the response, and each topic's slant, are judged only on
documents whose responses the sampler never saw. A *cluster* is a set of documents that are not
independent: one source, or one value of the unit column.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from themery.core.arrays import Array, normalise_rows
from themery.inference.regression.clustered_errors import clustered_regression
from themery.models.supervised.responses import Response
from themery.models.supervised.transform import pooling

LEVEL = 0.95
FEWEST_DOCUMENTS, FEWEST_CLUSTERS = 40, 10

_FOLDS = 5
# Half of the documents are hidden. A large corpus can spare a smaller share.
_ENOUGH_HIDDEN, _LEAST_SHARE, _MOST_HIDDEN = 1000, 0.2, 20_000
_ENOUGH_CLUSTERS = 200
_PENALTIES = 2.0 ** np.arange(8, -12.5, -0.5)


class Slants(NamedTuple):
    """Topics by columns: the estimates, and the ends of their intervals."""

    slants: Array
    low: Array
    high: Array


def _in_order(response: Response, clusters: Array, rows: Array, rng: np.random.Generator) -> Array:
    """The clusters that have any of these rows, by their mean response. Ties fall by chance."""
    present, members = np.unique(clusters[rows], return_inverse=True)
    means = np.bincount(members, response.values[rows]) / np.bincount(members)
    return np.asarray(present[np.lexsort((rng.random(len(present)), means))])


def folds_of(response: Response, clusters: Array, rows: Array, seed: int) -> Array:
    """Each document's fold. Dealing clusters in order of response gives every fold its range.

    A cluster has one fold, or learning documents by heart would seem to pay.
    """
    order = _in_order(response, clusters, rows, np.random.default_rng([seed, 2]))
    places = np.arange(clusters.max() + 1)
    places[order] = np.arange(len(order))
    return np.asarray(places[clusters] % _FOLDS)


def set_aside(response: Response, clusters: Array, usable: Array, seed: int) -> Array:
    """A mask of whole clusters, from all over the response's range; none if there are too few."""
    rng, n_documents = np.random.default_rng([seed, 1]), int(usable.sum())
    order = _in_order(response, clusters, usable, rng)
    if n_documents < FEWEST_DOCUMENTS or len(order) < FEWEST_CLUSTERS:
        return np.zeros(len(usable), bool)
    wanted = np.clip(_LEAST_SHARE * n_documents, _ENOUGH_HIDDEN, _MOST_HIDDEN)
    count = max(int(wanted / n_documents * len(order)), _ENOUGH_CLUSTERS)
    count = min(count, len(order) // 2)
    places = (np.arange(count) + rng.random()) * len(order) / count
    hidden: Array = usable & np.isin(clusters, order[places.astype(np.int64)])
    # Each class keeps an example to learn from.
    for value in range(len(response.classes or ())):
        examples = usable & (response.values == value)
        if examples.any() and hidden[examples].all():
            hidden &= clusters != clusters[examples][0]
    return hidden


def evened(weights: Array, clusters: Array) -> Array:
    """The weights, scaled to add up to 1 in each cluster."""
    return np.asarray(weights / np.bincount(clusters, weights)[clusters])


def gain_p_value(outcomes: Array, predictions: Array, weights: Array, clusters: Array) -> float:
    """A one-sided t-test, over clusters, that the predictions lower the squared error.

    They must beat these documents' own average, so that a lucky intercept gains nothing. Each
    cluster counts once, or a few prolific authors would drown the evidence of all the others.
    """
    members = np.unique(clusters, return_inverse=True)[1]
    weights = evened(weights, clusters)
    average = np.average(outcomes, axis=0, weights=weights)
    gains = ((outcomes - average) ** 2 - (outcomes - predictions) ** 2).sum(axis=1)
    gains = np.bincount(members, weights * gains)
    if gains.mean() <= 0:
        return 1.0
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return float(stdtr(len(gains) - 1, -gains.mean() / error)) if error else 0.0


def cross_predicted(shares: Array, outcomes: Array, weights: Array, folds: Array) -> Array:
    """Each document's outcome, as the slants of the other folds predict it."""
    predictions, roots = np.empty(outcomes.shape), np.sqrt(weights)[:, None]
    for fold in np.unique(folds):
        rest = folds != fold
        average = np.average(outcomes[rest], axis=0, weights=weights[rest])
        targets = (outcomes[rest] - average) * roots[rest]
        slants = _shrunk(shares[rest] * roots[rest], targets, weights[rest].sum())
        predictions[~rest] = average + shares[~rest] @ slants
    return predictions


def estimate_slants(
    shares: Array, outcomes: Array, weights: Array, clusters: Array, bounds: tuple[float, float]
) -> Slants:
    """The regression of the outcomes on the shares, within the response's `bounds`.

    The estimates are shrunk toward the average. The intervals are those of a regression that is
    barely shrunk, or they would miss the few topics that lean far.
    """
    least, width = bounds[0], bounds[1] - bounds[0]
    average = np.average(outcomes, axis=0, weights=weights)
    targets = (outcomes - average) / width
    centres, reach = _intervals(shares, targets, weights, clusters)

    def within(values: Array) -> Array:
        return np.asarray((average + width * values).clip(least, least + width))

    roots = np.sqrt(weights)[:, None]
    slants = within(_shrunk(shares * roots, targets * roots, weights.sum()))
    if outcomes.shape[1] > 1:
        slants = normalise_rows(slants)
    # An interval beyond the bounds would be cut to a point, and look certain. So it reaches back
    # from the bound by its half-width, or halfway to the average.
    cut = (within(centres) - average) / width
    back = np.minimum(reach, np.abs(cut) / 2)
    low = within(np.minimum(centres - reach, cut - back))
    high = within(np.maximum(centres + reach, cut + back))
    return Slants(slants, np.minimum(low, slants), np.maximum(high, slants))


def _shrunk(design: Array, targets: Array, count: float) -> Array:
    """Ridge regression, with the penalty that has the greatest marginal likelihood."""
    eigenvalues, basis = np.linalg.eigh(design.T @ design)
    eigenvalues, moments = eigenvalues.clip(0), basis.T @ (design.T @ targets)

    def deviance(penalty: float) -> float:
        explained = (moments**2 / (eigenvalues + penalty)[:, None]).sum()
        left = max((targets**2).sum() - explained, 1e-300)
        return float(count * np.log(left) + np.log1p(eigenvalues / penalty).sum())

    penalty = min(_PENALTIES.tolist(), key=deviance)
    return np.asarray(basis @ (moments / (eigenvalues + penalty)[:, None]))


def _intervals(
    shares: Array, targets: Array, weights: Array, clusters: Array
) -> tuple[Array, Array]:
    """The intervals' centres and half-widths, for targets whose range is 1.

    A prior as wide as that range keeps the regression solvable where topics always come together,
    or are absent. It enters as one light row for each topic.
    """
    n_topics, members = shares.shape[1], np.unique(clusters, return_inverse=True)[1]
    penalty = np.average(targets**2, axis=0, weights=weights).max()
    fit = clustered_regression(
        np.vstack([shares, np.eye(n_topics)]),
        np.vstack([targets, np.zeros((n_topics, targets.shape[1]))]),
        np.append(members, members.max() + 1 + np.arange(n_topics)),
        np.append(weights, np.full(n_topics, penalty)),
    )
    # A topic's few documents may agree by chance, so they are given at least the usual noise.
    errors = np.maximum(fit.errors, fit.classical_errors)
    residuals = targets - shares @ fit.estimates
    errors = np.maximum(errors, _shared_errors(shares, residuals, weights, members, penalty))
    t = stdtrit(np.minimum(fit.freedom, members.max()), (1 + LEVEL) / 2)
    return fit.estimates, t[:, None] * errors


def _shared_errors(
    shares: Array, residuals: Array, weights: Array, members: Array, penalty: float
) -> Array:
    """The standard errors if every cluster's documents share a noise of the usual size.

    The residuals of a topic that is one author's cannot show that author's own noise.
    """
    pool, weighted = pooling(members, members.max() + 1), shares * weights[:, None]
    gram = weighted.T @ shares + penalty * np.eye(shares.shape[1])
    influences = np.linalg.solve(gram, (pool @ weighted).T)
    means = pool @ (residuals * weights[:, None]) / np.bincount(members, weights)[:, None]
    return np.asarray(np.sqrt(np.outer((influences**2).sum(axis=1), (means**2).mean(axis=0))))
