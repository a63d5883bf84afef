"""A tool for work on guided labelling, under textbook LDA. It compares the rules that choose
documents, and measures the audit, feedback to the topics, other languages, and the time of an
answer.

The parts, for `--only`, are `purity` or any of its corpora, `bodies`, `audit`, `feedback`,
`languages`, `speed` and `imported`.
"""

import statistics
import tempfile
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.simulated_user import simulate, starting_pair
from themery.core.arrays import Array
from themery.labelling.active_selection import DEFAULT, METHODS
from themery.labelling.collection import Collection
from themery.labelling.feedback import fed_back
from themery.labelling.learner import Learner
from themery.labelling.progress import audited_accuracy, recent_change
from themery.labelling.scores import compare

CORPORA = ("20newsgroups", "bills_107th", "bills_summaries", "thucnews_titles_zh")
RUNS, TOPICS = 15, 19
REPORTED = (20, 50, 100)
# Tuning used the seeds below this.
FIRST_SEED = 100


def _read(bench: Bench, name: str, text: str = "text") -> themery.Corpus:
    return themery.read(bench.path(f"{name}.parquet"), text=text, id="id")


@cache
def _fitted(bench: Bench, name: str, text: str = "text") -> Collection:
    corpus = _read(bench, name, text)
    return Collection(themery.LDA(TOPICS).fit(corpus).model_, corpus)


def _family(group: str) -> str:
    return "religion" if "religion" in group or "atheism" in group else group.partition(".")[0]


def _classes(collection: Collection, coarse: bool = False) -> Array:
    names = collection.documents.metadata["label"].to_list()
    return np.unique(list(map(_family, names)) if coarse else names, return_inverse=True)[1]


def _runs(collection: Collection, method: str):
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        yield from simulate(collection, _classes(collection), method, seed=seed)


def _medians(collection: Collection, method: str, gold: Array) -> pl.DataFrame:
    points = [
        {"labelled": len(learner.rows)} | vars(compare(learner.predictions.labels, gold))
        for learner in _runs(collection, method)
        if len(learner.rows) in REPORTED
    ]
    return pl.DataFrame(points).group_by("labelled").median().sort("labelled")


def _cells(medians: pl.DataFrame) -> list[str]:
    shown = medians.select("purity", "rand", "nmi")
    return [" / ".join(f"{x:.3f}" for x in row) for row in shown.rows()]


def _purity_table() -> Table:
    columns = [f"{n} labels" for n in REPORTED]
    return Table(f"Purity / Rand / NMI, median of {RUNS} runs", ["Corpus", "Method", *columns])


def purity(bench: Bench, corpora: list[str]) -> None:
    table = _purity_table()
    for name in corpora:
        collection = _fitted(bench, name)
        gold = _classes(collection, coarse=name == "20newsgroups")
        for method in METHODS:
            medians = _medians(collection, method, gold)
            table.row(name, method, *_cells(medians))


def bodies(bench: Bench) -> None:
    """20 Newsgroups without the subjects, quotations and signatures that tie a thread together."""
    collection, table = _fitted(bench, "20newsgroups", "body"), _purity_table()
    for method in (DEFAULT, "list-random"):
        medians = _medians(collection, method, _classes(collection, coarse=True))
        table.row("20newsgroups, bodies", method, *_cells(medians))


def audit(bench: Bench) -> None:
    columns = ["Corpus", "True accuracy", "Estimate", "Intervals that hold it", "Recent change"]
    table = Table(f"50 chosen and 30 random documents, mean of {RUNS} runs", columns)
    for name in CORPORA:
        collection, results = _fitted(bench, name), []
        classes = _classes(collection)
        for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
            rows = starting_pair(collection, classes, seed)
            while True:
                learner = Learner(collection, np.array(rows), classes[rows], seed=seed)
                if len(rows) == 80:
                    break
                rows.append(learner.choose() if len(rows) < 50 else learner.next_audit)
            found = audited_accuracy(learner, np.arange(50, 80))
            true = np.mean((learner.predictions.labels == classes)[learner.candidates])
            change = recent_change(learner, np.arange(80))
            results.append((true, found.estimate, found.low <= true <= found.high, change))
        true, estimate, held, change = np.mean(results, axis=0).tolist()
        table.row(name, true, estimate, f"{round(held * RUNS)} of {RUNS}", change)


def feedback(bench: Bench) -> None:
    """The same answers, read with the topics as they were and as the answers leave them."""
    collection, results = _fitted(bench, "bills_107th"), []
    classes = _classes(collection)
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        *_, guided = simulate(collection, classes, seed=seed)
        rows = np.random.default_rng(seed).choice(len(collection), 1000, replace=False)
        for learner in (guided, Learner(collection, rows, classes[rows])):
            moved = collection.with_model(fed_back(learner, 5, n_jobs=1), collection.corpus)
            pair = learner, replace(learner, collection=moved)
            by_labels = [compare(one.predictions.labels, classes).purity for one in pair]
            by_topics = [compare(one.collection.topics, classes).purity for one in pair]
            results.append([len(learner.rows), *by_labels, *by_topics])
    columns = ["Labelled", "Predictions", "After feedback", "Main topics", "After feedback"]
    table = Table(f"Purity on bills_107th, median of {RUNS} runs", columns)
    for labelled, *purities in np.median(np.reshape(results, (RUNS, 2, -1)), axis=0).tolist():
        table.row(int(labelled), *purities)


def languages(bench: Bench) -> None:
    frame = bench.frame("ecnews_en_zh").filter(split="test")
    words, metadata = frame["text"].str.split(" "), frame.select("label")
    corpus = themery.Corpus.from_tokens(words, metadata, frame["lang"])
    estimator = themery.MultilingualLDA(TOPICS, dictionary=bench.path("dict_cedict_zh_en.txt.gz"))
    collection = Collection(estimator.fit(corpus).model_, corpus)
    classes, codes = _classes(collection), corpus.documents.languages.to_numpy()
    columns = ["Labelled in", "Accuracy there", "In the other language", "Its commonest class"]
    table = Table(f"ecnews_en_zh, 100 random labels, median of {RUNS} runs", columns)
    for code in np.unique(codes):
        results, ours = [], codes == code
        for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
            rows = np.random.default_rng(seed).choice(np.flatnonzero(ours), 100, replace=False)
            right = Learner(collection, rows, classes[rows]).predictions.labels == classes
            results.append(
                (np.delete(right, rows)[np.delete(ours, rows)].mean(), right[~ours].mean())
            )
        commonest = float(np.bincount(classes[~ours]).max() / np.sum(~ours))
        table.row(code, *np.median(results, axis=0).tolist(), commonest)


def time_answers(project: themery.Project, table: Table, name: str) -> None:
    """A step saves an answer, refits, and returns the next document with its three guesses."""
    labels, documents = project.labels, project.corpus.documents
    gold = documents.metadata["label"].fill_null("unrated")
    first, _ = timed(labels.suggestion)

    def answer(method: str) -> float:
        document = labels.suggest(method)
        label = gold[documents.row(document)]
        return timed(lambda: (labels.assign(document, label), labels.suggestion(method)))[0]

    ours = [answer(DEFAULT) for _ in range(100)]
    alto = [answer("topics-active") for _ in range(10)]
    rows = np.random.default_rng(0).choice(len(documents), 1000, replace=False)
    for (label,), group in pl.DataFrame([documents.ids[rows], gold[rows]]).group_by("label"):
        labels.approve(group["id"], label)
    later = [answer(DEFAULT) for _ in range(10)]
    medians = map(statistics.median, (alto, later))
    table.row(name, first, statistics.median(ours), max(ours), *medians)


def speed_table() -> Table:
    columns = ["First suggestion", "Median", "Slowest", "topics-active", "After 1,000 more labels"]
    return Table("Seconds from an answer to the next suggestion", ["Corpus", *columns])


def speed(bench: Bench) -> None:
    table = speed_table()
    # The time does not depend on how good the topics are, so these fits are short.
    for name, n_topics in (("20newsgroups", 20), ("imdb", 100)):
        with tempfile.TemporaryDirectory() as folder:
            estimator = themery.LDA(n_topics, max_sweeps=12, n_samples=1)
            themery.Project.create(folder, _read(bench, name), estimator)
            time_answers(themery.Project.open(folder), table, name)


def imported(bench: Bench) -> None:
    """Steps after 18,000 labels were taken from a column, with the progress that pages show."""
    frame = pl.read_parquet(bench.path("20newsgroups.parquet")).sample(
        fraction=1, shuffle=True, seed=0
    )
    known = pl.when(pl.int_range(pl.len()) < 18_000).then("label")
    corpus = themery.read(frame.with_columns(known=known), text="text")
    with tempfile.TemporaryDirectory() as folder:
        estimator = themery.LDA(20, max_sweeps=12, n_samples=1)
        labels = themery.Project.create(folder, corpus, estimator).labels
        labels.import_column("known")

        def step() -> None:
            document = labels.suggestion().document
            labels.assign(document, frame["label"][corpus.documents.row(document)])
            labels.suggestion()
            labels.progress()

        first, *later = (timed(step)[0] for _ in range(101))
    table = Table("Seconds for a step after 18,000 imported labels", ["First", "Median", "Slowest"])
    table.row(first, statistics.median(later), max(later))


def run(bench: Bench) -> None:
    parts = bench.chosen(
        "purity", *CORPORA, "bodies", "audit", "feedback", "languages", "speed", "imported"
    )
    with threadpool_limits(1):  # These products are too small to gain from threads.
        if {"purity", *CORPORA} & set(parts):
            purity(bench, bench.chosen(*CORPORA))
        if "bodies" in parts:
            bodies(bench)
        if "audit" in parts:
            audit(bench)
        if "feedback" in parts:
            feedback(bench)
        if "languages" in parts:
            languages(bench)
    if "speed" in parts:
        speed(bench)
    if "imported" in parts:
        imported(bench)
