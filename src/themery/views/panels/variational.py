"""Variational LDA has nothing of its own to draw, but the report says how it was fitted."""

from themery.core.model import TopicModel
from themery.core.wording import counted


def method(model: TopicModel) -> str:
    part = model.parts["variational"]
    kind = "online" if part["online"] else "batch"
    return f"It was fitted by {kind} variational Bayes, in {counted(part['updates'], 'update')}."
