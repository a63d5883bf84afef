"""Every kind of model, and BERTopic, on the same long, short and two-language texts.

Each is fitted to four fifths of a sample and judged on the rest. BERTopic needs
`pip install bertopic`, and downloads its two sentence models.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import normalized_mutual_info_score

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.embedding import Embedded
from themery.analysis import npmi
from themery.inference.transform import infer
from themery.models.registry import KINDS, estimator_for
from themery.runtime.monitor import Monitor
from themery.text import read_like

TOPICS, PERIODS = 20, 4
# Each corpus, the documents drawn from it, and BERTopic's sentence model for it.
CORPORA = {
    "20newsgroups": (3000, "all-MiniLM-L6-v2"),
    "bills_107th": (4400, "all-MiniLM-L6-v2"),
    "ecnews_en_zh": (6000, "paraphrase-multilingual-MiniLM-L12-v2"),
}
COLUMNS = ("NMI", "NPMI", "Seconds")


@dataclass(frozen=True, eq=False)
class Sample:
    """`train` and `test` have `text`, `label` and `lang`, and columns that some models need."""

    train: pl.DataFrame
    test: pl.DataFrame
    sentence_model: str
    dictionary: Any
    whole: pl.DataFrame

    @property
    def reading(self) -> dict[str, Any]:
        return {"text": "text", "language_column": "lang"}

    def corpus(self) -> Any:
        return themery.read(self.train, **self.reading)

    @cached_property
    def reference(self) -> Any:
        """The whole corpus in the sample's words: in the sample alone, many pairs never meet."""
        corpus = self.corpus()
        return read_like(self.whole, corpus.recipe, corpus.vocabulary, **self.reading)


def draw(bench: Bench, name: str) -> Sample:
    size, sentence_model = CORPORA[name]
    frame = bench.frame(name).sample(fraction=1, shuffle=True, seed=0)
    bilingual = "lang" in frame.columns
    frame = frame.select(
        "text",
        "label",
        lang=pl.col("lang") if bilingual else pl.lit("en"),
        year=2000 + pl.int_range(pl.len()) % PERIODS,  # They have no dates, so nothing drifts.
        half=(pl.col("label").rank("dense") % 2).cast(pl.Float64),
    )
    dictionary = bench.path("dict_cedict_zh_en.txt.gz") if bilingual else None
    return Sample(frame[size // 5 : size], frame[: size // 5], sentence_model, dictionary, frame)


# A fit gives its topics, and a function that finds the main topics of the test documents.
Fitted = tuple[Any, Callable[[], Any]]


def ours(kind: str, sample: Sample, seed: int, **more: Any) -> Fitted:
    takes = estimator_for(kind).get_params()
    response = "half" if kind == "shlda" else "label"
    given = {"response": response, "time": "year", "dictionary": sample.dictionary}
    more |= {name: value for name, value in given.items() if name in takes}
    estimator = estimator_for(kind, n_components=TOPICS, random_state=seed, **more)
    model = estimator.fit(sample.corpus(), monitor=Monitor()).model_

    def main_topics() -> Any:
        test = read_like(sample.test, model.recipe, model.vocabulary, **sample.reading)
        return infer(model, test).main_topics

    return model, main_topics


def measure(fit: Callable[[int], Fitted], sample: Sample, runs: int) -> list[float]:
    """Medians over seeds. Topics in one language and in two have no NPMI that compares."""
    rows = []
    for seed in range(runs):
        seconds, (model, main_topics) = timed(partial(fit, seed))
        coherence = np.nan if sample.dictionary else npmi(model, sample.reference).mean()
        agreement = normalized_mutual_info_score(sample.test["label"], main_topics())
        rows.append((agreement, coherence, seconds))
    return np.median(rows, axis=0).tolist()


def run(bench: Bench) -> None:
    samples = {name: draw(bench, name) for name in bench.chosen(*CORPORA)}
    table = Table("Every model", ["Model", *(f"{n}: {c}" for n in samples for c in COLUMNS)])
    tools = bench.chosen(*(kind for kind in KINDS if kind != "images"), "bertopic")
    rows = {kind: partial(ours, kind) for kind in tools if kind in KINDS}
    if "lda" in rows:
        rows |= {f"lda, {m}": partial(ours, "lda", learning_method=m) for m in ("batch", "online")}
    for name, fit in rows.items():
        cells: list[float | None] = []
        for sample in samples.values():
            if "multilingual" in name and sample.dictionary is None:
                cells += [None] * len(COLUMNS)
                continue
            if not any(cells):
                fit(sample, 0)  # Load the kernels.
            cells += measure(partial(fit, sample), sample, bench.runs)
        table.row(name, *cells)
    if "bertopic" in tools:
        peers = {s: Embedded(s.sentence_model, s.train, s.test) for s in samples.values()}
        next(iter(peers.values())).warm_up()
        for name, k_means in (("BERTopic", False), ("BERTopic, k-means", True)):
            cells = []
            for sample, peer in peers.items():
                fit = partial(peer.bertopic, sample.corpus(), TOPICS, k_means)
                agreement, coherence, seconds = measure(fit, sample, 1)
                cells += [agreement, coherence, seconds + peer.seconds]
            table.row(name, *cells)
