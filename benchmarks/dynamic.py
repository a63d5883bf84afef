"""The dynamic model beside tomotopy's `DTModel` and static LDA, and on a large corpus.

Parts: `demo` (State of the Union paragraphs in 12 periods of 20 years, 20 topics, two threads, a
tenth held out), `tomotopy` (the same, with that slow peer) and `un_general_debate`.
"""

import sys
import tempfile
import warnings
from pathlib import Path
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


def _demo(bench: Bench, with_peer: bool) -> None:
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

    table = Table(f"The demo: {train}", ["Model", "Seconds", "Ratio", "Held-out perplexity"])
    ours, _ = bench.time(lambda: dynamic.fit(train))
    table.row("DynamicTopics", ours, "", completion(dynamic.model_, test).perplexity)
    seconds, static = bench.time(lambda: themery.LDA(TOPICS, n_jobs=THREADS).fit(train))
    table.row("LDA", seconds, "", completion(static.model_, test).perplexity)
    if with_peer:
        seconds, own, helped = _tomotopy(train, test, dynamic.model_)
        table.row(f"tomotopy, {SWEEPS:,} sweeps", seconds, f"{seconds / ours:.0f}x", own)
        table.row("its topics, with our fold-in", "", "", helped)


def _large(bench: Bench) -> None:
    import resource

    corpus = themery.read(bench.path("un_general_debate.parquet"), text="text")
    dynamic = themery.DynamicTopics(30, period="year", n_jobs=THREADS)
    seconds, model = timed(lambda: dynamic.fit(corpus).model_)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        size = path.stat().st_size / 2**20
    columns = ["Periods", "Passes", "Seconds", "Peak, with reading, GB", "Saved model, MB"]
    table = Table(f"un_general_debate: {corpus}", columns)
    table.row(len(dynamic.periods_), dynamic.n_iter_, seconds, peak, size)


def run(bench: Bench) -> None:
    parts = bench.chosen("un_general_debate", "demo", "tomotopy")
    if "un_general_debate" in parts:  # First, so that the process's peak is its own.
        _large(bench)
    if {"demo", "tomotopy"} & set(parts):
        _demo(bench, "tomotopy" in parts)
