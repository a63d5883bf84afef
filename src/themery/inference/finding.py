"""What the ways of finding documents' topics have in common."""

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import require_memory

STAGE = "Finding each document's topics"


def require_room_for_documents(needed: float) -> None:
    require_memory(needed, "Finding these documents' topics", "Give fewer at a time.")


def scale_to_peaks(word_topic: Array, corpus: Corpus) -> Corpus:
    """Divide each word's row by its largest, in place. Gives the tokens that any topic has.

    Only a word's relative weights matter, and at this scale none of them underflows.
    """
    peaks = word_topic.max(axis=1, keepdims=True)
    np.divide(word_topic, peaks, out=word_topic, where=peaks > 0)
    return corpus if peaks.all() else corpus.keep_tokens((peaks[:, 0] > 0)[corpus.words])
