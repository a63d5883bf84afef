"""A codebook as examples for the classifier, so that it can label before the first answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from themery.core.arrays import Array, largest
from themery.labelling.collection import Collection
from themery.labelling.features import Features, unit_rows
from themery.labelling.ledger import Code

_MOST_WORDS = 200


@dataclass(frozen=True, eq=False)
class Seeds:
    """Examples that are not documents. `labels` has the number of each one's label."""

    features: Features
    labels: Array


def read_texts(collection: Collection, texts: Sequence[str]) -> Collection:
    """Any texts, as the collection's classifier reads them."""
    from themery.encoders import encoded_like
    from themery.inference.new_documents import read_for
    from themery.inference.transform import infer

    model = collection.fitted
    corpus = encoded_like(model, read_for(model, list(texts), paths=False, split=False), 1)
    return Collection(infer(model, corpus, 1), corpus, like=collection)


def _in_known_words(collection: Collection, texts: list[str]) -> list[str]:
    """With the commonest form added of each word that no document has: *prices* for *price*."""
    from themery.labelling.tfidf import STEM_LENGTH

    model = collection.fitted
    words = [model.vocabulary.words[word] for word in np.argsort(model.word_counts, kind="stable")]
    forms, known = {word[:STEM_LENGTH]: word for word in words}, set(words)

    def other_forms(text: str) -> list[str]:
        unknown = [word for word in re.findall(r"\w+", text.lower()) if word not in known]
        return [forms[word[:STEM_LENGTH]] for word in unknown if word[:STEM_LENGTH] in forms]

    return [" ".join([text, *other_forms(text)]) for text in texts]


def _mean_document(features: Features) -> Features:
    from scipy.sparse import csr_matrix

    totals = np.asarray(features.words.sum(axis=0)).ravel()
    words, kept = np.zeros_like(totals), largest(totals, _MOST_WORDS)
    words[kept] = totals[kept]
    dense = (unit_rows(part.mean(axis=0)[None]) for part in (features.embedding, features.meanings))
    return Features(csr_matrix(unit_rows(words[None])), *dense)


def seeds_of(
    collection: Collection, names: Mapping[int, str], codes: Mapping[int, Code]
) -> Seeds | None:
    """An example from each code's name and description, and one from each of its own examples.

    A code that was made from topics has the mean document of each in the place of its name.
    A bare number says nothing.
    """
    if not codes:
        return None
    rows, features = collection.sample
    main_topics = collection.model.main_topics[rows]
    parts, labels, texts, owners = [], [], [], []
    for label, code in codes.items():
        members = [np.flatnonzero(main_topics == topic) for topic in code.topics]
        means = [_mean_document(features.take(own)) for own in members if len(own)]
        parts += means
        labels += [label] * len(means)
        wording = f"{names[label].replace('_', ' ')}. {code.description}"
        named = [wording] if not means and any(map(str.isalpha, wording)) else []
        texts += [*named, *code.examples]
        owners += [label] * (len(named) + len(code.examples))
    if texts and not collection.fitted.has_pictures:
        if not collection.fitted.settings.get("encoder"):
            texts = _in_known_words(collection, texts)
        read = read_texts(collection, texts)
        usable = np.flatnonzero(read.is_readable)
        parts.append(read.features.take(usable))
        labels += [owners[place] for place in usable]
    return Seeds(Features.stacked(parts), np.array(labels, np.int64)) if labels else None
