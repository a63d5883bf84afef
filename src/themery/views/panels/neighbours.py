"""What the report says of a model whose prior comes from similar documents."""

from pathlib import PurePath

from themery.core.model import TopicModel
from themery.models.neighbour.part import NeighbourPrior


def method(model: TopicModel) -> str:
    prior = NeighbourPrior.of(model)
    by = "words" if prior.vector_mean is None else "words and vectors"
    if encoder := model.settings.get("encoder"):
        # A folder's place on the user's computer is no business of a report's readers.
        name = PurePath(encoder).name if PurePath(encoder).is_absolute() else encoder
        by += f" (from the sentence encoder {name})"
    return (
        "It is LDA in which each document has its own prior. Documents were linked to their "
        f"nearest neighbours by their {by}, grouped by a consensus of k-means runs, and given a "
        f"prior by a regression on those groups. That prior, at strength {prior.strength:g}, adds "
        "pseudo-counts to α in collapsed Gibbs sampling, and a document's shares include them."
    )
