"""The streaming model: accuracy, speed beside gensim, memory, and small piles.

The stream is 20 Newsgroups: the training posts shuffled, then the test posts shuffled. Parts for
`--only`: accuracy, dynamic, speed, memory, small. With `development`, the stream is the training
posts alone, and the last 30% of them are scored.
"""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from scipy.special import digamma
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import themery
from benchmarks.harness import Bench, Table, timed
from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary
from themery.models.streaming.minibatches import (
    KEPT_SWEEPS,
    Minibatch,
    document_counts,
    sample_tokens,
    word_counts,
)
from themery.runtime.workers import Workers
from themery.text.open_vocabulary import opening_options, read_opening, read_unbounded

TOPICS, BATCH, OPENING, HASHES = 50, 155, 2000, 30_000
GENSIM_BATCH = 2000  # Its default.
OFFSET, DECAY, PRIOR = 64.0, 0.6, 1 / TOPICS


def posts_of(bench: Bench) -> pl.DataFrame:
    posts, rng = bench.frame("20newsgroups"), np.random.default_rng(0)
    train, test = (posts.filter(split=split) for split in ("train", "test"))
    train, test = train[rng.permutation(len(train))], test[rng.permutation(len(test))]
    if "development" in bench.only:
        return train.with_columns(is_train=pl.int_range(pl.len()) < 0.7 * pl.len())
    return pl.concat([train, test]).with_columns(is_train=pl.col("split") == "train")


def words_of(posts: pl.DataFrame) -> Corpus:
    """Every model gets these tokens. They depend on nothing after the opening."""
    opening = replace(Documents.numbered(OPENING), texts=posts["text"].head(OPENING))
    return read_unbounded(posts["text"], read_opening(opening, opening_options()).recipe)


def accuracy(features: Array, posts: pl.DataFrame) -> float:
    train, labels = posts["is_train"].to_numpy(), posts["label"].to_numpy()
    classifier = make_pipeline(MinMaxScaler(), SVC(kernel="linear", C=1))
    return 100 * classifier.fit(features[train], labels[train]).score(
        features[~train], labels[~train]
    )


def renumbered(corpus: Corpus, ids: Array) -> Corpus:
    """The corpus with each word under another id, or dropped where that is -1."""
    known = corpus.keep_tokens((ids >= 0)[corpus.words])
    vocabulary = Vocabulary(map(str, range(ids.max() + 1)))
    return replace(known, vocabulary=vocabulary, words=ids[known.words].astype(np.int32), recipe={})


def hashes_of(corpus: Corpus) -> Array:
    return np.array([zlib.crc32(word.encode()) for word in corpus.vocabulary])


def in_dictionary(corpus: Corpus) -> Array:
    import simplemma

    return np.array([simplemma.is_known(word, "en") for word in corpus.vocabulary])


def fixed_vocabularies(corpus: Corpus) -> Iterator[tuple[str, Corpus]]:
    def only(kept: Array) -> Array:
        return np.where(kept, np.cumsum(kept) - 1, -1)

    listed, hashes = only(in_dictionary(corpus)), hashes_of(corpus)
    for name, ids in {
        "the first minibatch's words": only(corpus[:BATCH].word_counts > 0),
        f"the first {OPENING:,} posts' words": only(corpus[:OPENING].word_counts > 0),
        "a dictionary": listed,
        "a dictionary, other words hashed onto it": np.where(
            listed >= 0, listed, hashes % (listed.max() + 1)
        ),
        f"{HASHES:,} hashes": hashes % HASHES,
    }.items():
        yield name, renumbered(corpus, ids)


def variational(corpus: Corpus) -> Array:
    """Online variational Bayes. Each minibatch but the first is answered before it is learnt."""
    lda = themery.LDA(
        TOPICS,
        learning_method="online",
        doc_topic_prior=PRIOR,
        topic_word_prior=PRIOR,
        batch_size=BATCH,
        learning_offset=OFFSET,
        learning_decay=DECAY,
        total_samples=len(corpus),
        n_jobs=1,
    )
    features = [lda.partial_fit(corpus[:BATCH]).transform(corpus[:BATCH])]
    for first in range(BATCH, len(corpus), BATCH):
        features.append(lda.transform(batch := corpus[first : first + BATCH]))
        lda.partial_fit(batch)
    return np.concatenate(features)


def hybrid(corpus: Corpus) -> Array:
    """Dirichlet topics, with the streaming model's own sampler as the local step."""
    topics = np.random.default_rng(0).gamma(100, 0.01, (TOPICS, len(corpus.vocabulary)))
    stream, features = Minibatch(list(corpus.vocabulary), corpus.words, corpus.offsets), []
    with Workers(1) as workers:
        for number, batch in enumerate(stream.cut(BATCH, BATCH), 1):
            ids, step = list(map(int, batch.words)), (OFFSET + number) ** -DECAY
            log_weights = digamma(topics[:, ids]) - digamma(topics.sum(axis=1, keepdims=True))
            samples = sample_tokens(batch, log_weights, np.full(TOPICS, PRIOR), number, workers)
            counts = document_counts(batch, samples, np.ones(len(ids), bool), TOPICS)
            features.append(counts / KEPT_SWEEPS + PRIOR)
            topics *= 1 - step
            topics += step * PRIOR
            scale = len(corpus) / len(batch) / KEPT_SWEEPS
            topics[:, ids] += step * scale * word_counts(batch, samples, TOPICS)[0]
    return normalise_rows(np.concatenate(features))


def measure_accuracy(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    table = Table("Accuracy %, on arrival", ["Model", "Vocabulary", "Words", "Each seed"])
    for name, settings, seeds in (
        ("StreamingLDA", {}, bench.runs),
        ("StreamingLDA, warm_up=0", {"warm_up": 0}, bench.runs),
        ("StreamingLDA, character_model=True", {"character_model": True}, 1),
    ):
        streams = (
            themery.StreamingLDA(TOPICS, random_state=seed, n_jobs=1, **settings)
            for seed in range(seeds)
        )
        scores = [accuracy(stream.partial_fit_transform(corpus), posts) for stream in streams]
        table.row(name, "open", len(corpus.vocabulary), ", ".join(f"{s:.1f}" for s in scores))
    for name, fixed in fixed_vocabularies(corpus):
        for method in (variational, hybrid):
            table.row(method.__name__, name, len(fixed.vocabulary), accuracy(method(fixed), posts))


def measure_dynamic(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    kept = np.flatnonzero(in_dictionary(corpus) & (corpus.word_counts >= 5))
    corpus = corpus.with_vocabulary(corpus.vocabulary.take(kept))
    slices = pl.DataFrame({"slice": np.arange(len(corpus)) // (10 * BATCH)})
    corpus = replace(corpus, documents=replace(corpus.documents, metadata=slices))
    features = themery.DynamicTopics(TOPICS, time="slice", period=1).fit_transform(corpus)
    table = Table("Accuracy %, with all the posts at once", ["Model", "Words", "Accuracy"])
    table.row("DynamicTopics", len(kept), accuracy(features, posts))


def measure_speed(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    from gensim.corpora import HashDictionary
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel
    from gensim.parsing.preprocessing import STOPWORDS
    from gensim.utils import simple_preprocess

    hashed = renumbered(corpus, hashes_of(corpus) % HASHES)
    bags = list(Sparse2Corpus(hashed.counts, documents_columns=False))
    texts, words = posts["text"].to_list(), dict(enumerate(hashed.vocabulary))
    settings = {"offset": OFFSET, "decay": DECAY, "eval_every": None, "random_state": 0}

    def gensim(size: int) -> object:
        return LdaModel(bags, TOPICS, words, chunksize=size, **settings)

    def gensim_on_text() -> object:
        """What a user of gensim does to get what ours gives: each post's topics, from its text."""
        hashes = HashDictionary(id_range=HASHES, myhash=zlib.crc32, debug=False)
        lda = LdaModel(None, TOPICS, words, chunksize=BATCH, **settings)
        for first in range(0, len(texts), BATCH):
            cut = map(simple_preprocess, texts[first : first + BATCH])
            batch = [hashes.doc2bow([w for w in post if w not in STOPWORDS]) for post in cut]
            lda.inference(batch)
            lda.update(batch)
        return lda

    def ours(documents: object, size: int, **own: int) -> object:
        stream = themery.StreamingLDA(TOPICS, **own)
        for first in range(0, len(corpus), size):
            stream.partial_fit_transform(documents[first : first + size])
        return stream.model_

    def command(folder: Path) -> object:
        code = "from themery.cli.app import main; main()"
        arguments = [
            "stream",
            "p",
            "posts.jsonl",
            "-k",
            str(TOPICS),
            "-o",
            "out.csv",
            "--overwrite",
        ]
        line = [sys.executable, "-c", code, *arguments]
        return subprocess.run(line, cwd=folder, check=True, capture_output=True)

    themery.StreamingLDA(TOPICS).fit(texts[:400])  # Loads the kernels.
    table = Table("Speed", ["What", "Minibatch", "Seconds", "Documents a second", "Times gensim"])
    with tempfile.TemporaryDirectory() as folder:
        posts.select("id", "text").write_ndjson(Path(folder, "posts.jsonl"))
        for size in (BATCH, GENSIM_BATCH):
            peer = timed(partial(gensim, size))[0]
            table.row("gensim", size, peer, len(corpus) / peer, 1)
            on_tokens = partial(ours, corpus, OPENING, batch_size=size)
            works: dict[str, Callable[[], object]] = {
                "tokens": on_tokens,
                "tokens, warm_up=0": partial(on_tokens, warm_up=0),
                "tokens, warm_up=0, one thread": partial(on_tokens, warm_up=0, n_jobs=1),
            }
            if size == BATCH:
                works |= {
                    "gensim from texts, with proportions": gensim_on_text,
                    "texts, 2,000 in a call": partial(ours, texts, OPENING),
                    "texts, 155 in a call": partial(ours, texts, BATCH),
                    "themery stream, from start to exit": partial(command, Path(folder)),
                }
            for name, work in works.items():
                seconds = bench.time(work)[0]
                table.row(name, size, seconds, len(corpus) / seconds, peer / seconds)


def measure_memory(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    """Posts in which every fourth token is a word that was never seen, and never comes again."""
    stream, process = themery.StreamingLDA(TOPICS, warm_up=0), psutil.Process()
    table = Table("Memory", ["Minibatches", "New words", "Words held", "Lists MB", "Resident MB"])
    names, invented = np.array(corpus.vocabulary.words, object), 0
    for number in range(1000):
        batch = corpus.take(np.arange(number * BATCH, (number + 1) * BATCH) % len(corpus))
        used, tokens = np.unique(batch.words, return_inverse=True)
        count = len(tokens[::4])
        tokens[::4] = len(used) + np.arange(count)
        new = (f"new{word}" for word in range(invented, invented + count))
        invented += count
        words = Vocabulary([*names[used], *new])
        stream.partial_fit(replace(batch, vocabulary=words, words=tokens.astype(np.int32)))
        if number + 1 in (100, 200, 400, 600, 800, 1000):
            lists = stream.stream_.learner.lists
            sizes = sum(c.nbytes for c in lists.columns.values()), process.memory_info().rss
            table.row(number + 1, invented, len(lists.table), *(size / 1e6 for size in sizes))


def measure_small(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    """Plain `fit` on 400 documents, sorted by label."""
    columns = ["Corpus", "StreamingLDA", "StreamingLDA, warm_up=0", "LDA"]
    table = Table("400 documents, 10 topics: main topic against label (NMI)", columns)
    for name in ("20newsgroups", "bills_summaries"):
        frame = bench.frame(name)
        largest = frame["label"].value_counts().sort("count", "label")["label"].tail(10)
        frame = frame.filter(pl.col("label").is_in(largest.implode()))
        frame = frame.sample(400, seed=0).sort("label", maintain_order=True)
        pile, cells = Corpus.from_texts(frame["text"]), []
        for estimator in (
            themery.StreamingLDA(10),
            themery.StreamingLDA(10, warm_up=0),
            themery.LDA(10),
        ):
            models = (
                estimator.set_params(random_state=s).fit(pile).model_ for s in range(bench.runs)
            )
            scores = [normalized_mutual_info_score(frame["label"], m.main_topics) for m in models]
            cells.append(float(np.mean(scores)))
        table.row(name, *cells)


def run(bench: Bench) -> None:
    posts = posts_of(bench)
    corpus = words_of(posts)
    parts = {
        "memory": measure_memory,
        "accuracy": measure_accuracy,
        "dynamic": measure_dynamic,
        "speed": measure_speed,
        "small": measure_small,
    }
    for name in bench.chosen(*parts):
        parts[name](bench, posts, corpus)
