"""How often the 95% intervals of [labels' shares](../coding.md) hold the true share, and how narrow
they are.

The first table simulates 2,000 documents with nine labels, 500 times for each row and 200 times for
the groups. The second uses the default model on 4,000 real documents. There a simulated user
answers 100 suggestions, and then a random check of 200 is drawn 10 times, so its percentages are
rough. Rare labels have under 2.5% of the documents. The width is a multiple of that of Jeffreys's
interval from the random check alone, so under 1 means that the predictions helped.

The parts, for `--only`, are `simulated`, `banking77`, `stackoverflow_titles` and `bills_107th`.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from scipy.special import softmax
from scipy.stats import beta

import themery
from benchmarks.harness import Bench, Table
from themery.core.arrays import Array
from themery.labelling.collection import Collection
from themery.labelling.learner import Learner
from themery.labelling.shares import Estimates, Evidence, countable, estimate, gather

SHARES = np.array([0.3, 0.22, 0.16, 0.12, 0.08, 0.05, 0.04, 0.02, 0.01])
RARE = 0.025
CORPORA = ("banking77", "stackoverflow_titles", "bills_107th")
COLUMNS = ["Hold the truth, %", "For rare labels, %", "Width against the check alone"]
CHECKS = 10


def population(n: int, rng: np.random.Generator, bias: float = 0) -> tuple[Array, Array]:
    """True labels, and probabilities that are right 85% of the time. `bias` distorts them."""
    truth = np.eye(len(SHARES))[rng.choice(len(SHARES), n, p=SHARES)]
    signal = 2.5
    scores = signal * (signal * truth + rng.normal(size=truth.shape)) + np.log(SHARES)
    return truth, softmax(scores * (1 + bias) + bias * np.linspace(-2, 2, len(SHARES)), axis=1)


def checked(truth: Array, predicted: Array, members: Array, drawn: Array) -> Estimates:
    """The estimates after a random check of the `drawn` rows. `members` is sets by documents."""
    rest = members.copy()
    rest[:, drawn] = 0
    evidence = Evidence(
        known=members[:, drawn] @ truth[drawn],
        known_weight=members[:, drawn].sum(axis=1),
        predicted=rest @ predicted,
        squared=rest @ predicted**2,
        open_weight=rest.sum(axis=1),
        open_squares=(rest**2).sum(axis=1),
        residuals=truth[drawn] - predicted[drawn],
        sampled=csr_matrix(members[:, drawn]),
    )
    return estimate(evidence)


def judged(found: Estimates, truth: Array, members: Array, drawn: Array) -> Array:
    """For each set and label: the true share, whether it is covered, and two widths.

    The second is that of Jeffreys's interval from the random check alone.
    """
    true = members @ truth / members.sum(axis=1, keepdims=True)
    sampled = members[:, drawn]
    masses = sampled * sampled.sum(axis=1, keepdims=True) / (sampled**2).sum(axis=1, keepdims=True)
    hits, misses = masses @ truth[drawn] + 0.5, masses @ (1 - truth[drawn]) + 0.5
    alone = beta.ppf(0.975, hits, misses) - beta.ppf(0.025, hits, misses)
    alone *= np.sqrt(1 - len(drawn) / len(truth))
    covered = (found.low - 1e-9 <= true) & (true <= found.high + 1e-9)
    return np.stack([true, covered, found.high - found.low, alone]).reshape(4, -1)


def summed(trials: list[Array]) -> tuple[float, float, float | None]:
    """The values of `COLUMNS`."""
    true, covered, width, alone = np.hstack(trials)
    rare = covered[true < RARE]
    return (
        100 * covered.mean(),
        100 * rare.mean() if len(rare) else None,
        width.sum() / alone.sum(),
    )


def simulated(
    n_checked: int, runs: int, bias: float = 0, n_groups: int = 1, weighted: bool = False
) -> tuple[float, float, float | None]:
    rng, size, trials = np.random.default_rng(0), 2000, []
    for _ in range(runs):
        truth, predicted = population(size, rng, bias)
        members = np.eye(n_groups)[rng.integers(n_groups, size=size)].T
        if weighted:  # The weights go with the labels, so that leaving them out would show.
            members = members * rng.lognormal(0.5 * truth[:, 0], 0.5)
        drawn = rng.choice(size, n_checked, replace=False)
        trials.append(judged(checked(truth, predicted, members, drawn), truth, members, drawn))
    return summed(trials)


def on_corpus(frame: pl.DataFrame, runs: int) -> tuple[float | None, ...]:
    """The accuracy and `COLUMNS` after 100 suggested answers and 200 random ones."""
    frame = frame.sample(min(4000, frame.height), seed=0)
    corpus = themery.Corpus.from_texts(frame["text"])
    collection = Collection(themery.NeighbourLDA(20).fit(corpus).model_, corpus)
    gold = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    truth = np.eye(gold.max() + 1)[gold]
    nothing = np.zeros(0, np.int64)

    def told(learner: Learner, row: int | None) -> Learner:
        rows = np.append(learner.rows, row)
        return replace(learner, rows=rows, answers=gold[rows])

    start = Learner(collection, nothing, nothing, nothing, n_labels=truth.shape[1])
    for _ in range(100):
        start = told(start, start.choose())
    trials = []
    for seed in range(runs):
        learner = replace(start, seed=seed + 1)
        for _ in range(200):
            learner = told(learner, learner.next_audit)
        members = countable(learner)[None].astype(float)
        found = estimate(gather(learner, np.arange(100, 300), csr_matrix(members)))
        trials.append(judged(found, truth, members, learner.rows[100:]))
    return float(np.mean(learner.predictions.labels == gold)), *summed(trials)


def run(bench: Bench) -> None:
    parts = bench.chosen("simulated", *CORPORA)
    if "simulated" in parts:
        truth, predicted = population(100_000, np.random.default_rng(0))
        accuracy = np.mean(truth.argmax(axis=1) == predicted.argmax(axis=1))
        title = f"Simulated documents, predicted with an accuracy of {accuracy:.2f}"
        table = Table(title, ["Random answers", *COLUMNS])
        for n_checked in (50, 100, 200, 400):
            table.row(n_checked, *simulated(n_checked, 500))
        table.row("200, biased predictions", *simulated(200, 500, bias=0.5))
        table.row("200, with weights", *simulated(200, 500, weighted=True))
        table.row("400, in four groups", *simulated(400, 200, n_groups=4))
    if corpora := [name for name in CORPORA if name in parts]:
        table = Table("Real documents", ["Corpus", "Accuracy", *COLUMNS])
        for name in corpora:
            table.row(f"`{name}`", *on_corpus(bench.frame(name), CHECKS))
