"""A simulated user [labels](../coding.md) about 4,000 documents, with the default model and 20
topics.

The user starts from two random documents, and answers each suggestion with its true class. Accuracy
is over all the documents, and counts an unclear prediction by its best guess. "Clear" is the share
of predictions that are not unclear after 100 answers, and the calibration error is the mean gap
between confidence and accuracy, in ten bands. The encoder is `all-MiniLM-L6-v2`. The peer is
scikit-learn's logistic regression on the same vectors, given the labels of 100 random documents, or
of the 100 nearest to the centres of k-means.

The second table starts from a codebook of bare names, beside giving each document the name that is
nearest by the encoder. The third allows several labels for a document, on the utterances of NLU++
that have an intent. Those two are of one seed. The defaults were tuned on these corpora, with other
seeds, and on the banking part of NLU++. [The workbench](#the-workbench) has the time of an answer.

The parts, for `--only`, are `answers`, `names` and `several`.
"""

import json
import warnings
from functools import cache
from itertools import islice

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, pairwise_distances_argmin
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table
from benchmarks.simulated_user import simulate
from themery.core.arrays import Array
from themery.encoders import Encoder, encoded
from themery.labelling.codebook import seeds_of
from themery.labelling.collection import Collection
from themery.labelling.learner import Learner
from themery.labelling.ledger import UNCLEAR_BELOW, Code

CORPORA = ("banking77", "stackoverflow_titles", "bills_107th")
TOPICS, DOCUMENTS = 20, 4000
READINGS = {"the encoder": "auto", "words only": None}
# Tuning used the seeds below these.
SEEDS = (100, 101, 102)


def _collection(texts: pl.Series, encoder: str | None) -> Collection:
    corpus = encoded(themery.Corpus.from_texts(texts), encoder)
    return Collection(themery.NeighbourLDA(TOPICS, encoder=encoder).fit(corpus).model_, corpus)


@cache
def _fitted(bench: Bench, name: str, encoder: str | None) -> tuple[Collection, Array, Array]:
    """A sample of a corpus, its classes' names, and the class of each document."""
    frame = bench.frame(name).filter(pl.col.text.str.contains(r"\S"))
    frame = frame.sample(DOCUMENTS, seed=0) if frame.height > DOCUMENTS + 500 else frame
    names, classes = np.unique(frame["label"].to_list(), return_inverse=True)
    return _collection(frame["text"], encoder), names, classes


def _peer() -> LogisticRegression:
    return LogisticRegression(C=30, max_iter=1000)


def _peer_accuracy(vectors: Array, classes: Array, rows: Array) -> float:
    predicted = _peer().fit(vectors[rows], classes[rows]).predict(vectors)
    predicted[rows] = classes[rows]
    return float(np.mean(predicted == classes))


def _scores(learner: Learner, classes: Array) -> list[float]:
    """Accuracy; then the share of predictions kept, their accuracy, and the calibration error."""
    class_of = np.zeros(learner.given.shape[1], np.int64)
    class_of[learner.answers] = classes[learner.rows]
    labels, confidences = learner.predictions
    right = (class_of[labels] == classes) & (labels >= 0)
    hits, confidences = right[learner.candidates], confidences[learner.candidates]
    kept = confidences >= UNCLEAR_BELOW
    error = np.abs(np.bincount((10 * confidences).astype(int), confidences - hits)).sum()
    return [right.mean(), kept.mean(), hits[kept].mean(), error / len(hits)]


def answers(bench: Bench) -> None:
    columns = ["Corpus", "With", "50 answers", "100 answers", "Clear", "Accuracy of the clear"]
    columns += ["Calibration error", "Regression, random", "Regression, k-means"]
    table = Table(f"Accuracy, as means of {len(SEEDS)} seeds", columns)
    for name in CORPORA:
        for reading, encoder in READINGS.items():
            collection, _, classes = _fitted(bench, name, encoder)
            vectors, results = collection.corpus.vectors, []
            for seed in SEEDS:
                half, whole = islice(simulate(collection, classes, seed=seed), 48, None, 50)
                results.append([_scores(half, classes)[0], *_scores(whole, classes)])
                if vectors is not None:
                    drawn = np.random.default_rng(seed).choice(len(classes), 100, replace=False)
                    centres = KMeans(100, random_state=seed).fit(vectors).cluster_centers_
                    for rows in (drawn, pairwise_distances_argmin(centres, vectors)):
                        results[-1].append(_peer_accuracy(vectors, classes, rows))
            blanks = [] if encoder else [None, None]
            table.row(f"`{name}`", reading, *np.mean(results, axis=0).tolist(), *blanks)


def _coded(collection: Collection, wording: list[str], given: Array, counts: list[int], **options):
    """The learner after so many answers. Names in `wording` make a codebook."""
    codes = dict.fromkeys(range(len(wording)), Code())
    options |= {"seeds": seeds_of(collection, dict(enumerate(wording)), codes)}
    rows = np.zeros(0, np.int64)
    for count in range(max(counts) + 1):
        others = {row: tuple(np.flatnonzero(given[row])[1:]) for row in rows}
        firsts = given[rows].argmax(axis=1)
        learner = Learner(
            collection, rows, firsts, others=others, n_labels=given.shape[1], **options
        )
        if count in counts:
            yield learner
        rows = np.append(rows, learner.choose())


def names(bench: Bench) -> None:
    columns = ["Corpus", "With", "No answers", "100 answers", "The nearest name"]
    table = Table("Accuracy from a codebook of names", columns)
    for name in ("banking77", "bills_107th"):  # The other's labels are numbers.
        for reading, encoder in READINGS.items():
            collection, wording, classes = _fitted(bench, name, encoder)
            given = classes[:, None] == np.arange(len(wording))
            learners = _coded(collection, wording.tolist(), given, [0, 100])
            found = [float(np.mean(own.predictions.labels == classes)) for own in learners]
            if encoder:
                named = Encoder().encode(np.char.replace(wording, "_", " ").tolist())
                nearest = (collection.corpus.vectors @ named.T).argmax(axis=1)
                found.append(float(np.mean(nearest == classes)))
            table.row(f"`{name}`", reading, *found, *([] if encoder else [None]))


def _nlu(bench: Bench, domain: str) -> tuple[pl.Series, list[str], Array]:
    """The utterances that have an intent, the intents' names, and who has which."""
    paths = sorted((bench.path("ontology.json").parent / domain).glob("fold*.json"))
    rows = [row for path in paths for row in json.loads(path.read_bytes()) if row.get("intents")]
    intents = sorted({intent for row in rows for intent in row["intents"]})
    given = np.array([[intent in row["intents"] for intent in intents] for row in rows])
    return pl.Series([row["text"] for row in rows]), intents, given


def several(bench: Bench) -> None:
    counts = [100, 200]
    columns = ["Domain", "Method", *(f"{count} answers" for count in counts)]
    table = Table("Several labels: micro F1 on the unlabelled documents of NLU++", columns)
    for domain in ("banking", "hotels"):
        texts, intents, given = _nlu(bench, domain)

        def f1(coded: Array, rows: Array, given: Array = given) -> float:
            pair = (np.delete(part, rows, axis=0) for part in (given, coded > 0))
            return float(f1_score(*pair, average="micro"))

        with_encoder, everyone = _collection(texts, "auto"), np.arange(len(texts))
        for method, collection, wording in (
            ("words only", _collection(texts, None), []),
            ("the encoder", with_encoder, []),
            ("the encoder and the intents' names", with_encoder, intents),
        ):
            learners = _coded(collection, wording, given, counts, several=True)
            scores = [f1(own.coded(everyone, UNCLEAR_BELOW), own.rows) for own in learners]
            table.row(domain, method, *scores)
        vectors, order = with_encoder.corpus.vectors, np.random.default_rng(0).permutation(everyone)
        peer = OneVsRestClassifier(_peer().set_params(class_weight="balanced"))
        drawn = [order[:count] for count in counts]
        scores = [f1(peer.fit(vectors[own], given[own]).predict(vectors), own) for own in drawn]
        table.row(domain, "balanced regression, on random documents", *scores)


def run(bench: Bench) -> None:
    parts = {"answers": answers, "names": names, "several": several}
    # The regression warns that labels are many, or missing from the answers.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        for name in bench.chosen(*parts):
            parts[name](bench)
