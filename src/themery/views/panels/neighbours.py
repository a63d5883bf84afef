"""What the report says of a model whose prior comes from similar documents."""

from themery.core.model import TopicModel
from themery.models.neighbour.part import NeighbourPrior


def method(model: TopicModel) -> str:
    by = "words" if NeighbourPrior.of(model).vector_mean is None else "words and vectors"
    return (
        "It is LDA in which each document has its own prior. Documents were linked to their "
        f"nearest neighbours by their {by}, grouped by a consensus of k-means runs, and given a "
        "prior by a regression on those groups."
    )
