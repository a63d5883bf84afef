"""Which of a set of cannot-linked words each topic keeps.

Once two such words both have tokens in a topic, the tree prior no longer parts them. So the choice
is made here, and the losers' tokens are drawn again.
"""

from collections.abc import Sequence

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError
from themery.inference.gibbs.link_tree_prior import Component

# Added to a word's tokens, these outweigh any count: for a rank constraint, and an edit's own word.
RANKED, NAMED = 2.0**31, 2.0**48


def choose_cliques(
    component: Component, mass: Array, allowed: Array, spellings: Sequence[str]
) -> tuple[Array, Array]:
    """Each topic's clique, and whether it was taken from a stronger one to give a word a topic.

    `mass` and `allowed` are the component's words by topics: their tokens, and where they may be.
    """
    members = component.members
    topics = np.arange(mass.shape[1])
    scores = members @ (mass * allowed)
    cliques = scores.argmax(axis=0)
    taken = np.zeros(len(topics), bool)
    empty = scores.max(axis=0) == 0

    def open_topics() -> Array:
        return np.asarray(allowed & (members[cliques].T | empty))

    while not (placed := open_topics().any(axis=1)).all():
        word = int(placed.argmin())
        best = np.where(members[:, word, None], scores, -1).argmax(axis=0)
        losses = scores[cliques, topics] - scores[best, topics]
        only_topics = open_topics() & (open_topics().sum(axis=1) == 1)[:, None]
        possible = allowed[word] & (losses < NAMED / 2) & ~(only_topics & ~members[best].T).any(0)
        if not possible.any():
            raise EditError(
                f"That would leave {spellings[component.words[word]]!r} with no topic: each one "
                "has a word that it is kept apart from. The model needs more topics."
            )
        topic = int(np.where(possible, losses, np.inf).argmin())
        cliques[topic] = best[topic]
        taken[topic] = True
    return cliques, taken
