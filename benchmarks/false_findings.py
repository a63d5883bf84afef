"""How often [the 95% intervals](statistics.md) miss when the metadata is random, and how often they
find an effect that was planted.

Each row is a way for documents to depend on each other. Plain corpora are 800 texts. Copies add 50
repeats of each of eight texts, and near-copies also lose a word in twenty. Passages are the 800
texts cut into pieces of 50 words. In panels, whole countries or speakers are dealt out.

Each corpus is fitted once, by textbook LDA with 20 topics, and is then given a random side and year
60 times. The goal is at most 8% of misses. The second table takes every document as independent, in
20 draws, to show what the default guards against. The third plants an effect in each topic in turn.
The formula is `side * year`, and the side is to be found with the year held equal. Among 14
countries the two are planted alike, so there it cannot be found.

The parts, for `--only`, are `plain`, `copies`, `near-copies`, `passages` and `panels`; naming
`refits` adds a slow table, with a correlated and a supervised model fitted afresh at each draw.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
from scipy import stats

import themery
from benchmarks.harness import Bench, Table
from themery import analysis
from themery.analysis.statistics.shares import Breakdown
from themery.core.arrays import Array
from themery.core.columns import input_documents, metadata_column, parent_rows
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.inference.regression.covariates import learn_design
from themery.inference.regression.effects import regress_shares
from themery.models.supervised.predictor import Supervision, hidden_slants
from themery.models.supervised.responses import read_response
from themery.runtime.monitor import Monitor

TOPICS, DRAWS, REFITS, YEARS = 20, 60, 10, 4
# Of the independent units, this part is sorted by a topic's share, and the rest at random.
PLANTED = 0.5


@dataclass(frozen=True)
class Case:
    """A corpus with the truth about it, which the product is never told.

    Attributes:
        sources: For each input document, the text that it was made from.
        units: For each, what is drawn as one: its source, or in a panel its country or speaker.
        columns: Metadata that stays as it is, such as the country.
    """

    name: str
    corpus: Corpus
    sources: Array
    units: Array
    columns: dict[str, pl.Series]

    @cached_property
    def model(self) -> TopicModel:
        return themery.LDA(TOPICS, max_sweeps=100, n_jobs=1).fit(self.corpus).model_

    @cached_property
    def used(self) -> Array:
        """The input documents that have a word."""
        return np.unique(parent_rows(self.corpus)[self.corpus.lengths > 0])

    @cached_property
    def shares(self) -> Array:
        return self.model.rolled_up(self.corpus.parents).proportions(self.used)

    @cached_property
    def truth(self) -> Array:
        """Each topic's mean share, with each source counted once."""
        sources = self.sources[self.used]
        return np.average(self.shares, axis=0, weights=1 / np.bincount(sources)[sources])

    def having(self, **drawn: Array) -> Corpus:
        """The corpus with these columns, each of which has a value for every unit."""
        columns = {name: values[self.units] for name, values in drawn.items()}
        corpus, metadata = self.corpus, pl.DataFrame(self.columns | columns)
        documents = replaced(corpus.documents, metadata=metadata[parent_rows(corpus)])
        parents = corpus.parents and replaced(
            corpus.parents, documents=replaced(corpus.parents.documents, metadata=metadata)
        )
        return replaced(corpus, documents=documents, parents=parents)

    def random(self, rng: np.random.Generator) -> Corpus:
        """A `side` and a `year` for each unit, dealt out at random."""
        return self._dealt(*(rng.permutation(self.units.max() + 1) for _ in range(2)))

    def planted(self, rng: np.random.Generator, place: int) -> Corpus:
        """The same, but units with more of one topic tend to be on side b, and later."""
        units = self.units[self.used]
        n_units = self.units.max() + 1
        totals = np.bincount(units, self.shares[:, place], n_units)
        means = totals / np.bincount(units, minlength=n_units).clip(1)
        sides, years = rng.permutation(n_units), rng.permutation(n_units)
        for ranks in (sides, years):
            chosen = rng.random(n_units) < (PLANTED if n_units > 100 else 1)
            ranks[np.flatnonzero(chosen)[np.argsort(means[chosen])]] = np.sort(ranks[chosen])
        return self._dealt(sides, years)

    def _dealt(self, sides: Array, years: Array) -> Corpus:
        side = np.where(2 * sides < len(sides), "a", "b")
        return self.having(side=side, year=2001 + years * YEARS // len(years))


def _edited(text: str, rng: np.random.Generator) -> str:
    """As a retweet or a wire story is: with a new opening, and one word in twenty left out."""
    words = [word for word in text.split() if rng.random() > 0.05]
    return " ".join([f"RT @reader{rng.integers(1000)}:", *words])


def _case(name: str, texts: list[str], sources: Array, **options: object) -> Case:
    return Case(name, Corpus.from_texts(texts, language="en", **options), sources, sources, {})


def _panel(name: str, frame: pl.DataFrame, column: str) -> Case:
    corpus = Corpus.from_texts(frame["text"], language="en")
    units = frame[column].rank("dense").to_numpy().astype(np.int64) - 1
    sources = frame["text"].rank("dense").to_numpy().astype(np.int64) - 1
    return Case(name, corpus, sources, units, {column: frame[column]})


def cases(bench: Bench) -> Iterator[Case]:
    rng, each = np.random.default_rng(0), np.arange(800)
    repeated = np.append(each, np.repeat(rng.choice(800, 8, replace=False), 50))
    kinds = bench.chosen("plain", "copies", "near-copies", "passages", "panels")
    for name in ("poliblog5k", "20newsgroups"):
        texts = bench.frame(name)["text"].unique(maintain_order=True)
        texts = texts.filter(texts.str.len_chars() > 200).sample(800, seed=0).to_list()
        if "plain" in kinds:
            yield _case(f"Plain: {name}", texts, each)
        if "copies" in kinds:
            yield _case(f"Copies: {name}", [texts[row] for row in repeated], repeated)
        if "near-copies" in kinds:
            edited = [_edited(texts[row], rng) for row in repeated[800:]]
            yield _case(f"Near-copies: {name}", texts + edited, repeated)
        if "passages" in kinds:
            yield _case(f"Passages: {name}", texts, each, split=50)
    if "panels" in kinds:
        speeches = bench.frame("un_general_debate")
        countries = speeches["country"].unique().sort().sample(14, seed=0)
        # The countries have from 15 to 67 speeches each.
        sizes = zip(countries, range(15, 68, 4), strict=True)
        frame = pl.concat(speeches.filter(country=name).tail(size) for name, size in sizes)
        yield _panel("Panels: 14 countries", frame, "country")
        turns = bench.frame("convote").filter(pl.col("text").str.len_chars() > 500)
        yield _panel("Panels: speakers in convote", turns.head(1500), "speaker")


def _errors(case: Case, found: Breakdown) -> tuple[Array, Array]:
    """Whether each interval misses the truth; and for each topic, whether the last is above it."""
    low, high = (found.table[end].to_numpy().reshape(TOPICS, -1) for end in ("low", "high"))
    truth = case.truth[:, None]
    return (low > truth) | (high < truth), low[:, -1] > high[:, 0]


def groups(case: Case, corpus: Corpus, unit: str) -> tuple[Array, Array]:
    return _errors(case, analysis.groups(case.model, corpus, "side", unit=unit))


def trends(case: Case, corpus: Corpus, unit: str) -> tuple[Array, Array]:
    return _errors(case, analysis.trends(case.model, corpus, "year", "year", unit=unit))


def effects(case: Case, corpus: Corpus, unit: str) -> tuple[Array, Array]:
    covariates, design = learn_design(corpus, ["side"])
    found = regress_shares(corpus, covariates, design[case.used], case.used, case.shares, unit=unit)
    clear = np.abs(found.effects[0]) > found.errors[0] * stats.t.ppf(0.975, found.freedom[0])
    rises = (found.effects[0] > 0) == (covariates[0].levels[1] == "b")
    return clear, clear & rises


def formula(case: Case, corpus: Corpus, unit: str) -> tuple[Array, Array]:
    """Every comparison of a formula with an interaction; it is the side that is to be found."""
    asked = "C(side, ref='a') * year"
    table = analysis.estimate_effects(case.model, corpus, asked, unit).table.sort("topic")
    side = table.filter(covariate="side")
    return table["clear"].to_numpy(), (side["clear"] & (side["effect"] > 0)).to_numpy()


def slants(case: Case, corpus: Corpus, unit: str) -> tuple[Array, Array]:
    """Every draw's intervals, though the product shows them only if the text predicts the side.

    They come from responses that the sampler never sees, so one set of topics serves every draw.
    """
    response = read_response(metadata_column(corpus, "side"), corpus, "class", True)
    supervision = Supervision.of(response.pooled(corpus.parents), corpus, unit, seed=0)
    shares = np.zeros((len(input_documents(corpus)), TOPICS))
    shares[case.used] = case.shares
    part, truth = hidden_slants(shares, supervision), supervision.average(supervision.usable)[1]
    low, high = part["low"][:, 1], part["high"][:, 1]
    return (low > truth) | (high < truth), low > truth


# Each gives which intervals miss if the metadata is random, and for each topic whether it is found
# to be greater on side b, or later.
Statistic = Callable[[Case, Corpus, str], tuple[Array, Array]]
STATISTICS: dict[str, Statistic] = {
    "Groups": groups,
    "Trends": trends,
    "Effects": effects,
    "Formula": formula,
    "Slants": slants,
}


def missed(case: Case, statistic: Statistic, unit: str, draws: int = DRAWS) -> float:
    rng = np.random.default_rng(1)
    return float(np.mean([statistic(case, case.random(rng), unit)[0] for _ in range(draws)]))


def found(case: Case, statistic: Statistic) -> float:
    rng = np.random.default_rng(2)
    hits = [statistic(case, case.planted(rng, k), "auto")[1][k] for k in range(TOPICS)]
    return float(np.mean(hits))


def missed_in_refits(case: Case) -> float:
    """Effects as `themery effects` has them: from a correlated model with the covariate."""
    rng, clear = np.random.default_rng(3), []
    for _ in range(REFITS):
        estimator = themery.CorrelatedTopics(TOPICS, covariates="side", n_jobs=1)
        clear.extend(analysis.covariate_effects(estimator.fit(case.random(rng)).model_)["clear"])
    return float(np.mean(clear))


def slants_in_refits(case: Case) -> str:
    """How many supervised fits show any slant: of a random side, and of a planted one."""
    rng = np.random.default_rng(4)

    def shows(corpus: Corpus) -> bool:
        estimator = themery.SupervisedLDA(TOPICS, response="side", max_sweeps=50, n_jobs=1)
        return estimator.fit(corpus, monitor=Monitor()).has_slants_

    false = sum(shows(case.random(rng)) for _ in range(REFITS))
    true = sum(shows(case.planted(rng, k)) for k in range(REFITS))
    return f"{false} of {REFITS}; {true} of {REFITS}"


def run(bench: Bench) -> None:
    every = list(cases(bench))
    measures: dict[str, Callable[[Case, Statistic], float]] = {
        "95% intervals that miss": partial(missed, unit="auto"),
        "Those that miss with `--unit none`": partial(missed, unit="none", draws=20),
        "Planted effects that are found": found,
    }
    for title, measure in measures.items():
        table = Table(title, ["Documents", *STATISTICS])
        for case in every:
            table.row(case.name, *(f"{measure(case, each):.1%}" for each in STATISTICS.values()))
    if "refits" in bench.only:
        columns = ["Documents", "Effects that miss", "Fits that show slants: random; planted"]
        table = Table("With a new fit at each draw", columns)
        for case in every:
            table.row(case.name, f"{missed_in_refits(case):.1%}", slants_in_refits(case))
