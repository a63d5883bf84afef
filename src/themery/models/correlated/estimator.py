"""Correlated topics (Blei and Lafferty 2007), with covariates (Roberts et al. 2016)."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.inference.transform import with_proportions
from themery.models.base import TopicEstimator
from themery.models.correlated.fit import CorrelatedFit, Settings, usual_prior
from themery.models.validation import non_negative, prior, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Each document inverts a topics-by-topics matrix in each pass.
MAX_TOPICS = 500
_PASSES, _TOLERANCE = 500, 5e-5


@dataclass(eq=False, repr=False)
class CorrelatedTopics(TopicEstimator):
    """Topics that may come together or keep apart, and whose shares may depend on metadata.

    `themery.analysis.topic_graph` and `covariate_effects` read the fitted `model_`.

    Args:
        n_components: The number of topics.
        covariates: The names of metadata columns of numbers, categories, truth values or dates.
        topic_word_prior: β, which is added to each word's count. Left out, it suits the corpus.
        shrinkage: From 0 to 1: how far the correlations are drawn towards none.
        max_iter: The most passes over the documents; 500 by default.
        tol: The fit has converged when three passes in a row each change the log evidence by less
            than this share; 5e-5 by default. With 0 it runs exactly `max_iter` passes.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address, for new documents. The fit runs on this machine.

    Example:
        >>> tokens = [["cat", "dog"], ["tax", "law"], ["dog", "cat", "cat"], ["law", "tax", "tax"]]
        >>> CorrelatedTopics(2).fit(tokens).transform([["cat"]]).shape
        (1, 2)
    """

    kind = "correlated"

    n_components: int = 20
    _: KW_ONLY
    covariates: Any = None
    topic_word_prior: float | None = None
    shrinkage: float = 0.0
    max_iter: int | None = None
    tol: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def _columns(self) -> list[str]:
        given = () if self.covariates is None else self.covariates
        if isinstance(given, str):
            return [given]
        is_list = isinstance(given, Iterable) and not hasattr(given, "columns")
        if not is_list or not all(isinstance(name, str) for name in given):
            raise SettingError(
                "covariates must be names of the corpus's metadata columns, such as "
                '["party", "year"]. Give the values to themery.read, or as metadata=.'
            )
        return sorted(given) if isinstance(given, set | frozenset) else list(given)

    def _settings(self, corpus: Corpus, seed: int) -> Settings:
        if (n_topics := int(self.n_components)) > MAX_TOPICS:
            raise LimitError(
                f"A correlated model can have at most {MAX_TOPICS} topics, not {n_topics:,}."
            )
        if (shrinkage := non_negative("shrinkage", self.shrinkage)) > 1:
            raise SettingError(f"shrinkage must be from 0 to 1, not {self.shrinkage!r}.")
        beta = self.topic_word_prior
        return Settings(
            n_topics,
            self._columns(),
            usual_prior(corpus, n_topics)
            if beta is None
            else float(prior("topic_word_prior", beta)[0]),
            shrinkage,
            _PASSES if self.max_iter is None else whole_number("max_iter", self.max_iter),
            _TOLERANCE if self.tol is None else non_negative("tol", self.tol),
            seed,
        )

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        settings = self._settings(corpus, seed)
        cells = (settings.n_topics + 8) * (50 * len(corpus.vocabulary) + 60 * len(corpus))
        require_memory(cells + 40 * len(corpus.words), "This fit", "Ask for fewer topics or words.")
        model = CorrelatedFit(corpus, settings, workers, monitor).run(self._first_topics)
        return with_proportions(model, corpus, workers, monitor)
