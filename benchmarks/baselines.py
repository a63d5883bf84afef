"""LSI beside scikit-learn and gensim, and the mixture of unigrams beside topica's GSDMM.

The parts, for `--only`: lsi, mixture. Every tool gets the same tokens, in its own form and outside
the timing, and ends with a result for each document. gensim runs once.
"""

import warnings
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed

CORPORA = {"20newsgroups": "body", "bills_tenor": "text"}
COMPONENTS = (20, 100)
N_TOPICS = 20


@cache
def _corpus(bench: Bench, name: str) -> Any:
    frame = bench.frame(name).select(CORPORA[name], "label")
    corpus = themery.read(frame, text=CORPORA[name], language="en")
    corpus = corpus.take(np.flatnonzero(corpus.lengths))
    _ = corpus.counts  # The peers are given theirs too.
    return corpus


def _our_axes(corpus: Any, count: int, threads: int) -> np.ndarray:
    return themery.LSI(count, n_jobs=threads).fit(corpus).model_.word_weights


def _scikit_axes(counts: Any, count: int, threads: int) -> np.ndarray:
    svd = TruncatedSVD(count, random_state=0)
    with threadpool_limits(threads):
        svd.fit_transform(TfidfTransformer().fit_transform(counts))
    return svd.components_


def _gensim_axes(counts: Any, count: int) -> np.ndarray:
    """Its quickest way: one sparse matrix, with as many passes and spare columns as ours."""
    from gensim.models import LsiModel

    rows = TfidfTransformer().fit_transform(counts)
    words = dict(enumerate(range(rows.shape[1])))
    settings = {"power_iters": 5, "extra_samples": 10, "random_seed": 0}
    axes = LsiModel(rows.T.tocsc(), count, words, **settings).projection.u
    _ = rows @ axes
    return axes.T


def lsi(bench: Bench) -> None:
    columns = ["Corpus", "Components", "Tool", "Threads", "s", "Times ours", "Captured"]
    table = Table("LSI: the share of the tf-idf rows' squared length that is captured", columns)
    for name in CORPORA:
        corpus = _corpus(bench, name)
        counts, rows = corpus.counts, TfidfTransformer().fit_transform(corpus.counts)
        _our_axes(corpus[:200], 2, 1)  # Loads the kernels.
        for count in COMPONENTS:
            for threads in (1, 2):
                found = {
                    "Themery": bench.time(partial(_our_axes, corpus, count, threads)),
                    "scikit-learn": bench.time(partial(_scikit_axes, counts, count, threads)),
                }
                if threads == 2:
                    _gensim_axes(counts[:50], 2)  # Imports it.
                    found["gensim"] = timed(partial(_gensim_axes, counts, count))
                for tool, (seconds, axes) in found.items():
                    captured = np.square(rows @ axes.T).sum() / len(corpus)
                    ratio = seconds / found["Themery"][0]
                    table.row(name, count, tool, threads, seconds, ratio, f"{captured:.3%}")


def mixture(bench: Bench) -> None:
    import topica

    warnings.filterwarnings("ignore", "GSDMM")  # Its advice on long texts, and on the topics' cap.
    columns = ["Corpus", "Tool", "Threads", "s", "NMI with the labels"]
    table = Table(f"One topic for each document, {N_TOPICS} topics: medians of the seeds", columns)
    for name in CORPORA:
        corpus = _corpus(bench, name)
        nmi = partial(normalized_mutual_info_score, corpus.metadata["label"].to_numpy())
        themery.MixtureOfUnigrams(2).fit(corpus[:200])
        for n_chains, threads in ((5, 2), (5, 1), (1, 1)):
            runs = []
            for seed in range(bench.runs):
                ours = themery.MixtureOfUnigrams(N_TOPICS, n_chains=n_chains, random_state=seed)
                seconds, _ = timed(partial(ours.set_params(n_jobs=threads).fit, corpus))
                runs.append((seconds, nmi(ours.model_.main_topics)))
            table.row(name, f"Themery, n_chains={n_chains}", threads, *np.median(runs, axis=0))
        documents, runs = topica.Corpus.from_documents(list(corpus)), []
        for seed in range(bench.runs):
            peer = topica.GSDMM(N_TOPICS, seed=seed)
            seconds, _ = timed(partial(peer.fit, documents))
            runs.append((seconds, nmi(peer.doc_cluster)))
        table.row(name, "topica GSDMM, one chain", 1, *np.median(runs, axis=0))


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (lsi, mixture)}
    for name in bench.chosen(*parts):
        parts[name](bench)
