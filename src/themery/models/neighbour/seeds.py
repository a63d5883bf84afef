"""Groups that grow from seed words."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from themery.core.arrays import Array
from themery.inference.tfidf import inverse_document_frequency
from themery.models.neighbour.algebra import unit
from themery.models.neighbour.features import sublinear_tfidf
from themery.models.neighbour.graph import NeighbourGraph
from themery.runtime.blas import single_threaded_blas

# Seeds whose documents are this close to a group's centre name that group.
_SAME_THEME = 0.8


def seeded_groups(
    graph: NeighbourGraph, groups: Array, n_groups: int, seeds: list[list[int]]
) -> Array:
    """The groups, changed so that group k has the documents that are richest in `seeds[k]`.

    Each list takes over the group that is most like its documents, and the rest keep their order.
    """
    counts, points = graph.sample.counts, graph.points
    words = sublinear_tfidf(counts, inverse_document_frequency(counts))
    richness = np.stack([words[:, own].power(2) @ np.ones(len(own)) for own in seeds], axis=1)
    with single_threaded_blas():
        centres = unit(np.stack([points[groups == k].sum(axis=0) for k in range(n_groups)]))
        wanted = unit(richness.T @ points).astype(np.float32)
        cosines = wanted @ centres.T
        _, taken = linear_sum_assignment(cosines, maximize=True)
        order = np.concatenate([taken, np.setdiff1d(np.arange(n_groups), taken)])
        groups, centres = np.argsort(order)[groups], centres[order]

        # A theme that had no group of its own gets one, and the documents choose again.
        is_new = (cosines[np.arange(len(seeds)), taken] < _SAME_THEME) & wanted.any(axis=1)
        if is_new.any():
            centres[: len(seeds)][is_new] = wanted[is_new]
            groups = (points @ centres.T).argmax(axis=1)
    return groups
