"""Twenty topics of textbook LDA on the same tokens, by `themery.LDA` and by each peer.

Each has its defaults, but tomotopy makes 1,000 sweeps and learns α. NPMI is over each topic's top
ten words, with whole documents as contexts. NMI compares the documents' main topics with their
labels. Every row is one seed, and another seed can move NPMI by about 0.01.

The parts, for `--only`, are the kinds of peer, `gibbs` and `variational`, and `bills_tenor`, which
takes the place of 20 Newsgroups.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Samplers, tomotopy_model

TOPICS = 20

# Topics by words, and each document's main topic.
Fitted = tuple[np.ndarray, np.ndarray]


def _themery(corpus: Any) -> Fitted:
    model = themery.LDA(TOPICS, random_state=0).fit(corpus).model_
    return model.topic_word, model.main_topics


def _tomotopy(corpus: Any) -> Fitted:
    model = tomotopy_model(corpus, TOPICS, 0, learn=True)
    model.train(1000, workers=2)
    order = themery.Vocabulary(model.used_vocabs).ids_in(corpus.vocabulary).argsort()
    topic_word = np.array([model.get_topic_word_dist(topic) for topic in range(TOPICS)])
    return topic_word[:, order], np.array([doc.get_topic_dist().argmax() for doc in model.docs])


def _scikit_learn(corpus: Any) -> Fitted:
    from sklearn.decomposition import LatentDirichletAllocation

    lda = LatentDirichletAllocation(TOPICS, random_state=0, n_jobs=2)
    main_topics = lda.fit_transform(corpus.counts).argmax(axis=1)
    return lda.components_, main_topics


def _gensim(corpus: Any) -> Fitted:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    bags = list(Sparse2Corpus(corpus.counts, documents_columns=False))
    lda = LdaModel(bags, TOPICS, dict(enumerate(corpus.vocabulary)), random_state=0)
    return lda.get_topics(), lda.inference(bags)[0].argmax(axis=1)


def _npmi(corpus: Any, topic_word: np.ndarray) -> float:
    scores, pairs = [], np.triu_indices(10, 1)
    for top in np.argsort(-topic_word)[:, :10]:
        present = (corpus.counts[:, top] > 0).toarray().astype(float)
        joint = np.maximum(present.T @ present / len(present), 1e-300)
        scores.append((np.log(joint / np.outer(*[joint.diagonal()] * 2)) / -np.log(joint))[pairs])
    return float(np.mean(scores))


def run(bench: Bench) -> None:
    tools = {"Themery": _themery}
    if "gibbs" in bench.chosen("gibbs", "variational"):
        tools["tomotopy, 1,000 sweeps"] = _tomotopy
    if "variational" in bench.chosen("gibbs", "variational"):
        tools |= {"scikit-learn": _scikit_learn, "gensim": _gensim}
    table = Table("A fit, and its scores", ["Corpus", "Tool", "Seconds", "NPMI", "NMI"])
    for name in bench.chosen("20newsgroups", if_named=["bills_tenor"]):
        corpus = themery.read(bench.path(f"{name}.parquet"), text="text")
        corpus = corpus.take(np.flatnonzero(corpus.lengths))
        Samplers(corpus).warm_up(TOPICS)
        _themery(corpus[:500])  # Loads the kernels.
        for tool, fit in tools.items():
            seconds, (topic_word, main) = bench.time(partial(fit, corpus))
            agreement = normalized_mutual_info_score(corpus.metadata["label"], main)
            table.row(f"`{name}`", tool, seconds, _npmi(corpus, topic_word), agreement)
