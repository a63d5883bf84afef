"""Which of a set of cannot-linked words each topic keeps.

Once two rivals both have tokens in a topic, the tree prior no longer parts them. So the choice is
made here, and the losers' tokens are drawn again.
"""

from collections.abc import Sequence

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError
from themery.inference.gibbs.tree_prior import Rivalry

# Added to a word's tokens, these outweigh any count: a promise, and the word that an edit names.
PROMISED, NAMED = 2.0**31, 2.0**48


def claim_topics(
    rivalry: Rivalry, mass: Array, allowed: Array, spellings: Sequence[str]
) -> tuple[Array, Array]:
    """Each topic's clique, and whether it was taken from a stronger one to give a word a home.

    `mass` and `allowed` are the rivalry's words by topics: their tokens, and where they may be.
    """
    members, topics = rivalry.members, np.arange(mass.shape[1])
    scores = members @ (mass * allowed)
    claims, taken = scores.argmax(axis=0), np.zeros(len(topics), bool)
    unclaimed = scores.max(axis=0) == 0

    def homes() -> Array:
        return np.asarray(allowed & (members[claims].T | unclaimed))

    while not (housed := homes().any(axis=1)).all():
        word = int(housed.argmin())
        best = np.where(members[:, word, None], scores, -1).argmax(axis=0)
        losses = scores[claims, topics] - scores[best, topics]
        last_homes = homes() & (homes().sum(axis=1) == 1)[:, None]
        possible = allowed[word] & (losses < NAMED / 2) & ~(last_homes & ~members[best].T).any(0)
        if not possible.any():
            raise EditError(
                f"That would leave {spellings[rivalry.words[word]]!r} with no topic: each one has "
                "a word that it is kept apart from. The model needs more topics."
            )
        topic = int(np.where(possible, losses, np.inf).argmin())
        claims[topic], taken[topic] = best[topic], True
    return claims, taken
