"""Topics of pictures, shown by their patches, their pictures and their captions' words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from themery.analysis.documents import best_rows
from themery.analysis.pictures import picture_of
from themery.analysis.warnings import check_same_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.core.vocabulary import Vocabulary
from themery.images.caption_words import caption_corpus
from themery.models.images.part import PicturesPart
from themery.views.panels.panel import Panel, View, quoted_name
from themery.views.summaries import word_lists
from themery.views.templating import render

_TOPICS_SHOWN = 50
_OF_EACH_TOPIC, _OF_ONE_TOPIC = 6, 12
_WORDS_EXPORTED = 30
_WORKBENCH_TOPICS = "/topics/{}"


@dataclass(frozen=True)
class Sheet:
    """HTML that a notebook displays."""

    html: str

    def _repr_html_(self) -> str:
        return self.html


def _gallery(view: View, topic: int, n: int) -> list[dict[str, Any]]:
    model, corpus = view.model, view.corpus
    if corpus is None or not view.with_text:
        return []
    return [
        {
            "id": corpus.ids[row],
            "picture": picture_of(corpus, row),
            "share": float(model.proportions(np.array([row]))[0, model.position(topic)]),
        }
        for row in best_rows(model, corpus, topic, n)
    ]


def _html(view: View, rows: list[dict[str, Any]]) -> Markup:
    link = view.link or ""
    # Only the workbench has a page for each picture.
    base = link.removesuffix(_WORKBENCH_TOPICS) if link.endswith(_WORKBENCH_TOPICS) else None
    return Markup(render("panels/pictures.html", rows=rows, link=view.link, base=base))


def _sheet(view: View, topics: Iterable[int] | None, n: int) -> Markup:
    model = view.model
    largest_first = sorted(model.topic_ids, key=lambda t: -model.shares[model.position(t)])
    rows = [
        {
            "topic": topic,
            "name": model.name(topic),
            "lists": word_lists(model, topic, 8),
            "gallery": _gallery(view, topic, n),
        }
        for topic in (largest_first[:_TOPICS_SHOWN] if topics is None else topics)
    ]
    return _html(view, rows)


def picture_sheet(
    model: TopicModel, corpus: Corpus, topics: Iterable[int] | None = None, n: int = _OF_EACH_TOPIC
) -> Sheet:
    """For a notebook: each topic's caption words, its patches, and `n` of its pictures."""
    if not model.has_pictures:
        raise CorpusError("This model was not fitted to pictures.")
    check_same_documents(model, corpus)
    return Sheet(render("notebook/sheet.html", sheet=_sheet(View(model, corpus), topics, n)))


def overview(view: View) -> list[Panel]:
    if view.corpus is None or not view.with_text:
        return []  # The table of topics has the patches and the words already.
    guide = "Each topic’s commonest patches, and the pictures that it fills most."
    if view.model.n_topics > _TOPICS_SHOWN:
        guide += f" The {_TOPICS_SHOWN} largest topics are shown."
    shares = view.model.shares
    largest = quoted_name(view.model, view.model.topic_ids[shares.argmax()])
    found = f"The commonest visual theme is {largest}, with {shares.max():.0%} of all the patches."
    html = _sheet(view, None, _OF_EACH_TOPIC)
    return [Panel("pictures", "Topics in pictures", guide, html=html, finding=found)]


def of_topic(view: View, topic: int) -> list[Panel]:
    panels = []
    if gallery := _gallery(view, topic, _OF_ONE_TOPIC):
        guide = "Under each picture is the share of its patches that are in this topic."
        panels.append(
            Panel("pictures", "Pictures", guide, html=_html(view, [{"gallery": gallery}]))
        )
    if chances := PicturesPart.of(view.model).top_caption_words(view.model.position(topic), 8):
        guide = "The chance of each word, when a caption speaks of a patch in this topic."
        html = _html(view, [{"chances": chances}])
        panels.append(Panel("captions", "Caption words", guide, html=html))
    return panels


def anonymous(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """A rare tag may be one picture's whole caption, and a rare patch a piece of it."""
    own = model.recipe["pictures"]
    part = PicturesPart.of(model)
    pairs = zip(own["patches"], own["patch_sources"], strict=True)
    own = own | {"patches": [patch if sources >= least else "" for patch, sources in pairs]}
    if part.has_captions and (captions := caption_corpus(corpus)) is not None:
        words, counts = part.caption_words, part.caption_counts
        used = captions.with_vocabulary(Vocabulary(list(words))).counts.indices
        part = part | {"caption_counts": counts * (np.bincount(used, None, len(words)) >= least)}
    return replaced(model.with_parts(part), recipe=model.recipe | {"pictures": own})


def method(model: TopicModel) -> str:
    part = PicturesPart.of(model)
    if not part.has_captions:
        return "It is latent Dirichlet allocation over the visual words."
    n_words = len(part.caption_words)
    return (
        f"It is correspondence LDA, in which each word of a caption ({n_words:,} "
        f"different words, β′ = {part.caption_prior:g}) takes the topic of one of its patches."
    )


def captions_table(model: TopicModel, corpus: Corpus | None = None) -> pl.DataFrame:
    """Each topic's likeliest caption words."""
    part = PicturesPart.with_captions(model)
    rows = [
        (topic, rank, word, chance)
        for topic in model.topic_ids
        for rank, (word, chance) in enumerate(
            part.top_caption_words(model.position(topic), _WORDS_EXPORTED).items(), 1
        )
    ]
    return pl.DataFrame(rows, ["topic", "rank", "word", "probability"], orient="row")


EXPORTS = {"captions": captions_table}
