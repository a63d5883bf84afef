"""What the templates show of a topic. The report, notebooks and the workbench all use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from themery.analysis.coherence import languages_of
from themery.analysis.ranking import ranked_words
from themery.core.model import TopicModel
from themery.images.appearance import patch_of
from themery.models.images.part import PicturesPart
from themery.text.languages.codes import language_name

_SPARK_WIDTH, _SPARK_HEIGHT = 100, 22


@dataclass(frozen=True)
class WordList:
    """A topic's words in one language. `code` and `language` are None when there is only one.

    Visual words are shown as their `patches`, which are `data:` addresses.
    """

    code: str | None
    language: str | None
    words: list[str]
    patches: Sequence[str] = ()


@dataclass(frozen=True)
class WarningBadge:
    """A warning as it is shown: a few words for a badge, and a sentence."""

    title: str
    text: str


@dataclass(frozen=True)
class TopicSummary:
    """`spark` is an SVG path of the trend, in a box of 100 by 22; empty when there are no dates."""

    id: int
    name: str
    share: float
    documents: int
    word_lists: list[WordList]
    spark: str = ""
    cautions: Sequence[WarningBadge] = field(default_factory=tuple)


def word_lists(
    model: TopicModel, topic: int, n: int = 10, by: str = "probability"
) -> list[WordList]:
    if model.has_pictures:
        pictures = PicturesPart.of(model)
        ranked = ranked_words(model, topic, 4 * n, by)  # Some patches may be withheld.
        words = [word for word in ranked if patch_of(model, word)][:n]
        patches = WordList(None, None, words, [patch_of(model, word) for word in words])
        captions = (
            list(pictures.top_caption_words(model.position(topic), n))
            if by == "probability"
            else []
        )
        return [each for each in (WordList(None, None, captions), patches) if each.words]
    return [
        WordList(code, code and language_name(code), ranked_words(model, topic, n, by, None, code))
        for code in languages_of(model)
    ]


def spark_path(periods: pl.DataFrame) -> str:
    """A line from 0 to the greatest share. It breaks at a gap, and skips thin periods."""
    kept = ~periods["thin"].to_numpy()
    values = periods["share"].to_numpy()[kept]
    places = np.linspace(1, _SPARK_WIDTH - 1, periods.height)[kept]
    peak = np.nanmax(values, initial=1e-9)
    steps, after_gap = [], True
    for x, value in zip(places, values, strict=True):
        if not np.isnan(value):
            point = f"{x:.1f} {_SPARK_HEIGHT - 1 - value / peak * (_SPARK_HEIGHT - 2):.1f}"
            steps.append(f"M{point}h0" if after_gap else f"L{point}")
        after_gap = bool(np.isnan(value))
    return "".join(steps)


def summarise_topics(
    model: TopicModel,
    n_words: int = 10,
    sparks: Mapping[int, str] | None = None,
    cautions: Mapping[int, Sequence[WarningBadge]] | None = None,
) -> list[TopicSummary]:
    """Every topic, largest first. `documents` counts those whose main topic it is.

    With `n_words` 0 there are no word lists, which take most of the time.
    """
    mains = np.bincount(model.main_topics + 1, minlength=max(model.topic_ids) + 2)
    summaries = [
        TopicSummary(
            topic,
            model.name(topic),
            share,
            int(mains[topic + 1]),
            word_lists(model, topic, n_words) if n_words else [],
            (sparks or {}).get(topic, ""),
            (cautions or {}).get(topic, ()),
        )
        for topic, share in zip(model.topic_ids, model.shares.tolist(), strict=True)
    ]
    return sorted(summaries, key=lambda summary: -summary.share)
