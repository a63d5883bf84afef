"""How well each tool's topics match the labels that people gave, on 13 corpora.

Each corpus is a sample of 4,000 documents, or all if it has at most 4,500, with as many topics as
labels. "Words only" and "With the encoder" are the default model, [Neighbour
LDA](models/neighbour.md), which was tuned on the first six corpora and not on the other seven.
Those were scored a few times while it was made, and a fall on `bills_tenor` led to one retuning.

The peers are BERTopic 0.17 and turftopic 0.28. All encode with `all-MiniLM-L6-v2`, or
`paraphrase-multilingual-MiniLM-L12-v2` for Chinese. BERTopic's defaults choose their own number of
topics, and its outliers count as one. The peers name their topics from Themery's words, so that
stop words do not count against them. Their fits are kept, and may be from an earlier run.

NPMI and diversity, the share of listed words that are distinct, are over ten words. NPMI has
documents as contexts, and gives -1 to words that never meet, as many do in short texts. The
workbench orders our words in another way, and the peers' lists are the same in those rows.
Agreement is the AMI of two seeds.

From a file to saved topics, each tool has a new process, its defaults, and the same encoder,
already on disk. The last table [carries labels between languages](#several-languages), with 8,000
training and 2,000 test documents of ECNews. A topic is shared if each language has over a tenth of
it.

The parts, for `--only`, are `quality`, `sizes`, `speed` and `languages`, and any of the corpora.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers import clustering
from benchmarks.peers.clustering import PEERS, TOP_WORDS, Result
from benchmarks.peers.crosslingual import N_TOPICS, Task, accuracies
from themery.analysis.ranking import ranked_words
from themery.encoders import hub
from themery.runtime.monitor import Monitor

# The peers' results and all vectors are kept here, so that a second run fits only ours.
FOLDER = Path(tempfile.gettempdir()) / "themery-benchmark-topics"
PEERS_PYTHON = os.environ.get("PEERS_PYTHON", sys.executable)
TUNED = (
    *("20newsgroups", "banking77", "stackoverflow_titles", "bills_107th", "bills_summaries"),
    "thucnews_titles_zh",
)
# Nothing was tuned on these. Each has its file, and its language if the file has several.
UNTUNED = {
    "bills_tenor": ("bills_tenor", None),
    "xquad_en": ("xquad_wiki_12lang", "en"),
    "sib200_en": ("sib200_18lang", "en"),
    "newsfirst_en": ("newsfirst_en_si", "en"),
    "ecnews_en": ("ecnews_en_zh", "en"),
    "debian_en": ("debian_handbook_9lang", "en"),
    "shopping_zh": ("shopping_reviews_zh", None),
}
LONG = ("20newsgroups", "bills_summaries", "newsfirst_en", "debian_en")
OURS = ("LDA", "Words only", "With the encoder")
SAMPLE, LARGEST_WHOLE = 4000, 4500
MANY_LABELS, SEEDS = 20, 3

_BERTOPIC_JOB = """
import sys, polars, bertopic
texts = polars.read_parquet(sys.argv[1])["text"].to_list()
model = bertopic.BERTopic(embedding_model=sys.argv[2]).fit(texts)
model.save(sys.argv[3], serialization="safetensors")
"""


def run(bench: Bench) -> None:
    FOLDER.mkdir(exist_ok=True)
    parts = {"quality": quality, "sizes": sizes, "speed": speed, "languages": languages}
    for name in bench.chosen(*parts):
        parts[name](bench)


def encoder_for(name: str) -> str:
    return hub.MULTILINGUAL if name.endswith("zh") else hub.ENGLISH


def task_file(bench: Bench, name: str) -> Path:
    """The sample of a corpus that every tool gets, with Themery's words for the peers."""
    if (path := FOLDER / f"{name}.parquet").exists():
        return path
    file, language = UNTUNED.get(name, (name, None))
    frame = bench.frame(file).filter(pl.col("text").str.len_chars() > 0)
    frame = frame.filter(lang=language) if language else frame
    frame = frame.sample(SAMPLE, seed=0) if frame.height > LARGEST_WHOLE else frame
    corpus = themery.Corpus.from_texts(frame["text"], split=False)
    words = pl.Series([" ".join(map(_joined, tokens)) for tokens in corpus])
    encoder = pl.lit(hub.split_name(encoder_for(name))[0])
    label = pl.col("label").cast(pl.String)
    frame.select("text", label, words=words, encoder=encoder).write_parquet(path)
    return path


def _joined(word: str) -> str:
    return word.replace(" ", "_")


def vectors_of(name: str, texts: pl.Series, encoder: str) -> np.ndarray:
    if not (path := FOLDER / f"{name}.themery.npy").exists():
        np.save(path, themery.Encoder(encoder).encode(texts))
    return np.load(path)


def result_of(model: themery.TopicModel, words_of: Any) -> Result:
    lists = [words_of(model, topic, TOP_WORDS) for topic in model.topic_ids]
    return model.main_topics.tolist(), [list(map(_joined, words)) for words in lists]


def scores(results: list[Result], labels: pl.Series, documents: list[list[str]]) -> list[float]:
    """NMI, NPMI and diversity, as means over the seeds, and the agreement of two seeds."""
    holders = defaultdict(set)
    for row, words in enumerate(documents):
        for word in words:
            holders[word].add(row)

    def npmi(one: str, other: str) -> float:
        joint = len(holders[one] & holders[other]) / len(documents)
        apart = len(holders[one]) * len(holders[other]) / len(documents) ** 2
        return float(np.log(joint / apart) / -np.log(joint)) if joint else -1.0

    rows = []
    for main_topics, tops in results:
        listed = [word for top in tops for word in top]
        coherence = np.mean([npmi(*pair) for top in tops for pair in combinations(top, 2)])
        nmi = normalized_mutual_info_score(labels, main_topics)
        rows.append([nmi, coherence, len(set(listed)) / len(listed)])
    pairs = combinations([main_topics for main_topics, _ in results], 2)
    agreements = [adjusted_mutual_info_score(*pair) for pair in pairs]
    return [*np.mean(rows, axis=0), np.mean(agreements) if agreements else np.nan]


def corpus_scores(bench: Bench, name: str) -> list[list[float]]:
    """Tools by `scores`, and then the NPMI and diversity of the workbench's lists."""
    frame, seeds = pl.read_parquet(task_file(bench, name)), range(SEEDS)
    corpus = themery.Corpus.from_texts(frame["text"], split=False)
    encoded = corpus.with_vectors(vectors_of(name, frame["text"], encoder_for(name)))
    k, documents = frame["label"].n_unique(), [list(map(_joined, tokens)) for tokens in corpus]
    rows = []
    neighbour = themery.NeighbourLDA
    for kind, given in ((themery.LDA, corpus), (neighbour, corpus), (neighbour, encoded)):
        models = [kind(k, random_state=seed).fit(given).model_ for seed in seeds]
        printed, on_cards = (
            scores([result_of(model, words_of) for model in models], frame["label"], documents)
            for words_of in (themery.TopicModel.top_words, ranked_words)
        )
        rows.append(printed + on_cards[1:3])
    for peer in PEERS:
        files = [clustering.result_file(FOLDER, name, peer, seed) for seed in seeds]
        results = [json.loads(file.read_text()) for file in files]
        found = scores(results, frame["label"], [words.split() for words in frame["words"]])
        rows.append(found + found[1:3])
    return rows


def quality(bench: Bench) -> None:
    names = bench.chosen(*TUNED, *UNTUNED)
    for name in names:
        task_file(bench, name)
    peers = [PEERS_PYTHON, "-P", clustering.__file__, FOLDER, str(SEEDS), *names]
    subprocess.run(peers, check=True, stdout=subprocess.DEVNULL)

    table = Table(
        f"NMI with the labels, and other scores below, as means of {SEEDS} seeds",
        ["Corpus", *OURS, *PEERS.values()],
    )
    found = {}
    for name in names:
        found[name] = np.array(corpus_scores(bench, name))
        table.row(f"`{name}`", *(f"{value:.3f}" for value in found[name][:, 0]))
    summaries = (
        ("Mean NMI", names, 0),
        ("Mean NMI, untuned", UNTUNED, 0),
        ("NPMI", names, 1),
        ("NPMI, long texts", LONG, 1),
        ("Diversity", names, 2),
        ("NPMI, long texts, in the workbench's order", LONG, 4),
        ("Diversity, in the workbench's order", names, 5),
        ("Agreement of seeds", names, 3),
    )
    for title, some, column in summaries:
        if values := [found[name][:, column] for name in some if name in found]:
            table.row(f"**{title}**", *(f"{value:.3f}" for value in np.mean(values, axis=0)))


def sizes(bench: Bench) -> None:
    """What `-k auto` chooses, on every corpus that has many labels."""
    table = Table("The number of topics that `-k auto` chooses", ["Corpus", "Labels", *OURS[1:]])
    for name in bench.chosen(*TUNED, *UNTUNED):
        frame = pl.read_parquet(task_file(bench, name))
        if (n_labels := frame["label"].n_unique()) >= MANY_LABELS:
            corpus = themery.Corpus.from_texts(frame["text"], split=False)
            encoded = corpus.with_vectors(vectors_of(name, frame["text"], encoder_for(name)))
            chosen = [themery.suggest_k(each).best for each in (corpus, encoded)]
            table.row(f"`{name}`", n_labels, *chosen)


def speed(bench: Bench) -> None:
    """From a file to saved topics, each in a new process, with the model on disk already."""
    columns = ["Sample of", "`themery fit --encoder auto`", "BERTopic", "Times faster"]
    table = Table("Seconds from a file to saved topics", columns)
    for name in bench.chosen("banking77", "bills_summaries", "20newsgroups"):
        path, model = task_file(bench, name), hub.split_name(hub.ENGLISH)[0]
        ours = [sys.executable, "-m", "themery", "fit", path, "--text", "text", "--overwrite"]
        ours += ["--encoder", "auto", "-o", FOLDER / "timed.themery"]
        theirs = [PEERS_PYTHON, "-c", _BERTOPIC_JOB, path, model, FOLDER / "timed.bertopic"]
        seconds = [
            bench.time(lambda line=line: subprocess.run(line, check=True, capture_output=True))[0]
            for line in (ours, theirs)
        ]
        table.row(f"`{name}`", *seconds, seconds[1] / seconds[0])


def languages(bench: Bench) -> None:
    """Labels carried between the English and the Chinese of ECNews, as in `multilingual`."""
    frame = bench.frame("ecnews_en_zh")
    # The file's Chinese is cut into words, which is not how an encoder meets it.
    unspaced = pl.col("text").str.replace_all(" ", "")
    natural = pl.when(lang="zh").then(unspaced).otherwise("text")
    corpora = {}
    for part, size in {"train": 2 * SAMPLE, "test": SAMPLE // 2}.items():
        rows = frame.filter(split=part).sample(size, seed=0)
        tokens = rows["text"].str.extract_all(r"\S+").to_list()
        corpus = themery.Corpus.from_tokens(tokens, rows.select("lang", "label"), rows["lang"])
        vectors = vectors_of(f"ecnews_{part}", rows.select(natural).to_series(), hub.MULTILINGUAL)
        corpora[part] = corpus.with_vectors(vectors)
    task = Task(corpora["train"], corpora["test"], bench.path("dict_cedict_zh_en.txt.gz"))

    tools = {
        "`MultilingualLDA`, CC-CEDICT": themery.MultilingualLDA(dictionary=task.dictionary),
        "`MultilingualAnchors`, CC-CEDICT": themery.MultilingualAnchors(dictionary=task.dictionary),
        "The encoder, no dictionary": themery.NeighbourLDA(),
    }
    columns = [f"{one} to {other}" for one, other in task.directions]
    title = f"Percent of labels right in English (en) and Chinese (zh), as means of {SEEDS} seeds"
    table = Table(title, ["Method", *columns, f"Shared topics, of {N_TOPICS}"])
    is_english = (task.train.metadata["lang"] == "en").to_numpy()
    for tool, estimator in tools.items():
        results = []
        for seed in range(SEEDS):
            estimator.set_params(n_components=N_TOPICS, random_state=seed)
            model = estimator.fit(task.train, monitor=Monitor()).model_
            english = model.doc_topic[is_english].sum(axis=0) / model.doc_topic.sum(axis=0)
            results.append([*accuracies(task, model), np.sum(np.abs(english - 0.5) < 0.4)])
        table.row(tool, *np.mean(results, axis=0).tolist())
