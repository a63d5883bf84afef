"""The sentence of a document that earned each of its labels."""

import re
from dataclasses import dataclass

import polars as pl

from themery.labelling.codebook import read_texts
from themery.labelling.learner import Learner

_MOST_SENTENCES = 200


@dataclass(frozen=True)
class Evidence:
    """The `sentence` that speaks most for a label. It is `text[start:end]`."""

    label: str
    sentence: str
    start: int
    end: int


def _spans(text: str) -> list[tuple[int, int]]:
    from themery.text.sentences import sentence_texts

    spans, position = [], 0
    for sentence in sentence_texts(pl.Series([text]))[0].head(_MOST_SENTENCES):
        pattern = re.compile(r"\s+".join(map(re.escape, sentence.split())))
        if sentence and (found := pattern.search(text, position)):
            spans.append(found.span())
            position = found.end()
    return spans


def evidence_for(learner: Learner, text: str, names: dict[int, str]) -> list[Evidence]:
    """For each of these labels, the sentence that is likeliest to have it when read by itself."""
    spans, classifier = _spans(text), learner.classifier
    if len(spans) < 2:
        return [Evidence(name, text[a:b], a, b) for name in names.values() for a, b in spans]
    if classifier is None or not names:
        return []
    sentences = read_texts(learner.collection, [text[start:end] for start, end in spans])
    if not sentences.is_readable.any():
        return []
    shares = classifier.probabilities(sentences.features) * sentences.is_readable
    best = dict(zip(classifier.labels.tolist(), shares.argmax(axis=1).tolist(), strict=True))
    chosen = [(name, *spans[best[label]]) for label, name in names.items() if label in best]
    return [Evidence(name, text[start:end], start, end) for name, start, end in chosen]
