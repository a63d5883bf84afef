"""The last step of a fit: the proportions of the model's own documents."""

from dataclasses import replace

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.inferring import infer
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def with_proportions(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> TopicModel:
    """The model, with its documents' topics found as those of new documents would be."""
    found = infer(model, corpus, workers.count, monitor)
    return replace(model, doc_weights=found.doc_weights, doc_lengths=found.doc_lengths)
