"""Random [edits](edits.md) of twelve kinds, to the default model of 20 Newsgroups with 50 topics.

Each edit is on displayed words or documents, is made on the same model through `Project.edit`, and
is timed until it is on disk and its report is ready. There are only a few of each kind, so trust
the last row most. *Control* is 1 when the ranked lists show just what was asked (Smith-Renner et
al. 2020), and a refused edit scores 0. *Instability* is the share of the other topics' top 20 words
that change. [A million documents](#a-million-documents) has edits to larger projects.

The second table asks whether edits slow down as they pile up. Growth is the disk that they add, in
copies of the saved model. The third times a sweep with linked words, beside a compiled sampler that
works out every topic and route for every token. Half of the links are must-links and half
cannot-links, between pairs of the 5,000 commonest words.

The parts, for `--only`, are `edits`, `in-a-row` and `trees`, and three slow ones that run only if
named: `refit` times tomotopy's refit, `sampled` edits IMDB, and `refined` sweeps on after each
edit.
"""

import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.samplers import ALPHA_SUM, BETA, tomotopy_model
from benchmarks.random_edits import KINDS, control, instability, random_edit
from tests.naive_tree import NaiveChain
from tests.store.samples import size_of
from themery import edits
from themery.core.errors import EditError
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.link_tree_prior import LinkTree
from themery.inference.held_out import completion
from themery.runtime.workers import Workers
from themery.steering.applying import apply_edit

TOPICS, EDITS, IN_A_ROW = 50, 24, 350
USUAL, SLOW = ("edits", "in-a-row", "trees"), ("refit", "sampled", "refined")


def _made(project, edit):
    change = project.edit(edit)
    return change.topics, change.documents, change


def _from_one_base(name, project, count=EDITS):
    """Each edit is timed until it is on disk and its report is ready. Returns the median."""
    base, corpus, rng, rows = project.model, project.corpus, np.random.default_rng(1), []
    for number in range(-len(KINDS), count):  # The first round loads the kernels.
        edit = random_edit(KINDS[number % len(KINDS)], base, corpus, rng)
        project.model.topic_ids  # noqa: B018 (read back after the undo)
        try:
            seconds, (*_, change) = timed(partial(_made, project, edit))
        except EditError as error:
            print(f"Refused, and scored 0: {edit}. {error}")
            rows.append((edit.verb, 0, 0, 0, 0))
            continue
        project.undo()
        scores = control(edit, base, change.model, corpus), instability(edit, base, change.model)
        rows += [(edit.verb, seconds, *scores, change.tokens_moved)] * (number >= 0)
    columns = ["Edit", "Median, s", "95th percentile, s", "Control", "Instability"]
    columns += ["Tokens moved"]
    table = Table(f"{len(rows)} edits, {name}: {len(corpus.words):,} tokens", columns)
    for verb in (*KINDS, "all"):
        seconds, *scores, moved = np.array([r[1:] for r in rows if verb in (r[0], "all")]).T
        times = np.percentile(seconds, [50, 95]).tolist()
        table.row(verb, *times, *np.mean(scores, axis=1).tolist(), int(np.median(moved)))
    return times[0]


def _next_edit(project, rng, number):
    """The seconds that a random edit takes, or None if it is refused."""
    edit = random_edit(KINDS[number % len(KINDS)], project.model, project.corpus, rng)
    try:
        return timed(partial(project.edit, edit))[0]
    except EditError:
        return None


def _in_a_row(corpus, folder):
    """The last edits take turns with others on a fresh copy, so both meet the same machine."""
    few = corpus.take(np.arange(0, len(corpus), 10))
    project = themery.Project.create(folder / "row", few, themery.NeighbourLDA(30))
    fresh = themery.Project.open(shutil.copytree(project.path, folder / "fresh"))
    project.model.save(folder / "model")
    size, rng, made, tried = size_of(project.path), np.random.default_rng(2), 0, 0
    while made < IN_A_ROW:
        made += _next_edit(project, rng, tried) is not None
        tried += 1
    growth = (size_of(project.path) - size) / (folder / "model").stat().st_size
    pairs = [[_next_edit(each, rng, n) for each in (fresh, project)] for n in range(2 * len(KINDS))]
    first, last = np.median([pair for pair in pairs if None not in pair], axis=0).tolist()
    title = f"Median seconds of an edit of {len(few):,} posts at 30 topics"
    columns = ["The first edits", f"After {IN_A_ROW} others", "Ratio", "Growth, in models"]
    Table(title, columns).row(first, last, last / first, growth)


def _sampled(project):
    """The same edits, learnt from a sample and from all the tokens that they reach."""
    _from_one_base("IMDB, by sample", project)
    usual, SIZES.edit_sample_tokens = SIZES.edit_sample_tokens, 10 * project.corpus.n_tokens
    _from_one_base("IMDB, by all tokens", project)
    SIZES.edit_sample_tokens = usual


def _refined(base, corpus, held_out):
    """The unedited model has as many topics, the same words, and the same 200 further sweeps."""

    def refined(model):
        return apply_edit(model, corpus, edits.Refine(200)).model

    unedited, rng = {TOPICS: refined(base)}, np.random.default_rng(1)
    table = Table("After 200 more sweeps", ["Edit", "Control", "Perplexity", "Over unedited, %"])
    for verb in (verb for verb in KINDS if verb != "rename"):
        edit = random_edit(verb, base, corpus, rng)
        model = refined(apply_edit(base, corpus, edit).model)
        if model.n_topics not in unedited:
            unedited[model.n_topics] = refined(themery.LDA(model.n_topics).fit(corpus).model_)
        plain = unedited[model.n_topics]
        plain = replace(plain, word_weights=plain.word_weights * model.word_weights.any(axis=0))
        ours, theirs = (completion(each, held_out).perplexity for each in (model, plain))
        held = float(control(edit, base, model, corpus, refined=True))
        table.row(verb, held, ours, 100 * (ours / theirs - 1))


def _trees(corpus):
    """Half the links are must-links and half cannot-links, between the 5,000 commonest words."""
    columns = ["Topics", "Links", "Linked tokens, %", "Naive", "Themery", "Times faster"]
    table = Table("Nanoseconds for a token in a sweep of half the posts, on one thread", columns)
    rng = np.random.default_rng(0)
    pairs = rng.permutation(np.argsort(-corpus.word_counts)[:5000]).reshape(-1, 2).tolist()
    corpus = corpus.take(np.arange(0, len(corpus), 2))
    for n_topics in (100, 500):
        start = rng.integers(n_topics, size=len(corpus.words), dtype=np.uint16)
        priors = np.full(n_topics, ALPHA_SUM / n_topics), BETA
        with Workers() as workers:
            chain = Chain(corpus, start, *priors, workers)
            for _ in range(60):
                chain.sweep()
        settled = chain.topics()
        for n_links in (50, 500):
            links = pairs[:n_links]
            routes = LinkTree(links[::2], links[1::2], corpus.vocabulary).routes(corpus.word_counts)
            linked = np.isin(corpus.words, links)
            start = np.where(linked, UNASSIGNED, settled).astype(np.uint16)
            chain = Chain(corpus, start, *priors, Workers(1), routes=routes)
            chain.sweep()
            ours = float(np.median([timed(chain.sweep)[0] for _ in range(5)]))
            naive = NaiveChain(chain)
            if (n_topics, n_links) == (100, 50):  # The first sweep compiles.
                naive.sweep()
            theirs, nanoseconds = timed(naive.sweep)[0], 1e9 / len(corpus.words)
            times = theirs * nanoseconds, ours * nanoseconds
            table.row(n_topics, n_links, 100 * float(linked.mean()), *times, theirs / ours)


def run(bench: Bench) -> None:
    parts = bench.chosen(*USUAL, *SLOW) if set(bench.only) & set(SLOW) else bench.chosen(*USUAL)
    corpus = themery.read(bench.path("20newsgroups.parquet"), text="text")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if {"edits", "refit"} & set(parts):
            project = themery.Project.create(folder / "news", corpus, themery.NeighbourLDA(TOPICS))
            median = _from_one_base("20 Newsgroups", project)
        if "refit" in parts:
            peer = tomotopy_model([tokens for tokens in corpus if tokens], TOPICS, 0, learn=True)
            seconds, _ = timed(partial(peer.train, 1000, workers=Workers().count))
            table = Table("Beside a refit", ["tomotopy, 1,000 sweeps, s", "Over the median edit"])
            table.row(seconds, seconds / median)
        if "in-a-row" in parts:
            _in_a_row(corpus, folder)
        if "sampled" in parts:
            reviews = themery.read(bench.path("imdb.parquet"), text="text")
            _sampled(themery.Project.create(folder / "imdb", reviews, themery.NeighbourLDA(20)))
    if "refined" in parts:
        held = np.arange(len(corpus)) % 10 == 9
        training, held_out = (corpus.take(np.flatnonzero(rows)) for rows in (~held, held))
        _refined(themery.LDA(TOPICS).fit(training).model_, training, held_out)
    if "trees" in parts:
        _trees(corpus)
