"""Anchor models: speed beside the peers, edits, memory, labels, and anchors as LDA's start.

The parts, for `--only`: speed, edits, leaning, memory, tandem, languages, start.
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.crosslingual import N_TOPICS, Task, accuracies, load_task
from themery import edits
from themery.analysis.coherence import languages_of, npmi
from themery.core.arrays import largest
from themery.inference.gibbs.schedule import ROUND
from themery.models.anchors.gibbs_start import topics_drawn_from
from themery.models.anchors.words import anchor_words
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering.anchors import apply_edit, edit_topics
from themery.text import find_word

# topica holds several words-by-words matrices: 7 GB each for the whole vocabulary.
SMALL_VOCABULARY = 5000
DIRECTIONS = ["EN to EN", "ZH to ZH", "EN to ZH", "ZH to EN"]

_PEAK = """
import numpy as np, resource, themery
from scipy.sparse import csr_matrix
rng = np.random.default_rng(0)
rows = np.repeat(np.arange(20_000), 100)
ranks = (100_000 ** rng.random(len(rows))).astype(int)
words = (ranks + 997 * (rows % 100) * (ranks > 30)) % 100_000
counts = csr_matrix((np.ones(len(rows), int), (rows, words)), (20_000, 100_000))
themery.AnchorWords({}).fit(counts)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@cache
def _corpus(bench: Bench, name: str = "20newsgroups") -> Any:
    return themery.read(bench.path(f"{name}.parquet"), text="text")


@cache
def _task(bench: Bench, name: str) -> Task:
    return load_task(bench, name)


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
    table = Table("Fitting 20 Newsgroups", ["Words", "Topics", "Tool", "s", "NPMI", "Ratio"])
    whole = _corpus(bench)
    commonest = np.sort(largest(whole.word_counts, SMALL_VOCABULARY))
    small = whole.with_vocabulary(whole.vocabulary.take(commonest))
    _fitted(themery.AnchorWords(2), small)  # Loads the kernels.
    for corpus, n_topics in ((whole, 20), (whole, 100), (small, 20), (small, 100)):
        seconds, model = bench.time(partial(_fitted, themery.AnchorWords(n_topics), corpus))
        row = partial(table.row, len(corpus.vocabulary), n_topics)
        row("Themery", seconds, float(npmi(model, corpus).mean()), None)
        for name, theirs, topics in _peers(corpus, n_topics):
            coherence = npmi(replace(model, word_weights=topics.astype(np.float32)), corpus)
            row(name, theirs, float(coherence.mean()), f"{theirs / seconds:.1f}x")


def edit_times(bench: Bench) -> None:
    table = Table("One anchor edit", ["Corpus", "Topics", "New topics, s", "And documents, s"])
    task = _task(bench, "ecnews_en_zh")
    for name, corpus, estimator in (
        ("20newsgroups", _corpus(bench), themery.AnchorWords(20)),
        ("20newsgroups", _corpus(bench), themery.AnchorWords(100)),
        ("ecnews_en_zh", task.train, themery.MultilingualAnchors(dictionary=task.dictionary)),
    ):
        model, language = estimator.fit(corpus).model_, "en" if "_" in name else None
        changes = [
            edits.SetAnchors(topic, model.top_words(topic, 3, language), language=language)
            for topic in range(10)
        ]
        with Workers() as workers:
            seconds = [
                statistics.median(timed(partial(make, model, corpus, e, workers))[0] for e in some)
                for make, some in ((edit_topics, changes[:7]), (apply_edit, changes[7:]))
            ]
        table.row(name, model.n_topics, *seconds)


def _tries(model: Any, corpus: Any, topics: list[int]) -> Iterator[tuple[int, bool, float]]:
    """Add each top-ten word that is no anchor to its topic's anchors, as the workbench does.

    Each try gives how many of the top 12 stay, whether the word does, and by what factor the
    topic's share of the word's documents grows.
    """
    with Workers() as workers:
        for topic, code in product(topics, languages_of(model)):
            anchors, before = anchor_words(model, topic, code), model.top_words(topic, 12, code)
            for word in (word for word in before[:10] if word not in anchors):
                edit = edits.SetAnchors(topic, [*anchors, word], language=code)
                edited = apply_edit(model, corpus, edit, workers)
                after = edited.top_words(topic, 12, code)
                id = find_word(word, model.vocabulary, model.recipe, code)
                rows = corpus.counts[:, [id]].nonzero()[0]
                old, new = (each.proportions_of(topic)[rows].mean() for each in (model, edited))
                yield len(set(before) & set(after)), word in after, new / old


def leaning(bench: Bench) -> None:
    columns = [
        "Corpus",
        "Topics",
        "Tries",
        "Kept 8 and the word, %",
        "Words kept",
        "Share grows by",
    ]
    table = Table("A top word added to its topic's anchors, on 3,000 documents", columns)
    for name in bench.chosen("ecnews_en_zh", "amazon_en_zh", "20newsgroups"):
        if name == "20newsgroups":
            corpus = themery.read(bench.frame(name).sample(3000, seed=0), text="text")
            estimator = themery.AnchorWords(8)
        else:
            task = load_task(bench, name, most=3000)
            corpus = task.train
            estimator = themery.MultilingualAnchors(8, dictionary=task.dictionary)
        model = estimator.fit(corpus).model_
        with Workers() as workers:
            merged = model
            for topic in (0, 2):
                merged = apply_edit(merged, corpus, edits.MergeTopics(topic, topic + 1), workers)
        for kind, each, topics in (("fitted", model, model.topic_ids), ("merged", merged, [0, 2])):
            kept, stays, growth = np.array(list(_tries(each, corpus, topics))).T
            passed = 100 * np.mean((kept >= 8) & (stays > 0))
            table.row(name, kind, len(kept), passed, kept.mean(), float(np.median(growth)))


def memory(bench: Bench) -> None:
    table = Table("A process that fits 100,000 words", ["Topics", "Peak, MB"])
    for n_topics in (20, 100):
        # Through a shell that forks, since a child starts with its parent's peak.
        command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, _PEAK.format(n_topics)]
        peak = int(subprocess.check_output(command))
        table.row(n_topics, peak / (2**20 if sys.platform == "darwin" else 2**10))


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
    table = Table("Newsgroups classified, %", ["Anchors", "Proportions", "(Topic, word) pairs"])
    choices = {"automatic": {}, "automatic, not rectified": {"rectify": False}}
    for combiner in ("harmonic", "min", "mean", "or"):
        choices[f"names, {combiner}"] = {"anchors": named, "combiner": combiner}
    for name, settings in choices.items():
        model = themery.AnchorWords(20, **settings).fit(corpus).model_
        topics = topics_drawn_from(model, corpus, np.random.default_rng(0)).astype(np.int32)
        cells = corpus.token_rows(), corpus.words * 20 + topics
        pairs = normalize(csr_matrix((np.ones(len(topics)), cells)).sqrt())
        scores = [
            100 * svm.fit(rows[train], labels[train]).score(rows[~train], labels[~train])
            for svm, rows in (
                (LinearSVC(dual=False), model.doc_topic),
                (SGDClassifier(max_iter=5, tol=None, random_state=0), pairs),
            )
        ]
        table.row(name, *scores)


def _linked(task: Task, seed: int) -> Any:
    estimator = themery.MultilingualAnchors(N_TOPICS, dictionary=task.dictionary, random_state=seed)
    return estimator.fit(task.train).model_


def _indicative(corpus: Any, label: Any, language: str, n_labelled: int = 100) -> list[str]:
    """The three words that best mark a class in a user's first labelled documents of each."""
    labels = corpus.metadata["label"].to_numpy()
    own = (corpus.metadata["lang"] == language).to_numpy()
    order = np.random.default_rng(0).permutation(np.flatnonzero(own))
    seen = {kind: order[labels[order] == kind][:n_labelled] for kind in set(labels)}
    documents = {kind: corpus.counts[rows].getnnz(axis=0) for kind, rows in seen.items()}
    inside = documents.pop(label)
    outside = np.mean(list(documents.values()), axis=0)
    scores = inside * np.log((inside + 1) / (outside + 1))
    return [corpus.vocabulary[word] for word in largest(scores, 3)]


def _steered(task: Task, model: Any) -> Any:
    """A simulated user adds a topic for each class, anchored in each language by its words."""
    corpus = task.train
    with Workers() as workers:
        for label in corpus.metadata["label"].unique().sort():
            english, chinese = (_indicative(corpus, label, code) for code in ("en", "zh"))
            model = edit_topics(model, corpus, edits.CreateTopic(english + chinese), workers)
        last = edits.SetAnchors(model.topic_ids[-1], chinese, language="zh")
        return apply_edit(model, corpus, last, workers)


def languages(bench: Bench) -> None:
    table = Table("Labels carried across, % (median of seeds)", ["Corpus", "Anchors", *DIRECTIONS])
    for name in bench.chosen("ecnews_en_zh", "amazon_en_zh"):
        task = _task(bench, name)
        models = [_linked(task, seed) for seed in range(bench.runs)]
        steered = [_steered(task, model) for model in models]
        for kind, some in (("automatic", models), ("simulated user", steered)):
            scores = np.median([accuracies(task, model) for model in some], axis=0)
            table.row(name, kind, *scores.tolist())


def start(bench: Bench) -> None:
    columns = ["Corpus", "Start", "Cooling", "s", "Sweeps", "Likelihood", "Sweeps to the default's"]
    table = Table("LDA from anchors, 20 topics", columns)

    def sampled(corpus: Any, anchored: bool, burn_in: int | None) -> Any:
        fit = themery.LDA(20, burn_in=burn_in).gibbs_fit(corpus, 0)
        if anchored:
            fit.start = partial(topics_drawn_from, _fitted(themery.AnchorWords(20), corpus), corpus)
        with Workers() as workers:
            return fit.run(workers, Monitor()).parts["fit"]

    for name in bench.chosen("ap", "20newsgroups"):
        target = None
        for anchored, burn_in in ((False, None), (True, 0), (True, 100)):
            seconds, fit = timed(partial(sampled, _corpus(bench, name), anchored, burn_in))
            target = target or fit["trace"][-5:].mean()
            reached = ROUND * (np.flatnonzero(fit["trace"] >= target) + 1)
            cells = fit["burn_in"], seconds, fit["sweeps"], f"{fit['trace'][-5:].mean():.4f}"
            table.row(name, "anchors" if anchored else "random", *cells, [*reached, "never"][0])


def run(bench: Bench) -> None:
    parts = {"speed": speed, "edits": edit_times, "memory": memory, "tandem": tandem}
    parts |= {"leaning": leaning, "languages": languages, "start": start}
    for name in bench.chosen(*parts):
        parts[name](bench)
