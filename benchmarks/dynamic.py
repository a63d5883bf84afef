"""[Dynamic topics](models/dynamic.md) on the paragraphs of the State of the Union speeches, in 12
periods of 20 years, with 20 topics and two threads.

A tenth of the paragraphs are held out, and half of each predicts its other half. Themery's time
includes its static start. tomotopy's `DTModel` has the same tokens and its default settings, and
runs once. Its topics are also scored with Themery's fold-in, in case its own inference is the
weaker.

The parts, for `--only`, are `ours` and the slow `tomotopy`.
"""

import warnings
from typing import Any

import numpy as np

import themery
from benchmarks.harness import Bench, Table, timed
from themery.inference.fold_in import fold_in
from themery.inference.held_out import completion, halves, score_tokens
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.transform import by_period
from themery.runtime.workers import Workers
from themery.samples import speeches

TOPICS, THREADS, SWEEPS = 20, 2, 1000
STARTS = list(range(1790, 2030, 20))


def _tomotopy(train: Any, test: Any, model: Any) -> tuple[float, float, float]:
    """Its seconds, and its perplexity with its own proportions and with our fold-in's."""
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    timeline = TimePart.drift(model).timeline
    peer = tomotopy.DTModel(k=TOPICS, t=len(STARTS), seed=0)
    for tokens, period in zip(train, timeline.periods_of(train).tolist(), strict=True):
        peer.add_doc(tokens, timepoint=period)
    seconds, _ = timed(lambda: peer.train(SWEEPS, workers=THREADS))

    order = train.vocabulary.ids_in(themery.Vocabulary(peer.used_vocabs))
    (seen, scored), totals = halves(test), np.zeros(2)
    for period, rows in by_period(timeline.periods_of(test), scored.lengths):
        topics = np.array([peer.get_topic_word_dist(k, period) for k in range(TOPICS)])[:, order]
        documents = [peer.make_doc(seen[row], timepoint=period) for row in rows.tolist()]
        with Workers(THREADS) as workers:
            mixes = fold_in(seen.take(rows), topics, model.doc_prior, workers)[0] + model.doc_prior
        found = np.array(peer.infer(documents, workers=THREADS)[0]), mixes / mixes.sum(1)[:, None]
        totals += [score_tokens(scored.take(rows), each, topics).log_likelihood for each in found]
    return seconds, *np.exp(-totals / scored.n_tokens).tolist()


def run(bench: Bench) -> None:
    corpus = themery.read(speeches(), "text", "id", "date", "en", split="paragraphs")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.lengths))
    train, test = (
        corpus.take(np.sort(rows[len(rows) // 10 :])),
        corpus.take(rows[: len(rows) // 10]),
    )
    vocabulary = train.vocabulary.take(np.flatnonzero(train.word_counts))
    train, test = train.with_vocabulary(vocabulary), test.with_vocabulary(vocabulary)
    dynamic = themery.DynamicTopics(TOPICS, period=STARTS, n_jobs=THREADS)
    dynamic.fit(test)  # Load the kernels.

    columns = ["Model", "Seconds", "Times Themery's", "Held-out perplexity"]
    table = Table(f"A fit to {train.n_tokens:,} tokens", columns)
    ours, _ = bench.time(lambda: dynamic.fit(train))
    table.row("`DynamicTopics`", ours, "", completion(dynamic.model_, test).perplexity)
    seconds, static = bench.time(lambda: themery.LDA(TOPICS, n_jobs=THREADS).fit(train))
    table.row("`LDA`, with no periods", seconds, "", completion(static.model_, test).perplexity)
    if "tomotopy" in bench.chosen("ours", "tomotopy"):
        seconds, own, helped = _tomotopy(train, test, dynamic.model_)
        table.row(f"tomotopy, {SWEEPS:,} sweeps", seconds, f"{seconds / ours:.0f}x", own)
        table.row("Its topics, with Themery's fold-in", "", "", helped)
