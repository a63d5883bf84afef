"""Hand a model to pyLDAvis, which counts topics from 1."""

from typing import Any

import numpy as np

from themery.analysis.similarity import topic_coordinates
from themery.analysis.warnings import stopped_words
from themery.core.arrays import normalise_rows
from themery.core.model import TopicModel


def pyldavis_arguments(model: TopicModel) -> dict[str, Any]:
    """The arguments for `pyLDAvis.prepare(**arguments)`.

    Its page numbers topics by position, from 1, and takes 0 for "none". So that the other topics
    keep their ids, topic 0 comes last, and an id that an edit retired is held by an empty topic.
    """
    model.require_probabilities("pyLDAvis view")
    used = model.doc_lengths > 0
    seen = np.flatnonzero((model.word_counts > 0) & ~stopped_words(model))
    number_for_zero = max(model.topic_ids) + 1
    places = [(topic or number_for_zero) - 1 for topic in model.topic_ids]
    slots = max(places) + 1
    caption = f"Themery's topic 0 is {number_for_zero} here" if 0 in model.topic_ids else ""
    topic_word = np.tile(model.word_counts[seen] / model.word_counts.sum(), (slots, 1))
    topic_word[places] = model.topic_word[:, seen]
    doc_topic = np.zeros((np.count_nonzero(used), slots))
    doc_topic[:, places] = model.doc_topic[used]
    vocabulary = model.vocabulary.take(seen.tolist())
    words = list(vocabulary)
    if vocabulary.languages:
        words = [f"{word} ({code})" for word, code in zip(words, vocabulary.languages, strict=True)]
    # pyLDAvis takes logarithms, so nothing may be exactly 0.
    return {
        "topic_term_dists": normalise_rows(np.maximum(topic_word, 1e-12)),
        "doc_topic_dists": normalise_rows(np.maximum(doc_topic, 1e-12)),
        "doc_lengths": model.doc_lengths[used],
        "vocab": words,
        "term_frequency": model.word_counts[seen],
        # Its own layout can give complex numbers, which it then fails to save.
        "mds": topic_coordinates,
        "sort_topics": False,
        "plot_opts": {"xlab": "", "ylab": caption},
    }
