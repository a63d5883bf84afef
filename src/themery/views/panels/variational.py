"""Variational LDA has nothing of its own to draw, but the report says how it was fitted."""

from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.models.lda.part import VariationalPart


def method(model: TopicModel) -> str:
    part = VariationalPart.of(model)
    kind = "online" if part.online else "batch"
    return f"It was fitted by {kind} variational Bayes, in {counted(part.updates, 'update')}."
