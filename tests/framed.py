"""Documents about three issues, each framed in two ways, among background words."""

import numpy as np
import polars as pl

import themery

ISSUES = ("tax", "war", "farm")
SIDES = {"left": -1, "right": 1}
_LETTERS = "abcdefghijkl"


def framed_texts(count, seed=0, n_sentences=5):
    """Texts, and for each its `issue`, its `side` and a `score` of 50 ± 10 with noise."""
    rng, texts, rows = np.random.default_rng(seed), [], []
    for _ in range(count):
        issue, side = str(rng.choice(ISSUES)), str(rng.choice(list(SIDES)))
        stems = rng.choice(["plain", issue, issue + side], (n_sentences, 8), p=[0.3, 0.25, 0.45])
        letters = rng.choice(list(_LETTERS), stems.shape)
        texts.append(" ".join(" ".join(row) + "." for row in np.char.add(stems, letters)))
        rows.append((issue, side, 50 + 10 * SIDES[side] + rng.normal(0, 2)))
    return texts, pl.DataFrame(rows, ["issue", "side", "score"], orient="row")


def framed_corpus(count, seed=0, **options):
    texts, columns = framed_texts(count, seed, options.pop("n_sentences", 5))
    return themery.Corpus.from_texts(texts, columns, "en", max_share=1.0, **options)


def stem_of(model, topic):
    """What most of a topic's leading words start with."""
    stems = [word[:-1] for word in model.top_words(topic, 8)]
    return max(stems, key=stems.count)
