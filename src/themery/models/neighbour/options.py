"""Neighbour LDA's flags."""

from themery.models.options import Option

OPTIONS = (
    Option(
        "encoder",
        "auto|NAME|FOLDER",
        "Read for meaning too, with a sentence encoder: slower, and better on short or mixed-"
        "language texts. auto downloads 91 MB once for English, or 480 MB for other languages.",
        label="Read the documents by",
        blank="Their words (quick)",
        choices={"auto": "Meaning (91–480 MB download)"},
    ),
    Option(
        "prior_strength",
        "X",
        "How much similar documents sway each other's topics. By default 1, or 0 where they "
        "cannot help.",
        float,
    ),
)
