"""[Streaming LDA](models/streaming.md) with 50 topics on 20 Newsgroups: the training posts
shuffled, and then the test posts shuffled.

For accuracy, every model has the same tokens, one seed, and minibatches of 155. A post's features
are its proportions on arrival. A linear support vector machine learns from the training posts, and
is scored on the test posts. The defaults were chosen on the training posts alone. Online LDA needs
a fixed vocabulary, and gets the best of those that were tried. It has no warm-up, so compare it
with `warm_up=0`.

For speed, gensim's `LdaModel` gets ready counts of 30,000 hashed words, and returns no proportions.
Themery has every word, and answers every post. From texts, gensim has more to do too: its own
tokenizer and hashing, and a second pass for the proportions. gensim's default minibatch is 2,000,
and Themery's is 155.

For memory, the posts go round and round, with every fourth token replaced by a word that is never
seen before or after. The resident size includes the benchmark's own data. The last table is of
plain `fit` on a small pile that is sorted by label, as means of three seeds.

The parts, for `--only`, are `memory`, `accuracy`, `speed` and `small`; with `development`, the
stream is the training posts alone, and the last 30% of them are scored.
"""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import themery
from benchmarks.harness import Bench, Table, timed
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary
from themery.text.open_vocabulary import opening_options, read_opening, read_unbounded

TOPICS, BATCH, OPENING, HASHES = 50, 155, 2000, 30_000
SEEDS = 3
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


def measure_accuracy(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    table = Table("Test posts given the right newsgroup", ["Model", "Words", "Right, %"])
    for name, settings in (("`StreamingLDA`", {}), ("With `warm_up=0`", {"warm_up": 0})):
        stream = themery.StreamingLDA(TOPICS, n_jobs=1).set_params(**settings)
        score = accuracy(stream.partial_fit_transform(corpus), posts)
        table.row(name, f"{len(corpus.vocabulary):,}", score)
    # Of the fixed vocabularies that were tried, such as a dictionary or hashes, this is the best.
    kept = corpus[:OPENING].word_counts > 0
    fixed = renumbered(corpus, np.where(kept, np.cumsum(kept) - 1, -1))
    score = accuracy(variational(fixed), posts)
    name = f"Online LDA, on the words of the first {OPENING:,} posts"
    table.row(name, f"{len(fixed.vocabulary):,}", score)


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
    columns = ["Tool and input", "Minibatch", "Seconds", "Documents a second"]
    columns += ["Times as fast as gensim on counts"]
    table = Table("The whole stream", columns)
    with tempfile.TemporaryDirectory() as folder:
        posts.select("id", "text").write_ndjson(Path(folder, "posts.jsonl"))
        for size in (BATCH, GENSIM_BATCH):
            peer = timed(partial(gensim, size))[0]
            table.row("gensim, counts", size, peer, len(corpus) / peer, 1)
            on_tokens = partial(ours, corpus, OPENING, batch_size=size)
            works: dict[str, Callable[[], object]] = {
                "Themery, tokens": on_tokens,
                "Themery, tokens, `warm_up=0`": partial(on_tokens, warm_up=0),
            }
            if size == BATCH:
                works |= {
                    "gensim, texts, with proportions": gensim_on_text,
                    "Themery, texts, 2,000 in a call": partial(ours, texts, OPENING),
                    "Themery, texts, 155 in a call": partial(ours, texts, BATCH),
                    "`themery stream`, from start to exit": partial(command, Path(folder)),
                }
            for name, work in works.items():
                seconds = bench.time(work)[0]
                table.row(name, size, seconds, len(corpus) / seconds, peer / seconds)

    stream = themery.StreamingLDA(TOPICS, warm_up=0).partial_fit(texts[:OPENING])
    recipe = stream.stream_.recipe
    seconds = bench.time(lambda: [read_unbounded([text], recipe) for text in texts[:100]])[0]
    Table("Cutting one post into words", ["Milliseconds for a call"]).row(10 * seconds)


def measure_memory(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    """Posts in which every fourth token is a word that was never seen, and never comes again."""
    stream, process = themery.StreamingLDA(TOPICS, warm_up=0), psutil.Process()
    columns = ["Minibatches", "New words so far", "Words held", "Word lists, MB", "Resident, MB"]
    table = Table("Memory, as new words keep coming", columns)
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
            counts = (f"{count:,}" for count in (number + 1, invented, len(lists.table)))
            table.row(*counts, *(size / 1e6 for size in sizes))


def measure_small(bench: Bench, posts: pl.DataFrame, corpus: Corpus) -> None:
    """Plain `fit` on 400 documents, sorted by label."""
    columns = ["Corpus", "`StreamingLDA`", "With `warm_up=0`", "`LDA`"]
    table = Table("NMI with the labels, for 400 documents and ten topics", columns)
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
            models = (estimator.set_params(random_state=s).fit(pile).model_ for s in range(SEEDS))
            scores = [normalized_mutual_info_score(frame["label"], m.main_topics) for m in models]
            cells.append(float(np.mean(scores)))
        table.row(f"`{name}`", *cells)


def run(bench: Bench) -> None:
    posts = posts_of(bench)
    corpus = words_of(posts)
    parts = {
        "memory": measure_memory,
        "accuracy": measure_accuracy,
        "speed": measure_speed,
        "small": measure_small,
    }
    for name in bench.chosen(*parts):
        parts[name](bench, posts, corpus)
