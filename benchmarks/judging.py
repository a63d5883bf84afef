"""The speed of [the checks](checks.md), their agreement with gensim and MALLET, and a search for
the number of topics.

Coherence is timed with each tool's input already built, and gensim runs once. To compare scores
with gensim's, the texts keep each word once in a document, and only topics whose words all meet
count, since [the definitions differ](checks.md) elsewhere. MALLET takes up a state of ours,
diagnoses it, and hands it back. It prints four decimals.

The search is `choose_k`, which `--model lda -k auto` uses. Each number of planted topics has three
corpora, with documents of 100, 40 and 12 tokens. [The default model's
choice](#how-good-the-topics-are) is made in another way.

The parts, for `--only`, are `speed`, `agreement`, `mallet`, `planted` and `auto`.
"""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import themery
from benchmarks.harness import Bench, Table, timed
from tests.planted import drawn_from
from themery.analysis import coherence
from themery.analysis.coherence import count_pairs, top_word_lists
from themery.analysis.diagnostics import diagnostics
from themery.analysis.warnings import topic_warnings
from themery.project.mallet import read_state, write_state
from themery.reading import write_counts


@cache
def _newsgroups(bench: Bench) -> themery.Corpus:
    corpus = themery.read(bench.path("20newsgroups.parquet"), text="text")
    return corpus.take(np.flatnonzero(corpus.lengths))


def _gensim(model: themery.TopicModel, corpus: themery.Corpus, measure: str, n: int = 10):
    """A call that scores each topic, with gensim's inputs already built."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    texts = list(corpus)
    inputs = {"texts": texts, "dictionary": Dictionary(texts), "coherence": measure, "topn": n}
    topics = [model.top_words(topic, n) for topic in model.topic_ids]
    return lambda: np.array(CoherenceModel(topics=topics, **inputs).get_coherence_per_topic())


def _tomotopy(model: themery.TopicModel, corpus: themery.Corpus):
    import tomotopy

    texts, topics = tomotopy.utils.Corpus(), [model.top_words(topic) for topic in model.topic_ids]
    for tokens in corpus:
        texts.add_doc(tokens)

    def score() -> np.ndarray:
        targets = {word for words in topics for word in words}
        scorer = tomotopy.coherence.Coherence(texts, "c_npmi", 10, targets)
        return np.array([scorer.get_score(words) for words in topics])

    return score


def speed(bench: Bench) -> None:
    corpus = _newsgroups(bench)
    model = themery.LDA(50, max_sweeps=100, tol=0).fit(corpus).model_
    table = Table(
        "NPMI of 50 topics on 20 Newsgroups: 10 words, windows of 10",
        ["Tool", "Seconds", "Times Themery's", "Median score"],
    )
    coherence.npmi(model, corpus)
    ours, _ = bench.time(partial(coherence.npmi, model, corpus))
    timings = {
        "Themery": (ours, coherence.npmi(model, corpus)),
        "Themery, one thread": bench.time(partial(coherence.npmi, model, corpus, n_jobs=1)),
        "tomotopy": bench.time(_tomotopy(model, corpus)),
        "gensim": timed(_gensim(model, corpus, "c_npmi")),
    }
    for tool, (seconds, scores) in timings.items():
        table.row(tool, seconds, seconds / ours, float(np.median(scores)))
    table.row(
        "All of Themery's warnings", bench.time(partial(topic_warnings, model, corpus))[0], "", ""
    )


def agreement(bench: Bench) -> None:
    # When a word leaves gensim's window it is forgotten, even if a copy is still inside. So each
    # word is kept once in each document. The rules for pairs that never meet differ too.
    corpus = _newsgroups(bench).take(range(0, 18_000, 9))
    keys = corpus.token_rows().astype(np.int64) * len(corpus.vocabulary) + corpus.words
    corpus = corpus.keep_tokens(np.isin(range(len(keys)), np.unique(keys, return_index=True)[1]))
    model = themery.LDA(20, max_sweeps=100, tol=0).fit(corpus).model_
    lists = top_word_lists(model, 5)
    with np.errstate(divide="ignore"):  # gensim's UMass is an unsmoothed mean of 10 pairs.
        umass = coherence.log_conditionals(count_pairs(corpus, lists, None), added=0) / 10
    ours = {
        "c_npmi": (coherence.npmi(model, corpus, 5), 10),
        "c_v": (coherence.c_v(model, corpus, 5), 110),
        "u_mass": (umass, None),
    }
    columns = ["Measure", "Topics compared", "Largest difference"]
    table = Table("Agreement with gensim, on five words", columns)
    for measure, (scores, window) in ours.items():
        all_meet = count_pairs(corpus, lists, window).counts.all(axis=(1, 2))
        differences = np.abs(scores - _gensim(model, corpus, measure, 5)())[all_meet]
        table.row(f"`{measure}`", len(differences), float(differences.max()))


def mallet(bench: Bench) -> None:
    """MALLET takes up our state, and then diagnoses the state that we read back from it."""
    if not shutil.which("mallet"):
        print("\nMALLET is not on the PATH.")
        return
    corpus = _newsgroups(bench).take(range(0, 18_000, 6))
    fitted = themery.LDA(10, max_sweeps=100, tol=0).fit(corpus).model_
    with tempfile.TemporaryDirectory() as folder:
        write_counts(corpus, Path(folder, "lines"), "mallet")
        write_state(fitted, corpus, Path(folder, "ours.gz"))
        for command in (
            r"import-file --input lines --output data --keep-sequence --token-regex \S+",
            "train-topics --input data --input-state ours.gz --num-topics 10 --num-iterations 0 "
            "--output-state theirs.gz --diagnostics-file found.xml --num-top-words 4",
        ):
            subprocess.run(
                ["mallet", *command.split()], cwd=folder, check=True, capture_output=True
            )
        model, corpus = read_state(Path(folder, "theirs.gz"))
        theirs = ElementTree.parse(Path(folder, "found.xml")).findall("topic")
    ours = diagnostics(model, corpus, 4).drop("topic")
    # Words that tie for a place among the top words may be listed in either order.
    ranked = [[word.text for word in topic] for topic in theirs]
    same = np.array([words == model.top_words(k, 4) for k, words in enumerate(ranked)])
    table = Table("Agreement with MALLET", ["Diagnostic", "Topics compared", "Largest difference"])
    kept = model.parts["assignments"]["topics"] == fitted.parts["assignments"]["topics"]
    table.row("tokens' topics, written and read back", len(theirs), float(1 - kept.mean()))
    for column in ours:
        compared = same | (column.name not in BY_TOP_WORDS)
        differences = np.abs(column.to_numpy() - [float(t.attrib[column.name]) for t in theirs])
        table.row(column.name, int(compared.sum()), float(differences[compared].max()))


BY_TOP_WORDS = ("word-length", "coherence", "token-doc-diff", "exclusivity")


def planted(bench: Bench) -> None:
    table = Table("The number of topics in planted corpora", ["Planted", "Chosen, in each corpus"])
    for truth in (5, 10, 17, 25, 45):
        picks = []
        for seed, (documents, length) in enumerate([(30, 100), (80, 40), (200, 12)]):
            topics = np.random.default_rng(seed).dirichlet(np.full(1000, 0.03), truth)
            corpus, _ = drawn_from(topics, documents * truth, length, 1 / truth, seed)
            picks.append(themery.choose_k(corpus).best)
        table.row(truth, ", ".join(map(str, picks)))


def auto(bench: Bench) -> None:
    corpus = _newsgroups(bench)
    themery.choose_k(corpus.take(range(100)), sizes=[2])
    fit, _ = timed(lambda: themery.LDA(20).fit(corpus))
    seconds, choice = timed(lambda: themery.choose_k(corpus))
    columns = ["Chosen", "Numbers tried", "Seconds", "One fit of 20 topics, s", "Times that"]
    table = Table("Choosing the number of topics on 20 Newsgroups", columns)
    table.row(choice.best, choice.table.height, seconds, fit, seconds / fit)


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (speed, agreement, mallet, planted, auto)}
    for name in bench.chosen(*parts):
        parts[name](bench)
