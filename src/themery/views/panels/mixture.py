"""The mixture of unigrams has nothing of its own to draw, but its shares mean something else."""

from themery.core.model import TopicModel


def method(model: TopicModel) -> str:
    return (
        "It is a mixture of unigrams, fitted by EM: each document has one topic, and its share of "
        "a topic is the chance that this is the one."
    )
