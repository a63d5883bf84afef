"""Latent semantic indexing (Deerwester, Dumais, Furnas, Landauer and Harshman 1990)."""

from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.lsi import decompose, rarities, unit_rows
from themery.inference.proportions import with_proportions
from themery.models.base import TopicEstimator
from themery.models.settings import whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class LSI(TopicEstimator):
    """The truncated SVD of tf-idf rows of length 1.

    Its "topics" are axes. `components_` and `transform` are signed, and are not probabilities,
    so there is no perplexity.

    Args:
        n_components: The number of axes.
        max_iter: The power passes of the randomised SVD. More make the last components exacter.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address, for new documents. The fit runs on this machine.

    Example:
        >>> lsi = LSI(2).fit([["cat", "dog"], ["tax", "law"], ["dog", "cat"]])
        >>> lsi.transform([["cat", "dog"]]).round(3).tolist()[0][0]
        1.0
    """

    kind = "lsi"

    def __init__(
        self,
        n_components: int = 20,
        *,
        max_iter: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cluster: Any = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cluster = cluster

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        passes, idf = whole_number("max_iter", self.max_iter), rarities(corpus.counts)
        rows = unit_rows(corpus.counts, idf)
        values, loadings = decompose(rows, int(self.n_components), passes, seed, workers, monitor)
        explained = values**2 / np.count_nonzero(corpus.lengths)
        parts = {
            "loadings": {"idf": idf, "singular_values": values, "explained": explained},
            "fit": {"sweeps": passes, "converged": True},
        }
        model = TopicModel.without_proportions(corpus, loadings, np.zeros(len(values)), parts)
        return with_proportions(model, corpus, workers, monitor)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of a document's squared length that the components hold, on average."""
        scores = self.transform(X)
        return float((scores**2).sum() / max(1, np.count_nonzero(scores.any(axis=1))))

    @property
    def singular_values_(self) -> Array:
        return np.array(self._fitted().parts["loadings"]["singular_values"])
