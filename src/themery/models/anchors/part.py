"""What an anchor model keeps, so that its anchors can be edited."""

from typing import Any

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class AnchorsPart(InferencePart, key="anchors"):
    """The fields of `Anchoring`, which describes them and is the form that edits change."""

    missing = Message(
        "This is not an anchor model.",
        Advice("Fit one with {}.", Setting("model", "anchors", "AnchorWords")),
    )
    editor = "anchors"
    is_spectral = True

    anchors: list[dict[str, Any]]
    factor: Array
    stopped: list[int]
    unaligned: list[int]
    borrow: float = 0.0

    def commands(self) -> dict[str, str]:
        return {"anchors": "list the anchor words"}

    def stopped_words(self) -> list[int]:
        return self.stopped

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        from themery.models.anchors.transform import infer_documents

        return infer_documents(model, corpus, workers, monitor)
