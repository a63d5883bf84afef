"""The topics of any documents under a fitted model. Its parts decide how they are found.

The last step of a fit: the proportions of the model's own documents.
"""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.fold_in import fold_in
from themery.kernels.jit import announcing_compilation
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# For a part, the module that may define `infer_documents`, `score_documents`
# or `document_columns` for the models that have it. The first that does is used.
_MODULES = {
    "correlation": "models.correlated.transform",
    "time": "models.dynamic.transform",
    "variational": "inference.variational",
    "tree": "models.shlda.transform",
    "response": "models.supervised.transform",
    "anchors": "models.anchors.transform",
    "pictures": "models.images.annotation",
    "mixture": "models.mixture",
    "loadings": "models.lsi",
}


def own_method(model: TopicModel, name: str) -> Callable[..., Any] | None:
    """The function of this name that one of the model's parts brings, if any does."""
    homes = [f"themery.{module}" for part, module in _MODULES.items() if part in model.parts]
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
        from themery.inference.distributed import infer_on_cluster

        return infer_on_cluster(model, corpus, cluster, monitor)
    monitor = monitor or Monitor()
    corpus = corpus.with_vocabulary(model.vocabulary)
    infer_documents = own_method(model, "infer_documents") or _folded_in
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        return model.with_documents(*infer_documents(model, corpus, workers, monitor))


def with_proportions(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> TopicModel:
    """The model, with its documents' topics found as those of new documents would be."""
    found = infer(model, corpus, workers.count, monitor)
    return replace(model, doc_weights=found.doc_weights, doc_lengths=found.doc_lengths)
