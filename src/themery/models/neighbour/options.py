"""Neighbour LDA's flags."""

from themery.models.options import Option

OPTIONS = (
    Option(
        "prior_strength",
        "X",
        "How much say similar documents have. Left out, 1, or 0 where they cannot help.",
        float,
    ),
)
