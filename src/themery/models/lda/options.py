"""LDA's flags."""

from themery.models.options import Option, guidance

OPTIONS = (
    Option("learning_method", "NAME", "For LDA: gibbs, or variational batch or online."),
    guidance("seed_words", "Words that start one topic."),
    guidance("must_link", "Words to keep together."),
    guidance("cannot_link", "Words to keep apart."),
)
