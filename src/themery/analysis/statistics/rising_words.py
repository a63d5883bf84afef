"""The words that are gaining ground in a stream's topics."""

from typing import Any

import polars as pl

from themery.core.model import TopicModel
from themery.models.streaming.part import StreamPart

_SCHEMA: dict[str, Any] = {"topic": pl.Int64, "word": pl.String}
_SCHEMA |= dict.fromkeys(("rise", "share", "evidence"), pl.Float64)


def rising_words(model: TopicModel, topic: int | None = None, past: bool = False) -> pl.DataFrame:
    """A row for each word that is rising in each topic, or in one topic, the clearest first.

    `share` is the word's part of the topic in about the last five minibatches, a word counting
    once in a document. It is `rise` times that of about the fifty before, and `evidence` is the
    G statistic of the difference.

    With `past`, the last thousand rises as they were when they began, the latest first. Each has
    the number of `documents` that had been taken in by then.
    """
    part = StreamPart.of(model)
    rows = part.risen if past else part.rising
    table = pl.DataFrame(rows, {"documents": pl.Int64} | _SCHEMA if past else _SCHEMA)
    if topic is not None:
        table = table.filter(pl.col("topic") == model.position(topic))
    order = ["documents", "evidence"] if past else ["evidence"]
    return table.sort(order, descending=True, maintain_order=True)
