"""Topics' names: what they cost, and a blind comparison with three words and with BERTopic's.

Parts: time, sheets and score. `sheets` writes shuffled, unlabelled sheets and their key to the
folder `name-sheets`. A judge answers them in the order of their numbers, without the key, in
`answers.txt` there: pairs such as `P12=A` or `N3=F`, with `=T` for a tie. `score` reads that.
"""

import json
import random
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table
from themery.core.messages import one_line
from themery.inference.naming.names import with_names
from themery.text.spans import search_lines

FOLDER = Path("name-sheets")
# Each corpus's language, and the most documents to take.
CORPORA = {
    "ap": ("en", 2246),
    "bills_summaries": ("en", 1000),
    "banking77": ("en", 5000),
    "thucnews_titles_zh": ("zh", 8000),
    "debian_handbook_9lang": ("fr", 1000),
}
TOPICS, DOCUMENTS = 12, 20


def _time(bench: Bench) -> None:
    table = Table("Naming 20 topics, seconds", ["Corpus", "Fit with names", "Names", "Added, %"])
    for name in ("20newsgroups", "sotu", "banking77", "bills_summaries"):
        corpus = themery.read(bench.frame(name).select("text"))
        whole, estimator = bench.time(partial(themery.NeighbourLDA(20).fit, corpus))
        naming, _ = bench.time(partial(with_names, estimator.model_, corpus))
        table.row(name, whole, naming, 100 * naming / (whole - naming))


def _fitted(bench: Bench, name: str) -> tuple[themery.TopicModel, themery.Corpus]:
    language, most = CORPORA[name]
    frame = bench.frame(name)
    if "lang" in frame.columns:
        frame = frame.filter(pl.col("lang") == language)
    corpus = themery.read(frame.sample(min(most, len(frame)), seed=2).select("text"))
    return themery.NeighbourLDA(TOPICS, random_state=2).fit(corpus).model_, corpus


def _bertopic_names(model: themery.TopicModel, corpus: themery.Corpus, language: str) -> list[str]:
    """BERTopic's default names for the same groups of documents. Chinese is cut into words."""
    from bertopic import BERTopic
    from bertopic.backend import BaseEmbedder
    from bertopic.cluster import BaseCluster
    from bertopic.dimensionality import BaseDimensionalityReduction

    rows = np.flatnonzero(model.doc_lengths > 0)
    texts = corpus.documents.texts[rows]
    if language == "zh":
        texts = search_lines(texts, corpus.recipe)
    peer = BERTopic(
        embedding_model=BaseEmbedder(),
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=BaseCluster(),
    )
    ours = model.main_topics[rows].tolist()
    theirs, _ = peer.fit_transform(texts.to_list(), np.zeros((len(rows), 2)), y=ours)
    labels = {own: peer.topic_labels_[other] for own, other in zip(ours, theirs, strict=True)}
    return [", ".join(labels[topic].split("_")[1:]) for topic in model.topic_ids]


def _matching(
    mark: str, labels: list[str], documents: list[tuple[str, int]], key: dict, rng: random.Random
) -> list[str]:
    order = rng.sample(range(len(labels)), len(labels))
    lines = [f"{ascii_uppercase[place]}. {labels[topic]}" for place, topic in enumerate(order)]
    for text, topic in rng.sample(documents, len(documents)):
        id = f"{mark}{len(key)}"
        key[id] = ["Matched from " + {"N": "names", "W": "ten words"}[mark]]
        key[id].append(ascii_uppercase[order.index(topic)])
        lines.append(f"{id} {text}")
    return [*lines, ""]


def _sheets(bench: Bench) -> None:
    rng, key, sheets = random.Random(2), {}, defaultdict(list)
    for name, (language, _) in CORPORA.items():
        model, corpus = _fitted(bench, name)
        topics, texts = model.topic_ids, corpus.documents.texts
        names = [model.name(topic) for topic in topics]
        words = [", ".join(model.top_words(topic)).replace("_", " ") for topic in topics]
        rivals = {
            "three words": [model.interpretation.topic_name(model, topic) for topic in topics],
            "BERTopic": _bertopic_names(model, corpus, language),
        }
        rows = rng.sample(np.flatnonzero(model.doc_lengths > 0).tolist(), DOCUMENTS)
        documents = [(one_line(texts[row], 200), int(model.main_topics[row])) for row in rows]
        sheets["1-names"] += _matching("N", names, documents, key, rng)
        sheets["2-words"] += _matching("W", words, documents, key, rng)
        for topic in topics:
            own = np.flatnonzero(model.main_topics == topic).tolist()
            samples = [one_line(texts[row], 90) for row in rng.sample(own, min(2, len(own)))]
            sheets["3-pairs"].append(" | ".join([words[topic], *samples]))
            for rival in rng.sample(list(rivals), len(rivals)):
                pair = [names[topic], rivals[rival][topic]]
                side = rng.randrange(2)
                id = f"P{len(key)}"
                key[id] = [f"Preferred to {rival}", "AB"[side], name]
                sheets["3-pairs"].append(f"  {id} A: {pair[side]}   B: {pair[1 - side]}".lower())
    FOLDER.mkdir(exist_ok=True)
    for title, lines in sheets.items():
        (FOLDER / f"{title}.txt").write_text("\n".join(lines), encoding="utf-8")
    (FOLDER / "key.json").write_text(json.dumps(key), encoding="utf-8")


def _score() -> None:
    key = json.loads((FOLDER / "key.json").read_text("utf-8"))
    answers = dict(re.findall(r"(\w+)=(\w)", (FOLDER / "answers.txt").read_text("utf-8").upper()))
    outcomes = defaultdict(list)
    for id, (question, right, *corpus) in key.items():
        for part in ("all", *corpus):
            outcomes[question, part].append(answers[id] == right)
    table = Table("Names; a tie counts against them", ["Question", "Corpus", "Of", "%"])
    for (question, part), own in sorted(outcomes.items()):
        table.row(question, part, len(own), 100 * float(np.mean(own)))


def run(bench: Bench) -> None:
    if "score" in bench.only:
        _score()
    elif "sheets" in bench.only:
        _sheets(bench)
    else:
        _time(bench)
