"""What a model of pictures keeps of their captions."""

import polars as pl

from themery.core.corpus import Corpus
from themery.core.interpretation import Interpretation
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.images.appearance import has_captions, picture_topic_name
from themery.models.images.annotation import annotations


class PicturesPart(Part, Interpretation, key="pictures"):
    """Topics of visual words."""

    def topic_name(self, model: TopicModel, topic: int) -> str:
        return picture_topic_name(model, topic)

    def document_columns(
        self, model: TopicModel, corpus: Corpus, passages: bool
    ) -> dict[str, pl.Series]:
        if not has_captions(model):
            return {}
        return {
            "annotation": pl.Series(
                [", ".join(words) for words in annotations(model)], dtype=pl.String
            )
        }
