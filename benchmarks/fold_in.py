"""Finding the topics of new documents, beside tomotopy's `infer`, on two threads.

tomotopy fits 50 topics to half of the documents, and both tools are given those very topics. Each
sees half of every held-out document. The other half gives the perplexity of the proportions that it
found, where lower is better.

The parts, for `--only`, are `20newsgroups`, `ap`, and `imdb`, which runs only if it is named.
"""

from dataclasses import replace

import numpy as np

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import tomotopy_model
from themery.inference.held_out import halves, score_tokens
from themery.inference.transform import infer

TOPICS, THREADS = 50, 2
_MOST_DOCUMENTS = 4000


def _compare(bench: Bench, name: str, table: Table) -> None:
    corpus = themery.read(bench.path(f"{name}.parquet"), text="text")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.lengths > 9))
    training, held_out = map(corpus.take, np.array_split(rows[: 2 * _MOST_DOCUMENTS], 2))
    peer = tomotopy_model(training, TOPICS, 0, learn=True)
    peer.train(100, workers=THREADS)

    vocabulary = themery.Vocabulary(peer.used_vocabs)
    topic_word = np.array([peer.get_topic_word_dist(topic) for topic in range(TOPICS)])
    shell = themery.LDA(TOPICS, max_sweeps=1).fit(training.with_vocabulary(vocabulary)).model_
    model = replace(shell, word_weights=topic_word, doc_prior=np.array(peer.alpha, float))
    seen, scored = halves(held_out.with_vocabulary(vocabulary))

    documents = [[peer.make_doc(tokens) for tokens in seen] for _ in range(bench.runs)]
    theirs, their_topics = bench.time(lambda: peer.infer(documents.pop(), workers=THREADS)[0])
    infer(model, seen[:10], THREADS)  # Loads the kernel.
    infer(model, seen, THREADS)  # Loads the kernels.
    ours, our_topics = bench.time(lambda: infer(model, seen, THREADS).doc_topic)
    perplexities = [
        score_tokens(scored, np.array(found), model.topic_word).perplexity
        for found in (our_topics, their_topics)
    ]
    times = ours, theirs, f"{theirs / ours:.0f}x"
    table.row(f"`{name}`", f"{len(seen):,}", *times, *perplexities)


def run(bench: Bench) -> None:
    columns = ["Corpus", "Documents", "Themery, s", "tomotopy, s", "Ratio"]
    table = Table("Time and perplexity", [*columns, "Themery's perplexity", "tomotopy's"])
    for name in bench.chosen("20newsgroups", "ap", if_named=["imdb"]):
        _compare(bench, name, table)
