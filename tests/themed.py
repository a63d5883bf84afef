"""A small dated corpus on three themes, with its true model. Nothing is fitted."""

import random
from datetime import date

import numpy as np
import polars as pl

import themery
from themery.core.model import TopicModel

# The ids are neither in order nor in a row, as after edits.
THEMES = {
    7: "wheat barley tractor harvest soil orchard cattle plough meadow grain",
    2: "anchor harbour mast rudder sailor voyage tide compass keel lighthouse",
    40: "violin melody chorus piano rhythm trumpet concert opera guitar harmony",
}
# Nothing is from March, and the dates stop in the middle of May.
DAYS = [date(2024, month, day) for month in (1, 2, 4, 5) for day in range(1, 30)][:100]


def themed_frame():
    """Row r is mostly on theme r % 3, with a second paragraph on the next. Row 5 is blank."""
    rng, themes = random.Random(0), [words.split() for words in THEMES.values()]

    def paragraph(theme, length):
        return " and the ".join(rng.choices(themes[theme % 3], k=length)).capitalize() + "."

    texts = [
        f"{paragraph(row, 30)}\n\n{paragraph(row + 1, 1 + row % 9)} "
        f"Secret{chr(97 + row % 26)}{chr(97 + row // 26)}."
        for row in range(len(DAYS))
    ]
    texts[5] = ""
    desks = [["farm", "sea", "stage"][row % 3] for row in range(len(DAYS))]
    ids = [f"doc{row:03}" for row in range(len(DAYS))]
    return pl.DataFrame({"id": ids, "day": DAYS, "desk": desks, "text": texts})


def themed_corpus(frame=None, **options):
    frame = themed_frame() if frame is None else frame
    settings = {"phrases": False, "min_docs": 2, "max_share": 1.0} | options
    return themery.read(frame, "text", "id", "day", "en", **settings)


def true_model(corpus, names=None):
    owns = np.array(
        [[word in theme.split() for word in corpus.vocabulary] for theme in THEMES.values()]
    )
    return TopicModel(
        corpus.vocabulary,
        list(THEMES),
        (owns * corpus.word_counts + 0.01).astype(np.float32),
        (corpus.counts @ owns.T.astype(int)).astype(np.float32),
        np.full(3, 0.1),
        corpus.lengths,
        corpus.word_counts,
        "lda",
        {"n_components": 3, "random_state": 11, "doc_topic_prior": None},
        corpus.recipe,
        {2: "Sailing"} if names is None else names,
    )


class Known:
    """An estimator whose fit is the true model."""

    def prepared(self, corpus, monitor=None):
        return corpus

    def fit(self, corpus, monitor=None):
        self.model_ = true_model(corpus)
        return self


def themed_project(path, corpus=None, **options):
    return themery.Project.create(
        path, themed_corpus() if corpus is None else corpus, Known(), **options
    )
