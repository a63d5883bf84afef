"""The flags of the anchor-word models."""

from themery.models.options import Option, guidance

OPTIONS = (
    guidance("anchors", "The anchor words of one topic."),
    Option(
        "borrow",
        "X",
        "With anchors, the share of a word's topics that its translations give.",
        float,
        section="Several languages",
    ),
)
