"""[Anchor words](models/anchors.md) with 20 topics on 20 Newsgroups, whole and cut to its 5,000
commonest words.

Themery's time includes counting the words and finding every document's proportions. `anchortopics`
is given the count matrix, finds no proportions, and has one BLAS thread, on which it is fastest.
topica (L2 recovery) holds words-by-words matrices, so it gets only the small vocabulary. Each peer
runs once. NPMI is of the ten likeliest words, in windows of ten.

An edit sets three anchors of one topic, in a model that is in memory. To see what a user's anchors
are worth, the words of the newsgroups' names are given as anchors. A linear classifier then learns
the newsgroups from the proportions of four fifths of the posts, and is tested on the rest, with one
seed.

The parts, for `--only`, are `speed`, `edits` and `tandem`.
"""

import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed
from themery import edits
from themery.analysis.coherence import npmi
from themery.core.arrays import largest
from themery.runtime.workers import Workers
from themery.steering.anchors import apply_edit, edit_topics
from themery.text import find_word

# topica holds several words-by-words matrices: 7 GB each for the whole vocabulary.
SMALL_VOCABULARY = 5000
N_TOPICS = 20


@cache
def _corpus(bench: Bench) -> Any:
    return themery.read(bench.path("20newsgroups.parquet"), text="text")


def _fitted(estimator: Any, corpus: Any) -> Any:
    """A copy of the corpus has nothing cached, not even its count matrix."""
    return estimator.fit(replace(corpus)).model_


def _peers(corpus: Any, n_topics: int) -> Iterator[tuple[str, float, np.ndarray]]:
    """Each peer's seconds and topics, from one run on input that is ready for it."""
    import anchortopics
    import topica

    counts = corpus.counts
    with threadpool_limits(1):  # With two BLAS threads it is up to three times slower.
        seconds, fitted = timed(lambda: anchortopics.OTFR(n_topics, random_state=0).fit(counts))
    yield "anchortopics", seconds, fitted.components_
    if len(corpus.vocabulary) <= SMALL_VOCABULARY:
        lists, peer = list(filter(None, corpus)), topica.AnchorLDA(n_topics, recover="l2")
        seconds, fitted = timed(lambda: peer.fit(lists))
        topics = np.zeros((n_topics, len(corpus.vocabulary)))
        topics[:, [corpus.vocabulary.ids(word)[0] for word in fitted.vocabulary]] = peer.topic_word
        yield "topica", seconds, topics


def speed(bench: Bench) -> None:
    table = Table("A fit", ["Words", "Tool", "Seconds", "NPMI", "Times Themery's seconds"])
    whole = _corpus(bench)
    commonest = np.sort(largest(whole.word_counts, SMALL_VOCABULARY))
    small = whole.with_vocabulary(whole.vocabulary.take(commonest))
    _fitted(themery.AnchorWords(2), small)  # Loads the kernels.
    for corpus in (whole, small):
        seconds, model = bench.time(partial(_fitted, themery.AnchorWords(N_TOPICS), corpus))
        row = partial(table.row, f"{len(corpus.vocabulary):,}")
        row("Themery", seconds, float(npmi(model, corpus).mean()), None)
        for name, theirs, topics in _peers(corpus, N_TOPICS):
            coherence = npmi(replace(model, word_weights=topics.astype(np.float32)), corpus)
            row(name, theirs, float(coherence.mean()), f"{theirs / seconds:.1f}x")


def edit_times(bench: Bench) -> None:
    columns = ["Topics", "New topics", "With every document's proportions"]
    table, corpus = Table("Seconds for the median edit", columns), _corpus(bench)
    for n_topics in (N_TOPICS, 100):
        model = themery.AnchorWords(n_topics).fit(corpus).model_
        changes = [edits.SetAnchors(topic, model.top_words(topic, 3)) for topic in range(10)]
        with Workers() as workers:
            seconds = [
                statistics.median(timed(partial(make, model, corpus, e, workers))[0] for e in some)
                for make, some in ((edit_topics, changes[:7]), (apply_edit, changes[7:]))
            ]
        table.row(n_topics, *seconds)


def _named_anchors(corpus: Any) -> list[list[str]]:
    """The words of each newsgroup's name that the corpus has."""
    anchors = []
    for name in corpus.metadata["label"].unique().sort():
        anchors.append([])
        for word in name.replace("-", ".").split("."):
            with suppress(themery.ThemeryError):
                find_word(word, corpus.vocabulary, corpus.recipe)
                anchors[-1].append(word)
    return anchors


def tandem(bench: Bench) -> None:
    corpus = _corpus(bench)
    corpus = corpus.take(np.flatnonzero(corpus.lengths))
    labels, named = corpus.metadata["label"].cast(str).to_numpy(), _named_anchors(corpus)
    train = np.random.default_rng(0).random(len(corpus)) < 0.8
    table = Table("Posts given the right newsgroup", ["Anchors", "Right, %"])
    choices: dict[str, dict[str, Any]] = {
        "Automatic": {},
        "Automatic, not rectified": {"rectify": False},
        "The newsgroups' names": {"anchors": named},
        "The same, combined by `mean`": {"anchors": named, "combiner": "mean"},
    }
    for name, settings in choices.items():
        shares = themery.AnchorWords(N_TOPICS, **settings).fit(corpus).model_.doc_topic
        classifier = LinearSVC(dual=False).fit(shares[train], labels[train])
        table.row(name, 100 * classifier.score(shares[~train], labels[~train]))


def run(bench: Bench) -> None:
    parts = {"speed": speed, "edits": edit_times, "tandem": tandem}
    for name in bench.chosen(*parts):
        parts[name](bench)
