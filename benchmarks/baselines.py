"""[LSI and the mixture of unigrams](models/baselines.md), from ready counts to a result for each
document.

Every tool gets the same tokens, in its own form and outside the timing. The texts are the bodies of
20 Newsgroups, and titles of bills. LSI runs on two threads, beside scikit-learn's tf-idf and
`TruncatedSVD`, and gensim's `LsiModel` with as many passes as ours. "Captured" is the share of the
tf-idf rows' squared length that the components hold. The mixture's peer is topica's `GSDMM`, which
is one chain on one thread. Its table is of one seed, and gensim and topica run once.

The parts, for `--only`, are `lsi` and `mixture`.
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
N_TOPICS, THREADS = 20, 2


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
    columns = ["Corpus", "Components", "Tool", "Seconds", "Times Themery's", "Captured"]
    table = Table("LSI", columns)
    for name in CORPORA:
        corpus = _corpus(bench, name)
        counts, rows = corpus.counts, TfidfTransformer().fit_transform(corpus.counts)
        _our_axes(corpus[:200], 2, 1)  # Loads the kernels.
        _gensim_axes(counts[:50], 2)  # Imports it.
        for count in COMPONENTS:
            found = {
                "Themery": bench.time(partial(_our_axes, corpus, count, THREADS)),
                "scikit-learn": bench.time(partial(_scikit_axes, counts, count, THREADS)),
                "gensim": timed(partial(_gensim_axes, counts, count)),
            }
            for tool, (seconds, axes) in found.items():
                captured = np.square(rows @ axes.T).sum() / len(corpus)
                ratio = seconds / found["Themery"][0]
                table.row(f"`{name}`", count, tool, seconds, f"{ratio:.1f}x", f"{captured:.3%}")


def mixture(bench: Bench) -> None:
    import topica

    warnings.filterwarnings("ignore", "GSDMM")  # Its advice on long texts, and on the topics' cap.
    columns = ["Corpus", "Tool", "Threads", "Seconds", "NMI with the labels"]
    table = Table(f"The mixture, with {N_TOPICS} topics", columns)
    for name in CORPORA:
        corpus = _corpus(bench, name)
        nmi = partial(normalized_mutual_info_score, corpus.metadata["label"].to_numpy())
        themery.MixtureOfUnigrams(2).fit(corpus[:200])
        for tool, n_chains, threads in (("five chains", 5, THREADS), ("one chain", 1, 1)):
            ours = themery.MixtureOfUnigrams(N_TOPICS, n_chains=n_chains, n_jobs=threads)
            seconds, _ = bench.time(partial(ours.fit, corpus))
            agreement = nmi(ours.model_.main_topics)
            table.row(f"`{name}`", f"Themery, {tool}", threads, seconds, agreement)
        documents = topica.Corpus.from_documents(list(corpus))
        peer = topica.GSDMM(N_TOPICS, seed=0)
        seconds, _ = timed(partial(peer.fit, documents))
        table.row(f"`{name}`", "topica's `GSDMM`", 1, seconds, nmi(peer.doc_cluster))


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (lsi, mixture)}
    for name in bench.chosen(*parts):
        parts[name](bench)
