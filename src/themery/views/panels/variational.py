"""Variational LDA has nothing of its own to draw, but the report says how it was fitted."""

from themery.core.messages import counted
from themery.core.model import TopicModel


def method(model: TopicModel) -> str:
    part = model.parts["variational"]
    kind = "online" if part["online"] else "batch"
    return f"It was fitted by {kind} variational Bayes, in {counted(part['updates'], 'update')}."
