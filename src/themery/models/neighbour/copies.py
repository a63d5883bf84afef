"""Fitting with each text counted once, so that no story becomes a topic by being passed around."""

from dataclasses import replace

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.messages import row_noun
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.refresh import refreshed
from themery.text.copies import find_copies

_FEWEST_ORIGINALS_A_TOPIC = 3


def spare_copies(corpus: Corpus, n_topics: int) -> Array:
    """`find_copies`; or none, if too few texts would be left for so many topics."""
    copies = find_copies(corpus)
    n_left = np.count_nonzero(corpus.lengths) - len(copies)
    return copies if n_left >= _FEWEST_ORIGINALS_A_TOPIC * n_topics else copies[:0]


def without_copies(corpus: Corpus, copies: Array) -> Corpus:
    """The same rows, with no words in the copies."""
    return corpus.keep_tokens(_is_counted(corpus, copies)) if len(copies) else corpus


def with_copies(model: TopicModel, corpus: Corpus, copies: Array, n_jobs: int) -> TopicModel:
    """A model of `without_copies`, over the whole corpus. Copies get shares as new texts do."""
    part = AssignmentsPart.of(model) | {"copies": copies}
    if not len(copies):
        return model.with_parts(part)
    is_counted = _is_counted(corpus, copies)
    for name, blank in (("topics", UNASSIGNED), ("routes", 0)):
        if part.get(name) is not None:
            values = np.full(corpus.n_tokens, blank, np.uint16)
            values[is_counted] = part[name]
            part = part | {name: values}
    model = replace(model.with_parts(part), word_counts=corpus.word_counts)
    return refreshed(model, corpus, copies[:, 0], n_jobs, in_place=True)


def note_on_copies(corpus: Corpus, n_copies: int) -> str:
    noun = row_noun(corpus)
    subject = f"1 {noun} repeats" if n_copies == 1 else f"{n_copies:,} {noun}s repeat"
    return (
        f"Of those with five kept words or more, {subject} another, wholly or nearly. Each such "
        f"text counts once in finding the topics, but the topics' shares count every {noun}, "
        "copies too."
    )


def _is_counted(corpus: Corpus, copies: Array) -> Array:
    is_original = np.ones(len(corpus), bool)
    is_original[copies[:, 0]] = False
    return np.repeat(is_original, corpus.lengths)
