"""A formula's discoveries in plain sentences."""

from collections.abc import Collection
from typing import Any

import polars as pl

from themery.analysis.statistics.formula_effects import FormulaEffects
from themery.core.messages import one_line
from themery.inference.regression.variables import Category, Logarithm, Spline, Variable

NOTHING = "No difference is greater than chance could explain."


def _difference(row: dict[str, Any], variable: Variable, level: float) -> str:
    ends = sorted(100 * abs(row[end]) for end in ("low", "high"))
    digits = 1 if ends[0] >= 0.1 else 2
    way = "higher" if row["effect"] > 0 else "lower"
    size = f"{100 * abs(row['effect']):.{digits}f} percentage points {way}"
    interval = f"({level:.0%} interval {ends[0]:.{digits}f} to {ends[1]:.{digits}f})"
    if isinstance(variable, Category):
        reference = variable.levels[0]
        group = row["comparison"].removesuffix(f" vs {reference}")
        return (
            f"is {size} where {variable.column} is {group} than where it is {reference} {interval}"
        )
    if isinstance(variable, Logarithm):
        return f"is {size} for each doubling of {variable.column} {interval}"
    return f"is {size} where {variable.column} is {row['comparison']} {interval}"


def _curve(variable: Spline, curves: pl.DataFrame, topic: int) -> str:
    shares = curves.filter(topic=topic)["share"].to_numpy()
    values = curves.filter(topic=topic)["value"]
    top, bottom = (
        f"{shares[at]:.1%} at {variable.written(variable.read(values[at])[0])}"
        for at in (int(shares.argmax()), int(shares.argmin()))
    )
    return (
        f"changes with {variable.column}: its smoothed share is highest ({top}) and lowest "
        f"({bottom})"
    )


def effect_sentences(
    effects: FormulaEffects, topics: Collection[int] | None = None, each: int = 3
) -> list[str]:
    """For each covariate, a sentence on `each` of the topics with its greatest discoveries."""
    found = effects.table.filter("discovery")
    if topics is not None:
        found = found.filter(pl.col("topic").is_in(list(topics)))
    sentences = []
    for term in effects.fit.terms:
        own = found.filter(covariate=" × ".join(variable.column for variable in term))
        own = own.sort(-pl.col("effect").abs()).unique("topic", keep="first", maintain_order=True)
        first, *others = term
        curved = isinstance(first, Spline) and not others and own.height
        curves = effects.predictions(first.column) if curved else own
        for row in own.head(each).iter_rows(named=True):
            if others:
                columns = " and ".join(variable.column for variable in others)
                said = f"has a difference by {first.column} that depends on {columns}"
            elif isinstance(first, Spline):
                said = _curve(first, curves, row["topic"])
            else:
                said = _difference(row, first, effects.level)
            sentences.append(f"“{one_line(row['name'], 80)}” {said}.")
    return sentences or [NOTHING]
