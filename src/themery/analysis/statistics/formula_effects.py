"""How topics' shares go with metadata, by a formula and after the fit, for any model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from themery.analysis.statistics.effects import prior_pulls
from themery.analysis.statistics.intervals import check_level
from themery.analysis.statistics.regression_method import regression_sentences
from themery.analysis.statistics.stream_trends import with_drifts
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array
from themery.core.columns import metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError, UnknownError
from themery.core.messages import counted, listed
from themery.core.mmap import table_by_batches
from themery.core.model import TopicModel
from themery.core.periods import date_column
from themery.inference.regression.formula_fit import Estimates, FormulaFit, Outcomes
from themery.inference.regression.units import AUTO, describe_units
from themery.inference.regression.variables import Category, Line, Variable
from themery.models.supervised.part import ResponsePart
from themery.reading.columns import find_name

_ROUNDING = 1e-9
_MOST_PREDICTIONS = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class FormulaEffects:
    """What `estimate_effects` found.

    Attributes:
        table: A row for each `comparison` of each `covariate`, and each `topic`, the greatest rise
            first. An `effect` of 0.02 is two percentage points. `low` and `high` bound it, and it
            is `clear` if they exclude zero. `q` is its `p` after Benjamini and Hochberg's
            correction for all the covariate's comparisons and topics, and it is a `discovery` if
            that is under 1 − `level`. `documents` counts those on the side that is named first.
        topics: Each topic's name, by its id.
        fit: The design, the unit and the weights.
        undecided: The comparisons that the documents cannot make, which have no row.
        covariate: The column that `only` chose, if any.
    """

    table: pl.DataFrame
    topics: dict[int, str]
    level: float
    fit: FormulaFit
    undecided: list[str]
    covariate: str | None = None

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()

    @property
    def formula(self) -> str:
        """The formula with every term written out."""
        return self.fit.formula

    @property
    def clustered_by(self) -> str | None:
        """The column whose documents were not taken as independent, if any."""
        return self.fit.unit.column

    @property
    def n_documents(self) -> int:
        return len(self.fit.sources)

    @property
    def n_units(self) -> int:
        return self.fit.n_units

    @property
    def note(self) -> str:
        """Sentences on what counts as independent, and on what was left out."""
        fit = self.fit
        sentences = [describe_units(None, fit.n_copies)]
        sentences.append(describe_units(self.clustered_by, 0))
        if fit.n_blank:
            sentences.append(f"Left out {counted(fit.n_blank, 'document')} with a blank value.")
        if self.undecided:
            sentences.append(
                f"The documents cannot show {listed(self.undecided)}: a group lacks some values "
                "of another column, or one column follows from another."
            )
        if self.table["error"].has_nulls():
            one = "document" if self.clustered_by is None else repr(self.clustered_by)
            sentences.append(f"A group with only one {one} has no interval.")
        return " ".join(filter(None, sentences))

    @property
    def method(self) -> str:
        """Sentences for a paper, on how the effects and their intervals were made."""
        return " ".join(regression_sentences(self.fit))

    @property
    def terms(self) -> list[tuple[Variable, ...]]:
        """The terms of the formula that the `table` has."""
        if self.covariate is None:
            return self.fit.terms
        chosen = self.variable(self.covariate)
        return [term for term in self.fit.terms if chosen in term]

    def only(self, covariate: str) -> "FormulaEffects":
        """One column's comparisons and interactions, with the other columns still held equal.

        Example:
            `estimate_effects(model, corpus, "bloc + year").only("bloc").table`
        """
        chosen = replace(self, covariate=self.variable(covariate).column)
        names = [_term_name(term) for term in chosen.terms]
        table = self.table.filter(pl.col("covariate").is_in(names))
        if table.is_empty():
            raise CorpusError(
                f"The documents cannot show the effect of {chosen.covariate!r}: it follows from "
                "the formula's other columns."
            )
        return replace(chosen, table=table)

    def variable(self, column: str) -> Variable:
        """The formula's variable for a column, whatever the letter case of its name."""
        variables = {each.column: each for each in self.fit.variables}
        if (name := find_name(column, list(variables))) is None:
            raise UnknownError(
                f"The formula has no column {column!r}. Try {listed(list(variables))}."
            )
        return variables[name]

    @property
    def axes(self) -> tuple[str, str | None]:
        """The `over` and `by` that `predictions` takes by default: a measurement, and groups."""
        variables = list(dict.fromkeys(each for term in self.terms for each in term))
        measures = [each for each in variables if isinstance(each, Line)]
        over = max(measures, key=lambda each: each.n_terms, default=variables[0])
        joined = [each for term in self.terms if over in term for each in term]
        others = [*joined, *variables] if measures else joined
        groups = (each for each in others if isinstance(each, Category) and each is not over)
        return over.column, next(
            (each.column for each in groups if each.n_terms < 12 or each in joined), None
        )

    def predictions(self, over: str | None = None, by: str | None = None) -> pl.DataFrame:
        """Each topic's expected share at values of one column, with the others at their averages.

        Args:
            over: A column of the formula. Left out, it and `by` are the `axes`.
            by: A column of groups. Each gets a curve, over the values that its documents span.

        Returns:
            `topic`, `name`, `group` (null without `by`), `value`, `share`, `low` and `high`.

        Example:
            `estimate_effects(model, corpus, "bloc * s(year)").predictions("year", "bloc")`
        """
        if over is None:
            over, usual = self.axes
            by = by or usual
        variable = self.variable(over)
        groups = None if by is None else self.variable(by)
        if groups is not None and (groups is variable or not isinstance(groups, Category)):
            raise SettingError(f"The curves need another column, of groups; {by!r} is not one.")
        places, values = _prediction_points(variable, groups)
        if len(values) > _MOST_PREDICTIONS:
            raise LimitError(f"The column {by!r} has too many groups to predict for each.")
        fit = _fit_for(self.fit, [variable, groups])
        varied = {variable: values} if groups is None else {variable: values, groups: places}
        terms = {each: each.terms(own).toarray() for each, own in varied.items()}
        averages = {each: fit.average(each) for each in fit.variables}
        contrasts = [
            fit.contrast(averages | {each: own[at] for each, own in terms.items()}, {})
            for at in range(len(values))
        ]
        found = fit.estimate(np.array(contrasts))
        for each, own in varied.items():
            found.errors[np.isin(own, list(fit.lone_levels(each)))] = np.nan
        names = pl.Series([None] * len(values), dtype=pl.String)
        if groups is not None:
            names = groups.shown(places)
        points = pl.DataFrame({"group": names, "value": variable.shown(values)})
        table = _with_intervals(points, self.topics, found, self.level)
        table = table.rename({"effect": "share"}).sort("place", maintain_order=True)
        bounded = pl.col("share", "low", "high").clip(0, 1)
        return table.drop_nulls("share").select("topic", "name", "group", "value", bounded)

    def contrast(self, first: dict[str, object], second: dict[str, object]) -> pl.DataFrame:
        """How much greater each share is at one setting of the columns than at another.

        Args:
            first, second: Values by column. A column that is left out is at its average.

        Returns:
            A row for each topic, with the columns of `table`.

        Example:
            `effects.contrast({"bloc": "East", "year": 1993}, {"bloc": "West", "year": 1993})`
        """
        settings = [
            {self.variable(name): value for name, value in side.items()} for side in (first, second)
        ]
        fit = _fit_for(self.fit, [*settings[0], *settings[1]])
        averages = {each: fit.average(each) for each in fit.variables}
        sides, lone = [], False
        for side in settings:
            values = {each: each.read(value) for each, value in side.items()}
            terms = {each: each.terms(own).toarray()[0] for each, own in values.items()}
            sides.append(fit.contrast(averages | terms, {}))
            lone |= any(own[0] in fit.lone_levels(each) for each, own in values.items())
        name = " vs ".join(", ".join(map(str, side.values())) or "all" for side in settings)
        if np.allclose(sides[0], sides[1]):
            raise SettingError(f"The two sides of {name!r} are the same.")
        found = fit.estimate((sides[0] - sides[1])[None])
        if np.isnan(found.values).all():
            raise CorpusError(f"The documents cannot show {name!r}: too few have such values.")
        if lone:
            found.errors[:] = np.nan
        columns = dict.fromkeys(each.column for side in settings for each in side)
        row = {"covariate": " × ".join(columns), "comparison": name, "documents": self.n_documents}
        return _tested(pl.DataFrame([row]), self.topics, found, self.level, fit.unit.column)


def _prediction_points(variable: Variable, groups: Variable | None) -> tuple[Array, Array]:
    """Pairs of a group and a value. A curve is no guide beyond its group's own documents."""
    points = variable.points()
    if groups is None:
        return np.zeros(len(points), np.int64), points
    places, values = [], []
    for place in groups.points().tolist():
        own = variable.values[groups.values == place]
        spanned = (own.min() <= points) & (points <= own.max())
        values.append(points[np.isin(points, own) if isinstance(variable, Category) else spanned])
        places.append(np.full(len(values[-1]), place))
    return np.concatenate(places), np.concatenate(values)


def _fit_for(fit: FormulaFit, variables: Sequence[Variable | None]) -> FormulaFit:
    """No column is its own unit: to compare countries, their documents are the evidence."""
    compared = [each.column for each in variables if isinstance(each, Category)]
    return fit.unclustered() if fit.unit.column in compared else fit


def _with_intervals(
    rows: pl.DataFrame, topics: dict[int, str], found: Estimates, level: float
) -> pl.DataFrame:
    """Each of the rows with each topic, its estimate and its interval."""
    from scipy.special import stdtrit

    reach = found.errors * stdtrit(found.freedom[:, :1], (1 + level) / 2)
    named = pl.DataFrame({"topic": list(topics), "name": list(topics.values())})
    table = rows.join(named.with_row_index("place"), how="cross", maintain_order="left_right")
    figures = {"effect": found.values, "error": found.errors}
    figures["low"] = found.values - reach + found.shifts.clip(max=0)
    figures["high"] = found.values + reach + found.shifts.clip(min=0)
    return table.hstack(
        [pl.Series(n, each.ravel(), nan_to_null=True) for n, each in figures.items()]
    )


def _tested(
    rows: pl.DataFrame, topics: dict[int, str], found: Estimates, level: float, unit: str | None
) -> pl.DataFrame:
    """One covariate's comparisons, tested as one family."""
    chances = chances_of(found).ravel()
    table = _with_intervals(rows.with_row_index("order"), topics, found, level)
    table = table.with_columns(p=pl.Series(chances, nan_to_null=True))
    table = table.with_columns(q=pl.Series(adjusted_chances(chances), nan_to_null=True))
    table = table.drop_nulls("effect").sort("order", -pl.col("effect"), maintain_order=True)
    return table.select(
        pl.exclude("order", "place", "p", "q"),
        (pl.col("p") < 1 - level).fill_null(False).alias("clear"),
        "p",
        "q",
        discovery=(pl.col("q") < 1 - level).fill_null(False),
        unit=pl.lit(unit, pl.String),
    )


def chances_of(found: Estimates) -> Array:
    """The two-sided p of each estimate, under the reading in which it is smaller."""
    from scipy.special import stdtr

    towards_zero = (-np.sign(found.values) * found.shifts).clip(0)
    sizes = (np.abs(found.values) - towards_zero - _ROUNDING).clip(0) / np.maximum(
        found.errors, _ROUNDING**2
    )
    return np.asarray(2 * stdtr(found.freedom, -sizes))


def adjusted_chances(chances: Array) -> Array:
    """Benjamini and Hochberg's q for each p. One that is NaN is no test, and stays NaN."""
    order = np.argsort(chances)[: np.count_nonzero(~np.isnan(chances))]
    scaled = chances[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(chances), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _term_name(term: Sequence[Variable]) -> str:
    return " × ".join(each.column for each in term)


def _comparisons(fit: FormulaFit, term: Sequence[Variable]) -> tuple[pl.DataFrame, Array, Array]:
    """A term's comparisons: their rows, their contrasts, and whether each has a lone level."""
    averages = {each: fit.average(each) for each in fit.variables}
    lone_levels = [fit.lone_levels(each) for each in term]
    covariate = _term_name(term)
    rows, contrasts, lone = [], [], []
    for parts in product(*(each.comparisons() for each in term)):
        name = parts[0].name if len(parts) == 1 else " × ".join(f"({p.name})" for p in parts)
        documents = np.count_nonzero(np.all([part.rows for part in parts], axis=0))
        rows.append((covariate, name, int(documents)))
        changes = {each: part.change for each, part in zip(term, parts, strict=True)}
        contrasts.append(fit.contrast(averages, changes))
        lone.append(any(own & set(p.levels) for own, p in zip(lone_levels, parts, strict=True)))
    table = pl.DataFrame(rows, ["covariate", "comparison", "documents"], orient="row")
    return table, np.array(contrasts), np.array(lone)


def effects_on(fit: FormulaFit, topics: dict[int, str], level: float = 0.95) -> FormulaEffects:
    """Every comparison of a formula, for outcomes that have these ids and names."""
    check_level(level)
    clustered = [term for term in fit.terms if _fit_for(fit, term) is fit]
    others = [term for term in fit.terms if term not in clustered]
    tables, undecided = {}, []
    for own, terms in ((fit, clustered), (fit.unclustered(), others)):
        if not terms:
            continue
        rows, contrasts, lone = zip(*(_comparisons(own, term) for term in terms), strict=True)
        found = own.estimate(np.vstack(contrasts))
        found.errors[np.concatenate(lone)] = np.nan
        start = 0
        for term, names in zip(terms, rows, strict=True):
            part = Estimates(*(each[start : start + names.height] for each in found))
            tables[term] = _tested(names, topics, part, level, own.unit.column)
            undecided += names["comparison"].filter(np.isnan(part.values[:, 0])).to_list()
            start += names.height
    table = pl.concat(tables[term] for term in fit.terms)
    if table.is_empty():
        raise CorpusError(
            f"The columns {listed([each.column for each in fit.variables])} are collinear, which "
            "means that one follows from the rest. So their effects cannot be told apart. Leave "
            "one of them out."
        )
    return FormulaEffects(table, topics, level, fit, undecided)


def share_outcomes(
    model: TopicModel, corpus: Corpus, uncertainty: bool = True, rows: Array | None = None
) -> Outcomes:
    """The shares of the input documents that have a known word, or of these `rows` among them."""
    check_same_documents(model, corpus)
    whole = model.rolled_up(corpus.parents)
    filled = np.flatnonzero(whole.doc_lengths)
    rows = filled if rows is None else rows
    shape = len(rows), model.n_topics
    shares = table_by_batches(*shape, lambda own: whole.proportions(rows[own]))
    variances = None
    if uncertainty and not model.signed:
        # The variance of a Dirichlet whose parameters are the document's tokens and the prior.
        totals = (whole.doc_lengths[rows] + model.doc_prior.sum() + 1)[:, None]
        variances = table_by_batches(
            *shape, lambda own: (1 - shares[own]) * shares[own] / totals[own]
        )
    pulls = prior_pulls(model, corpus, filled)
    if pulls is not None:
        pulls = pulls[np.searchsorted(filled, rows)]
    return Outcomes(rows, shares, variances, pulls, model.settings.get("link"))


def _is_time(corpus: Corpus, column: str) -> bool:
    values = metadata_column(corpus, column)
    return values.dtype.is_temporal() or column == date_column(corpus)


def estimate_effects(
    model: TopicModel,
    corpus: Corpus,
    formula: str,
    unit: str | None = AUTO,
    *,
    weights: str | None = None,
    level: float = 0.95,
    uncertainty: bool = True,
) -> FormulaEffects:
    """Regress each topic's share on a formula of metadata columns. Nothing is fitted again.

    Args:
        model: Any model, edited or not. Pass `by_group(model)` for groups of topics.
        corpus: Its documents. Those with a blank in one of the formula's columns are left out.
        formula: Columns joined by `+`, or by `*` for an interaction. `s(year)` is a curve,
            `C(bloc, ref="West")` names the reference, and `log(size)` is a logarithm.
        unit: The column whose documents are not independent, such as the country; "auto" looks
            for one, and "none" counts every document apart. Copies count as one source.
        weights: A column of sampling weights.
        level: The confidence level. One less this is the false discovery rate.
        uncertainty: Whether the errors include the uncertainty of each document's shares.

    Returns:
        `FormulaEffects`, with its `table`, `predictions` and any other `contrast`. Where columns
        interact, each one's own effect is that at the average of the others.

    Example:
        `estimate_effects(project.model, project.corpus, "bloc * s(year)", unit="country").table`
    """
    fit = FormulaFit.of(corpus, formula, share_outcomes(model, corpus, uncertainty), unit, weights)
    response = model.part(ResponsePart)
    if response and find_name(response.name, [each.column for each in fit.variables]):
        raise SettingError(
            f"These topics were fitted to predict {response.name!r}, so they would seem to go with "
            "it even by chance. Read the model's slants, or use a model that never saw it."
        )
    if any(_is_time(corpus, each.column) for each in fit.variables):
        fit = replace(fit, outcomes=with_drifts(fit.outcomes, model, corpus))
    return effects_on(fit, {topic: model.name(topic) for topic in model.topic_ids}, level)
