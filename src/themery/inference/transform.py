"""The topics of any documents under a fitted model. Its parts decide how they are found."""

from dataclasses import replace
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.inference.fold_in import fold_in
from themery.kernels.jit import announcing_compilation
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def _folded_in(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    weights = model.interpretation.fold_in_weights(model)
    return fold_in(corpus, weights, model.doc_prior, workers, monitor)


def without_stop_words(model: TopicModel, corpus: Corpus) -> Corpus:
    """The corpus, in the model's vocabulary, less the words that edits of its weights stopped."""
    if model.constraints.stopped_weights is None:
        return corpus
    return corpus.keep_tokens(~np.isin(corpus.words, model.constraints.stop_words))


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
    corpus = without_stop_words(model, corpus.with_vocabulary(model.vocabulary))
    part = model.part(InferencePart)
    infer_documents = part.infer if part else _folded_in
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        return model.with_documents(*infer_documents(model, corpus, workers, monitor))


def with_proportions(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> TopicModel:
    """The model, with its documents' topics found as those of new documents would be."""
    found = infer(model, corpus, workers.count, monitor)
    return replace(model, doc_weights=found.doc_weights, doc_lengths=found.doc_lengths)
