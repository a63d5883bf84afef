"""[The multilingual models](models/multilingual.md) carry labels between languages, and find
translations.

For labels, 20 topics are fitted to the training documents of English and of Chinese (zh, with
CC-CEDICT) or Sinhala (si). A linear support vector machine learns one language's labels from the
proportions, and is tested on held-out documents of each (Yuan, Van Durme and Boyd-Graber 2018). So
"en to zh" is the percentage of Chinese documents that it gets right after learning from English
ones. NPMI is over 15 words, on the training documents. The defaults were chosen on training
documents of ECNews and of Amazon reviews, and not on Newsfirst. Every row is one seed, and across
languages another seed can differ by several points, or by more on a corpus as small as Newsfirst. A
fit's time includes reading the dictionary, and loading any kernels that it is the first to use.

For translations, 50 topics are fitted to four fifths of the Debian Handbook, in nine languages. A
held-out document's translation is found if it is the nearest document in its language (Mimno et al.
2009). topica's `PolylingualLDA` gets the same tokens, and its defaults.

The parts, for `--only`, are `ecnews_en_zh`, `newsfirst_en_si` and `debian_handbook_9lang`.
"""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.crosslingual import (
    CORPORA,
    N_TOP_WORDS,
    N_TOPICS,
    accuracies,
    load_task,
)
from themery.analysis.coherence import npmi
from themery.inference.transform import infer
from themery.text import read_like

HANDBOOK, HANDBOOK_TOPICS = "debian_handbook_9lang", 50
METHODS = {
    "`tree`, the default": partial(themery.MultilingualLDA, method="tree"),
    "`joint`": partial(themery.MultilingualLDA, method="joint"),
    "`mcta`": partial(themery.MultilingualLDA, method="mcta"),
    "Anchors": themery.MultilingualAnchors,
    "Anchors, `borrow=0.5`": partial(themery.MultilingualAnchors, borrow=0.5),
}


def run(bench: Bench) -> None:
    for name in bench.chosen(*CORPORA, HANDBOOK):
        if name == HANDBOOK:
            find_translations(bench)
        else:
            carry_labels(bench, name)


def carry_labels(bench: Bench, name: str) -> None:
    task = load_task(bench, name)
    codes = list(task.train.vocabulary.by_language)
    columns = [f"{one} to {other}, %" for one, other in task.directions]
    columns += [f"NPMI, {code}" for code in codes]
    table = Table(f"Labels that are right, on `{name}`", ["Method", *columns, "Seconds to fit"])
    majorities = [task.majority(other) for _, other in task.directions]
    table.row("The commonest label", *majorities, None, None, None)
    for method, kind in METHODS.items():
        estimator = kind(N_TOPICS, dictionary=task.dictionary)
        seconds, _ = timed(partial(estimator.fit, task.train))
        model = estimator.model_
        scores = [npmi(model, task.train, N_TOP_WORDS, language=code).mean() for code in codes]
        table.row(method, *accuracies(task, model), *map(float, scores), seconds)


def find_translations(bench: Bench) -> None:
    frame = bench.frame(HANDBOOK).with_columns(pl.col("group").rank("dense"))
    is_held_out = pl.col("group") % 5 == 0
    train, test = frame.filter(~is_held_out), frame.filter(is_held_out)
    corpus = themery.Corpus.from_texts(train["text"], train.select("group"), train["lang"])
    held_out = read_like(test["text"], corpus.recipe, corpus.vocabulary, language=test["lang"])
    codes = list(corpus.vocabulary.by_language)

    def ours(threads: int | None) -> tuple[float, np.ndarray]:
        lda = themery.MultilingualLDA(HANDBOOK_TOPICS, link="group", n_jobs=threads)
        seconds, _ = timed(lambda: lda.fit(corpus))
        return seconds, infer(lda.model_, held_out).doc_topic

    def peer() -> tuple[float, np.ndarray]:
        import topica

        written = dict(zip(train.select("lang", "group").iter_rows(), corpus, strict=True))
        groups = train["group"].unique().sort()
        tuples = {code: [written.get((code, group), []) for group in groups] for code in codes}
        model = topica.PolylingualLDA(HANDBOOK_TOPICS, iters=1000, seed=0)
        seconds, _ = timed(lambda: model.fit(tuples))
        rows = list(zip(test["lang"], held_out, strict=True))
        alone = {code: [words if own == code else [] for own, words in rows] for code in codes}
        return seconds, model.transform(alone)

    tools: dict[str, Callable[[], tuple[float, np.ndarray]]] = {
        "Themery": partial(ours, None),
        "Themery, on one thread": partial(ours, 1),
        "topica, 1,000 sweeps": peer,
    }
    themery.MultilingualLDA(2, link="group", max_sweeps=2).fit(corpus)  # Load the kernels.
    table = Table("Translations in the Debian Handbook", ["Tool", "Found, %", "Seconds to fit"])
    for name, tool in tools.items():
        seconds, topics = tool()
        table.row(name, found_share(test, topics), seconds)


def found_share(documents: pl.DataFrame, doc_topic: np.ndarray) -> float:
    """Percent of the translations, in every direction, that are nearest by Hellinger distance."""
    languages, groups = documents["lang"].to_numpy(), documents["group"].to_numpy()
    roots, found = np.sqrt(doc_topic), []
    for one, other in permutations(np.unique(languages), 2):
        targets = languages == other
        queries = (languages == one) & np.isin(groups, groups[targets])
        nearest = np.argmax(roots[queries] @ roots[targets].T, axis=1)
        found.append(groups[targets][nearest] == groups[queries])
    return 100 * float(np.concatenate(found).mean())
