"""The mixture of unigrams has nothing of its own to draw, but its shares mean something else."""

from themery.core.model import TopicModel
from themery.models.mixture.part import MixturePart


def method(model: TopicModel) -> str:
    beta = MixturePart.of(model).topic_word_prior
    return (
        "It is a mixture of unigrams, fitted by EM: each document has one topic, and its share of "
        f"a topic is the chance that this is the one. Its β was {beta:.3g}."
    )
