"""What it costs to name 20 topics of the default model, with no encoder.

The cost is shown as a percentage of the fit alone, of reading and fitting, and of a whole `themery
fit`, where imports and cold caches count too.

The benchmark also prepares a comparison for a judge, on 12 topics of each of five corpora, one in
Chinese and one in Portuguese. The judge answers the sheets in the order of their numbers, without
the key, in files whose names begin with `answers`. These judgements are model-labelled, by a model
that had not seen the method but could tell the kinds of name by their form:

- Beside three top words, the names won for 34 of 60 topics, tied for 14 and lost for 12.
- Beside BERTopic's default names, which keep stop words, they won for 52, tied for 4 and lost for
  4. All those ties and losses were in Chinese.
- Of 200 documents, 157 were matched to their main topic from the names alone, and then 162 from ten
  top words.

The parts, for `--only`, are any of the corpora; `sheets`, which writes shuffled sheets to the
folder `name-sheets` and their key beside it; and `score`, which reads the answers from that folder.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table, timed
from themery.core.messages import one_line
from themery.inference.naming.names import with_names
from themery.text.spans import search_lines

FOLDER, KEY = Path("name-sheets"), Path("name-key.json")
# Each corpus's language, and the most documents to take.
CORPORA = {
    "newsfirst_en_si": ("en", 1000),
    "bills_tenor": ("en", 6000),
    "un_general_debate": ("en", 150),
    "shopping_reviews_zh": ("zh", 8000),
    "debian_handbook_9lang": ("pt", 1000),
}
TOPICS, DOCUMENTS, EXCERPTS, SEED = 12, 40, 4, 31
TO_MATCH = """Each set below has a list of topics, and then documents. Give every document the
letter of the topic in its set that it most likely belongs to, as in `M12=C`. Guess if you must.
"""
TO_PREFER = """Each item below has a topic's ten top words, pieces of some of its documents, and two
names. Which name would better tell the reader of a report what the topic's documents are about?
Answer as in `P12=A` or `P12=B`; or `P12=T` if neither is better. All names are in lower case.
"""
# The command, which also prints how long its naming took: imports and cold caches count there.
TIMED_COMMAND = """
import time
from themery.cli import main
from themery.models import base

def with_names(*arguments, untimed=base.with_names):
    start = time.perf_counter()
    model = untimed(*arguments)
    print("naming", time.perf_counter() - start)
    return model

base.with_names = with_names
main()
"""


def _added_to_command(texts: pl.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        texts.write_parquet(Path(folder, "texts.parquet"))
        command = [sys.executable, "-c", TIMED_COMMAND, "fit", "texts.parquet", "-k", "20"]
        fit = partial(subprocess.check_output, command, cwd=folder, stderr=subprocess.STDOUT)
        whole, printed = timed(fit)
    naming = sum(map(float, re.findall(r"^naming (\S+)$", printed.decode(), re.MULTILINE)))
    return 100 * naming / (whole - naming)


def _time(bench: Bench) -> None:
    columns = [
        "Corpus",
        "Naming, s",
        "Added to the fit, %",
        "To reading and fitting, %",
        "To the command, %",
    ]
    table = Table("Naming 20 topics", columns)
    small = themery.read(bench.frame("bills_summaries").select("text"))
    themery.NeighbourLDA(20).fit(small)  # Loads the kernels.
    for name in bench.chosen("20newsgroups", "sotu", "banking77", "bills_summaries"):
        texts = bench.frame(name).select("text")
        reading, corpus = bench.time(partial(themery.read, texts))
        whole, estimator = bench.time(partial(themery.NeighbourLDA(20).fit, corpus))
        naming, _ = bench.time(partial(with_names, estimator.model_, corpus))
        fitting = whole - naming
        command = float(np.median([_added_to_command(texts) for _ in range(bench.runs)]))
        added = 100 * naming / fitting, 100 * naming / (reading + fitting)
        table.row(f"`{name}`", naming, *added, command)


def _fitted(bench: Bench, name: str) -> tuple[themery.TopicModel, themery.Corpus]:
    language, most = CORPORA[name]
    frame = bench.frame(name)
    if "lang" in frame.columns:
        frame = frame.filter(pl.col("lang") == language)
    corpus = themery.read(frame.sample(min(most, len(frame)), seed=SEED).select("text"))
    return themery.NeighbourLDA(TOPICS, random_state=SEED).fit(corpus).model_, corpus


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


class _Sheets:
    """The lines of each sheet; and the `key`: each item's question, right answer and corpus."""

    def __init__(self) -> None:
        self.rng = random.Random(SEED)
        self.lines: dict[str, list[str]] = defaultdict(list)
        self.key: dict[str, list[str]] = {}

    def _item(self, mark: str, question: str, right: str, corpus: str) -> str:
        id = f"{mark}{len(self.key) + 1}"
        self.key[id] = [question, right, corpus]
        return id

    def matching(
        self, question: str, corpus: str, labels: dict[int, str], documents: list[tuple[str, int]]
    ) -> None:
        order = self.rng.sample(list(labels), len(labels))
        lines = self.lines[question]
        lines += ["", "# A set"]
        lines += [f"{ascii_uppercase[place]}. {labels[topic]}" for place, topic in enumerate(order)]
        for text, topic in self.rng.sample(documents, len(documents)):
            right = ascii_uppercase[order.index(topic)]
            lines.append(f"{self._item('M', question, right, corpus)} {text}")

    def pair(self, question: str, corpus: str, evidence: list[str], ours: str, rival: str) -> None:
        side = self.rng.randrange(2)
        first, second = (rival, ours) if side else (ours, rival)
        id = self._item("P", question, "AB"[side], corpus)
        self.lines[question] += ["", id, *evidence, f"A: {first.lower()}", f"B: {second.lower()}"]

    def write(self) -> None:
        FOLDER.mkdir(exist_ok=True)
        for number, (question, lines) in enumerate(self.lines.items(), 1):
            task = TO_MATCH if question.startswith("Matched") else TO_PREFER
            (FOLDER / f"sheet-{number}.txt").write_text(task + "\n".join(lines) + "\n", "utf-8")
        KEY.write_text(json.dumps(self.key), "utf-8")


def _sheets(bench: Bench) -> None:
    sheets = _Sheets()
    rng = sheets.rng
    for name, (language, _) in CORPORA.items():
        model, corpus = _fitted(bench, name)
        topics, texts = model.topic_ids, corpus.documents.texts
        names = {topic: model.name(topic) for topic in topics}
        words = {topic: ", ".join(model.top_words(topic)).replace("_", " ") for topic in topics}
        rivals = {
            "three words": [model.interpretation.topic_name(model, topic) for topic in topics],
            "BERTopic": _bertopic_names(model, corpus, language),
        }
        rows = rng.sample(np.flatnonzero(model.doc_lengths > 0).tolist(), DOCUMENTS)
        documents = [(one_line(texts[row], 260), int(model.main_topics[row])) for row in rows]
        # Names come first, so that a judge who sees both sheets cannot lend them the ten words.
        sheets.matching("Matched from names", name, names, documents)
        sheets.matching("Matched from ten words", name, words, documents)
        for rival, theirs in rivals.items():
            for topic, their_name in rng.sample(list(zip(topics, theirs, strict=True)), TOPICS):
                own = np.flatnonzero(model.main_topics == topic).tolist()
                shown = rng.sample(own, min(EXCERPTS, len(own)))
                evidence = [f"Words: {words[topic]}"]
                evidence += [f"- {one_line(texts[row], 130)}" for row in shown]
                sheets.pair(f"Preferred to {rival}", name, evidence, names[topic], their_name)
    sheets.write()


def _score() -> None:
    key = json.loads(KEY.read_text("utf-8"))
    written = " ".join(file.read_text("utf-8") for file in sorted(FOLDER.glob("answers*")))
    answers = dict(re.findall(r"\b([MP]\d+) *= *([A-Z])\b", written.upper()))
    if missing := [id for id in key if id not in answers]:
        raise SystemExit(f"These have no answer: {' '.join(missing)}")
    outcomes = defaultdict(list)
    for id, (question, right, corpus) in key.items():
        for part in ("all", corpus):
            outcomes[question, part].append((answers[id] == right, answers[id] == "T"))
    table = Table("Names, %; a tie counts against them", ["Question", "Corpus", "Of", "%", "Ties"])
    for (question, part), own in sorted(outcomes.items()):
        wins, ties = np.sum(own, axis=0).tolist()
        table.row(question, part, len(own), 100 * wins / len(own), ties)


def run(bench: Bench) -> None:
    if "score" in bench.only:
        _score()
    elif "sheets" in bench.only:
        _sheets(bench)
    else:
        _time(bench)
