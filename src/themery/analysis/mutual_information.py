"""The posterior predictive check of Mimno and Blei 2011.

Under LDA a token's word says nothing about its document once its topic is known. Real text always
departs from that somewhat, so rank topics by `z` rather than pass or fail them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import entr, xlogy

from themery.analysis.diagnostics import assigned_tokens
from themery.core.arrays import Array, largest, offsets_of
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.kernels.burstiness import shuffle, sum_repeats
from themery.models.validation import whole_number
from themery.runtime.workers import Workers
from themery.text.languages.linked_documents import linked_groups

REPLICATES = 99

_NUMBERS = dict.fromkeys(("observed", "expected", "z", "p"), pl.Float64)


@dataclass(frozen=True, eq=False)
class MutualInformation:
    """Each figure as `observed`, its mean over the replicates (`expected`), `z` and `p`.

    Attributes:
        topics: The mutual information of word and document in each `topic`; null for an empty one.
        words: The same for each topic's top words. A high one is confined to a few documents; a low
            one is spread too evenly, as boilerplate is.
    """

    topics: pl.DataFrame
    words: pl.DataFrame


def mutual_information(
    model: TopicModel,
    corpus: Corpus,
    replicates: int = REPLICATES,
    *,
    by: str | None = None,
    n: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
) -> MutualInformation:
    """Compare each topic with replicates in which its words are shuffled among its tokens.

    Args:
        by: A metadata column whose groups take the documents' place, to test for drift by year or
            by author. A document with a blank is a group of its own.
    """
    whole_number("The number of replicates", replicates, least=2)
    corpus, topics = assigned_tokens(model, corpus, "The mutual-information check")
    groups = (np.arange(len(corpus)) if by is None else linked_groups(corpus, by))[
        corpus.token_rows()
    ]
    order = np.lexsort((groups, topics.astype(np.uint16)))
    bounds = offsets_of(np.bincount(topics, minlength=model.n_topics))
    streams = np.random.SeedSequence(seed).generate_state(model.n_topics, np.uint64)
    rows: list[dict[str, Any]] = [{"topic": topic} for topic in model.topic_ids]
    word_rows: list[list[dict[str, Any]]] = [[] for _ in rows]

    def check(k: int) -> None:
        tokens = order[bounds[k] : bounds[k + 1]]
        words, values = _replicated(groups[tokens], corpus.words[tokens], n, replicates, streams[k])
        whole, *each = map(_compared, values.T)
        word_rows[k] = [
            {**rows[k], "word": model.vocabulary[word], **figures}
            for word, figures in zip(words.tolist(), each, strict=True)
        ]
        rows[k] |= whole

    with Workers(n_jobs) as workers:
        workers.run(check, np.flatnonzero(np.diff(bounds)).tolist())
    flat = [row for topic in word_rows for row in topic]
    return MutualInformation(
        pl.DataFrame(rows, {"topic": pl.Int64, **_NUMBERS}),
        pl.DataFrame(flat, {"topic": pl.Int64, "word": pl.String, **_NUMBERS}),
    )


def _replicated(
    groups: Array, tokens: Array, n: int, replicates: int, stream: np.uint64
) -> tuple[Array, Array]:
    """The top words; and rows of the topic's figure and theirs: as observed, then replicates."""
    ids, words, counts = np.unique(tokens, return_inverse=True, return_counts=True)
    words = words.astype(np.uint32)
    top = largest(counts, n)
    sizes = np.unique(groups, return_counts=True)[1]
    offsets = offsets_of(sizes)
    whole_numbers = np.arange(counts.max() + 1)
    n_log_n = xlogy(whole_numbers, whole_numbers)
    seen = np.zeros(len(ids), np.uint32)
    without_repeats = entr(sizes / len(words)).sum() - np.log(counts)
    values = np.empty((replicates + 1, len(top) + 1))
    for row, start in zip(
        values, stream + (np.arange(len(values), dtype=np.uint64) << 32), strict=True
    ):
        sums = np.zeros(len(ids))
        sum_repeats(offsets, words, n_log_n, seen, sums)
        by_word = without_repeats + sums / counts
        row[0], row[1:] = (by_word * counts).sum() / len(words), by_word[top]
        shuffle(words, start)
    return ids[top], values


def _compared(values: Array) -> dict[str, float]:
    observed, replicates = values[0], values[1:]
    expected = replicates.mean()
    spread = replicates.std(ddof=1)
    return {
        "observed": float(observed),
        "expected": float(expected),
        "z": float((observed - expected) / spread) if spread > 1e-12 else 0.0,
        "p": float(np.mean(values >= observed - 1e-12)),
    }
