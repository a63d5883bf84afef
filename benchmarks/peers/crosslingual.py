"""The protocol of Yuan, Van Durme and Boyd-Graber (2018): labels carried between languages.

Topics are fitted to the training documents of both languages. A linear SVM learns one language's
labels from the topic proportions, and is tested on held-out documents of each language.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.svm import LinearSVC

import themery
from benchmarks.harness import Bench
from themery.inference.transform import infer
from themery.text import read_like

N_TOPICS, N_TOP_WORDS = 20, 15

# Each corpus's dictionary, and whether its texts are already cut into words.
CORPORA = {
    "ecnews_en_zh": ("dict_cedict_zh_en.txt.gz", True),
    "newsfirst_en_si": ("dict_en_si.txt.gz", False),
}


@dataclass(frozen=True)
class Task:
    """Both corpora have the metadata columns `lang` and `label`."""

    train: Any
    test: Any
    dictionary: Path

    @property
    def directions(self) -> list[tuple[str, str]]:
        """(trained on, tested on): each language on itself, then each on the other."""
        one, other = self.train.vocabulary.by_language
        return [(one, one), (other, other), (one, other), (other, one)]

    def majority(self, language: str) -> float:
        """The accuracy, in percent, of always giving the commonest label of the test documents."""
        labels = self.test.metadata.filter(lang=language)["label"]
        return 100 * int(labels.value_counts()["count"].max()) / len(labels)


def load_task(bench: Bench, name: str) -> Task:
    dictionary, tokenised = CORPORA[name]
    frame = bench.frame(name)
    train, test = frame.filter(split="train"), frame.filter(split="test")

    def source(rows: pl.DataFrame) -> Any:
        return rows["text"].str.extract_all(r"\S+").to_list() if tokenised else rows["text"]

    make: Callable[..., Any] = (
        themery.Corpus.from_tokens if tokenised else themery.Corpus.from_texts
    )
    fitted = make(source(train), train.select("lang", "label"), train["lang"])
    held_out = read_like(
        source(test), fitted.recipe, fitted.vocabulary, paths=False, language=test["lang"]
    )
    return Task(
        fitted, with_metadata(held_out, test.select("lang", "label")), bench.path(dictionary)
    )


def with_metadata(corpus: Any, metadata: pl.DataFrame) -> Any:
    return replace(corpus, documents=replace(corpus.documents, metadata=metadata))


def accuracies(task: Task, model: Any, n_jobs: int | None = None) -> list[float]:
    """Percent right in each of `task.directions`, for a model fitted to `task.train`."""
    return accuracies_of(task, model.doc_topic, infer(model, task.test, n_jobs).doc_topic)


def accuracies_of(task: Task, train_topics: np.ndarray, test_topics: np.ndarray) -> list[float]:
    def part(corpus: Any, topics: np.ndarray, language: str) -> tuple[np.ndarray, np.ndarray]:
        rows = (corpus.metadata["lang"] == language).to_numpy()
        return topics[rows], corpus.metadata["label"].cast(pl.String).to_numpy()[rows]

    classifiers = {
        language: LinearSVC(dual=False).fit(*part(task.train, train_topics, language))
        for language in task.train.vocabulary.by_language
    }
    return [
        100 * float(classifiers[source].score(*part(task.test, test_topics, target)))
        for source, target in task.directions
    ]
