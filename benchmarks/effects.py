"""[Effects by formula and wording by group](statistics.md) are checked on simulated texts, and
timed beside topica's structural topic model (`STM`). [False findings](#false-findings) has real
texts.

The intervals are those of `bloc * s(year)` in 100 simulated panels of countries, where nothing has
an effect. One more panel has a hump of 30 points, with its peak in 1993. Wording is tried on 20
simulated debates, in which one side uses five words thrice as often and every speaker has pet
words.

Beside topica, each tool fits 20 topics to the same tokens of `poliblog5k`, and estimates `label +
s(date)`. topica runs once, with 25 draws of the shares. The last table gives both tools topica's
topics, and compares their effects of `label`. Themery takes the shares as given, so its intervals
leave out the uncertainty that those draws add.

The parts, for `--only`, are `coverage`, `wording`, `large` and `topica`.
"""

from functools import partial

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table, timed
from tests.analysis.planted_shares import debate, panel, with_shares
from themery.analysis import estimate_effects, wording_by_group

N_TOPICS, DRAWS, DEBATES = 20, 100, 20


def coverage(bench: Bench) -> None:
    """No column has an effect, so an interval covers when it holds zero."""
    columns = ["Countries", "Bloc, %", "Year, %", "Bloc × year, %", "Curves' bands, %"]
    columns += ["The hump's peak", "Its height, points"]
    table = Table("95% intervals that hold the truth, and the hump as it is found", columns)
    for n_units in (14, 200):
        rng, tables, bands = np.random.default_rng(0), [], []
        for _ in range(DRAWS):
            data = with_shares(*panel(rng, n_units, 20, N_TOPICS))
            found = estimate_effects(*data, "bloc * s(year, df=5)")
            tables.append(found.table)
            curves = found.predictions()
            bands.append(((curves["low"] < 1 / N_TOPICS) & (curves["high"] > 1 / N_TOPICS)).mean())
        covered = pl.concat(tables).group_by("covariate", maintain_order=True)
        covered = covered.agg(pl.col("clear").mean())["clear"]
        humped = with_shares(*panel(rng, n_units, 40, N_TOPICS, hump=0.3))
        east = estimate_effects(*humped, "bloc * s(year)").predictions()
        east = east.filter(topic=0, group="East")
        peak, height = east["value"][east["share"].arg_max()], np.ptp(east["share"].to_numpy())
        table.row(
            n_units,
            *(100 * (1 - covered)),
            100 * np.mean(bands),
            f"{float(peak):.0f}",
            100 * height,
        )


def wording(bench: Bench) -> None:
    """One side uses five words of one topic thrice as often, and each speaker has pet words."""
    columns = ["Speakers", "`--unit`", "Planted words found", "False, of those named"]
    table = Table("Words that a side is said to favour", columns)
    planted = [f"a{place}" for place in range(10, 15)]
    for n_speakers in (14, 200):
        found = {"auto": [], "none": []}
        for seed in range(DEBATES):
            corpus = debate(seed, n_speakers)
            model = themery.LDA(3, max_sweeps=60, n_jobs=1).fit(corpus).model_
            for unit, words in found.items():
                for topic in model.topic_ids:
                    rows = wording_by_group(model, corpus, topic, "side", unit=unit).table
                    rows = rows.filter("clear")
                    # More of some words of a is truly less of its others.
                    rows = rows.filter(
                        (pl.col("group") == "left") | ~rows["word"].str.contains("a")
                    )
                    words += rows["word"].to_list()
        for unit, words in found.items():
            true = np.isin(words, planted)
            table.row(n_speakers, unit, f"{true.sum() / DEBATES / 5:.0%}", f"{1 - true.mean():.1%}")


def large(bench: Bench) -> None:
    table = Table("Effects on 100,000 documents and 100 topics", ["Formula", "Seconds"])
    model, corpus = with_shares(*panel(np.random.default_rng(0), 2000, 50, 100))
    estimate_effects(model, corpus, "bloc + s(year)")  # Loads the libraries, and finds the copies.
    for formula in ("bloc + year", "bloc * s(year)"):
        seconds, _ = bench.time(partial(estimate_effects, model, corpus, formula))
        table.row(f"`{formula}`", seconds)


def topica(bench: Bench) -> None:
    """The whole job with `label + s(date)`; and both tools' effects on topica's own topics."""
    import topica as peer

    frame = bench.frame("poliblog5k")
    lists = frame["text"].str.split(" ").to_list()
    corpus = themery.Corpus.from_tokens(lists, frame.select("label", "date"))
    formula = "C(label, ref='Conservative') + s(date)"

    def ours(estimator):
        return estimate_effects(estimator.fit(corpus).model_, corpus, formula, "none")

    for kind in (themery.NeighbourLDA, themery.CorrelatedTopics):
        kind(2).fit(corpus[:300])  # Loads the kernels.
    first = ours(themery.LDA(2, max_sweeps=2))
    design = first.fit.design.toarray()[:, 1:]
    table = Table("A fit and its effects", ["Model", "Seconds"])
    for kind in (themery.NeighbourLDA, themery.LDA, themery.CorrelatedTopics):
        table.row(f"`{kind.__name__}`", bench.time(lambda kind=kind: ours(kind(N_TOPICS)))[0])
    documents = peer.Corpus.from_documents(lists)
    fitting, stm = timed(lambda: peer.STM(N_TOPICS).fit(documents, design))
    estimating, theirs = timed(lambda: peer.stm.estimate_effect(stm, design, nsims=25))
    table.row("topica's `STM`", fitting + estimating)

    data = with_shares(corpus.metadata, np.asarray(stm.doc_topic), length=corpus.lengths)
    found = estimate_effects(*data, formula, "none").table.filter(covariate="label").sort("topic")
    columns = ["topica's effects", "Correlation", "Greatest gap, points", "Same verdict"]
    columns += ["Themery's intervals, times as wide"]
    table = Table("Effects of `label` on the same topics", columns)
    plain = peer.stm.estimate_effect(np.asarray(stm.doc_topic), design)
    for name, each in (("on the same shares", plain), ("on 25 draws of the shares", theirs)):
        effects, low, high = np.array([(e.coef[1], e.ci_low[1], e.ci_high[1]) for e in each]).T
        widths = ((found["high"] - found["low"]) / (high - low)).to_numpy()
        table.row(
            name,
            f"{np.corrcoef(found['effect'], effects)[0, 1]:.4f}",
            100 * float(np.abs(found["effect"].to_numpy() - effects).max()),
            f"{(found['clear'].to_numpy() == (low * high > 0)).sum()} of {N_TOPICS}",
            f"{widths.min():.2f} to {widths.max():.2f}",
        )


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (coverage, wording, large, topica)}
    for name in bench.chosen(*parts):
        parts[name](bench)
