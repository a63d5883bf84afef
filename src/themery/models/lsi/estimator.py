"""Latent semantic indexing (Deerwester et al. 1990): the truncated SVD of tf-idf rows."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.memory import require_memory
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.inference.randomized_svd import leading_subspace
from themery.inference.tfidf import inverse_document_frequency, tfidf
from themery.inference.transform import with_proportions
from themery.kernels.anchors import multiply_strip
from themery.kernels.simd import LANES, aligned_zeros
from themery.models.base import TopicEstimator
from themery.models.lsi.part import LoadingsPart
from themery.models.validation import whole_number
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


# Below this share of the first, a squared singular value is rounding error.
_LEAST_VARIANCE = 1e-5


def _check_rank(count: int, rank: int, limit: str) -> None:
    if rank < count:
        raise CorpusError(
            f"These documents have {limit} {counted(rank, 'independent component')}, so LSI "
            f"cannot find {count:,}. Ask for {rank:,} or fewer."
        )


def decompose(
    rows: "csr_matrix", count: int, passes: int, seed: int, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """The leading singular values, and their right vectors as rows, largest entry positive."""
    n_words, ones = rows.shape[1], np.ones(rows.shape[0], np.float32)
    _check_rank(count, min(n_words, int(np.count_nonzero(np.diff(rows.indptr)))), "at most")
    require_memory(32 * n_words * (count + LANES), "This fit", "Ask for fewer topics or words.")
    diagonal, done = (rows.T @ ones)[:, None], 0
    sparse = rows.indptr, rows.indices, rows.data

    def product(block: Array) -> Array:
        """XᵀX times the block. The kernel leaves out a diagonal, which is put back."""
        nonlocal done
        result = np.empty(block.shape, np.float32)

        def multiply(columns: slice) -> None:
            strip, summed = aligned_zeros((2, n_words, LANES))
            width = columns.stop - columns.start
            strip[:, :width] = block[:, columns]
            np.multiply(diagonal, strip, out=summed)
            multiply_strip(*sparse, ones, strip.ravel(), summed.ravel())
            result[:, columns] = summed[:, :width]

        run_in_blocks(multiply, block.shape[1], LANES, workers)
        monitor.advance("Finding components", done := done + 1, passes + 2)
        return result

    with single_threaded_blas():
        rng = np.random.default_rng(seed)
        basis = leading_subspace(product, n_words, count, passes + 1, rng).copy()
        variances, turns = np.linalg.eigh((basis.T @ product(basis)).astype(np.float64))
        rank = int(np.count_nonzero(variances > _LEAST_VARIANCE * variances[-1]))
        _check_rank(count, rank, "only")
        loadings = turns[:, : -count - 1 : -1].T.astype(np.float32) @ basis.T
    peaks = np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], axis=1)
    return np.sqrt(variances[: -count - 1 : -1]), loadings * np.sign(peaks)


@dataclass(eq=False, repr=False)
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

    n_components: int = 20
    _: KW_ONLY
    max_iter: int = 5
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        passes, idf = (
            whole_number("max_iter", self.max_iter),
            inverse_document_frequency(corpus.counts),
        )
        rows = tfidf(corpus.counts, idf)
        values, loadings = decompose(rows, int(self.n_components), passes, seed, workers, monitor)
        explained = values**2 / np.count_nonzero(corpus.lengths)
        parts = {
            "loadings": LoadingsPart(idf=idf, singular_values=values, explained=explained),
            "fit": FitPart(sweeps=passes, converged=True),
        }
        model = TopicModel.without_proportions(corpus, loadings, np.zeros(len(values)), parts)
        return with_proportions(model, corpus, workers, monitor)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of a document's squared length that the components hold, on average."""
        scores = self.transform(X)
        return float((scores**2).sum() / max(1, np.count_nonzero(scores.any(axis=1))))

    @property
    def singular_values_(self) -> Array:
        return np.array(LoadingsPart.of(self._fitted()).singular_values)
