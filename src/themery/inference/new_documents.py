"""New documents, read as a model's own were: as text, or as pictures."""

from typing import Any

from themery import text
from themery.core.corpus import Corpus
from themery.core.model import TopicModel


def _are_pictures(model: TopicModel, source: Any) -> bool:
    return "pictures" in model.recipe or "pictures" in getattr(source, "recipe", ())


def read_for(model: TopicModel, source: Any, **options: Any) -> Corpus:
    """New documents in the model's vocabulary. `options` are those of `text.read_like`."""
    if not _are_pictures(model, source):
        return text.read_like(source, model.recipe, model.vocabulary, **options)
    from themery.images.build import read_pictures_like

    for_text = ("grow", "paths", "tokenizer", "cluster")
    options = {name: value for name, value in options.items() if name not in for_text}
    return read_pictures_like(source, model.recipe, model.vocabulary, **options)


def matched_to(model: TopicModel, corpus: Corpus) -> Corpus:
    """A corpus's own rows in the model's vocabulary."""
    if _are_pictures(model, corpus):
        return read_for(model, corpus)
    return text.matched(corpus, model.recipe, model.vocabulary)
