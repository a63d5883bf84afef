"""What a streaming model keeps, to go on learning."""

from typing import Any

from themery.core.advice import Advice, Message, Setting
from themery.core.parts import Part


class StreamPart(Part, key="stream"):
    """The state of a `Learner`, and the words that are rising.

    Attributes:
        documents: How many it has learnt from.
        rising, risen: The words that are rising in a topic now, and those that did before.
    """

    missing = Message(
        "Only a streaming model has rising words.",
        Advice("Fit one with {}.", Setting("model", "streaming", "StreamingLDA")),
    )

    documents: int
    rising: list[Any]
    risen: list[Any]
