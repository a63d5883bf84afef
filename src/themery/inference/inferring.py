"""The topics of any documents under a fitted model. Its parts decide how they are found."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.fold_in import fold_in
from themery.kernels.jit import announcing_compilation
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# For a part, the module of this package that may define `infer_documents`, `score_documents`
# or `document_columns` for the models that have it. The first that does is used.
_MODULES = {
    "correlation": "correlated",
    "time": "dynamic",
    "variational": "variational",
    "tree": "hierarchy",
    "response": "supervised",
    "anchors": "anchor_documents",
    "pictures": "pictures",
    "mixture": "mixture",
    "loadings": "lsi",
}


def own_method(model: TopicModel, name: str) -> Callable[..., Any] | None:
    """The function of this name that one of the model's parts brings, if any does."""
    homes = [f"{__package__}.{module}" for part, module in _MODULES.items() if part in model.parts]
    found = (getattr(import_module(home), name, None) for home in homes)
    return next(filter(None, found), None)


def _folded_in(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    weights = model.topic_word if "languages" in model.parts else model.word_weights
    return fold_in(corpus, weights, model.doc_prior, workers, monitor)


def infer(
    model: TopicModel,
    corpus: Corpus,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    cluster: Any = None,
) -> TopicModel:
    """The model's topics over other documents. Words that it does not know are skipped.

    With a `cluster`, which is a Dask client or address, its workers find the same result.
    """
    if cluster is not None:
        from themery.inference.on_cluster import infer_on_cluster

        return infer_on_cluster(model, corpus, cluster, monitor)
    monitor = monitor or Monitor()
    corpus = corpus.with_vocabulary(model.vocabulary)
    infer_documents = own_method(model, "infer_documents") or _folded_in
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        return model.with_documents(*infer_documents(model, corpus, workers, monitor))
